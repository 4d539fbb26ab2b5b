//! Follows the state on one connection of a capture, with no world to show it in.

use std::collections::HashMap;

use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Place, Row, RowRef, TypeRegistry, each_slot},
    replication::{
        BlockHistory, EntityEvent,
        coding::{
            change::{Step, Stream, Streamed},
            chunk,
            handle::{BlockId, RowHandle},
        },
    },
    wire::{BitReader, Malformed},
};

/// How many times a client's frames are kept. A server's capture has those that were lost, too.
const FRAMES_FACTOR: usize = 4;

/// Something that a client was told of an entity.
pub(crate) struct Sighting {
    pub(crate) id: AnyId,
    pub(crate) tick: Tick,
    pub(crate) news: News,
    /// Whether the fields are in the owner's view.
    pub(crate) is_owners: bool,
    /// The position and words of each field that is new or different.
    pub(crate) fields: Vec<(usize, Vec<u32>)>,
}

#[derive(Clone, Copy)]
pub(crate) enum News {
    Spawned {
        owner: Option<PeerId>,
        parent: Option<AnyId>,
    },
    Changed,
    Owner(Option<PeerId>),
    Despawned,
    Hidden,
}

struct Known {
    owner: Option<PeerId>,
    handle: RowHandle,
    tick: Tick,
    row: Row,
}

/// A delta decoder with a client's baselines, for the inspector.
#[derive(Default)]
pub(crate) struct StateDecoder {
    histories: HashMap<BlockId, BlockHistory>,
    stream: Stream,
    entities: HashMap<AnyId, Known>,
    occupants: HashMap<RowHandle, AnyId>,
    /// What has been read since the caller last emptied this.
    pub(crate) sightings: Vec<Sighting>,
}

impl StateDecoder {
    /// Reads a chunk of a datagram of tick `now`. Returns `false` if it is too old to decode.
    pub(crate) fn read_chunk(
        &mut self,
        registry: &TypeRegistry,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<bool, Malformed> {
        let block = BlockId::read(registry, input)?;
        let history = self.histories.entry(block).or_default();
        let Some(frame) = chunk::decode(registry, block, history, now, input)? else {
            return Ok(false);
        };
        for slot in each_slot(frame.filled) {
            let epoch = frame.epoch(slot).unwrap_or_default();
            let handle = RowHandle { block, slot, epoch };
            self.update(registry, handle, frame.tick, frame.row(slot));
        }
        let history = self.histories.entry(block).or_default();
        history.trim(
            block.layout(registry).frames_kept * FRAMES_FACTOR,
            Tick(u64::MAX),
        );
        history.merge(frame);
        Ok(true)
    }

    /// Reads an item of the stream.
    pub(crate) fn read_change(
        &mut self,
        registry: &TypeRegistry,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        match self.stream.read(registry, now, input)? {
            Streamed::Part => {}
            Streamed::EntityEvent(mut root) => {
                let rig = std::mem::take(&mut root.rig);
                for change in std::iter::once(root).chain(rig) {
                    self.change(registry, now, change);
                }
            }
            Streamed::Row(handle, tick, row) => {
                self.update(registry, handle, tick, row.as_ref());
                let history = self.histories.entry(handle.block).or_default();
                let layout = handle.block.layout(registry);
                let mut frame = history.blank(layout, tick);
                frame.fill(handle.slot, handle.epoch);
                frame.set_row(handle.slot, row.as_ref());
                history.trim(layout.frames_kept * FRAMES_FACTOR, Tick(u64::MAX));
                history.merge(frame);
            }
        }
        Ok(())
    }

    fn change(&mut self, registry: &TypeRegistry, tick: Tick, change: EntityEvent) {
        let (owner, known) = (change.new_owner(), self.entities.get_mut(&change.id));
        let known = known.map(|it| std::mem::replace(&mut it.owner, owner));
        let news = match change.step {
            Step::Spawn(spawn) => News::Spawned {
                owner: spawn.owner,
                parent: spawn.parent,
            },
            // It only carries a row.
            Step::Owner(owner) if known == Some(owner) => News::Changed,
            Step::Owner(owner) => News::Owner(owner),
            Step::Despawn | Step::DespawnHidden => News::Despawned,
            Step::Leave => News::Hidden,
        };
        let (id, is_departure) = (change.id, change.is_departure());
        let mut sighting = Sighting {
            id,
            tick,
            news,
            is_owners: false,
            fields: Vec::new(),
        };
        let is_replaced = is_departure || change.state.is_some();
        let old = is_replaced.then(|| self.entities.remove(&id)).flatten();
        if let Some(old) = &old {
            self.occupants.remove(&old.handle);
        }
        let Some((handle, row)) = change.state else {
            return self.sightings.push(sighting);
        };
        sighting.is_owners = handle.block.is_owners();
        sighting.fields = differing(registry, handle, row.as_ref(), old.as_ref());
        if !(matches!(news, News::Changed) && sighting.fields.is_empty()) {
            self.sightings.push(sighting);
        }
        if is_departure {
            return;
        }
        self.occupants.insert(handle, id);
        let known = Known {
            owner,
            handle,
            tick,
            row,
        };
        self.entities.insert(id, known);
        // State can outrun the change that says whose it is.
        let history = self.histories.get(&handle.block);
        let frames = history.into_iter().flat_map(BlockHistory::frames);
        let early: Vec<_> = (frames.filter(|frame| frame.tick > tick))
            .filter_map(|it| Some((it.tick, it.row_of(handle.slot, handle.epoch)?.to_row())))
            .collect();
        for (tick, row) in early {
            self.update(registry, handle, tick, row.as_ref());
        }
    }

    /// Notes what is new in a row, unless a later one has come.
    fn update(&mut self, registry: &TypeRegistry, handle: RowHandle, tick: Tick, row: RowRef<'_>) {
        let Some(&id) = self.occupants.get(&handle) else {
            return;
        };
        let Some(known) = self.entities.get_mut(&id).filter(|it| it.tick < tick) else {
            return;
        };
        let fields = differing(registry, handle, row, Some(known));
        known.tick = tick;
        if !fields.is_empty() {
            known.row.set(row);
            self.sightings.push(Sighting {
                id,
                tick,
                news: News::Changed,
                is_owners: handle.block.is_owners(),
                fields,
            });
        }
    }
}

/// The fields that a row brings. In another view than the one known, that is all of them.
fn differing(
    registry: &TypeRegistry,
    handle: RowHandle,
    row: RowRef<'_>,
    known: Option<&Known>,
) -> Vec<(usize, Vec<u32>)> {
    let layout = handle.block.layout(registry);
    let known = known.filter(|it| it.handle.block.is_owners() == handle.block.is_owners());
    (0..layout.fields.len())
        .filter(|&index| !matches!(layout.fields[index].place, Place::Withheld))
        .map(|index| (index, layout.field(row, index)))
        .filter(|&(index, words)| {
            known.is_none_or(|it| layout.field(it.row.as_ref(), index) != words)
        })
        .map(|(index, words)| (index, words.to_vec()))
        .collect()
}
