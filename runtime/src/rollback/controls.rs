//! Turns what the game sets between two frames into one slot's entries.

use std::collections::{BTreeMap, VecDeque};

use super::{
    MatchConfig, MatchError,
    kind::{Batch, INPUT_RULES, Kind, pack, rules},
    log::{Entry, Track},
};
use crate::{
    wire::{Packer, PressQueue, Wire},
    world::Warning,
};

const MAX_QUEUED_INPUTS: usize = 1024;
const MAX_QUEUED_ORDERS: usize = 256;

/// An input buffer: it latches presses and queues orders until a frame samples them.
#[derive(Default)]
pub(super) struct Controls {
    /// The input as the game last set it.
    held: Vec<u32>,
    /// That of the last frame, with its presses.
    sampled: Vec<u32>,
    presses: PressQueue<()>,
    queued: BTreeMap<u64, Packer>,
    orders: VecDeque<Packer>,
}

impl Controls {
    pub(super) fn new(kind: &Kind) -> Self {
        Self {
            held: kind.neutral.to_vec(),
            ..Self::default()
        }
    }

    /// Sets the input from now on. If it cannot be sent, the one before it stays.
    pub(super) fn set(&mut self, kind: &Kind, input: &impl Wire) -> Result<(), Warning> {
        let packed = pack(input, &kind.input, INPUT_RULES).map_err(|violation| {
            let what = format!("the input of {}", kind.name);
            Warning::refused(what, violation, INPUT_RULES)
        })?;
        self.hold(kind, packed.words());
        Ok(())
    }

    /// Sets the input from a frame on.
    pub(super) fn queue(
        &mut self,
        kind: &Kind,
        frame: u64,
        input: &impl Wire,
    ) -> Result<(), MatchError> {
        if self.queued.len() >= MAX_QUEUED_INPUTS {
            return Err(MatchError::QueueFull);
        }
        let packed = pack(input, &kind.input, INPUT_RULES).map_err(MatchError::unsendable)?;
        self.queued.insert(frame, packed);
        Ok(())
    }

    fn hold(&mut self, kind: &Kind, words: &[u32]) {
        words.clone_into(&mut self.held);
        self.presses.collect(&kind.input, words, true, ());
    }

    pub(super) fn order(
        &mut self,
        kind: &Kind,
        config: &MatchConfig,
        order: &impl Wire,
    ) -> Result<(), MatchError> {
        if self.orders.len() >= MAX_QUEUED_ORDERS {
            return Err(MatchError::QueueFull);
        }
        let rules = rules(config.order_bytes as usize);
        self.orders
            .push_back(pack(order, &kind.order, rules).map_err(MatchError::unsendable)?);
        Ok(())
    }

    /// Adds the track's next entry. Returns the orders that were waiting, and the frame that they got.
    pub(super) fn sample(
        &mut self,
        kind: &Kind,
        config: &MatchConfig,
        track: &mut Track,
    ) -> Option<(u64, Batch)> {
        let frame = track.end();
        while let Some(due) = self.queued.first_entry().filter(|it| *it.key() <= frame) {
            let packed = due.remove();
            self.hold(kind, packed.words());
        }
        self.sampled.clone_from(&self.held);
        self.presses.hand_out(&kind.input, &mut self.sampled);
        let count = self.orders.len().min(config.orders_per_frame as usize);
        let ordered = (count > 0).then(|| {
            let due = frame + u64::from(config.order_frames() - config.input_delay);
            let batch = kind.write_batch(self.orders.drain(..count));
            track.early.insert(due, batch.clone());
            (due, batch)
        });
        let entry = Entry {
            input: Some(self.sampled[..].into()),
            orders: track.early.get(&frame).cloned(),
        };
        track.push(kind, entry);
        ordered
    }
}
