//! Who hosts a lobby whose host may be succeeded.
//!
//! There are never two, because a host runs its world only while it has a lease, and no heir is appointed until the last
//! lease has run out or its holder has resigned. A relay that has just started knows of no leases, so it waits that long too.

use std::{cmp::Reverse, collections::BTreeMap, time::Duration};

use crate::transport::{
    relay_notes::{Appointment, Bid, Deed, Keys, LEASE, MAX_HEIRS, Notice, Resignation},
    relay_packet::Ticket,
    sealed_box::{KeyPair, PublicKey, SealedBox},
};

/// A lease, and a margin for clocks that run at different rates.
const HOLD: Duration = LEASE.saturating_add(Duration::from_millis(250));
/// An heir who has not bid for this long is passed over. It is also how long a resignation waits for one with the last copy.
const BID_LIFE: Duration = Duration::from_secs(1);

/// Whether a copy is of the latest host's world, and its number.
type Freshness = (bool, u64);

#[derive(Default)]
struct Bidder {
    heard_at: Duration,
    freshness: Freshness,
    /// How often it has been appointed, and has not come.
    failures: u32,
}

pub(super) struct Succession {
    deed: Deed,
    /// Those of the last host who has sent any, and what opens the next one's.
    keys: Option<Keys>,
    key_pair: KeyPair,
    /// When the first lease may be given.
    starts_at: Duration,
    /// When the next heir may be appointed.
    held_until: Duration,
    /// After a resignation, an heir with this copy need not wait.
    last_copy: Option<u64>,
    /// By peer.
    bidders: BTreeMap<u32, Bidder>,
    /// The peer who has been appointed and has yet to come, with its ticket and its appointment.
    pending: Option<(u32, (Ticket, SealedBox))>,
}

impl Succession {
    /// For a lobby that opens now. One that `is_reclaimed` may have had another host under the relay before this one.
    pub(super) fn new(now: Duration, term: u32, is_reclaimed: bool) -> Self {
        let starts_at = if is_reclaimed { now.max(HOLD) } else { now };
        Self {
            deed: Deed {
                term,
                ..Deed::default()
            },
            keys: None,
            key_pair: KeyPair::new(),
            starts_at,
            held_until: starts_at + HOLD,
            last_copy: None,
            bidders: BTreeMap::new(),
            pending: None,
        }
    }

    pub(super) fn term(&self) -> u32 {
        self.deed.term
    }

    pub(super) fn held_until(&self) -> Duration {
        self.held_until
    }

    /// Whether a host of this term takes the lobby from an earlier one who was quicker to reclaim it.
    pub(super) fn yields_to(&self, now: Duration, term: u32) -> bool {
        now < self.starts_at && term > self.deed.term
    }

    /// Takes the host's deed, and gives it a lease.
    pub(super) fn renew(&mut self, now: Duration, deed: Deed) -> Notice {
        if self.pending.take().is_some() {
            self.bidders.clear();
        }
        let lease = (deed.is_running && now >= self.starts_at).then_some(deed.stamp);
        if lease.is_some() {
            self.held_until = now + HOLD;
        }
        if deed.stamp >= self.deed.stamp {
            self.keep(deed);
        }
        Notice::Renewal {
            lease,
            wants_keys: self.key_pair.public(),
        }
    }

    pub(super) fn resign(&mut self, now: Duration, Resignation { deed, last_copy }: Resignation) {
        self.keep(deed);
        (self.held_until, self.last_copy) = (self.starts_at.max(now + BID_LIFE), Some(last_copy));
    }

    fn keep(&mut self, mut deed: Deed) {
        let keys = deed.keys.take().and_then(|it| self.key_pair.open(&it));
        self.keys = keys.or(self.keys);
        deed.heirs.truncate(MAX_HEIRS);
        deed.heirs.shrink_to_fit();
        self.bidders.retain(|peer, _| deed.heirs.contains(peer));
        self.deed = deed;
    }

    /// Notes a bid, and appoints its heir if the lobby has no host and no other heir is better.
    pub(super) fn bid(
        &mut self,
        now: Duration,
        (bid, seal_to): (Bid, PublicKey),
        draw: impl FnOnce() -> Ticket,
    ) -> Option<(Ticket, SealedBox)> {
        let Deed {
            heirs, term, stamp, ..
        } = &mut self.deed;
        let keys = self.keys?;
        let sealed_by = [keys.own]
            .into_iter()
            .chain(keys.inherited)
            .find(|it| heirs.contains(&bid.peer) && bid.is_signed_by(it))?;
        let own = self.bidders.entry(bid.peer).or_default();
        (own.heard_at, own.freshness) = (now, (sealed_by == keys.own, bid.copy));
        let lacks_nothing = self
            .last_copy
            .is_some_and(|last| own.freshness >= (true, last));
        if now < self.starts_at || (now < self.held_until && !lacks_nothing) {
            return self
                .pending
                .clone()
                .filter(|it| it.0 == bid.peer)
                .map(|it| it.1);
        }
        if let Some(bidder) = self
            .pending
            .take()
            .and_then(|it| self.bidders.get_mut(&it.0))
        {
            bidder.failures += 1;
        }
        let merit = |it: &Bidder| (Reverse(it.failures), it.freshness);
        let best = self
            .bidders
            .values()
            .filter(|it| now - it.heard_at <= BID_LIFE)
            .map(merit)
            .max();
        if best > Some(merit(&self.bidders[&bid.peer])) {
            return None;
        }
        (*term, *stamp) = (term.saturating_add(1), 0);
        self.key_pair = KeyPair::new();
        let appointment = Appointment {
            term: *term,
            ticket: draw(),
            key: sealed_by,
            heirs: heirs.clone(),
            wants_keys: self.key_pair.public(),
        };
        let appointment = (appointment.ticket, SealedBox::new(seal_to, &appointment));
        (self.held_until, self.last_copy) = (now + HOLD, None);
        self.pending = Some((bid.peer, appointment.clone()));
        Some(appointment)
    }
}
