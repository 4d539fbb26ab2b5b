//! The entities that the server writes, calls, hides and hands around.
//!
//! A wagon has every sort of field, and a flag is the same but always relevant. A mote has only
//! numbers, which take a faster path through the server.

use tickwire::{Entity, Transform, prelude::*};

use super::note::Token;

/// The check refuses an owner's write of a multiple of this.
pub const REFUSED: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Wagon,
    Flag,
    Mote,
}

/// The fields that reach a client together. A mote has the first three.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Face {
    pub stamp: u32,
    pub echo: u64,
    pub phase: u32,
    pub friend: Option<AnyId>,
    pub label: Token,
    pub cargo: Vec<u8>,
    /// For the owner.
    pub secret: Token,
    /// For the owner and, in the veiled game, only the circle.
    pub gossip: Token,
}

impl std::fmt::Debug for Face {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            stamp,
            echo,
            phase,
            friend,
            label,
            cargo,
            secret,
            gossip,
        } = self;
        let (echo, cargo) = (echo % 1000, cargo.len());
        write!(
            f,
            "(stamp {stamp}, echo ..{echo}, phase {phase}, label {label:?}, {cargo} bytes, "
        )?;
        write!(
            f,
            "secret {secret:?}, gossip {gossip:?}, friend {friend:?})"
        )
    }
}

/// Every field of a prop. A mote has `x` and part of the face.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub face: Face,
    /// A whole number, which the position's codec holds exactly.
    pub x: f32,
    pub slow: u32,
    /// The owner writes it.
    pub scrawl: u32,
    /// Sets of peers, which only the server has: see [`bit`].
    pub circle: u64,
    pub shunned: u64,
}

/// A peer's place in a set.
pub fn bit(peer: PeerId) -> u64 {
    1 << (peer.get() % 64)
}

/// An RPC of a prop. Between them they use every target and channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    Observers,
    ObserversSide,
    ObserversSequenced,
    OthersUnreliable,
    Owner,
    OwnerSequenced,
    Peers,
    OtherPeersSide,
    /// This and `WithInput` need the caller to be the owner.
    Server,
    ServerSide,
    ServerSequenced,
    ServerUnreliable,
    WithInput,
}

impl Route {
    pub const DOWN: [Self; 8] = [
        Self::Observers,
        Self::ObserversSide,
        Self::ObserversSequenced,
        Self::OthersUnreliable,
        Self::Owner,
        Self::OwnerSequenced,
        Self::Peers,
        Self::OtherPeersSide,
    ];
    pub const UP: [Self; 5] = [
        Self::Server,
        Self::ServerSide,
        Self::ServerSequenced,
        Self::ServerUnreliable,
        Self::WithInput,
    ];

    pub fn needs_owner(self) -> bool {
        matches!(self, Self::Server | Self::WithInput)
    }
}

/// A part with a part in it, which every prop has.
#[net_part]
#[derive(Default)]
pub struct Trace {
    #[part]
    pub body: Transform,
    #[replicated]
    pub echo: u64,
}

/// What a call that needs the owner returns: its own number, and the stamp that it found.
#[derive(Wire, Debug)]
pub struct Answer {
    pub number: Option<u32>,
    pub stamp: u32,
}

pub trait Prop: Entity + Default {
    fn state(&self) -> State;

    fn set(&mut self, state: &State);

    /// Calls the RPC of `route`. Only the server's context can call one that goes down.
    fn call(
        &self,
        cx: &mut Cx<Self>,
        route: Route,
        peers: &[PeerId],
        token: Token,
        named: Option<AnyId>,
    ) -> Option<Pending<Answer>>;

    fn new(state: &State) -> Self {
        let mut prop = Self::default();
        prop.set(state);
        prop
    }
}

/// Evaluates `$body` with `$typed` as the `Id` of a prop of the game `$game`, whatever its type.
macro_rules! typed {
    ($game:ident, $id:expr, |$typed:ident| $body:expr) => {
        if let Some($typed) = $id.typed::<$game::Wagon>() {
            $body
        } else if let Some($typed) = $id.typed::<$game::Flag>() {
            $body
        } else {
            let $typed = $id.typed::<$game::Mote>().expect("it is a prop");
            $body
        }
    };
}
pub(crate) use typed;

/// Declares a prop with the fields that all have, and the `$extra` ones of its face and its state.
macro_rules! prop {
    (
        $name:ident($($option:tt)*)
        face { $($(#[$face_attribute:meta])* $face:ident: $face_type:ty,)* }
        state { $($(#[$state_attribute:meta])* $state:ident: $state_type:ty,)* }
    ) => {
        #[net_entity($($option)*)]
        #[derive(Default)]
        pub struct $name {
            #[part]
            trace: Trace,
            #[replicated(on_change = number_changed)]
            stamp: u32,
            #[replicated(on_change = number_changed)]
            phase: u32,
            $($(#[$face_attribute])* $face: $face_type,)*
            $($(#[$state_attribute])* $state: $state_type,)*
        }

        impl Prop for $name {
            fn state(&self) -> State {
                let mut state = State { x: self.trace.body.position.x, ..State::default() };
                let face = &mut state.face;
                (face.stamp, face.echo, face.phase) = (self.stamp, self.trace.echo, self.phase);
                $(face.$face.clone_from(&self.$face);)*
                $(state.$state = self.$state;)*
                state
            }

            fn set(&mut self, state: &State) {
                let face = &state.face;
                (self.stamp, self.trace.echo, self.phase) = (face.stamp, face.echo, face.phase);
                self.trace.body.position.x = state.x;
                $(self.$face.clone_from(&face.$face);)*
                $(self.$state = state.$state;)*
            }

            fn call(&self, cx: &mut Cx<Self>, route: Route, peers: &[PeerId], token: Token, named: Option<AnyId>) -> Option<Pending<Answer>> {
                let peers = peers.iter().copied();
                match (route, &mut cx.server()) {
                    (Route::Observers, Some(cx)) => self.observers(cx, token, named),
                    (Route::ObserversSide, Some(cx)) => self.observers_side(cx, token, named),
                    (Route::ObserversSequenced, Some(cx)) => self.observers_sequenced(cx, token, named),
                    (Route::OthersUnreliable, Some(cx)) => self.others_unreliable(cx, token, named),
                    (Route::Owner, Some(cx)) => self.owner(cx, token, named),
                    (Route::OwnerSequenced, Some(cx)) => self.owner_sequenced(cx, token, named),
                    (Route::Peers, Some(cx)) => self.peers(cx, peers, token, named),
                    (Route::OtherPeersSide, Some(cx)) => self.other_peers_side(cx, peers, token, named),
                    (Route::Server, _) => return Some(self.server(cx, token, named)),
                    (Route::ServerSide, _) => self.server_side(cx, token, named),
                    (Route::ServerSequenced, _) => self.server_sequenced(cx, token, named),
                    (Route::ServerUnreliable, _) => self.server_unreliable(cx, token, named),
                    (Route::WithInput, _) => return Some(self.with_input(cx, token, named)),
                    (_, None) => unreachable!("a client has no way to call {route:?}"),
                }
                None
            }
        }

        methods! {
            $name
            observers Observers (to = Observers)
            observers_side ObserversSide (to = Observers, channel = Side)
            observers_sequenced ObserversSequenced (to = Observers, channel = UnreliableSequenced)
            others_unreliable OthersUnreliable (to = Observers, exclude_owner, channel = Unreliable)
            owner Owner (to = Owner)
            owner_sequenced OwnerSequenced (to = Owner, channel = UnreliableSequenced)
            peers Peers (to = Peers)
            other_peers_side OtherPeersSide (to = Peers, exclude_owner, channel = Side)
            server Server (to = Server) -> Answer
            server_side ServerSide (to = Server, require_owner = false, channel = Side)
            server_sequenced ServerSequenced
                (to = Server, require_owner = false, channel = UnreliableSequenced)
            server_unreliable ServerUnreliable
                (to = Server, require_owner = false, channel = Unreliable)
            with_input WithInput (to = Server, with_input) -> Answer
        }
    };
}
pub(super) use prop;

macro_rules! methods {
    ($name:ident $($rpc:ident $route:ident ($($option:tt)*) $(-> $answer:ident)?)*) => {
        #[net_entity]
        impl $name {
            $(
                #[rpc($($option)*)]
                fn $rpc(&mut self, cx: &mut Cx<Self>, token: Token, named: Option<AnyId>) $(-> $answer)? {
                    let (id, route, sender) = (cx.id().into(), Route::$route, cx.sender());
                    let found = look(cx, self.state(), named);
                    cx.emit(Note::Called { id, route, token: token.clone(), sender, found });
                    $($answer { number: token.number(), stamp: self.stamp })?
                }
            )*

            #[on(spawn)]
            fn spawned(&mut self, cx: &mut ClientCx<Self>) {
                self.note(cx, Hook::Spawn);
            }

            #[on(despawn)]
            fn despawned(&mut self, cx: &mut ClientCx<Self>) {
                self.note(cx, if cx.is_unseen() { Hook::Vanish } else { Hook::Despawn });
            }

            #[on(authority_gained)]
            fn gained(&mut self, cx: &mut ClientCx<Self>) {
                self.note(cx, Hook::Gain);
            }

            fn number_changed(&mut self, cx: &mut ClientCx<Self>, _old: &u32, _new: &u32) {
                self.note(cx, Hook::Change);
            }

            fn note(&self, cx: &mut ClientCx<Self>, hook: Hook) {
                let (id, is_own) = (cx.id().into(), cx.role().contains(Role::Owner));
                let found = look(cx, self.state(), self.state().face.friend);
                cx.emit(Note::Saw { id, hook, found, is_own });
            }
        }
    };
}
pub(super) use methods;

/// Declares a prop with every sort of field.
macro_rules! laden_prop {
    ($name:ident($($option:tt)*), $($veil:ident)?) => {
        prop! {
            $name($($option)*)
            face {
                #[replicated] friend: Option<AnyId>,
                #[replicated] label: Token,
                #[replicated] cargo: Vec<u8>,
                #[replicated(to = Owner, on_change = token_changed)] secret: Token,
                #[replicated(on_change = token_changed $(, visible_if = $veil)?)] gossip: Token,
            }
            state {
                #[replicated(interval = "200ms")] slow: u32,
                #[replicated(from = Owner, check = is_legible)] scrawl: u32,
                #[server_only] #[save] circle: u64,
                #[server_only] #[save] shunned: u64,
            }
        }

        impl $name {
            fn token_changed(&mut self, cx: &mut ClientCx<Self>, _old: &Token, _new: &Token) {
                self.note(cx, Hook::Change);
            }

            fn is_legible(&self, cx: &mut ServerCx<Self>, &value: &u32) -> bool {
                let (id, sender) = (cx.id().into(), cx.sender());
                cx.emit(Note::Scrawled { id, sender, value });
                !value.is_multiple_of(REFUSED)
            }

            $(fn $veil(&self, _world: &World, viewer: PeerId) -> bool {
                self.circle & bit(viewer) != 0
            })?
        }
    };
}
pub(super) use laden_prop;

macro_rules! props {
    ($($struct_veil:ident)?, $($field_veil:ident)?) => {
        laden_prop!(Wagon($(visible_if = $struct_veil)?), $($field_veil)?);
        laden_prop!(Flag(always_relevant), $($field_veil)?);
        prop!(Mote() face {} state {});

        $(impl Wagon {
            fn $struct_veil(&self, _world: &World, viewer: PeerId) -> bool {
                self.shunned & bit(viewer) == 0
            }
        })?
    };
}
pub(super) use props;
