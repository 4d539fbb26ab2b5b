//! What replication sends on the ordered stream: spawns, despawns, changes of owner, and rows
//! that are too large for a datagram.

use std::collections::HashMap;

use super::{
    blobs::{self, BlobWriter},
    chunk::sends_before,
    columns::{read_lone, residual, restore, write_lone},
    handle::{BlockId, RowHandle, View, grown},
    subset,
    templates::Templates,
};
use crate::{
    clock::{Tick, widen},
    protocol::{
        AnyId, Blob, Layout, MAX_ENTITIES, PeerId, Row, RowRef, SpawnKey, TypeRegistry, each_slot,
    },
    wire::{BitReader, BitWriter, Malformed, Part},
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
pub(crate) struct EntityEvent {
    pub(crate) id: AnyId,
    pub(crate) step: Step,
    /// A spawn always has it. A despawn has it if the client may lack the last values, and a change
    /// of owner if that changes the client's view.
    pub(crate) state: Option<(RowHandle, Row)>,
    /// The spawns of the descendants that arrive with it.
    pub(crate) rig: Vec<EntityEvent>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Spawn(Spawn),
    Despawn,
    /// It is no longer relevant.
    Leave,
    /// It was authored, and despawned while it was not relevant.
    DespawnHidden,
    Owner(Option<PeerId>),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spawn {
    pub(crate) owner: Option<PeerId>,
    /// The key by which the receiver may have predicted it.
    pub(crate) key: Option<SpawnKey>,
    pub(crate) parent: Option<AnyId>,
    /// Whether the next item is the spawn of another member of its rig.
    pub(crate) has_more: bool,
}

impl EntityEvent {
    /// The peer that this makes the entity's owner.
    pub(crate) fn new_owner(&self) -> Option<PeerId> {
        match self.step {
            Step::Spawn(Spawn { owner, .. }) | Step::Owner(owner) => owner,
            _ => None,
        }
    }

    pub(crate) fn is_spawn(&self) -> bool {
        matches!(self.step, Step::Spawn(_))
    }

    pub(crate) fn is_departure(&self) -> bool {
        matches!(self.step, Step::Despawn | Step::Leave | Step::DespawnHidden)
    }

    /// The entities whose earlier changes must take effect before this one.
    pub(crate) fn entities(&self) -> impl Iterator<Item = AnyId> {
        let parent = match self.step {
            Step::Spawn(spawn) => spawn.parent,
            _ => None,
        };
        let rig = self.rig.iter().map(|member| member.id);
        std::iter::once(self.id).chain(parent).chain(rig)
    }
}

impl Spawn {
    fn write(self, registry: &TypeRegistry, out: &mut BitWriter) {
        PeerId::write(self.owner, out);
        if self.owner.is_some() && registry.predicts {
            out.bit(self.key.is_some());
            if let Some(key) = self.key {
                out.bits(key.tick.0, KEY_TICK_BITS);
                out.golomb(key.ordinal.into(), 0);
            }
        }
        out.bit(self.parent.is_some() || self.has_more);
        if self.parent.is_some() || self.has_more {
            out.bit(self.has_more);
            out.bit(self.parent.is_some());
        }
        if let Some(parent) = self.parent {
            registry.write_id(parent, out);
        }
    }

    fn read(
        registry: &TypeRegistry,
        kind: u16,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<Self, Malformed> {
        let mut spawn = Self {
            owner: PeerId::read(input)?,
            ..Self::default()
        };
        if spawn.owner.is_some() && registry.predicts && input.bit()? {
            spawn.key = Some(SpawnKey {
                tick: Tick(widen(input.bits(KEY_TICK_BITS)?, KEY_TICK_BITS, now.0)),
                kind,
                ordinal: input.golomb_u32(0)?,
            });
        }
        if input.bit()? {
            spawn.has_more = input.bit()?;
            if input.bit()? {
                spawn.parent = Some(registry.read_server_id(input)?);
            }
        }
        Ok(spawn)
    }
}

/// One item of the stream.
pub(crate) enum Streamed {
    EntityEvent(EntityEvent),
    /// A row of the frame of this tick.
    Row(RowHandle, Tick, Row),
    /// A spawn that waits for the rest of its rig.
    Part,
}

/// One end of the stream. Both ends remember the last row sent for each slot whose rows can be
/// large, so that the next one is a delta however long it takes to arrive.
#[derive(Debug, Default)]
pub(crate) struct Stream {
    anchors: HashMap<(BlockId, usize), (u32, Row)>,
    /// For the rows that have no anchor: by kind, for observers and for the owner.
    templates: Vec<[Templates; 2]>,
    /// The spawn of a rig that has more members to come.
    unfinished: Option<EntityEvent>,
}

impl Stream {
    pub(crate) fn write_change(
        &mut self,
        registry: &TypeRegistry,
        id: AnyId,
        step: Step,
        state: Option<(RowHandle, RowRef<'_>)>,
        (blobs, out): (&mut BlobWriter, &mut BitWriter),
    ) {
        let tag = match step {
            Step::Spawn(_) => SPAWN,
            Step::Despawn | Step::Leave | Step::DespawnHidden => DESPAWN,
            Step::Owner(_) => OWNER,
        };
        out.bits(tag, TAG_BITS);
        registry.write_id(id, out);
        match step {
            Step::Spawn(spawn) => spawn.write(registry, out),
            Step::Owner(owner) => {
                PeerId::write(owner, out);
                out.bit(state.is_some());
            }
            Step::Despawn if state.is_some() => out.bit(true),
            Step::Despawn => out.bits(0b10, 2),
            Step::Leave => out.bits(0b100, 3),
            Step::DespawnHidden => out.bits(0b000, 3),
        }
        if let Some((handle, row)) = state {
            out.bit(handle.block.view != View::Shared);
            if handle.block.view != View::Shared {
                handle.write(registry, out);
            }
            self.write_row(handle.block.layout(registry), handle, row, (blobs, out));
        }
    }

    /// Writes a row of the frame that was recorded `age` ticks ago.
    pub(crate) fn write_heavy_row(
        &mut self,
        registry: &TypeRegistry,
        handle: RowHandle,
        age: u64,
        row: RowRef<'_>,
        (blobs, out): (&mut BlobWriter, &mut BitWriter),
    ) {
        out.bits(ROW, TAG_BITS);
        handle.write(registry, out);
        out.golomb(age / registry.send_interval, 0);
        self.write_row(handle.block.layout(registry), handle, row, (blobs, out));
    }

    pub(crate) fn read(
        &mut self,
        registry: &TypeRegistry,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<Streamed, Malformed> {
        let tag = input.bits(TAG_BITS)?;
        if tag == ROW {
            let handle = RowHandle::read(registry, input)?;
            let tick = sends_before(registry, now, input.golomb(0)?)?;
            let row = self.read_row(registry, handle, input)?;
            return Ok(Streamed::Row(handle, tick, row));
        }
        let id = registry.read_server_id(input)?;
        let (step, has_state) = match tag {
            SPAWN => {
                let spawn = Spawn::read(registry, id.kind, now, input)?;
                (Step::Spawn(spawn), true)
            }
            OWNER => (Step::Owner(PeerId::read(input)?), input.bit()?),
            _ if input.bit()? => (Step::Despawn, true),
            _ if input.bit()? => (Step::Despawn, false),
            _ if input.bit()? => (Step::Leave, false),
            _ => (Step::DespawnHidden, false),
        };
        let mut state = None;
        if has_state {
            let handle = if input.bit()? {
                RowHandle::read(registry, input)?
            } else {
                RowHandle::shared(id)
            };
            if handle.block.kind != id.kind {
                return Err(Malformed("an entity sits in a block of another type"));
            }
            state = Some((handle, self.read_row(registry, handle, input)?));
        }
        self.gather(EntityEvent {
            id,
            step,
            state,
            rig: Vec::new(),
        })
    }

    /// Holds the spawns of a rig back until the last has come.
    fn gather(&mut self, change: EntityEvent) -> Result<Streamed, Malformed> {
        let has_more = matches!(change.step, Step::Spawn(spawn) if spawn.has_more);
        let change = match self.unfinished.take() {
            None => change,
            Some(mut root)
                if matches!(change.step, Step::Spawn(_)) && root.rig.len() < MAX_ENTITIES =>
            {
                root.rig.push(change);
                root
            }
            Some(_) => return Err(Malformed("a rig is cut short")),
        };
        if has_more {
            self.unfinished = Some(change);
            return Ok(Streamed::Part);
        }
        Ok(Streamed::EntityEvent(change))
    }

    fn write_row(
        &mut self,
        layout: &Layout,
        handle: RowHandle,
        row: RowRef<'_>,
        (blobs, out): (&mut BlobWriter, &mut BitWriter),
    ) {
        let (anchor, templates) = self.bases(handle);
        let base = match anchor {
            Some(anchor) => Some(&*anchor.words),
            None => templates.write(&layout.lanes, row.words, out),
        };
        let is_new = anchor.is_none() && base != Some(row.words);
        let base = |lane: usize| base.map_or(0, |base| base[lane]);
        for (group, lanes) in layout.lanes.chunks(64).enumerate() {
            let residual =
                |n: usize| residual(row.words[group * 64 + n], base(group * 64 + n), lanes[n]);
            let changed = (0..lanes.len()).fold(0, |set, n| set | u64::from(residual(n) != 0) << n);
            subset::write(changed, subset::first(lanes.len()), out);
            each_slot(changed).for_each(|n| write_lone(residual(n), out));
        }
        blobs.write(layout, row.blobs, anchor.map(|it| &*it.blobs), out);
        if is_new {
            templates.push(row.words);
        }
        self.remember(layout, handle, row);
    }

    fn read_row(
        &mut self,
        registry: &TypeRegistry,
        handle: RowHandle,
        input: &mut BitReader<'_>,
    ) -> Result<Row, Malformed> {
        let (layout, (anchor, templates)) = (handle.block.layout(registry), self.bases(handle));
        input.mark(handle.block.part());
        let template = match anchor.is_none() && registry.version >= 3 {
            true => templates.read(input)?,
            false => None,
        };
        let mut row = anchor.cloned().unwrap_or_else(|| Row {
            words: template.map_or_else(|| vec![0; layout.lanes.len()], <[u32]>::to_vec),
            blobs: vec![Blob::default(); layout.blobs.len()],
        });
        for (group, lanes) in layout.lanes.chunks(64).enumerate() {
            for n in each_slot(subset::read(subset::first(lanes.len()), input)?) {
                let lane = group * 64 + n;
                input.mark(Part::Lane(lane));
                row.words[lane] = restore(read_lone(input)?, row.words[lane], lanes[n]);
            }
            input.mark(Part::Framing);
        }
        blobs::read(layout, &mut row.blobs, anchor.is_some(), input)?;
        if anchor.is_none() && template != Some(&row.words) {
            templates.push(&row.words);
        }
        self.remember(layout, handle, row.as_ref());
        Ok(row)
    }

    /// What a row can be coded against: its anchor, or else a template.
    fn bases(&mut self, handle: RowHandle) -> (Option<&Row>, &mut Templates) {
        let anchor = self.anchors.get(&(handle.block, handle.slot));
        let anchor = anchor.filter(|it| it.0 == handle.epoch).map(|it| &it.1);
        let templates = grown(&mut self.templates, handle.block.kind.into());
        (
            anchor,
            &mut templates[usize::from(handle.block.is_owners())],
        )
    }

    fn remember(&mut self, layout: &Layout, handle: RowHandle, row: RowRef<'_>) {
        if !layout.blobs.is_empty() || layout.lanes.len() >= MANY_LANES {
            self.anchors
                .insert((handle.block, handle.slot), (handle.epoch, row.to_row()));
        }
    }
}
