//! What replication sends on the ordered stream: spawns, despawns, changes of owner, and rows
//! that are too large for a datagram.

use std::collections::HashMap;

use super::{
    chunk::{read_blobs, sends_before, write_blobs},
    columns::{read_lone, residual, restore, write_lone},
    seat::{BlockId, MAX_ENTITIES, Seat},
    subset,
};
use crate::{
    clock::{Tick, widen},
    wire::{BitReader, BitWriter, Malformed},
    world::{AnyId, Blob, Blueprint, Layout, PeerId, Row, RowRef, SpawnKey, each_slot, read_u32},
};

const TAG_BITS: u32 = 2;
const SPAWN: u64 = 0;
const DESPAWN: u64 = 1;
const OWNER: u64 = 2;
const ROW: u64 = 3;

/// The bits of its tick that a predicted spawn's key travels with.
const KEY_TICK_BITS: u32 = 12;

/// A row of this many lanes may overflow a datagram by itself.
const MANY_LANES: usize = 128;

/// A step in the life of an entity, as a client receives it.
#[derive(Debug)]
pub(crate) struct Change {
    pub(crate) id: AnyId,
    pub(super) step: Step,
    /// A spawn always has it. A despawn has it if the client may lack the last values, and a change
    /// of owner if that changes the client's view.
    pub(super) state: Option<(Seat, Row)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// With the key by which the receiver may have predicted it.
    Spawn(Option<PeerId>, Option<SpawnKey>),
    Despawn,
    Owner(Option<PeerId>),
}

impl Change {
    /// The peer that this makes the entity's owner.
    pub(crate) fn new_owner(&self) -> Option<PeerId> {
        match self.step {
            Step::Spawn(owner, _) | Step::Owner(owner) => owner,
            Step::Despawn => None,
        }
    }
}

/// One item of the stream.
pub(super) enum Streamed {
    Change(Change),
    /// A row of the frame of this tick.
    Row(Seat, Tick, Row),
}

/// One end of the stream. Both ends remember the last row sent for each seat whose rows can be
/// large, so that the next one is a delta however long it takes to arrive.
#[derive(Debug, Default)]
pub(super) struct Stream {
    anchors: HashMap<(BlockId, usize), (u32, Row)>,
}

impl Stream {
    pub(super) fn write_change(
        &mut self,
        blueprint: &Blueprint,
        id: AnyId,
        step: Step,
        state: Option<(Seat, RowRef<'_>)>,
        out: &mut BitWriter,
    ) {
        let (tag, owner) = match step {
            Step::Spawn(owner, _) => (SPAWN, Some(owner)),
            Step::Despawn => (DESPAWN, None),
            Step::Owner(owner) => (OWNER, Some(owner)),
        };
        out.bits(tag, TAG_BITS);
        blueprint.write_id(id, out);
        if let Some(owner) = owner {
            PeerId::write(owner, out);
        }
        if let Step::Spawn(Some(_), key) = step
            && blueprint.predicts
        {
            out.bit(key.is_some());
            if let Some(key) = key {
                out.bits(key.tick.0, KEY_TICK_BITS);
                out.golomb(key.ordinal.into(), 0);
            }
        }
        if tag != SPAWN {
            out.bit(state.is_some());
        }
        if let Some((seat, row)) = state {
            out.bit(seat.block.is_private);
            if seat.block.is_private {
                seat.write(blueprint, out);
            }
            self.write_row(seat.block.layout(blueprint), seat, row, out);
        }
    }

    /// Writes a row of the frame that was recorded `age` ticks ago.
    pub(super) fn write_heavy_row(
        &mut self,
        blueprint: &Blueprint,
        seat: Seat,
        age: u64,
        row: RowRef<'_>,
        out: &mut BitWriter,
    ) {
        out.bits(ROW, TAG_BITS);
        seat.write(blueprint, out);
        out.golomb(age / blueprint.send_interval, 0);
        self.write_row(seat.block.layout(blueprint), seat, row, out);
    }

    pub(super) fn read(
        &mut self,
        blueprint: &Blueprint,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<Streamed, Malformed> {
        let tag = input.bits(TAG_BITS)?;
        if tag == ROW {
            let seat = Seat::read(blueprint, input)?;
            let tick = sends_before(blueprint, now, input.golomb(0)?)?;
            return Ok(Streamed::Row(
                seat,
                tick,
                self.read_row(blueprint, seat, input)?,
            ));
        }
        let id = blueprint.read_id(input)?;
        if id.index as usize >= MAX_ENTITIES || id.is_provisional() {
            return Err(Malformed("an entity's id is out of range"));
        }
        let step = match tag {
            SPAWN => {
                let (owner, mut key) = (PeerId::read(input)?, None);
                if owner.is_some() && blueprint.predicts && input.bit()? {
                    key = Some(SpawnKey {
                        tick: Tick(widen(input.bits(KEY_TICK_BITS)?, KEY_TICK_BITS, now.0)),
                        kind: id.kind,
                        ordinal: read_u32(input, 0)?,
                    });
                }
                Step::Spawn(owner, key)
            }
            OWNER => Step::Owner(PeerId::read(input)?),
            _ => Step::Despawn,
        };
        let mut state = None;
        if tag == SPAWN || input.bit()? {
            let seat = if input.bit()? {
                Seat::read(blueprint, input)?
            } else {
                Seat::shared(id)
            };
            if seat.block.kind != id.kind {
                return Err(Malformed("an entity sits in a block of another type"));
            }
            state = Some((seat, self.read_row(blueprint, seat, input)?));
        }
        Ok(Streamed::Change(Change { id, step, state }))
    }

    fn write_row(&mut self, layout: &Layout, seat: Seat, row: RowRef<'_>, out: &mut BitWriter) {
        let anchor = self.anchor(seat);
        let base = |lane: usize| anchor.map_or(0, |anchor| anchor.words[lane]);
        for (group, lanes) in layout.lanes.chunks(64).enumerate() {
            let residual =
                |n: usize| residual(row.words[group * 64 + n], base(group * 64 + n), lanes[n]);
            let changed = (0..lanes.len()).fold(0, |set, n| set | u64::from(residual(n) != 0) << n);
            subset::write(changed, subset::first(lanes.len()), out);
            each_slot(changed).for_each(|n| write_lone(residual(n), out));
        }
        write_blobs(
            &layout.blobs,
            row.blobs,
            anchor.map(|anchor| &*anchor.blobs),
            out,
        );
        self.remember(layout, seat, row);
    }

    fn read_row(
        &mut self,
        blueprint: &Blueprint,
        seat: Seat,
        input: &mut BitReader<'_>,
    ) -> Result<Row, Malformed> {
        let (layout, anchor) = (seat.block.layout(blueprint), self.anchor(seat));
        let mut row = anchor.cloned().unwrap_or_else(|| Row {
            words: vec![0; layout.lanes.len()],
            blobs: vec![Blob::default(); layout.blobs.len()],
        });
        for (lanes, words) in layout.lanes.chunks(64).zip(row.words.chunks_mut(64)) {
            for n in each_slot(subset::read(subset::first(lanes.len()), input)?) {
                words[n] = restore(read_lone(input)?, words[n], lanes[n]);
            }
        }
        read_blobs(
            &layout.blobs,
            &mut row.blobs,
            anchor.is_some(),
            blueprint.field_rules(),
            input,
        )?;
        self.remember(layout, seat, row.as_ref());
        Ok(row)
    }

    fn anchor(&self, seat: Seat) -> Option<&Row> {
        let (epoch, row) = self.anchors.get(&(seat.block, seat.slot))?;
        (*epoch == seat.epoch).then_some(row)
    }

    fn remember(&mut self, layout: &Layout, seat: Seat, row: RowRef<'_>) {
        if !layout.blobs.is_empty() || layout.lanes.len() >= MANY_LANES {
            self.anchors
                .insert((seat.block, seat.slot), (seat.epoch, row.to_row()));
        }
    }
}
