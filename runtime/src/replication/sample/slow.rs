//! Samples an interpolated field that has an `interval`.
//!
//! Its changes are too far apart for the view to lie between two. So it is drawn one interval later than
//! the rest of its entity, and takes that interval to reach each new value.

use super::{Sample, Trail, has_leapt};
use crate::{
    clock::Tick,
    protocol::{RowRef, SLOW_INTERVALS},
};

/// A value that the field took.
struct Keyframe<'a> {
    /// The ticks between which it did. They differ if frames were lost.
    earliest: Tick,
    tick: Tick,
    row: RowRef<'a>,
    /// Whether the entity teleported then, and whether it came to name another.
    is_cut: bool,
    is_relinked: bool,
}

impl<'a> Trail<'a> {
    pub(super) fn sample_slow(
        self,
        field: usize,
        position: f64,
        send_interval: u64,
    ) -> Option<Sample<'a>> {
        let (layout, view) = (self.layout, Tick::reached_at(position));
        let interval = layout.fields[field].interval;
        let mut keys = self.keyframes(
            field,
            view.0.saturating_sub(SLOW_INTERVALS * interval),
            send_interval,
        );
        for index in 1..keys.len() {
            let (older, last) = (index.checked_sub(2).map(|it| &keys[it]), &keys[index - 1]);
            let (key, expected) = (&keys[index], last.tick + interval);
            let tick = if index > 1 {
                expected.clamp(key.earliest, key.tick)
            } else {
                key.earliest
            };
            let before =
                older.map(|it| ([it.row, last.row], last.tick.since(it.tick).min(interval)));
            let after = ([last.row, key.row], tick.since(last.tick).min(interval));
            let is_cut = key.is_cut || (key.is_relinked && has_leapt(layout, field, before, after));
            // A cut goes with the rest of its row, which is shown on that row's tick.
            keys[index].is_cut = is_cut;
            if !is_cut {
                keys[index].tick = tick;
            }
        }
        let moment = position - interval as f64;
        let first = keys.iter().rposition(|it| it.is_cut && it.tick <= view);
        let (mut last, later) = keys[first.unwrap_or(0)..].split_first()?;
        for (index, key) in later.iter().take_while(|it| !it.is_cut).enumerate() {
            if key.tick.position() > moment {
                // The first value may be older than its row, as a joiner's is.
                let length = if index == 0 {
                    interval
                } else {
                    key.tick.since(last.tick).clamp(1, interval)
                };
                let fraction = 1.0 - (key.tick.position() - moment) / length as f64;
                let (from, to, fraction) = (last.row, key.row, fraction.max(0.0) as f32);
                return Some(Sample { from, to, fraction });
            }
            last = key;
        }
        Some(Sample::at(last.row))
    }

    /// The value that the field had on the tick `since`, and each change after that, oldest first.
    fn keyframes(self, field: usize, since: u64, send_interval: u64) -> Vec<Keyframe<'a>> {
        let (layout, mut keys, mut rows) = (self.layout, Vec::new(), self.rows().peekable());
        while let Some((tick, row, frame)) = rows.next() {
            let mut key = Keyframe {
                earliest: tick,
                tick,
                row,
                is_cut: false,
                is_relinked: false,
            };
            let Some(&(before, old, _)) = rows.peek().filter(|_| tick.0 > since) else {
                keys.push(key);
                break;
            };
            key.is_cut = layout.has_teleported(old, row);
            if key.is_cut || layout.changed_field(old, row, field).is_some() {
                let still = frame.map_or(before, |it| it.moving_since.max(before));
                key.earliest = tick.min(still + send_interval);
                key.is_relinked = layout.any_changed(&layout.links, old, row);
                keys.push(key);
            }
        }
        keys.reverse();
        keys
    }
}
