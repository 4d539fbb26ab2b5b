//! Limits the connections that one address holds, from their first packet to their last.

use std::{
    collections::BTreeMap,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use tokio::task::{AbortHandle, Id};

use super::mailbox::Mailbox;
use crate::transport::address::{household, site};

/// A site may hold this many times the limit. It may be one customer with thousands of networks,
/// or strangers who share a provider.
const HOUSEHOLDS_PER_SITE: usize = 3;

/// An address must be proved once it holds one part in this many of its limit, so that forged
/// packets cannot use up the places of whoever really has it.
const UNPROVED_SHARE: usize = 8;

pub(super) struct AddressLimit {
    /// Zero is no limit.
    limit: usize,
    /// If not, bots on this machine, and the players behind a proxy on it, are not counted.
    caps_loopback: bool,
    /// Each site's connections, oldest first.
    sites: BTreeMap<IpAddr, Vec<Holder>>,
    site_of_task: BTreeMap<Id, IpAddr>,
}

struct Holder {
    household: IpAddr,
    /// A relay's connections have none.
    mailbox: Option<Arc<Mailbox>>,
    task: AbortHandle,
}

impl AddressLimit {
    pub(super) fn new(limit: usize, caps_loopback: bool) -> Self {
        Self {
            limit,
            caps_loopback,
            sites: BTreeMap::new(),
            site_of_task: BTreeMap::new(),
        }
    }

    /// Whether a newcomer must first show that it receives at `address`.
    pub(super) fn needs_proof(&self, address: SocketAddr) -> bool {
        let held = self.sites.get(&site(address)).map_or(0, Vec::len);
        self.limit != 0 && held >= self.limit / UNPROVED_SHARE
    }

    /// Returns whether `address` may have another connection. One that the session has closed makes
    /// way, since it only repeats its disconnect message, and is often the newcomer's own dead one.
    pub(super) fn make_room(&mut self, address: SocketAddr) -> bool {
        let Some(holders) = self.sites.get(&site(address)) else {
            return true;
        };
        let own = household(address);
        let is_own = |holder: &&Holder| holder.household == own;
        let is_household_full = holders.iter().filter(is_own).count() >= self.limit;
        if !is_household_full && holders.len() < self.limit.saturating_mul(HOUSEHOLDS_PER_SITE) {
            return true;
        }
        let mut rivals = holders.iter().filter(|it| !is_household_full || is_own(it));
        let Some(closed) =
            rivals.find(|holder| holder.mailbox.as_ref().is_some_and(|it| it.is_sealed()))
        else {
            return false;
        };
        closed.task.abort();
        self.remove(closed.task.id());
        true
    }

    /// Counts the connection that `task` runs, until it is [removed](Self::remove).
    pub(super) fn insert(
        &mut self,
        address: SocketAddr,
        mailbox: Option<Arc<Mailbox>>,
        task: AbortHandle,
    ) {
        if self.limit == 0 || (!self.caps_loopback && address.ip().to_canonical().is_loopback()) {
            return;
        }
        self.site_of_task.insert(task.id(), site(address));
        self.sites.entry(site(address)).or_default().push(Holder {
            household: household(address),
            mailbox,
            task,
        });
    }

    pub(super) fn remove(&mut self, task: Id) {
        if let Some(site) = self.site_of_task.remove(&task)
            && let Some(holders) = self.sites.get_mut(&site)
        {
            holders.retain(|holder| holder.task.id() != task);
            if holders.is_empty() {
                self.sites.remove(&site);
            }
        }
    }
}
