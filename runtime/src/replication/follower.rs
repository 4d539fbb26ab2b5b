//! Follows the state on one connection of a capture, with no world to show it in.

use std::collections::HashMap;

use super::{
    Change,
    change::{Step, Stream, Streamed},
    chunk, frames_kept,
    seat::{BlockId, Seat},
};
use crate::{
    clock::Tick,
    wire::{BitReader, Malformed},
    world::{AnyId, Blueprint, PeerId, Place, Row, RowRef, Track, each_slot},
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
    seat: Seat,
    tick: Tick,
    row: Row,
}

#[derive(Default)]
pub(crate) struct Follower {
    tracks: HashMap<BlockId, Track>,
    stream: Stream,
    entities: HashMap<AnyId, Known>,
    occupants: HashMap<(BlockId, usize, u32), AnyId>,
    /// What has been read since the caller last emptied this.
    pub(crate) sightings: Vec<Sighting>,
}

impl Follower {
    /// Reads a chunk of a datagram of tick `now`. Returns `false` if it is too old to decode.
    pub(crate) fn read_chunk(
        &mut self,
        blueprint: &Blueprint,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<bool, Malformed> {
        let block = BlockId::read(blueprint, input)?;
        let track = self.tracks.entry(block).or_default();
        let Some(frame) = chunk::decode(blueprint, block, track, now, input)? else {
            return Ok(false);
        };
        for slot in each_slot(frame.filled) {
            let epoch = frame.epoch(slot).unwrap_or_default();
            self.update(
                blueprint,
                Seat { block, slot, epoch },
                frame.tick,
                frame.row(slot),
            );
        }
        let track = self.tracks.entry(block).or_default();
        track.trim(frames_kept(blueprint) * FRAMES_FACTOR, Tick(u64::MAX));
        track.merge(frame);
        Ok(true)
    }

    /// Reads an item of the stream.
    pub(crate) fn read_change(
        &mut self,
        blueprint: &Blueprint,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        match self.stream.read(blueprint, now, input)? {
            Streamed::Part => {}
            Streamed::Change(mut root) => {
                let rig = std::mem::take(&mut root.rig);
                for change in std::iter::once(root).chain(rig) {
                    self.change(blueprint, now, change);
                }
            }
            Streamed::Row(seat, tick, row) => {
                self.update(blueprint, seat, tick, row.as_ref());
                let track = self.tracks.entry(seat.block).or_default();
                let mut frame = track.blank(seat.block.layout(blueprint), tick);
                frame.fill(seat.slot, seat.epoch);
                frame.set_row(seat.slot, row.as_ref());
                track.trim(frames_kept(blueprint) * FRAMES_FACTOR, Tick(u64::MAX));
                track.merge(frame);
            }
        }
        Ok(())
    }

    fn change(&mut self, blueprint: &Blueprint, tick: Tick, change: Change) {
        let news = match change.step {
            Step::Spawn(spawn) => News::Spawned {
                owner: spawn.owner,
                parent: spawn.parent,
            },
            Step::Owner(owner) => News::Owner(owner),
            Step::Despawn | Step::Bury => News::Despawned,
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
        let old = (is_departure || change.state.is_some())
            .then(|| self.entities.remove(&id))
            .flatten();
        if let Some(old) = &old {
            self.occupants.remove(&key(old.seat));
        }
        let Some((seat, row)) = change.state else {
            return self.sightings.push(sighting);
        };
        sighting.is_owners = seat.block.is_owners();
        sighting.fields = differing(blueprint, seat, row.as_ref(), old.as_ref());
        self.sightings.push(sighting);
        if is_departure {
            return;
        }
        self.occupants.insert(key(seat), id);
        self.entities.insert(id, Known { seat, tick, row });
        // State can outrun the change that says whose it is.
        let frames = self
            .tracks
            .get(&seat.block)
            .into_iter()
            .flat_map(Track::frames);
        let early: Vec<_> = (frames.filter(|frame| frame.tick > tick))
            .filter_map(|frame| Some((frame.tick, frame.row_of(seat.slot, seat.epoch)?.to_row())))
            .collect();
        for (tick, row) in early {
            self.update(blueprint, seat, tick, row.as_ref());
        }
    }

    /// Notes what is new in a row, unless a later one has come.
    fn update(&mut self, blueprint: &Blueprint, seat: Seat, tick: Tick, row: RowRef<'_>) {
        let Some(&id) = self.occupants.get(&key(seat)) else {
            return;
        };
        let Some(known) = self.entities.get_mut(&id).filter(|it| it.tick < tick) else {
            return;
        };
        let fields = differing(blueprint, seat, row, Some(known));
        known.tick = tick;
        if !fields.is_empty() {
            known.row.set(row);
            let is_owners = seat.block.is_owners();
            self.sightings.push(Sighting {
                id,
                tick,
                news: News::Changed,
                is_owners,
                fields,
            });
        }
    }
}

fn key(seat: Seat) -> (BlockId, usize, u32) {
    (seat.block, seat.slot, seat.epoch)
}

/// The fields that a row brings. In another view than the one known, that is all of them.
fn differing(
    blueprint: &Blueprint,
    seat: Seat,
    row: RowRef<'_>,
    known: Option<&Known>,
) -> Vec<(usize, Vec<u32>)> {
    let layout = seat.block.layout(blueprint);
    let known = known.filter(|it| it.seat.block.is_owners() == seat.block.is_owners());
    (0..layout.fields.len())
        .filter(|&index| !matches!(layout.fields[index].place, Place::Withheld))
        .map(|index| (index, layout.field(row, index)))
        .filter(|&(index, words)| {
            known.is_none_or(|it| layout.field(it.row.as_ref(), index) != words)
        })
        .map(|(index, words)| (index, words.to_vec()))
        .collect()
}
