//! The server's say over who hears whom, and how much anyone may send.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use glam::Vec3;

use crate::{
    clock::RateLimiter,
    protocol::PeerId,
    world::{Networked, ServerCx, World},
};

/// What a datagram counts for beyond its bytes, so that tiny ones are limited too.
const DATAGRAM_OVERHEAD: usize = 40;

/// Who hears a speaker. Nobody hears themselves, and the default is that nobody hears anyone.
///
/// ```
/// # use tickwire::{PeerId, voice::Listeners};
/// # let team: Vec<PeerId> = Vec::new();
/// let nearby = Listeners::everyone().within(22.0);
/// let radio = Listeners::only(team);
/// ```
#[derive(Clone, Debug, PartialEq, crate::Wire)]
#[must_use]
pub struct Listeners {
    /// `None` is everyone, later joiners included.
    peers: Option<BTreeSet<PeerId>>,
    earshot: Option<f32>,
}

impl Default for Listeners {
    fn default() -> Self {
        Self::nobody()
    }
}

impl Listeners {
    /// No one. The speaker's packets stop at the server.
    pub fn nobody() -> Self {
        Self::only([])
    }

    /// Every peer, and those who join later.
    pub fn everyone() -> Self {
        Self {
            peers: None,
            earshot: None,
        }
    }

    /// These peers.
    pub fn only(peers: impl IntoIterator<Item = PeerId>) -> Self {
        Self {
            peers: Some(peers.into_iter().collect()),
            earshot: None,
        }
    }

    /// Narrows them to those within `earshot` of the speaker, as each packet passes.
    ///
    /// A peer is where its viewpoint is: by default, at an entity that it owns and that has a
    /// `position`. A peer that is nowhere is out of earshot.
    pub fn within(mut self, earshot: f32) -> Self {
        self.earshot = Some(earshot);
        self
    }
}

/// A resource of the server's world.
#[derive(Default)]
pub(crate) struct Router {
    pub(crate) default: Listeners,
    /// Whether that was set after the first tick.
    is_set_in_play: bool,
    pub(crate) overrides: BTreeMap<PeerId, Listeners>,
    limiters: BTreeMap<PeerId, RateLimiter>,
}

impl Router {
    /// Whether a datagram is within the rate, which allows a burst of one second. Zero is no limit.
    pub(crate) fn admit(
        &mut self,
        speaker: PeerId,
        bytes: usize,
        rate: u32,
        now: Duration,
    ) -> bool {
        let limiter = self.limiters.entry(speaker).or_default();
        RateLimiter::cost((bytes + DATAGRAM_OVERHEAD) as u64, rate.into())
            .is_none_or(|cost| limiter.try_spend(cost, Duration::from_secs(1), now))
    }

    /// Whether anyone may be heard.
    #[cfg(feature = "headless")]
    pub(crate) fn has_routes(&self) -> bool {
        let mut routes = self.overrides.values().chain([&self.default]);
        routes.any(|route| route.peers.as_ref().is_none_or(|peers| !peers.is_empty()))
    }

    /// Forgets the speakers who have left.
    pub(crate) fn retain(&mut self, is_present: impl Fn(&PeerId) -> bool) {
        self.overrides.retain(|peer, _| is_present(peer));
        self.limiters.retain(|peer, _| is_present(peer));
    }

    /// Who hears `speaker` now, given where each peer is.
    pub(crate) fn listeners(
        &self,
        world: &World,
        speaker: PeerId,
        mut place: impl FnMut(PeerId) -> Option<Vec3>,
    ) -> Vec<PeerId> {
        let Listeners { peers, earshot } = self.overrides.get(&speaker).unwrap_or(&self.default);
        let mut listeners: Vec<_> = match peers {
            Some(peers) => peers.iter().copied().collect(),
            None => world.peers(),
        };
        let is_present = |peer| world.peers.contains_key(&peer);
        listeners.retain(|&peer| peer != speaker && is_present(peer) && is_present(speaker));
        if let Some(earshot) = *earshot {
            let mouth = place(speaker);
            listeners.retain(|&peer| {
                (mouth.zip(place(peer))).is_some_and(|(mouth, ear)| mouth.distance(ear) <= earshot)
            });
        }
        listeners
    }
}

impl<T: Networked> ServerCx<'_, T> {
    /// Sets who hears the speakers that have no [listeners of their own](Self::set_listeners).
    /// Until this is called, nobody does. For proximity chat, pass `Listeners::everyone().within(22.0)`.
    pub fn set_default_listeners(&mut self, listeners: Listeners) {
        self.router().default = listeners;
        self.router().is_set_in_play |= self.0.world.has_ticked;
    }

    /// Sets who hears one speaker, until they leave. `None` puts them back on the default.
    pub fn set_listeners(&mut self, speaker: PeerId, listeners: impl Into<Option<Listeners>>) {
        let overrides = &mut self.router().overrides;
        match listeners.into() {
            Some(listeners) => overrides.insert(speaker, listeners),
            None => overrides.remove(&speaker),
        };
    }

    /// Who would hear `speaker` now.
    pub fn listeners_of(&self, speaker: PeerId) -> Vec<PeerId> {
        let world: &World = self;
        let place = |peer| Some(world.viewpoint(peer)?.0);
        let router = world.features.get::<Router>();
        router.map_or(Vec::new(), |router| router.listeners(world, speaker, place))
    }

    fn router(&mut self) -> &mut Router {
        self.0.world.state_mut()
    }
}

/// Who hears whom, in a save.
#[derive(crate::Wire, Default)]
pub(crate) struct SavedRoutes {
    /// One that the game set as it started is left to it.
    default: Option<Listeners>,
    overrides: BTreeMap<PeerId, Listeners>,
}

impl SavedRoutes {
    pub(crate) fn of(world: &World) -> Self {
        world
            .features
            .get()
            .map_or_else(Self::default, |it: &Router| Self {
                default: it.is_set_in_play.then(|| it.default.clone()),
                overrides: it.overrides.clone(),
            })
    }

    pub(crate) fn restore(self, world: &mut World) {
        let router = world.state_mut::<Router>();
        router.overrides = self.overrides;
        if let Some(default) = self.default {
            (router.default, router.is_set_in_play) = (default, true);
        }
    }
}
