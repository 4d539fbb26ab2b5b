//! Decides how a page will know its server, and opens each of its connections.

use std::{
    io,
    sync::{Arc, OnceLock},
};

use super::{PageSettings, dial::Target, line::Line};
use crate::transport::{
    CloseReason, ConnectionId, Fingerprint, Invite, KeyError,
    invite::{Path, UNVERIFIED, WRONG_KEY},
    link::LinkControl,
    member::Member,
    random,
    relay_packet::{Pass, Seat, SeatKey},
    tunnel::{Judge, key_query},
};

/// The certificate authorities that a client believes, for [`Config::trust`](crate::Config::trust).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Authorities;

impl Authorities {
    /// Those that the browser believes.
    ///
    /// # Errors
    ///
    /// None, in a page.
    pub fn system() -> Result<Self, KeyError> {
        Ok(Self)
    }
}

/// What a client's connections have in common.
pub(super) struct Client {
    invite: Invite,
    settings: PageSettings,
    /// The key of the server that the first one reached.
    server: Arc<OnceLock<Fingerprint>>,
    seat: SeatKey,
    pass: Arc<OnceLock<Pass>>,
    count: u32,
}

impl Client {
    pub(super) fn new(invite: Invite, settings: PageSettings) -> io::Result<Self> {
        Ok(Self {
            invite,
            settings,
            server: Arc::default(),
            seat: random()?,
            pass: Arc::default(),
            count: 0,
        })
    }

    pub(super) fn dial(&mut self, link: LinkControl) -> Result<Line, CloseReason> {
        let (Invite { path, pins }, settings) = (&self.invite, &self.settings);
        let lost = |error: io::Error| CloseReason::Lost(error.to_string());
        let (mut target, member) = match path {
            Path::Direct(address) => {
                let mut target = Target::new(address)?;
                target.needs_certificate = pins.keys.is_empty()
                    && (settings.needs_certificate
                        || (settings.guards_token && !target.is_loopback()));
                target.query = pins
                    .keys
                    .first()
                    .map(|&it| key_query(it))
                    .unwrap_or_default();
                (target, None)
            }
            // The browser can check only the relay's certificate, and not the host's.
            Path::Relayed(..) if pins.keys.is_empty() && settings.guards_token => {
                return Err(CloseReason::Untrusted(UNVERIFIED.into()));
            }
            Path::Relayed(..) if pins.keys.is_empty() && settings.needs_certificate => {
                return Err(CloseReason::Untrusted(
                    "a page cannot check the certificate of a lobby's host; join by its invite"
                        .into(),
                ));
            }
            Path::Relayed(relay, letters) => {
                let seat = Seat {
                    key: self.seat,
                    connection: self.count,
                    pass: None,
                };
                let member = Member::new(
                    (relay.key.as_ref(), random().map_err(lost)?),
                    Some(*letters),
                    seat,
                    self.pass.clone(),
                );
                (Target::new(&relay.address)?, Some(member))
            }
        };
        target.hashes.clone_from(&pins.hashes);
        let id = ConnectionId(self.count.into());
        self.count += 1;
        Line::client(target, member, (id, self.judge()), (settings.clone(), link)).map_err(lost)
    }

    fn judge(&self) -> Judge {
        let (keys, server) = (self.invite.pins.keys.clone(), self.server.clone());
        Box::new(move |key| match keys.len() {
            1 if keys[0] != key => Err(CloseReason::Untrusted(format!(
                "{WRONG_KEY}; a page needs all that follows the `#`"
            ))),
            2.. if !keys.contains(&key) => Err(CloseReason::Untrusted(WRONG_KEY.into())),
            // A redial hands over a ticket, which is for the server that issued it and no other.
            _ if *server.get_or_init(|| key) != key => Err(CloseReason::OtherServer),
            _ => Ok(()),
        })
    }
}
