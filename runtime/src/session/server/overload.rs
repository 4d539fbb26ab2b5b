//! Load shedding: a server that cannot keep up sends state less often, that of far things first.
//!
//! It never sheds a tick, an input or a call.

use std::time::Duration;

use crate::{
    protocol::{PeerId, TypeRegistry},
    replication::Turn,
};

/// How long the load is measured for at a time.
const WINDOW: Duration = Duration::from_millis(100);
/// The share of its time that a server may spend working. One slow window is a hitch, and no overload.
const MAX_BUSY: f32 = 0.9;
/// By how many levels each window's distance from that moves the shedding: up, and down.
const GAINS: [f32; 2] = [6.0, 0.5];
/// For each level, on one send in how many a client gets near things, and far ones.
const LEVELS: [[u64; 2]; 4] = [[1, 1], [1, 2], [2, 4], [4, 4]];
/// But no client goes without state for longer than this part of a second.
const MIN_RATE: u64 = 4;

/// How hard a server is working. See [`Session::load`](crate::Session::load).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Load {
    /// The share of the last tenth of a second that it spent working, from 0 to 1.
    pub busy: f32,
    /// Whether it is sending state less often, in order to keep its tick rate.
    pub is_shedding: bool,
}

/// An integral controller of how much is shed.
#[derive(Debug, Default)]
pub(super) struct Overload {
    /// When the window began, and the work since.
    window: (Duration, Duration),
    busy: f32,
    /// Between two levels, that share of the clients is on the higher.
    level: f32,
}

impl Overload {
    pub(super) fn load(&self) -> Load {
        Load {
            busy: self.busy,
            is_shedding: self.level > 0.0,
        }
    }

    pub(super) fn note_work(&mut self, time: Duration) {
        self.window.1 = self.window.1.saturating_add(time);
    }

    pub(super) fn poll(&mut self, now: Duration) {
        let (start, work) = self.window;
        if now - start < WINDOW {
            return;
        }
        let busy = work.div_duration_f32(now - start).min(1.0);
        let (before, was_shedding) = (std::mem::replace(&mut self.busy, busy), self.level > 0.0);
        self.window = (now, Duration::ZERO);
        if was_shedding || before > MAX_BUSY {
            let gain = GAINS[usize::from(busy < MAX_BUSY)];
            self.level =
                (self.level + gain * (busy - MAX_BUSY)).clamp(0.0, LEVELS.len() as f32 - 1.0);
        }
        match (was_shedding, self.level > 0.0) {
            (false, true) => tracing::warn!("the server is overloaded, and sends state less often"),
            (true, false) => tracing::info!("the server keeps up again"),
            _ => {}
        }
    }

    /// On one send in how many a client gets near things, and far ones.
    pub(super) fn strides(&self, registry: &TypeRegistry, peer: PeerId) -> [u64; 2] {
        // The golden ratio spreads any run of peers evenly.
        let share = (peer.0.wrapping_mul(0x9e37_79b9) >> 16) as f32 / 65_536.0;
        let most = (u64::from(registry.timing.send_rate) / MIN_RATE).max(1);
        LEVELS[(self.level + share) as usize].map(|it| it.min(1 << most.ilog2()))
    }
}

/// The sends on which one client has its turns.
#[derive(Debug, Default)]
pub(super) struct Rota {
    /// The last on which it got near things, and far ones.
    last: [u64; 2],
    pub(super) turn: Turn,
    /// How many sends in a row it goes without some of its state.
    pub(super) gap: u32,
    /// How many have been skipped since its last turn.
    skipped: u32,
}

impl Rota {
    /// Decides the turn of this `send`. Clients with the same `strides` are spread over them. One that has
    /// none is skipped.
    pub(super) fn advance(&mut self, peer: PeerId, send: u64, strides: Option<[u64; 2]>) {
        let is_due = |kind: usize| {
            strides.is_some_and(|strides| {
                let round = |send: u64| (send + u64::from(peer.0)) / strides[kind];
                strides[kind] == 1 || round(send) != round(self.last[kind])
            })
        };
        (self.turn, self.last) = match (is_due(0), is_due(1)) {
            (false, _) => (Turn::Skipped, self.last),
            (true, false) => (Turn::Near, [send, self.last[1]]),
            (true, true) => (Turn::Whole, [send; 2]),
        };
        self.gap = self.skipped.max(strides.map_or(0, |it| it[1] as u32 - 1));
        self.skipped = match self.turn {
            Turn::Skipped => self.skipped + 1,
            _ => 0,
        };
    }
}
