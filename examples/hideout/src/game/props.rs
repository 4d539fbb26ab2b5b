//! What lies about: valves, which the layers place, and bodies, which are spawned.

use tickwire::prelude::*;

use super::{Sighting, codecs};

/// The ticks of work that close a valve.
const TURNS: u16 = 600;

/// Out of sight it freezes, so a client knows how far it was closed when last seen.
#[net_entity]
#[derive(Default)]
pub struct Valve {
    /// Where it is.
    #[replicated(codec = codecs::Position, position)]
    pub position: Vec3,
    #[replicated]
    turns: u16,
    #[replicated(on_change = restamped)]
    sent_on: u64,
}

#[net_entity]
impl Valve {
    pub(super) fn at(position: Vec3) -> Self {
        Self {
            position,
            ..Self::default()
        }
    }

    /// How far it is closed, from 0 to 1.
    pub fn progress(&self) -> f32 {
        f32::from(self.turns) / f32::from(TURNS)
    }

    /// Whether it needs no more work.
    pub fn is_closed(&self) -> bool {
        self.turns == TURNS
    }

    pub(super) fn turn(&mut self) {
        self.turns = TURNS.min(self.turns + 1);
    }

    #[on(tick)]
    fn stamp(&mut self, cx: &mut ServerCx<Self>) {
        self.sent_on = cx.tick().0;
    }

    /// A client places its own valves, so a spawn tells it nothing.
    fn restamped(&mut self, cx: &mut ClientCx<Self>, _old: &u64, new: &u64) {
        cx.emit(Sighting::plain(cx.id(), *new));
    }
}

/// Where someone was killed. Out of sight it despawns.
#[net_entity]
pub struct Body {
    /// Where it lies.
    #[replicated(codec = codecs::Position, position)]
    pub position: Vec3,
    #[replicated(on_change = restamped)]
    sent_on: u64,
}

#[net_entity]
impl Body {
    pub(super) fn at(position: Vec3, tick: Tick) -> Self {
        let sent_on = tick.0;
        Self { position, sent_on }
    }

    #[on(tick)]
    fn stamp(&mut self, cx: &mut ServerCx<Self>) {
        self.sent_on = cx.tick().0;
    }

    #[on(spawn)]
    fn sighted(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(Sighting::plain(cx.id(), self.sent_on));
    }

    fn restamped(&mut self, cx: &mut ClientCx<Self>, _old: &u64, _new: &u64) {
        self.sighted(cx);
    }
}
