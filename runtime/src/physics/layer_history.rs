//! The colliders of the layers as they were before recent changes, which clients see late.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

use super::{Physics, level::Level};
use crate::{clock::Tick, protocol::AnyId, world::World};

/// The level and the entities that are switched off, as clients had them until some send.
#[derive(Debug)]
pub(super) struct Snapshot {
    /// `None` while that send is yet to come.
    until: Option<Tick>,
    pub(super) level: Arc<Level>,
    pub(super) off: Arc<BTreeSet<AnyId>>,
}

/// Oldest first. It is empty unless a layer has changed within the reach of a rewind.
#[derive(Debug, Default)]
pub(crate) struct LayerHistory(VecDeque<Snapshot>);

impl LayerHistory {
    /// Call it before the layers change. The change then copies the level, once a send at most.
    pub(crate) fn remember(world: &mut World) {
        let history = &world.state::<Physics>().history.0;
        let is_remembered = history.back().is_some_and(|it| it.until.is_none());
        if world.is_server() && world.registry.stamps_views() && !is_remembered {
            let snapshot = Snapshot {
                until: None,
                level: Level::of(world).clone(),
                off: world.levels().off.clone(),
            };
            world.state_mut::<Physics>().history.0.push_back(snapshot);
        }
    }

    /// What a client had when its view was on this tick, if the present differs.
    pub(super) fn at(&self, view: Tick) -> Option<&Snapshot> {
        (self.0.iter()).find(|it| it.until.is_none_or(|until| view < until))
    }
}

/// Clients have been sent every change of layers so far.
pub(crate) fn handle_send(world: &mut World) {
    let (now, limit) = (world.tick, world.rewind_limit());
    let history = &mut world.state_mut::<Physics>().history.0;
    if let Some(newest) = history.back_mut() {
        newest.until.get_or_insert(now);
    }
    let is_over = |it: &mut Snapshot| it.until.is_some_and(|tick| tick.position() < limit);
    while history.pop_front_if(is_over).is_some() {}
}
