//! Carries the fields that an owner writes to the server.
//!
//! The owner sends a field on every tick until the server's state shows the same value, so nothing
//! needs an acknowledgement. Each write is stamped like an input, and takes effect on its tick.

mod accept;

use std::collections::{BTreeMap, VecDeque};

use self::accept::OwnerWrite;
pub(super) use self::accept::OwnerWrites;
use super::{
    Replica,
    coding::columns::{read_lone, write_lone},
};
use crate::{
    clock::Tick,
    protocol::{AnyId, FieldLayout, PeerId, RowRef, Stats, TypeRegistry},
    wire::{BitReader, BitWriter, Malformed, Part, unzigzag, zigzag},
    world::{RowPacker, Warning, World, check_value},
};

/// The most that one entity's write may take, so that it fits a datagram.
const MAX_WRITE_BYTES: usize = 1000;
/// The most writes of one client that wait for their tick.
const MAX_WAITING: usize = 4096;
/// How many seconds ahead of the server a write may be stamped.
const MAX_LEAD_SECONDS: u64 = 2;
const TELEPORT_BITS: u32 = 4;

/// What was last sent of one entity.
#[derive(Debug)]
struct Written {
    fields: RowPacker,
    overrules: u16,
    /// Since the last overrule.
    teleports: u8,
}

/// The owner's end.
#[derive(Debug, Default)]
pub(crate) struct WriteSender {
    entities: BTreeMap<AnyId, Written>,
    owned: Vec<AnyId>,
    bits: BitWriter,
}

impl WriteSender {
    /// Encodes a write for each entity of this client's that the server is behind on.
    pub(crate) fn poll(
        &mut self,
        world: &mut World,
        replica: &Replica,
        mut send: impl FnMut(&BitWriter),
    ) {
        let (registry, Some(peer)) = (world.registry.clone(), world.local_peer) else {
            return;
        };
        let is_written = |id: &AnyId| !registry.kind(id.kind).view(true).written.is_empty();
        let mut owned = std::mem::take(&mut self.owned);
        owned.extend(world.all_owned_by(peer).filter(is_written));
        self.entities
            .retain(|&id, _| world.owner_of(id) == Some(peer));
        for id in owned.drain(..) {
            let (Some(slot), Some((_, state))) = (world.find(id), replica.owned_state(world, id))
            else {
                continue;
            };
            // The layer that allows it may be the server's alone, gone, or still on its way.
            let layout = registry.kind(id.kind).view(true);
            let is_far = |&n: &usize| layout.fields[n].is_out_of_range(layout.field(state, n));
            world.has_offsets = world.has_offsets || layout.written.iter().any(is_far);
            let fields = world.packed_exactly(id.kind, slot);
            match self.encode(world, &registry, id, fields, state) {
                Ok(true) => send(&self.bits),
                Ok(false) => {}
                Err(warning) => world.warn_once(warning),
            }
        }
        world.state_mut::<OwnerWrites>().teleported.clear();
        self.owned = owned;
    }

    /// Returns whether there is anything to send.
    fn encode(
        &mut self,
        world: &mut World,
        registry: &TypeRegistry,
        id: AnyId,
        fields: RowPacker,
        state: RowRef<'_>,
    ) -> Result<bool, Warning> {
        let (kind, out) = (registry.kind(id.kind), &mut self.bits);
        let (layout, mut rules) = (kind.view(true), registry.field_rules());
        (rules.finite, rules.limits.bytes) = (true, rules.limits.bytes.min(MAX_WRITE_BYTES));
        let overrules = layout.jumps(state).overrules();
        let last = self.entities.get(&id);
        let last = last.filter(|it| it.overrules == overrules);
        let has_teleported = world.state_mut::<OwnerWrites>().teleported.contains(&id);
        let teleports = u8::from(has_teleported).wrapping_add(last.map_or(0, |it| it.teleports));

        out.clear();
        registry.write_id(id, out);
        out.bits(overrules.into(), u16::BITS);
        out.bits(teleports.into(), TELEPORT_BITS);
        let mut has_news = false;
        for &index in &layout.written {
            let (field, words) = (&layout.fields[index], fields.words_of(index));
            let flags = fields.flags_of(index);
            let is_due = flags.is_some_and(|it| it.non_finite || it.refused.is_some())
                || !field.is_same(words, layout.field(state, index))
                || last.is_some_and(|it| it.fields.words_of(index) != words);
            out.bit(is_due);
            if is_due {
                let item = || format!("{}.{}", kind.name, field.name);
                match check_value(world, &fields, index, &field.form, rules, item) {
                    // A position past the end of its range does not fit its form, but does its lanes.
                    Err(Warning::Unserializable { .. }) if field.form.lanes().is_some() => {}
                    checked => checked?,
                }
                write_field(field, words, out);
            }
            has_news |= is_due;
        }
        let bytes = out.len().div_ceil(8);
        if bytes > MAX_WRITE_BYTES {
            let (item, limit) = (kind.name.to_owned(), rules.limits.bytes);
            return Err(Warning::TooLarge { item, bytes, limit });
        }
        let written = Written {
            fields,
            overrules,
            teleports,
        };
        let old = self.entities.insert(id, written);
        world.spare_packers.extend(old.map(|old| old.fields));
        Ok(has_news)
    }
}

fn write_field(field: &FieldLayout, words: &[u32], out: &mut BitWriter) {
    let Some(lanes) = field.form.lanes() else {
        return field.form.write(words, None, out);
    };
    for lane in 0..lanes.len() {
        let word = words.get(lane).copied().unwrap_or(0);
        out.bit(word != 0);
        if word != 0 {
            write_lone(zigzag(word.cast_signed()), out);
        }
    }
}

fn read_field(
    registry: &TypeRegistry,
    field: &FieldLayout,
    input: &mut BitReader<'_>,
) -> Result<Vec<u32>, Malformed> {
    let (mut words, mut rules) = (Vec::new(), registry.field_rules());
    rules.finite = true;
    let Some(lanes) = field.form.lanes() else {
        field.form.read(None, input, rules, &mut words)?;
        return Ok(words);
    };
    for _ in lanes {
        let code = if input.bit()? { read_lone(input)? } else { 0 };
        words.push(unzigzag(code).cast_unsigned());
    }
    Ok(words)
}

/// Reads one entity's write, stamped with `tick`.
pub(crate) fn read_write(
    registry: &TypeRegistry,
    tick: Tick,
    input: &mut BitReader<'_>,
) -> Result<OwnerWrite, Malformed> {
    let id = registry.read_id(input)?;
    let layout = registry.kind(id.kind).view(true);
    if layout.written.is_empty() {
        return Err(Malformed(
            "a client wrote to a type that only the server may",
        ));
    }
    let mut write = OwnerWrite {
        id,
        tick,
        overrules: input.bits(u16::BITS)? as u16,
        teleports: input.bits(TELEPORT_BITS)? as u8,
        fields: vec![None; layout.fields.len()],
    };
    input.mark(Part::Rows {
        kind: id.kind,
        is_owners: true,
    });
    for &index in &layout.written {
        if input.bit()? {
            input.mark(Part::Field(index));
            write.fields[index] = Some(read_field(registry, &layout.fields[index], input)?);
            input.mark(Part::Framing);
        }
    }
    Ok(write)
}

/// The server's end: the writes of one client that wait for their tick.
#[derive(Debug, Default)]
pub(crate) struct WriteBuffer(VecDeque<OwnerWrite>);

impl WriteBuffer {
    /// Reads one entity's write, and keeps it for `tick`.
    pub(crate) fn read(
        &mut self,
        world: &World,
        tick: Tick,
        stats: &mut Stats,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let write = read_write(&world.registry, tick, input)?;
        let horizon = world.server_tick() + MAX_LEAD_SECONDS * u64::from(world.registry.rate.0);
        if tick > horizon || self.0.len() >= MAX_WAITING {
            stats.inputs_refused += 1;
        } else {
            let index = self.0.partition_point(|other| other.tick <= tick);
            self.0.insert(index, write);
        }
        Ok(())
    }

    /// Applies the writes that are due on the world's tick.
    pub(crate) fn apply(
        &mut self,
        world: &mut World,
        peer: PeerId,
        stats: &mut Stats,
    ) -> Result<(), Malformed> {
        while let Some(write) = self.0.pop_front_if(|write| write.tick <= world.tick) {
            stats.stale_writes += u64::from(!world.take_write(peer, &write)?);
        }
        Ok(())
    }
}
