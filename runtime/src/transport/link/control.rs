//! A handle to the simulated link under a real transport.

use std::sync::{Arc, Mutex};

use super::Link;
use crate::transport::lock;

/// Changes the simulated link, from any thread.
#[derive(Clone, Debug)]
pub(crate) struct LinkControl(Arc<Mutex<Arc<Link>>>);

impl LinkControl {
    pub(in crate::transport) fn new(link: Link) -> Self {
        Self(Arc::new(Mutex::new(Arc::new(link))))
    }

    /// Applies from the next packet on. Packets in flight are kept.
    pub(crate) fn set(&self, link: Link) {
        *lock(&self.0) = Arc::new(link);
    }

    pub(in crate::transport) fn get(&self) -> Arc<Link> {
        lock(&self.0).clone()
    }
}
