//! The rules of the game, which are all of its networking.

mod controls;
pub mod level;
mod player;
mod props;
mod rifle;
mod rocket;

use std::time::Duration;

use tickwire::{prelude::*, voice::Listeners};

pub use self::{
    controls::Controls,
    player::Player,
    props::{Crate, Door, Drone},
    rifle::{Rifle, Shot},
    rocket::Rocket,
};

const DRONES: u16 = 50;
/// How far away a client is told of rockets, crates and the door.
pub const RANGE: f32 = 24.0;
/// How far a voice carries.
pub const EARSHOT: f32 = 30.0;

/// The settings that the server and its clients start from.
pub fn config() -> Config {
    Config::default()
        .max_clients(0)
        .resume_grace(Duration::from_secs(30))
}

/// The same for a host whose match may pass to a guest, and for a guest who may take it over.
#[cfg(not(target_family = "wasm"))]
pub fn with_migration(config: Config) -> Config {
    config.host_migration(|| Arena::new(true))
}

/// The match.
#[net_game]
pub struct Arena {
    /// Without contact, nothing pushes, hurts or blocks a player but the static level.
    #[replicated]
    pub has_contact: bool,
    /// Once this is set, drones and bots come to rest.
    #[replicated]
    #[save(skip)]
    pub is_over: bool,
}

#[net_game]
impl Arena {
    /// A match that has just begun.
    pub fn new(has_contact: bool) -> Self {
        Self {
            has_contact,
            is_over: false,
        }
    }

    /// The level is never sent: the server and each client build their own.
    #[on(spawn)]
    fn build_level(&mut self, cx: &mut Cx<Self>) {
        for block in level::BLOCKS {
            cx.add_static(block.collider());
        }
    }

    #[on(spawn)]
    fn furnish(&mut self, cx: &mut ServerCx<Self>) {
        cx.set_interest(Interest::new().radius(RANGE));
        // Players push crates by impulses, and so cannot crush one into a wall.
        cx.set_layers_collide(level::PLAYERS, level::PROPS, false);
        cx.set_default_listeners(Listeners::everyone().within(EARSHOT));
        cx.spawn(Door::closed());
        for position in level::CRATES {
            cx.spawn(Crate::at(position));
        }
        for number in 0..DRONES {
            cx.spawn(Drone::new(number));
        }
    }

    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Player::at(level::spawn_point(peer.get())));
        // The scores and the chat need every player, and drones can be shot from anywhere.
        for other in cx.peers() {
            for id in cx.ids::<Player>() {
                if other == peer || cx.owner_of(id) == Some(peer) {
                    cx.set_relevance(other, id, Relevance::Pinned);
                }
            }
        }
        for id in cx.ids::<Drone>() {
            cx.set_relevance(peer, id, Relevance::Pinned);
        }
    }
}

/// Something for a client's main loop to show. Take these with `Session::drain`.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A rifle was fired from the first point, and hit the second.
    Tracer(Vec3, Vec3),
    /// A rocket burst here.
    Blast(Vec3),
    /// This client's player was hurt.
    Hurt,
    /// A player said this.
    Chat(PeerId, String),
    /// The first player killed the second.
    Kill(PeerId, PeerId),
}
