//! The list of features. A new one is installed here, and is given its turn in `server` and `client`.

use crate::{
    auth, interest, levels,
    messages::Messages,
    prediction, replication, round_trips, rpc,
    world::{TypeMap, World},
};

/// Readies a new world, or one that is about to resume.
pub(super) fn install(world: &mut World) {
    auth::install(world);
    world.state_mut::<Messages>();
    rpc::install(world);
    round_trips::install(world);
    levels::install(world);
    interest::install(world);
    replication::install(world);
    prediction::install(world);
    #[cfg(feature = "physics")]
    crate::physics::install(world);
}

/// Bounds what a main loop that never asks for it can leave in a world.
pub(super) fn forget_unread(world: &mut World) {
    world.mailbox.trim();
    world.state_mut::<Messages>().trim();
}

/// What features keep for a whole session.
pub(super) fn for_machine() -> TypeMap {
    #[cfg_attr(not(feature = "voice"), expect(unused_mut))]
    let mut features = TypeMap::default();
    #[cfg(feature = "voice")]
    features.insert(crate::voice::Voice::default());
    features
}
