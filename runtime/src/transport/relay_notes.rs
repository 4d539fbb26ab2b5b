//! What a relay and its members add to their [packets](super::relay_packet): for listing, direct links and host migration.
//!
//! Each is a `Wire` value, so the order of its fields is the format. A change needs another version of the relay's packets.

use std::time::Duration;

use subtle::ConstantTimeEq;

use super::{
    code::Letters,
    listing::{Advert, Filter},
    relay_packet::{Pass, Signer, Ticket},
    sealed_box::{PublicKey, SealedBox},
};
use crate::Wire;

/// A host that may be succeeded runs its world for only this long after a request that the relay has answered.
pub(crate) const LEASE: Duration = Duration::from_millis(2500);

/// The most peers that a deed names.
pub(crate) const MAX_HEIRS: usize = 8;

/// What the copies of one host's world are sealed with.
pub(crate) type SealKey = [u8; 32];

/// What follows a request.
#[derive(Clone, Default, Wire)]
pub(crate) struct Note {
    /// Whether the member takes direct links.
    pub(crate) is_direct: bool,
    pub(crate) advert: Option<Advert>,
    pub(crate) deed: Option<Deed>,
    /// With what to seal an appointment to.
    pub(crate) bid: Option<(Bid, PublicKey)>,
    /// With one, the request is for no place in a lobby.
    pub(crate) query: Option<Query>,
}

/// What a host that may be succeeded leaves with the relay. It is all that a relay needs after a restart.
#[derive(Clone, Default, Wire)]
pub(crate) struct Deed {
    /// Absent until there is one.
    pub(crate) lobby: Option<(Letters, Pass)>,
    /// How many hosts have been appointed to it.
    pub(crate) term: u32,
    /// Its [`Keys`], once the relay has said what to seal them to.
    pub(crate) keys: Option<SealedBox>,
    /// The peers who may bid.
    pub(crate) heirs: Vec<u32>,
    /// The host's clock, in milliseconds.
    pub(crate) stamp: u64,
    /// A game that has hung asks for no lease.
    pub(crate) is_running: bool,
}

/// What opens the copies that heirs may hold.
#[derive(Clone, Copy, Wire)]
pub(crate) struct Keys {
    pub(crate) own: SealKey,
    /// That of the copy which this host started from.
    pub(crate) inherited: Option<SealKey>,
}

/// A guest's proof that it is an heir, and of which copy it holds.
#[derive(Clone, Copy, PartialEq, Wire)]
pub(crate) struct Bid {
    pub(crate) peer: u32,
    pub(crate) copy: u64,
    tag: [u8; 16],
}

impl Bid {
    pub(crate) fn new(key: &SealKey, peer: u32, copy: u64) -> Self {
        let tag = Signer::new(key).sign(&[b"bid", &peer.to_le_bytes(), &copy.to_le_bytes()]);
        Self { peer, copy, tag }
    }

    pub(crate) fn is_signed_by(&self, key: &SealKey) -> bool {
        Self::new(key, self.peer, self.copy)
            .tag
            .ct_eq(&self.tag)
            .into()
    }
}

/// What follows an acceptance.
#[derive(Wire)]
pub(crate) enum Notice {
    Renewal {
        /// The stamp that it counts from.
        lease: Option<u64>,
        /// What to seal the host's keys to, while the relay lacks them.
        wants_keys: Option<PublicKey>,
    },
    /// It holds an [`Appointment`].
    Appointment(SealedBox),
}

/// Makes an heir the host.
#[derive(Clone, Wire)]
pub(crate) struct Appointment {
    pub(crate) term: u32,
    /// The relay takes whoever comes with it for the host.
    pub(crate) ticket: Ticket,
    /// It opens the copy of the heir's bid.
    pub(crate) key: SealKey,
    pub(crate) heirs: Vec<u32>,
    /// What to seal its own keys to, so that the relay has them from its first request on.
    pub(crate) wants_keys: Option<PublicKey>,
}

/// What follows the leave of a host that hands over.
#[derive(Wire)]
pub(crate) struct Resignation {
    pub(crate) deed: Deed,
    /// The number of the copy that lacks nothing.
    pub(crate) last_copy: u64,
}

#[derive(Clone, Wire)]
pub(crate) struct Query {
    pub(crate) game: u64,
    pub(crate) filter: Filter,
    /// The first code to look at.
    pub(crate) from: Letters,
}

#[derive(Default, Wire)]
pub(crate) struct Page {
    pub(crate) lobbies: Vec<(Letters, Advert)>,
    /// Where the next one starts, if there may be more.
    pub(crate) next: Option<Letters>,
}

/// How to reach a member directly.
#[derive(Wire)]
pub(crate) struct Introduction {
    /// What packets for it must have as their ticket.
    pub(crate) token: Ticket,
    /// Its address on its own network. The relay passes that only to a member behind the same router.
    pub(crate) private: Option<String>,
    /// The one that the relay sees, and fills in.
    pub(crate) public: Option<String>,
}
