//! Levels: layers that the server loads and its clients follow, the entities authored in them, and
//! the player slots among those.

mod layer;
mod loading;
mod local;
mod packet;
mod player_slots;
mod saved;
mod serde;

pub use self::layer::{Layer, LayerLoad};
pub(crate) use self::{
    layer::Reach,
    loading::LayerChange,
    packet::{read_layer_change, write_layer_change},
    saved::SavedLevels,
};
use self::{loading::Levels, player_slots::PlayerSlots};
use crate::world::{Lifecycle, World};

/// What layers tell the features that [observe](World::observe) them.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(feature = "physics"),
    expect(dead_code, reason = "only physics follows layers")
)]
pub(crate) enum LayerEvent {
    /// What clients have of the layers is about to change.
    Changing,
    /// An entity was placed that only the server may know of.
    SecretPlaced,
    /// The layer of this number is gone.
    Unloaded(u32),
    /// The layer at this position among those loaded was switched on or off.
    Switched(usize),
}

/// A resumed client is sent its layers again.
pub(crate) fn install(world: &mut World) {
    world.features.insert(Levels::default());
    world.observe(|world, event| match event {
        Lifecycle::Assigned(id, owner) => world.levels_mut().slots.assign(id, owner),
        Lifecycle::Attached { parent, child } => world.follow_layer_of(parent, child),
        Lifecycle::Despawned(id, slot) => world.leave_layer(id, slot),
        Lifecycle::Vacated(id) => _ = world.levels_mut().secrets.remove(&id),
        Lifecycle::PeerJoined => world.hand_out_slots(),
        Lifecycle::PeerLeft(peer) => world.free_slots_of(peer),
        Lifecycle::Emptying => {
            world.set_local_layers_aside();
            world.unload_layers();
        }
        Lifecycle::Arrived => world.reload_local_layers(),
        _ => {}
    });
}
