//! What a relay does with notes that no honest member would send.

use super::*;
use crate::{
    transport::{
        listing::{Advert, Filter, Listing},
        relay_notes::{Appointment, Bid, Deed, Introduction, Keys, Note, Notice, Page, Query},
        sealed_box::{KeyPair, SealedBox},
    },
    wire::{decode, encode},
};

impl Bench {
    /// Gives the answer to a member's request with this note.
    fn note(
        &mut self,
        (from, ticket): (SocketAddr, Ticket),
        cookie: Option<[u8; 16]>,
        note: &[u8],
    ) -> Vec<u8> {
        let cookie = cookie.unwrap_or_else(|| self.cookie(from));
        let request = Request {
            cookie,
            version: VERSION,
            ..Request::default()
        };
        self.send(from, ticket, Packet::Request(request, note))
            .unwrap()
            .1
    }

    /// Gives what follows the acceptance of a note. A listener finds the tests' key in neither.
    fn notice(&mut self, member: (SocketAddr, Ticket), note: &Note) -> Option<Notice> {
        let note = encode(note);
        let answer = self.note(member, None, &note);
        let Some((_, Packet::Accepted(.., notice))) = Packet::read(&answer) else {
            panic!("{answer:?}")
        };
        for bytes in [&note, notice] {
            let is_key = |it: &[u8]| {
                it.iter()
                    .all(|byte| *byte == it[0] && byte.count_ones() == 3)
            };
            assert!(!bytes.windows(16).any(is_key));
        }
        decode(notice)
    }
}

#[test]
fn a_list_goes_only_to_a_proved_address_and_has_no_name_that_is_not_text() {
    let (mut bench, _) = Bench::with_lobby(RelayConfig::default());
    let advert = Advert {
        game: 1,
        listing: Listing::new("a").unwrap(),
        players: 1,
        capacity: None,
    };
    let listed = encode(&Note {
        advert: Some(advert),
        ..Note::default()
    });
    let query = encode(&Note {
        query: Some(Query {
            game: 1,
            filter: Filter::default(),
            from: [0; 5],
        }),
        ..Note::default()
    });
    let with_escape = Vec::from_iter(listed.iter().map(|&it| if it == b'a' { 27 } else { it }));
    for (note, count) in [(&with_escape, 0), (&listed, 1)] {
        assert!(decode::<Note>(note).unwrap().advert.is_some());
        bench.note((at(1), HOST), None, note);
        let answer = bench.note((at(5), [5; 8]), None, &query);
        let Some((_, Packet::Page(page))) = Packet::read(&answer) else {
            panic!("{answer:?}")
        };
        assert_eq!(decode::<Page>(page).unwrap().lobbies.len(), count);
    }
    let others = bench.cookie(at(5));
    let answer = bench.note((at(6), [5; 8]), Some(others), &query);
    assert!(matches!(
        Packet::read(&answer),
        Some((_, Packet::Challenge(_)))
    ));
}

#[test]
fn the_key_goes_only_to_a_named_heir_and_only_once_the_lease_has_run_out() {
    let (mut bench, _) = Bench::with_lobby(RelayConfig::default());
    let mut deed = Deed {
        heirs: vec![2],
        is_running: true,
        ..Deed::default()
    };
    let mut renew = |deed: &Deed| {
        let note = Note {
            deed: Some(deed.clone()),
            ..Note::default()
        };
        match bench.notice((at(1), HOST), &note) {
            Some(Notice::Renewal { wants_keys, .. }) => wants_keys,
            _ => panic!("it is the host"),
        }
    };
    let keys = Keys {
        own: [7; 32],
        inherited: None,
    };
    deed.keys = Some(SealedBox::new(KeyPair::new().public().unwrap(), &keys));
    deed.keys = Some(SealedBox::new(renew(&deed).unwrap(), &keys));
    assert_eq!(renew(&deed), None);
    let mut key_for = |millis, bid| {
        bench.now += Duration::from_millis(millis);
        let mut own = KeyPair::new();
        let note = Note {
            bid: Some((bid, own.public()?)),
            ..Note::default()
        };
        match bench.notice((at(2), GUEST), &note)? {
            Notice::Appointment(sealed) => Some(own.open::<Appointment>(&sealed).unwrap().key),
            Notice::Renewal { .. } => None,
        }
    };
    assert_eq!(key_for(2600, Bid::new(&[7; 32], 2, u64::MAX)), None);
    assert_eq!(key_for(200, Bid::new(&[8; 32], 2, 1)), None);
    assert_eq!(key_for(0, Bid::new(&[7; 32], 3, 1)), None);
    assert_eq!(key_for(0, Bid::new(&[7; 32], 2, 1)), Some([7; 32]));
}

#[test]
fn a_guest_is_not_introduced_to_a_host_that_has_not_asked_for_that() {
    let (mut bench, _) = Bench::with_lobby(RelayConfig::default());
    let wish = encode(&Note {
        is_direct: true,
        ..Note::default()
    });
    let body = &encode(&Introduction {
        token: [1; 8],
        private: Some("10.0.0.1:22".to_owned()),
        public: Some("10.0.0.2:22".to_owned()),
    });
    bench.note((at(2), GUEST), None, &wish);
    assert_eq!(
        bench.send(at(2), GUEST, Packet::Introduction { guest: 0, body }),
        None
    );
    bench.note((at(1), HOST), None, &wish);
    let (_, passed) = bench
        .send(at(2), GUEST, Packet::Introduction { guest: 0, body })
        .unwrap();
    let Some((HOST, Packet::Introduction { body, .. })) = Packet::read(&passed) else {
        panic!("{passed:?}")
    };
    let Introduction {
        private, public, ..
    } = decode(body).unwrap();
    assert_eq!((private, public), (None, Some(at(2).to_string())));
}
