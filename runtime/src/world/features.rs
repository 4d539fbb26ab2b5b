//! How a feature joins a world, which names none of them: it keeps its state there by type, and
//! observes the events that concern it.

use std::any::{Any, TypeId};

use rustc_hash::FxHashMap;

use super::{Erased, SlotIndex, World};
use crate::protocol::{AnyId, PeerId};

/// At most one value of each type.
#[derive(Default)]
pub(crate) struct TypeMap(FxHashMap<TypeId, Erased>);

impl TypeMap {
    #[inline]
    pub(crate) fn get<T: 'static>(&self) -> Option<&T> {
        self.0.get(&TypeId::of::<T>())?.downcast_ref()
    }

    pub(crate) fn get_mut<T: 'static>(&mut self) -> Option<&mut T> {
        self.0.get_mut(&TypeId::of::<T>())?.downcast_mut()
    }

    #[inline]
    pub(crate) fn or_default<T: Default + Send + Sync + 'static>(&mut self) -> &mut T {
        let entry = self.0.entry(TypeId::of::<T>());
        let value = entry.or_insert_with(|| Box::new(T::default()));
        (value.downcast_mut()).expect("a value is kept under its own type")
    }

    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.0.insert(TypeId::of::<T>(), Box::new(value));
    }

    /// Takes a value out, so that its user may borrow the map's owner too.
    pub(super) fn lend<T: 'static>(&mut self) -> Option<Erased> {
        self.0.remove(&TypeId::of::<T>())
    }

    /// Puts a lent value back, unless another has taken its place.
    pub(super) fn give_back<T: 'static>(&mut self, lent: Erased) {
        self.0.entry(TypeId::of::<T>()).or_insert(lent);
    }
}

/// What a world tells the features that [observe](World::observe) it.
#[derive(Clone, Copy)]
pub(crate) enum Lifecycle {
    /// On the server: an entity was spawned for a peer, or has changed hands.
    Owned(AnyId, Option<PeerId>),
    /// It was the game's own code that changed the owner.
    Assigned(AnyId, Option<PeerId>),
    Attached {
        parent: AnyId,
        child: AnyId,
    },
    /// It was spawned as the child of an absent parent, and is about to despawn.
    Orphaned(AnyId),
    /// Its hooks have run, and it is still in its slot.
    Despawned(AnyId, SlotIndex),
    /// It has left its slot.
    Vacated(AnyId),
    /// It is on the roster, and the game's hooks are about to hear of that.
    PeerJoining(PeerId),
    /// The game's `peer_joined` hooks have run.
    PeerJoined,
    /// On the server: its `peer_left` hooks have run, and it still owns what they left it.
    PeerLeaving(PeerId),
    /// It then owns nothing more.
    PeerLeft(PeerId),
    /// Nothing more of this peer's may run.
    PeerKicked(PeerId),
    /// Its connection is gone, and its place is kept.
    PeerSuspended(PeerId),
    /// On a client: it has all of the world, after joining or resuming.
    Arrived,
    /// Every entity is about to despawn.
    Emptying,
}

type Observers<E> = Vec<fn(&mut World, E)>;

impl World {
    /// The state of a feature, which its `install` put here.
    #[inline]
    pub(crate) fn state<S: 'static>(&self) -> &S {
        let state = self.features.get();
        state.expect("a session installs every feature")
    }

    #[inline]
    pub(crate) fn state_mut<S: Default + Send + Sync + 'static>(&mut self) -> &mut S {
        self.features.or_default()
    }

    /// Lends `work` a feature's state along with the world, which holds a default meanwhile.
    pub(crate) fn with_state<S: Default + Send + Sync + 'static, R>(
        &mut self,
        work: impl FnOnce(&mut S, &mut World) -> R,
    ) -> R {
        let mut state = std::mem::take(self.state_mut());
        let result = work(&mut state, self);
        *self.state_mut() = state;
        result
    }

    /// What a feature keeps for one peer. It goes when the peer leaves the roster.
    pub(crate) fn peer_state<S: 'static>(&self, peer: PeerId) -> Option<&S> {
        self.peers.get(&peer)?.features.get()
    }

    pub(crate) fn peer_state_mut<S: Default + Send + Sync + 'static>(
        &mut self,
        peer: PeerId,
    ) -> Option<&mut S> {
        Some(self.peers.get_mut(&peer)?.features.or_default())
    }

    /// Has `observer` called with each event of type `E`. That is how a lower folder reaches a higher.
    pub(crate) fn observe<E: 'static>(&mut self, observer: fn(&mut World, E)) {
        self.observers.or_default::<Observers<E>>().push(observer);
    }

    /// On a client: shows what is happening to the recorder of a replay, if there is one. The server's reads its outbox.
    #[inline]
    pub(crate) fn show_tap(&mut self, happening: &dyn Any) {
        if let Some(tap) = self.tap.filter(|_| !self.is_server) {
            tap(self, happening);
        }
    }

    pub(crate) fn notify<E: Copy + 'static>(&mut self, event: E) {
        let mut index = 0;
        while let Some(observer) =
            (self.observers.get::<Observers<E>>()).and_then(|all| all.get(index))
        {
            observer(self, event);
            index += 1;
        }
    }
}
