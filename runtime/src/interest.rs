//! Interest management: which client is told of which entity, and of which of its fields.

mod candidates;
mod filter;
mod grid;
mod relevance;
mod rules;
mod saved;

#[cfg(feature = "physics")]
pub(crate) use self::rules::Sight;
pub use self::rules::{Interest, Relevance, Sightline, Viewpoint};
pub(crate) use self::{filter::RelevanceFilter, saved::SavedInterest};
use crate::{
    levels::LayerEvent,
    protocol::EntityType,
    world::{Lifecycle, World},
};

/// The rules in force in a world.
#[derive(Default)]
pub(crate) struct InterestState {
    pub(crate) rules: Interest,
    /// Whether they were set after the first tick.
    is_set_in_play: bool,
    /// Counts the changes to the rules and to the peers' overrides.
    version: u64,
    /// Whether anything has ever been hideable, so that each client is told of entities apart.
    pub(crate) is_filtering: bool,
}

pub(crate) fn install(world: &mut World) {
    let can_hide =
        |kind: &EntityType| kind.is_conditional || !kind.observer_view.conditional.is_empty();
    let is_filtering = world.is_server() && world.registry.kinds.iter().any(can_hide);
    world.features.insert(InterestState {
        is_filtering,
        ..InterestState::default()
    });
    world.observe(|world, event| match event {
        Lifecycle::Owned(id, Some(owner)) => world.note_gain(owner, id.kind),
        // It has no root to be judged by, and could give away a parent that was hidden.
        Lifecycle::Orphaned(id) if world.interest().is_filtering => {
            _ = world.levels_mut().secrets.insert(id)
        }
        _ => {}
    });
    world.observe(|world, event| {
        world.state_mut::<InterestState>().is_filtering |=
            matches!(event, LayerEvent::SecretPlaced);
    });
}
