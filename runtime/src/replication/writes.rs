//! Carries the fields that an owner writes to the server.
//!
//! The owner sends a field on every tick until the server's state shows the same value, so nothing
//! needs an acknowledgement. Each write is stamped like an input, and takes effect on its tick. What was
//! written before a call also goes ahead of that call, on the main stream.

mod accept;
mod earlier;
mod resample;

use std::collections::{BTreeMap, VecDeque};

pub(crate) use self::accept::OwnerWrite;
pub(super) use self::accept::OwnerWrites;
use self::resample::Resampler;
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

/// In a client's outbox: the server has set the fields of this entity, so earlier writes are void.
pub(crate) struct Overruled(pub(crate) AnyId);

/// What was last sent of one entity.
#[derive(Debug, Default)]
struct Written {
    /// By position, for those that the owner writes: the value, and the tick up to which the server's
    /// state may be from before it was changed to that.
    fields: Vec<(Vec<u32>, Tick)>,
    /// Whether these values have gone on the stream.
    is_reliable: bool,
    overrules: u16,
    /// Since the last overrule.
    teleports: u8,
}

/// The owner's end.
#[derive(Debug, Default)]
pub(crate) struct WriteSender {
    entities: BTreeMap<AnyId, Written>,
    owned: Vec<AnyId>,
    resampler: Resampler,
    set_aside: earlier::SetAside,
    bits: BitWriter,
}

impl WriteSender {
    /// Notes what the game has written since the last update. The client's clock is at `position` now.
    pub(crate) fn begin_frame(&mut self, world: &mut World, position: f64) {
        self.find_owned(world);
        self.resampler.begin_frame(world, &self.owned, position);
    }

    /// Whether this client has any entity that it writes to.
    pub(crate) fn is_active(&self) -> bool {
        !self.owned.is_empty()
    }

    /// Whether this update's ticks will be sent values from before the game's last write.
    pub(crate) fn is_resampling(&self) -> bool {
        self.resampler.is_active()
    }

    pub(crate) fn end_frame(&mut self, world: &mut World) {
        self.resampler.end_frame(world);
    }

    /// Every entity that this client writes to.
    pub(crate) fn find_owned(&mut self, world: &World) -> &[AnyId] {
        let is_written = |id: &AnyId| !world.registry.kind(id.kind).view(true).written.is_empty();
        let peer = world.local_peer.into_iter();
        self.owned.clear();
        (self.owned).extend(
            peer.flat_map(|it| world.all_owned_by(it))
                .filter(is_written),
        );
        self.entities.retain(|&id, _| world.owns(id));
        &self.owned
    }

    /// Encodes a write of the world's tick for each entity that the server is behind on. While a call is
    /// `held`, which later writes must not overtake, it has only what was written just before that.
    pub(crate) fn poll(
        &mut self,
        world: &mut World,
        replica: &Replica,
        held: Option<&[(AnyId, RowPacker)]>,
        mut send: impl FnMut(&BitWriter),
    ) {
        for index in 0..self.find_owned(world).len() {
            let id = self.owned[index];
            let Some((slot, state)) = world.find(id).zip(replica.owned_row(world, id)) else {
                continue;
            };
            // The layer that allows it may be the server's alone, gone, or still on its way.
            let layout = world.registry.kind(id.kind).view(true);
            let is_far = |&n: &usize| layout.fields[n].is_out_of_range(layout.field(state, n));
            world.has_offsets = world.has_offsets || layout.written.iter().any(is_far);
            let fields = world.packed_exactly(id.kind, slot);
            let fields = self.resampler.at_tick(world, id, fields);
            let before = |all: &[(AnyId, _)]| all.iter().position(|it| it.0 == id);
            let due = held.map_or(Some(&fields), |all| Some(&all[before(all)?].1));
            if let Some(write) = due.and_then(|it| self.write(world, replica, id, it, false)) {
                send(write);
            }
            world.spare_packers.push(fields);
        }
    }

    /// Encodes a write of these `fields`, if the server may lack any.
    pub(crate) fn write(
        &mut self,
        world: &mut World,
        replica: &Replica,
        id: AnyId,
        fields: &RowPacker,
        is_reliable: bool,
    ) -> Option<&BitWriter> {
        let (registry, state) = (world.registry.clone(), replica.owned_row(world, id)?);
        if is_reliable {
            self.resampler.stop(id);
        }
        let encoded = self.encode(world, &registry, (id, state), fields, is_reliable);
        let has_news = encoded.map_err(|warning| world.warn_once(warning));
        (has_news == Ok(true)).then_some(&self.bits)
    }

    /// Returns whether there is anything to send.
    fn encode(
        &mut self,
        world: &mut World,
        registry: &TypeRegistry,
        (id, state): (AnyId, RowRef<'_>),
        fields: &RowPacker,
        is_reliable: bool,
    ) -> Result<bool, Warning> {
        let (kind, out) = (registry.kind(id.kind), &mut self.bits);
        let (layout, mut rules) = (kind.view(true), registry.field_rules());
        (rules.finite, rules.limits.bytes) = (true, rules.limits.bytes.min(MAX_WRITE_BYTES));
        let overrules = layout.jumps(state).overrules();
        let last = self.entities.get(&id);
        let last = last.filter(|it| it.overrules == overrules);
        let has_teleported = world.state_mut::<OwnerWrites>().teleported.remove(&id);
        let teleports = u8::from(has_teleported).wrapping_add(last.map_or(0, |it| it.teleports));
        let is_new =
            |index: usize| last.is_some_and(|it| it.fields[index].0 != fields.words_of(index));
        let has_gone = last.is_some_and(|it| it.is_reliable && !has_teleported)
            && !layout.written.iter().any(|&index| is_new(index));
        if is_reliable && has_gone {
            return Ok(false);
        }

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
                // Or A, B, A and then a call would find B.
                || (is_reliable && last.is_some_and(|it| world.tick < it.fields[index].1))
                || is_new(index);
            out.bit(is_due);
            if is_due {
                let item = || format!("{}.{}", kind.name, field.name);
                match check_value(world, fields, index, &field.form, rules, item) {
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
        let written = self.entities.entry(id).or_default();
        written
            .fields
            .resize(layout.fields.len(), Default::default());
        for &index in &layout.written {
            let (words, unsure_until) = &mut written.fields[index];
            if words != fields.words_of(index) {
                if !words.is_empty() {
                    *unsure_until = world.tick + MAX_LEAD_SECONDS * u64::from(registry.rate.0);
                }
                fields.words_of(index).clone_into(words);
            }
        }
        (written.overrules, written.teleports) = (overrules, teleports);
        written.is_reliable = is_reliable || has_gone;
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
        is_after_tick: false,
        after_input: Tick(0),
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
    /// Reads one entity's write, and keeps it for `tick`. It was made after the input of `after_input`.
    pub(crate) fn read(
        &mut self,
        world: &World,
        [tick, after_input]: [Tick; 2],
        stats: &mut Stats,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let mut write = read_write(&world.registry, tick, input)?;
        write.after_input = after_input;
        let horizon = world.server_tick() + MAX_LEAD_SECONDS * u64::from(world.registry.rate.0);
        if tick > horizon || self.0.len() >= MAX_WAITING {
            stats.inputs_refused += 1;
        } else {
            let index = self.0.partition_point(|other| other.tick <= tick);
            self.0.insert(index, write);
        }
        Ok(())
    }

    /// Applies the writes that are due on the world's tick, up to the first that `must_wait`.
    pub(crate) fn apply(
        &mut self,
        world: &mut World,
        peer: PeerId,
        stats: &mut Stats,
        must_wait: impl Fn(&World, &OwnerWrite) -> bool,
    ) -> Result<(), Malformed> {
        while let Some(write) = self
            .0
            .pop_front_if(|it| it.tick <= world.tick && !must_wait(world, it))
        {
            stats.stale_writes += u64::from(!world.take_write(peer, &write)?);
        }
        Ok(())
    }
}
