//! What one client has of one block, and what it should be sent next. Times are the numbers of sends.

use std::collections::VecDeque;

use super::block::Block;
use crate::{
    protocol::{SLOTS, Slots, each_slot},
    replication::coding::chunk::Baseline,
};

/// The longest span that a slope is measured on. Longer spans lag behind turns, and shorter ones
/// magnify the rounding of each value.
const MAX_SLOPE_SPAN: u64 = 4;
/// Clients that share a block prefer every fourth frame as a baseline, so that they share chunks.
const COMMON_FRAMES: u64 = 0x1111_1111_1111_1111;
const COMMON_SPAN: u64 = 4;
/// How often a frame is sent on consecutive sends, before waiting to hear whether it arrived.
const EAGER_SENDS: u8 = 2;
/// How many frames are remembered of which the client has only some rows.
const MAX_PARTIAL: usize = 16;

/// A frame that the client has acknowledged.
#[derive(Clone, Copy, Debug)]
struct Acked {
    send: u64,
    /// The rows of it that the client is not known to have.
    missing: Slots,
}

/// What is needed only of a block that is being sent in parts.
#[derive(Debug)]
struct Parts {
    /// Oldest first.
    frames: VecDeque<Acked>,
    /// By slot: the newest frame whose row the client has.
    rows: [u64; SLOTS],
    /// The rows that are on their way over the stream.
    streaming: Slots,
}

/// The acknowledgement state of one block for one client, from which its baselines are chosen.
#[derive(Debug, Default)]
pub(super) struct Delivery {
    /// The newest frame that the client has all of. Bit `n` of `whole` is for the frame `n` before.
    newest: u64,
    whole: u64,
    parts: Option<Box<Parts>>,
    /// When all that was due was last sent, and how often it had been since it changed.
    pub(super) sent_on: u64,
    tries: u8,
    /// The bits of the last sending, and its count of rows.
    pub(super) size: (u32, u8),
}

impl Delivery {
    /// Whether the client, which has had every row since the send `since`, may lack a newer value.
    #[inline]
    pub(super) fn is_behind(&self, block: &Block, since: u64) -> bool {
        block.newest.changed > self.newest.max(since)
            && block.newest.streamed != 0
            && (self.parts_of(block.newest.changed).is_none() || self.stale(block, since) != 0)
    }

    /// The rows whose newest value it is not known to have.
    pub(super) fn stale(&self, block: &Block, since: u64) -> Slots {
        block.changed_after(|slot| self.known(slot, since))
    }

    /// The newest send whose row of a slot it is known to have.
    #[inline]
    pub(super) fn known(&self, slot: usize, since: u64) -> u64 {
        let known = self.newest.max(since);
        (self.parts.as_ref()).map_or(known, |it| it.rows[slot].max(known))
    }

    /// The rows of the newest frame to send a client that is behind. There are none while the last
    /// sending may yet be answered, which takes `patience`.
    #[inline]
    pub(super) fn due_rows(&self, block: &Block, since: u64, now: u64, patience: u64) -> Slots {
        let is_new = block.newest.changed > self.sent_on;
        if !is_new && self.tries >= EAGER_SENDS && now < self.sent_on + patience {
            return 0;
        }
        match self.parts_of(block.newest.changed) {
            None => block.newest.streamed,
            Some(parts) if self.stale(block, since) & !parts.streaming == 0 => 0,
            Some(parts) => {
                let last = parts.frames.back();
                let held = last.filter(|it| it.send == block.newest.send);
                block.newest.streamed & !parts.streaming & held.map_or(Slots::MAX, |it| it.missing)
            }
        }
    }

    /// All the rows that were due have been sent.
    #[inline]
    pub(super) fn handle_sent(&mut self, block: &Block, now: u64) {
        // Each try after a silence is eager again, so that heavy loss does not cost many waits.
        let is_first = block.newest.changed > self.sent_on || self.tries >= EAGER_SENDS;
        (self.tries, self.sent_on) = (if is_first { 1 } else { self.tries + 1 }, now);
    }

    pub(super) fn set_streaming(&mut self, rows: Slots, is_streaming: bool) {
        match is_streaming {
            true => self.parts().streaming |= rows,
            false => self.parts().streaming &= !rows,
        }
    }

    /// The client has decoded and stored all of a frame.
    #[inline]
    pub(super) fn handle_ack(&mut self, send: u64) {
        let shifted = |bits: u64, by: u64| bits.unbounded_shl(by.min(64) as u32);
        self.whole = match send.checked_sub(self.newest) {
            Some(ahead) => shifted(self.whole, ahead) | 1,
            None => self.whole | shifted(1, self.newest - send),
        };
        self.newest = self.newest.max(send);
        self.parts.take_if(|parts| {
            let is_recent = |frame: &Acked| frame.send + MAX_PARTIAL as u64 > send;
            parts.streaming == 0 && !parts.frames.back().is_some_and(is_recent)
        });
    }

    /// The client has decoded and stored these `rows` of a frame, and is `missing` its others.
    pub(super) fn handle_partial_ack(&mut self, send: u64, rows: Slots, missing: Slots) {
        let parts = self.parts();
        let earlier = parts.frames.iter().rposition(|frame| frame.send < send);
        let index = earlier.map_or(0, |index| index + 1);
        if parts.frames.get(index).is_none_or(|it| it.send != send) {
            parts.frames.insert(index, Acked { send, missing });
        }
        parts.frames[index].missing &= !rows;
        let is_whole = parts.frames[index].missing == 0;
        if parts.frames.len() > MAX_PARTIAL {
            parts.frames.pop_front();
        }
        if is_whole {
            self.handle_ack(send);
        } else {
            each_slot(rows).for_each(|slot| parts.rows[slot] = parts.rows[slot].max(send));
        }
    }

    /// No frame before this one is needed as a baseline again.
    #[inline]
    pub(super) fn horizon(&self) -> u64 {
        let far = (self.whole >> MAX_SLOPE_SPAN).trailing_zeros() + MAX_SLOPE_SPAN as u32;
        self.newest - u64::from(far.min(self.whole.checked_ilog2().unwrap_or(0)))
    }

    /// The baseline for these rows of the frame `send`. One that others may share is preferred if
    /// the block `is_crowded`.
    #[inline]
    pub(super) fn baseline(&self, send: u64, rows: Slots, is_crowded: bool) -> Option<Baseline> {
        let only_parts = self.parts.as_deref().filter(|_| self.whole == 0);
        if let Some(parts) = self.parts_of(self.newest + MAX_SLOPE_SPAN).or(only_parts) {
            return self.partial_baseline(parts, send, rows);
        }
        let lag = send
            .checked_sub(self.newest)
            .filter(|&lag| lag > 0 && self.whole != 0)?;
        let common = self.whole & COMMON_FRAMES << (self.newest % COMMON_SPAN);
        let is_near = common.trailing_zeros() < 2 * COMMON_SPAN as u32;
        // Baselines on every fourth send let one encoding serve many clients.
        let pool = if is_crowded && lag > 1 && is_near && !common.is_power_of_two() {
            common
        } else {
            self.whole
        };
        let back = pool.trailing_zeros();
        let earlier = pool >> back & !1;
        let span = (lag + u64::from(back)).min(MAX_SLOPE_SPAN) as u32;
        let above = (earlier >> span).trailing_zeros();
        let gap = match (earlier & ((1 << span) - 1)).checked_ilog2() {
            Some(below) if span - below < above => below,
            _ if earlier == 0 => 0,
            _ => span + above,
        };
        let base = self.newest - u64::from(back);
        Some(Baseline {
            base,
            older: base - u64::from(gap),
            missing: 0,
        })
    }

    fn partial_baseline(&self, parts: &Parts, send: u64, rows: Slots) -> Option<Baseline> {
        let usable = || {
            let whole = each_slot(self.whole).map(|back| Acked {
                send: self.newest - back as u64,
                missing: 0,
            });
            // The block may no longer have a whole frame from before all the partial ones.
            let is_full = parts.frames.len() == MAX_PARTIAL;
            let oldest = parts.frames.front().filter(|_| is_full);
            let whole = whole.filter(move |it| oldest.is_none_or(|oldest| it.send >= oldest.send));
            (whole.chain(parts.frames.iter().copied())).filter(move |it| it.send < send)
        };
        let base = usable().max_by_key(|it| ((rows & !it.missing).count_ones(), it.send))?;
        let span = (send - base.send).min(MAX_SLOPE_SPAN);
        let older = (usable().filter(|it| it.missing & rows == 0 && it.send < base.send))
            .min_by_key(|it| (base.send - it.send).abs_diff(span));
        Some(Baseline {
            base: base.send,
            older: older.unwrap_or(base).send,
            missing: base.missing,
        })
    }

    /// The parts, if some are of this send or a later one, or are on the stream.
    #[inline]
    fn parts_of(&self, send: u64) -> Option<&Parts> {
        let is_recent = |parts: &&Parts| parts.frames.back().is_some_and(|it| it.send >= send);
        (self.parts.as_deref()).filter(|parts| parts.streaming != 0 || is_recent(parts))
    }

    fn parts(&mut self) -> &mut Parts {
        self.parts.get_or_insert_with(|| {
            Box::new(Parts {
                frames: VecDeque::new(),
                rows: [0; SLOTS],
                streaming: 0,
            })
        })
    }
}
