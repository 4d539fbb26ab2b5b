//! Finds the two rows between which an entity lies at a fractional tick.
//!
//! A client draws by this, and the server rewinds by it, so both get the same answer from the same
//! frames.

mod slow;

use std::ops::Range;

use super::{BlockHistory, BlockSnapshot};
use crate::{
    clock::Tick,
    protocol::{Jumps, Layout, Place, RowRef},
    wire::Malformed,
    world::{Blend, Blender},
};

/// A field that moves this many times as fast as it did, just as its entity names another, has leapt.
const LEAP_FACTOR: f64 = 4.0;
/// How many legs back its speed is looked for.
pub(super) const LEAP_LEGS: usize = 3;

/// Two rows of an entity, and the ticks between them.
type Leg<'a> = ([RowRef<'a>; 2], u64);

/// A point between two rows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample<'a> {
    pub(crate) from: RowRef<'a>,
    pub(crate) to: RowRef<'a>,
    pub(crate) fraction: f32,
}

impl<'a> Sample<'a> {
    fn at(row: RowRef<'a>) -> Self {
        Self {
            from: row,
            to: row,
            fraction: 0.0,
        }
    }

    /// Runs `write` with a blender for the interpolated fields that it `includes`.
    #[inline]
    pub(super) fn blend_where<R>(
        &self,
        layout: &Layout,
        includes: impl Fn(usize) -> bool,
        write: impl FnOnce(&mut Blender<'_>) -> R,
    ) -> R {
        let from = |field| includes(field).then(|| layout.field(self.from, field));
        let to = |field| Some(layout.field(self.to, field));
        let blend = Blend::Mix(self.fraction);
        write(&mut Blender::new(layout, &from, &to, blend))
    }
}

/// Two consecutive frames of a block, and a position between them. It samples most of the block's
/// entities as their trails would, in less time.
#[derive(Clone, Copy)]
pub(super) struct Bracket<'a> {
    frames: [&'a BlockSnapshot; 2],
    fraction: f32,
    /// The lane that counts teleports.
    teleports: Option<usize>,
}

impl<'a> Bracket<'a> {
    pub(super) fn new(layout: &Layout, history: &'a BlockHistory, position: f64) -> Option<Self> {
        // Only a trail can tell a leap.
        let frames =
            (history.around(Tick::reached_at(position))).filter(|_| layout.links.is_empty())?;
        Some(Self {
            frames,
            fraction: fraction(
                frames[0].tick.max(frames[1].moving_since),
                frames[1].tick,
                position,
            ),
            teleports: layout.teleport_lane(),
        })
    }

    /// `None` unless both frames have the occupant, and are later than its `origin`.
    #[inline]
    pub(super) fn sample(
        &self,
        slot: usize,
        epoch: u32,
        origin: Option<Tick>,
    ) -> Option<Sample<'a>> {
        let [earlier, later] = self.frames;
        let (from, to) = (earlier.row_of(slot, epoch)?, later.row_of(slot, epoch)?);
        let teleports = |row: RowRef<'_>| self.teleports.map(|it| Jumps(row.words[it]).teleports());
        let fraction = self.fraction;
        (origin < Some(earlier.tick) && teleports(from) == teleports(to)).then_some(Sample {
            from,
            to,
            fraction,
        })
    }
}

fn fraction(start: Tick, end: Tick, position: f64) -> f32 {
    ((position - start.position()) / end.since(start).max(1) as f64).max(0.0) as f32
}

/// The rows that one occupant of a slot has had.
#[derive(Clone, Copy)]
pub(crate) struct Trail<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) history: &'a BlockHistory,
    pub(crate) slot: usize,
    pub(crate) epoch: u32,
    /// A row from before its first frame, which a client has from the spawn or a dropped frame.
    pub(crate) origin: Option<(Tick, RowRef<'a>)>,
    /// If so, a frame that lacks its row does not mean that it stood still.
    pub(crate) has_moved_since_spawn: bool,
}

impl<'a> Trail<'a> {
    /// The rows with their ticks, newest first, and the frames that they are in.
    pub(super) fn rows(
        self,
    ) -> impl Iterator<Item = (Tick, RowRef<'a>, Option<&'a BlockSnapshot>)> {
        let frames = self.history.frames().iter().rev();
        (frames.take_while(move |frame| self.origin.is_none_or(|(tick, _)| frame.tick > tick)))
            .filter_map(move |frame| {
                let row = frame.row_of(self.slot, self.epoch)?;
                Some((frame.tick, row, Some(frame)))
            })
            .chain(self.origin.map(|(tick, row)| (tick, row, None)))
    }

    /// Where the entity is at `position`. Before its first row and after its last, it stands still.
    /// It also stays at a row from which it teleported or leapt.
    pub(crate) fn sample(self, position: f64) -> Option<Sample<'a>> {
        let mut later = None;
        for (tick, row, frame) in self.rows() {
            if tick > Tick::reached_at(position) {
                later = Some((tick, row, frame));
                continue;
            }
            let Some((end, to, Some(next_frame))) = later else {
                return Some(Sample::at(row));
            };
            if self.layout.has_teleported(row, to) {
                return Some(Sample::at(row));
            }
            // It stood still for as long as its block did, or as frames went by without it.
            let mut start = tick.max(next_frame.moving_since);
            if frame.is_none() && !self.has_moved_since_spawn {
                let before = self.history.frames().iter().rfind(|frame| frame.tick < end);
                start = before.map_or(start, |frame| frame.tick.max(start));
            }
            if self.leaps(tick, ([row, to], end.since(start))) {
                return Some(Sample::at(row));
            }
            let (from, fraction) = (row, fraction(start, end, position));
            return Some(Sample { from, to, fraction });
        }
        later.map(|(_, row, _)| Sample::at(row))
    }

    /// Whether the entity comes to name another on a `leg` from its row of `tick`, and leaps.
    #[inline]
    fn leaps(self, tick: Tick, leg: Leg<'_>) -> bool {
        // The row with which it despawned may have only its lanes.
        let layout = self.layout;
        let is_lanes = |field: &&usize| matches!(layout.fields[**field].place, Place::Lanes(_));
        let is_relinked = |&([from, to], _): &Leg<'_>| {
            (layout.links.iter().filter(is_lanes))
                .any(|&it| layout.changed_field(from, to, it).is_some())
        };
        if !is_relinked(&leg) {
            return false;
        }
        // An earlier leap says nothing of its speed. One that names another on every send has no such leg.
        let rows = || self.rows().skip_while(|it| it.0 > tick);
        let legs = || {
            rows()
                .zip(rows().skip(1))
                .map(|(to, from)| ([from.1, to.1], to.0.since(from.0)))
        };
        let before = legs().take(LEAP_LEGS).find(|it| !is_relinked(it));
        let before = before.or_else(|| legs().nth(LEAP_LEGS - 1));
        let fields = layout.interpolated.iter().filter(is_lanes);
        (fields.filter(|it| !layout.slow.contains(it)))
            .any(|&it| has_leapt(layout, it, before, leg))
    }

    /// Carries on to `position`, if the entity was moving when its block was last heard on `heard`.
    pub(super) fn extrapolate(self, heard: Tick, position: f64) -> Option<Sample<'a>> {
        let mut rows = self.rows();
        let (end, to, frame) = rows.next().filter(|newest| newest.0 == heard)?;
        let (start, from, _) = rows.next()?;
        // How long it took from an earlier row is not known, and so neither is its speed.
        if start < frame?.moving_since {
            return None;
        }
        let fraction = ((position - start.position()) / end.since(start).max(1) as f64) as f32;
        let is_cut = self.layout.has_teleported(from, to)
            || self.layout.any_changed(&self.layout.links, from, to);
        (!is_cut).then_some(Sample { from, to, fraction })
    }

    /// Has `write` give the interpolated fields that it `includes` their values at `position`, where
    /// the entity's `sample` lies.
    #[inline]
    pub(crate) fn blend(
        self,
        (sample, position): (Sample<'_>, f64),
        send_interval: u64,
        includes: impl Fn(usize) -> bool,
        mut write: impl FnMut(&mut Blender<'_>) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        let layout = self.layout;
        sample.blend_where(layout, &includes, &mut write)?;
        for &field in layout.slow.iter().filter(|&&field| includes(field)) {
            if let Some(sample) = self.sample_slow(field, position, send_interval) {
                sample.blend_where(layout, |other| other == field, &mut write)?;
            }
        }
        Ok(())
    }
}

/// Has `write` move an entity from where its trail ends, at the first of these rows, towards the row
/// with which it despawned. That takes the `span` of positions.
pub(crate) fn blend_last_leg(
    trail: Trail<'_>,
    [newest, last]: [RowRef<'_>; 2],
    (span, position): (Range<f64>, f64),
    includes: impl Fn(usize) -> bool,
    write: impl FnOnce(&mut Blender<'_>) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    let (layout, ticks) = (trail.layout, (span.end - span.start).round() as u64);
    let fraction = ((position - span.start) / (span.end - span.start)).min(1.0) as f32;
    let to = |field| includes(field).then(|| layout.field(last, field));
    if fraction <= 0.0
        || !layout.interpolated.iter().any(|&it| includes(it))
        || layout.has_teleported(newest, last)
        || trail.leaps(Tick::reached_at(position), ([newest, last], ticks))
    {
        return Ok(());
    }
    write(&mut Blender::new(layout, &to, &to, Blend::Toward(fraction)))
}

/// Whether a field moved much faster on one leg than on an earlier. An offset does that when it gets a new
/// parent, and a blend of the two would be no place at all. A unit that only picks a new target does not.
fn has_leapt(layout: &Layout, field: usize, before: Option<Leg<'_>>, after: Leg<'_>) -> bool {
    let speed = |(rows, ticks): Leg<'_>| {
        let [a, b] = rows.map(|it| layout.field(it, field));
        layout.fields[field].form.distance(a, b) / ticks.max(1) as f64
    };
    speed(after) > LEAP_FACTOR * before.map_or(0.0, speed)
}
