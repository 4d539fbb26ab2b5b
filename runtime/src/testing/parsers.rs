//! The parsers that only a socket otherwise reaches, as functions of bytes for `tests/fuzz/` to call.

use std::{net::SocketAddr, time::Duration};

use crate::{
    Bare, Config, Game, Reason,
    protocol::{Handshake, client_reason},
    relay::{self, RelayConfig, RelayStats},
    transport::{
        CloseReason, Deframer, DisconnectMessage, Route,
        listing::{Advert, Filter, Listing},
        relay_notes::{Bid, Deed, Introduction, Keys, Note, Notice, Query, Resignation},
        relay_packet::Packet,
        sealed_box::{KeyPair, SealedBox},
    },
    wire::{decode, encode},
};

const KEYS: Keys = Keys {
    own: [0; 32],
    inherited: None,
};

/// A relay with no socket, clock or secret.
pub struct Switch(relay::Switch);

impl Switch {
    /// One with no lobbies.
    pub fn new(config: RelayConfig) -> Self {
        Self(relay::Switch::new(config, [0; 32]))
    }

    /// The packet that it would send at once for this one, and where to.
    pub fn handle(
        &mut self,
        now: Duration,
        from: SocketAddr,
        bytes: &[u8],
    ) -> Option<(SocketAddr, Vec<u8>)> {
        let mut out = Vec::new();
        self.0.handle_time(now);
        while self.0.poll_packet(now, &mut out).is_some() {}
        let to = self.0.handle_packet(now, from.into(), bytes, &mut out)?;
        Some((to.remote, out))
    }

    /// Its counts.
    pub fn stats(&self, now: Duration) -> RelayStats {
        self.0.stats(now)
    }
}

/// What a host that wants everything adds to its requests, what its heir does and what a search does; then a resignation and an introduction.
///
/// The host's notes have its keys if the relay's `answer` asks for them.
pub fn relay_notes(answer: &[u8]) -> [Vec<u8>; 5] {
    let notice = match Packet::read(answer) {
        Some((_, Packet::Accepted(.., notice))) => decode(notice),
        _ => None,
    };
    let listing = Listing::new("name")
        .and_then(|it| it.tag("tag"))
        .expect("they are short");
    let deed = Deed {
        keys: match notice {
            Some(Notice::Renewal { wants_keys, .. }) => {
                wants_keys.map(|to| SealedBox::new(to, &KEYS))
            }
            _ => None,
        },
        heirs: vec![2],
        is_running: true,
        ..Deed::default()
    };
    let (advert, direct) = (
        Advert {
            game: 1,
            listing,
            players: 1,
            capacity: Some(4),
        },
        Note {
            is_direct: true,
            ..Note::default()
        },
    );
    [
        encode(&Note {
            advert: Some(advert),
            deed: Some(deed.clone()),
            ..direct.clone()
        }),
        encode(&Note {
            bid: KeyPair::new()
                .public()
                .map(|it| (Bid::new(&KEYS.own, 2, 1), it)),
            ..direct.clone()
        }),
        encode(&Note {
            query: Some(Query {
                game: 1,
                filter: Filter::default().name("a").tag("tag"),
                from: [0; 5],
            }),
            ..direct
        }),
        encode(&Resignation { deed, last_copy: 1 }),
        encode(&Introduction {
            token: [1; 8],
            private: Some("10.0.0.1:9".to_owned()),
            public: None,
        }),
    ]
}

/// Reads what [`Session::join`](crate::Session::join) is given, and dials nothing.
pub fn invite(text: &str, config: &Config) -> Result<(), String> {
    let online = &config.online;
    Route::parse(text, &online.relays, online.authorities.as_ref()).map(drop)
}

/// The messages on a QUIC stream that arrives in these chunks, or the violation.
pub fn messages<'a>(
    chunks: impl Iterator<Item = &'a [u8]>,
    message_bytes: usize,
) -> Result<Vec<Vec<u8>>, String> {
    Deframer::read_all(chunks, message_bytes)
}

/// The longest message that an open tunnel makes of these decrypted packets, each after so many milliseconds.
pub fn tunnel<'a>(packets: impl Iterator<Item = (u8, &'a [u8])>, message_bytes: usize) -> usize {
    crate::transport::parse_for_fuzzing(packets, message_bytes)
}

/// What a client and a server make of a disconnect message's stream, after its first byte.
pub fn disconnect(stream: &[u8]) -> Option<[Reason; 2]> {
    let reason = CloseReason::Disconnect(DisconnectMessage::decode(stream)?.bytes);
    let handshake = Handshake::new(&Bare::register().finish().registry, "");
    let at_client = handshake.server_reason(reason.clone(), None);
    Some([at_client, client_reason(reason)])
}
