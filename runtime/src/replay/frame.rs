//! What happened to a world between two samples, and its bits.
//!
//! It is coded here and not as packets are, since those may change and a replay must go on playing.

use std::collections::BTreeMap;

use glam::Vec3;

use super::scene::Scene;
use crate::{
    Wire,
    protocol::{AnyId, MAX_ENTITIES, PeerId, TypeRegistry},
    wire::{
        BitReader, BitWriter, Malformed, Plain, Reading, Unpacker, saved_words, unzigzag, zigzag,
    },
};

/// The Exp-Golomb orders of a word, and of a change in one.
const WORD_ORDER: u32 = 2;
const CHANGE_ORDER: u32 = 4;

/// The words of each of an entity's fields, by the codecs that observers get.
pub(super) type Row = Vec<Vec<u32>>;

/// One thing that happened. The order of the variants and of their fields is the format.
#[derive(Clone, Debug, Wire)]
pub(super) enum Item {
    /// Its row is among the frame's.
    Enter {
        id: AnyId,
        owner: Option<PeerId>,
        parent: Option<AnyId>,
    },
    Leave {
        id: AnyId,
        has_despawned: bool,
    },
    Owner(AnyId, Option<PeerId>),
    Call {
        entity: AnyId,
        rpc: u32,
        arguments: Vec<u32>,
    },
    Peer {
        peer: PeerId,
        has_joined: bool,
    },
    Load(LoadedLayer),
    Unload(String),
    Switch(String, bool),
    /// Its kind is 0 for unreliable, 1 for reliable, 2 for bulk and 3 for sequenced.
    Message {
        sender: Option<PeerId>,
        kind: u8,
        bytes: Vec<u8>,
    },
    /// The world was emptied, for a resume.
    Reset,
}

#[derive(Clone, Debug, Wire)]
pub(super) struct LoadedLayer {
    pub(super) name: String,
    pub(super) offset: Vec3,
    pub(super) is_client_only: bool,
    pub(super) is_on: bool,
    pub(super) placed: Vec<AnyId>,
}

#[derive(Debug, Default)]
pub(super) struct Frame {
    /// Of each entity that entered or changed.
    pub(super) rows: BTreeMap<AnyId, Row>,
    pub(super) items: Vec<Item>,
}

impl Frame {
    pub(super) fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.items.is_empty()
    }

    /// Rows are written as changes to those in `scene`.
    pub(super) fn write(&self, scene: &Scene) -> Vec<u8> {
        let (mut out, mut last) = (BitWriter::default(), AnyId::GAME);
        write_words(&[], &saved_words(&self.items, &Plain), &mut out);
        for (&id, row) in &self.rows {
            out.bit(true);
            out.golomb((id.kind - last.kind).into(), 0);
            out.golomb(
                (id.index - if id.kind == last.kind { last.index } else { 0 }).into(),
                1,
            );
            out.golomb(
                zigzag(id.generation.wrapping_sub(last.generation) as i32).into(),
                0,
            );
            for (field, words) in row.iter().enumerate() {
                let old = scene.field(id, field);
                out.bit(old != words);
                if old != words {
                    write_words(old, words, &mut out);
                }
            }
            last = id;
        }
        out.bit(false);
        out.finish().to_vec()
    }

    pub(super) fn read(
        bytes: &[u8],
        scene: &Scene,
        registry: &TypeRegistry,
    ) -> Result<Self, Malformed> {
        let (input, mut last) = (&mut BitReader::new(bytes), AnyId::GAME);
        let items = Wire::unpack(&mut Unpacker::for_field(
            &read_words(&[], input)?,
            Reading::SAVED,
        ))?;
        let mut rows = BTreeMap::new();
        while input.bit()? {
            let kind = u16::try_from(input.golomb_u32(0)?.saturating_add(last.kind.into()))
                .unwrap_or(u16::MAX);
            let index =
                input
                    .golomb_u32(1)?
                    .saturating_add(if kind == last.kind { last.index } else { 0 });
            let id = AnyId {
                kind,
                index,
                generation: last
                    .generation
                    .wrapping_add_signed(unzigzag(input.golomb_u32(0)?)),
            };
            let entity = registry
                .protocol
                .entities
                .get(usize::from(kind))
                .filter(|_| (index as usize) < MAX_ENTITIES && !rows.contains_key(&id));
            let fields = (0..entity
                .ok_or(Malformed("a row is of no entity"))?
                .fields
                .len())
                .map(|field| match input.bit()? {
                    true => read_words(scene.field(id, field), input),
                    false => Ok(scene.field(id, field).to_vec()),
                });
            rows.insert(id, fields.collect::<Result<_, _>>()?);
            last = id;
        }
        input.finish().map(|()| Self { rows, items })
    }
}

/// The change in length, the words that have changed with the gap before each, and then the new words.
fn write_words(old: &[u32], new: &[u32], out: &mut BitWriter) {
    out.golomb(
        zigzag((new.len() as u32).wrapping_sub(old.len() as u32) as i32).into(),
        0,
    );
    let (shared, mut next) = (old.len().min(new.len()), 0);
    for index in (0..shared).filter(|&it| old[it] != new[it]) {
        out.golomb((index - next) as u64, 0);
        out.golomb(
            zigzag(new[index].wrapping_sub(old[index]) as i32).into(),
            CHANGE_ORDER,
        );
        next = index + 1;
    }
    if next < shared {
        out.golomb((shared - next) as u64, 0);
    }
    new[shared..]
        .iter()
        .for_each(|&word| out.golomb(zigzag(word as i32).into(), WORD_ORDER));
}

fn read_words(old: &[u32], input: &mut BitReader<'_>) -> Result<Vec<u32>, Malformed> {
    let length = (old.len() as u32).wrapping_add_signed(unzigzag(input.golomb_u32(0)?)) as usize;
    let (mut words, mut next) = (old[..old.len().min(length)].to_vec(), 0_usize);
    while next < words.len() {
        next = next.saturating_add(input.golomb_u32(0)? as usize);
        if let Some(word) = words.get_mut(next) {
            *word = word.wrapping_add_signed(unzigzag(input.golomb_u32(CHANGE_ORDER)?));
            next += 1;
        }
    }
    while words.len() < length {
        words.push(unzigzag(input.golomb_u32(WORD_ORDER)?) as u32);
    }
    Ok(words)
}
