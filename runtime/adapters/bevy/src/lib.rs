//! Plays a [Tickwire](tickwire) game in Bevy.
//!
//! Add the [`TickwirePlugin`], and insert a [`NetSession`] when there is one. Each entity of the game is then a
//! Bevy entity, with a [`Net<T>`] for itself and for each of its parts.
//!
//! ```
//! use bevy::prelude::*;
//! use tickwire_bevy::prelude::*;
//!
//! #[net_game(schema = "examples/door.toml")]
//! struct Door {
//!     #[replicated]
//!     open: bool,
//! }
//!
//! fn show(doors: Query<&Net<Door>, Changed<Net<Door>>>) {
//!     doors.iter().for_each(|door| println!("open = {}", door.open));
//! }
//!
//! # fn main() {
//! App::new()
//!     .add_plugins((MinimalPlugins, TickwirePlugin::<Door>::default()))
//!     .insert_resource(NetSession(Session::offline(Door { open: true }, Config::default())))
//!     .add_systems(Update, show)
//!     .update();
//! # }
//! ```

mod components;
mod conditions;
mod maths;
mod messages;
mod mirror;
mod plugin;

pub use self::{
    components::{Mine, Net, NetEntities, NetId, NetOwner},
    conditions::{has_server, is_connecting, is_disconnected, is_joined},
    maths::{ToBevy, ToNet},
    messages::{Emitted, NetEvent},
    plugin::{NetSession, NetSystems, TickwirePlugin},
};

/// Tickwire's prelude and this crate's, to use beside `bevy::prelude::*`.
///
/// Where Bevy has a name too, Tickwire's starts with `Net` here, and its `Event` is `SessionEvent`.
pub mod prelude {
    pub use tickwire::{
        AnyId, Button as NetButton, ClientCx, Config, Cx, Event as SessionEvent, Frame, Id, Inputs,
        Interest, Interpolate, Layer, LayerLoad, Link, MatchConfig, MatchCx, MatchEvent, MatchId,
        Message as NetMessage, MessageKind, NoReply, Orders, Outcome, PeerId, Pending, Reason,
        Relevance, Role, ServerCx, Session, Slot, Status, Tick, To, Transform as NetTransform,
        Warning, Wire, World as NetWorld, client_only, collider,
        glam::{Quat as NetQuat, Vec2 as NetVec2, Vec3 as NetVec3},
        net_entity, net_game, net_part, on, part, predicted, replicated, rigid_body, rollback, rpc,
        server_only,
    };

    pub use crate::{
        Emitted, Mine, Net, NetEntities, NetEvent, NetId, NetOwner, NetSession, NetSystems,
        TickwirePlugin, ToBevy, ToNet, has_server, is_connecting, is_disconnected, is_joined,
    };
}
