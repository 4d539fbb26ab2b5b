//! The `PredictedSet` packet: one tick of a client's set, against a frame that it has acknowledged.

use std::sync::Arc;

use glam::{Quat, Vec3};

use super::{Manner, Motion};
use crate::{
    clock::Tick,
    prediction::input_rules,
    protocol::{AnyId, PeerId, Place, Tag, TypeRegistry, read_tick, write_tick},
    wire::{BitReader, BitWriter, Malformed},
};

/// The most members of a set, and the most inputs of one player in a frame.
pub(super) const MAX_MEMBERS: usize = 64;
pub(super) const MAX_INPUTS: usize = 8;

const MANNERS: [Manner; 4] = [
    Manner::Stepped,
    Manner::Simulated,
    Manner::Drifting,
    Manner::Carried,
];
const MOTION_WORDS: usize = 15;

/// A client's set after one tick.
#[derive(Clone, Debug, Default)]
pub(in crate::prediction) struct Frame {
    pub(in crate::prediction) tick: Tick,
    /// In the order of their ids.
    pub(in crate::prediction) members: Vec<Member>,
    /// For each player whose steps the client runs: the input of this tick, and those that wait for the next ones.
    pub(in crate::prediction) inputs: Vec<(PeerId, Vec<Vec<u32>>)>,
    pub(in crate::prediction) rules: Arc<[u8]>,
}

#[derive(Clone, Debug, PartialEq)]
pub(in crate::prediction) struct Member {
    pub(in crate::prediction) id: AnyId,
    pub(in crate::prediction) manner: Manner,
    /// If the client runs its steps and does not own it: the words of each of its [`sent_fields`].
    pub(in crate::prediction) fields: Option<Vec<Vec<u32>>>,
    pub(in crate::prediction) motion: Motion,
}

/// The positions of the predicted fields that observers may know.
fn sent_fields(registry: &TypeRegistry, kind: u16) -> impl Iterator<Item = usize> {
    let [observers, owners] = [false, true].map(|it| &registry.kind(kind).view(it).fields);
    (0..owners.len())
        .filter(|&n| owners[n].is_predicted && !matches!(observers[n].place, Place::Withheld))
}

impl Frame {
    pub(in crate::prediction) fn member(&self, id: AnyId) -> Option<&Member> {
        let index = self.members.binary_search_by_key(&id, |it| it.id).ok()?;
        Some(&self.members[index])
    }

    pub(super) fn write(&self, registry: &TypeRegistry, base: &Self, out: &mut BitWriter) {
        Tag::PredictedSet.write(out);
        write_tick(self.tick, out);
        out.golomb(
            if base.members.is_empty() {
                0
            } else {
                self.tick.since(base.tick)
            },
            3,
        );

        let is_regrouped = !self
            .members
            .iter()
            .map(|it| it.id)
            .eq(base.members.iter().map(|it| it.id));
        out.bit(is_regrouped);
        if is_regrouped {
            out.golomb(self.members.len() as u64, 2);
            (self.members.iter()).for_each(|it| registry.write_id(it.id, out));
        }
        // Only those that differ are named, so one at rest costs nothing.
        let mut next = 0;
        for (index, member) in self.members.iter().enumerate() {
            let old = base.member(member.id);
            if old != Some(member) {
                out.golomb((index - next) as u64 + 1, 1);
                member.write(registry, old, out);
                next = index + 1;
            }
        }
        out.golomb(0, 1);

        for (peer, inputs) in &self.inputs {
            PeerId::write(Some(*peer), out);
            out.golomb(inputs.len() as u64 - 1, 1);
            let mut last = base.last_input(*peer);
            for input in inputs {
                registry.input.write(input, last.replace(input), out);
            }
        }
        PeerId::write(None, out);

        out.bit(self.rules != base.rules);
        if self.rules != base.rules {
            out.golomb(self.rules.len() as u64, 4);
            out.bytes(&self.rules);
        }
    }

    /// Reads what follows the tag. `None` if its baseline is not among those `kept`.
    pub(super) fn read<'a>(
        registry: &TypeRegistry,
        near: Tick,
        mut kept: impl Iterator<Item = &'a Self>,
        input: &mut BitReader<'_>,
    ) -> Result<Option<Self>, Malformed> {
        let (tick, age, empty) = (read_tick(near, input)?, input.golomb(3)?, Self::default());
        let base = match age {
            0 => Some(&empty),
            _ => kept.find(|it| tick.0.checked_sub(age) == Some(it.tick.0)),
        };
        let Some(base) = base else { return Ok(None) };

        let ids = match input.bit()? {
            true => (0..count(input, 2, MAX_MEMBERS)?)
                .map(|_| registry.read_server_id(input))
                .collect::<Result<_, _>>()?,
            false => Vec::from_iter(base.members.iter().map(|it| it.id)),
        };
        let mut members = Vec::from_iter(ids.iter().map(|&id| base.member(id).cloned()));
        let mut next = 0;
        while let Some(gap) = count(input, 1, MAX_MEMBERS)?.checked_sub(1) {
            let member = members.get_mut(next + gap).ok_or(BAD_LIST)?;
            *member = Some(Member::read(
                registry,
                ids[next + gap],
                member.as_ref(),
                input,
            )?);
            next += gap + 1;
        }
        let members = members.into_iter().collect::<Option<_>>();
        let members = members
            .filter(|_| ids.is_sorted_by(|a, b| a < b))
            .ok_or(BAD_LIST)?;

        let mut inputs = Vec::new();
        while let Some(peer) = PeerId::read(input)? {
            let mut all: Vec<Vec<u32>> = Vec::new();
            for _ in 0..=count(input, 1, MAX_INPUTS - 1)? {
                let (last, mut words) = (all.last().map(Vec::as_slice), Vec::new());
                (registry.input).read(
                    last.or(base.last_input(peer)),
                    input,
                    input_rules(registry),
                    &mut words,
                )?;
                all.push(words);
            }
            inputs.push((peer, all));
            if inputs.len() > MAX_MEMBERS {
                return Err(BAD_LIST);
            }
        }
        let rules = match input.bit()? {
            true => input
                .golomb_u32(4)
                .and_then(|it| input.bytes(it as usize))?
                .into(),
            false => base.rules.clone(),
        };
        Ok(Some(Self {
            tick,
            members,
            inputs,
            rules,
        }))
    }

    fn last_input(&self, peer: PeerId) -> Option<&[u32]> {
        let (_, inputs) = self.inputs.iter().find(|it| it.0 == peer)?;
        inputs.last().map(Vec::as_slice)
    }
}

const BAD_LIST: Malformed = Malformed("a predicted set lists its members wrongly");

fn count(input: &mut BitReader<'_>, order: u32, most: usize) -> Result<usize, Malformed> {
    Some(input.golomb_u32(order)? as usize)
        .filter(|&it| it <= most)
        .ok_or(BAD_LIST)
}

impl Member {
    /// Each field that was sent, after its position.
    pub(in crate::prediction) fn each_field<'a>(
        &'a self,
        registry: &'a TypeRegistry,
    ) -> impl Iterator<Item = (usize, &'a [u32])> {
        sent_fields(registry, self.id.kind).zip(self.fields.iter().flatten().map(Vec::as_slice))
    }

    /// The words to send of an entity, which is `packed` for its owner.
    pub(super) fn fields_of<'a>(
        registry: &TypeRegistry,
        kind: u16,
        packed: impl Fn(usize) -> &'a [u32],
    ) -> Option<Vec<Vec<u32>>> {
        let layout = registry.kind(kind).view(true);
        let checked = |n: usize| {
            layout.fields[n]
                .form
                .check(packed(n), layout.reading.rules)
                .ok()
                .map(|_| packed(n).to_vec())
        };
        sent_fields(registry, kind).map(checked).collect()
    }

    pub(super) fn write(&self, registry: &TypeRegistry, old: Option<&Self>, out: &mut BitWriter) {
        let layout = registry.kind(self.id.kind).view(true);
        out.bits(self.manner as u64, 2);
        out.bit(self.fields.is_some());
        let mut olds = old.into_iter().flat_map(|it| it.each_field(registry));
        for (field, words) in self.each_field(registry) {
            layout.fields[field]
                .form
                .write(words, olds.next().map(|it| it.1), out);
        }
        let old = old.map(|it| it.motion).unwrap_or_default();
        out.bit(self.motion.words() != old.words());
        if self.motion.words() != old.words() {
            for (word, old) in self.motion.words().into_iter().zip(old.words()) {
                out.bit(word != old);
                if word != old {
                    out.bits(word.into(), 32);
                }
            }
        }
        out.bit(self.motion.carrier.is_some());
        if let Some(carrier) = self.motion.carrier {
            registry.write_id(carrier, out);
            out.bit(self.motion.is_seated);
        }
    }

    fn read(
        registry: &TypeRegistry,
        id: AnyId,
        old: Option<&Self>,
        input: &mut BitReader<'_>,
    ) -> Result<Self, Malformed> {
        let layout = registry.kind(id.kind).view(true);
        let (manner, mut fields) = (MANNERS[input.bits(2)? as usize], None);
        if input.bit()? {
            let mut olds = old.into_iter().flat_map(|it| it.each_field(registry));
            let all: &mut Vec<_> = fields.insert(Vec::new());
            for field in sent_fields(registry, id.kind) {
                let (base, mut words) = (olds.next().map(|it| it.1), Vec::new());
                (layout.fields[field].form).read(base, input, layout.reading.rules, &mut words)?;
                all.push(words);
            }
        }
        let mut words = old.map(|it| it.motion).unwrap_or_default().words();
        if input.bit()? {
            for word in &mut words {
                if input.bit()? {
                    *word = input.bits(32)? as u32;
                }
            }
        }
        let carrier = input
            .bit()?
            .then(|| registry.read_server_id(input))
            .transpose()?;
        let motion = Motion {
            carrier,
            is_seated: carrier.is_some() && input.bit()?,
            ..Motion::from_words(words)
        };
        if !motion.is_sound() {
            return Err(Malformed("a predicted entity's motion is not finite"));
        }
        Ok(Self {
            id,
            manner,
            fields,
            motion,
        })
    }
}

impl Motion {
    pub(super) fn is_sound(&self) -> bool {
        [self.position, self.velocity, self.spin]
            .iter()
            .all(|it| it.is_finite())
            && self.rotation.is_normalized()
            && self.rest >= 0.0
    }

    fn words(&self) -> [u32; MOTION_WORDS] {
        let mut floats = [self.rest; MOTION_WORDS];
        self.position.write_to_slice(&mut floats[..3]);
        self.rotation.write_to_slice(&mut floats[3..7]);
        self.velocity.write_to_slice(&mut floats[7..10]);
        self.spin.write_to_slice(&mut floats[10..13]);
        let mut words = floats.map(f32::to_bits);
        words[14] = self.teleports;
        words
    }

    fn from_words(words: [u32; MOTION_WORDS]) -> Self {
        let floats = words.map(f32::from_bits);
        Self {
            position: Vec3::from_slice(&floats[..3]),
            rotation: Quat::from_slice(&floats[3..7]),
            velocity: Vec3::from_slice(&floats[7..10]),
            spin: Vec3::from_slice(&floats[10..13]),
            rest: floats[13],
            teleports: words[14],
            ..Self::default()
        }
    }
}
