//! Follows the frames of the client's set: who is in it, their state, and the rigid bodies among them.

use super::{
    Predictor, Wrong, key,
    tracked::{Tracked, Verdict},
};
use crate::{
    clock::Tick,
    prediction::set::Manner,
    protocol::AnyId,
    wire::{BitReader, Malformed},
    world::World,
};

impl Predictor {
    /// Reads what follows the tag of a frame, whose tick is `near` this one.
    pub(crate) fn read_frame(
        &mut self,
        world: &World,
        near: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        self.set.read(world, near, input)
    }

    /// The tick of a frame that has come since this was last asked.
    pub(crate) fn take_ack(&mut self) -> Option<Tick> {
        self.set.news.take()
    }

    /// The entities that hold values which are neither the view's nor the client's to set.
    pub(crate) fn borrowed(&self) -> impl Iterator<Item = AnyId> {
        let members = self
            .entities
            .values()
            .filter(|it| !it.is_own || it.is_moved());
        members.map(|it| it.id).chain(self.poses.ids())
    }

    /// Takes in and lets go of members, while every entity is as the view has it. Then they are as predicted.
    pub(crate) fn regroup(&mut self, world: &mut World) -> Result<(), Malformed> {
        let mut handovers = std::mem::take(&mut world.prediction().handovers);
        for (id, was) in &mut handovers {
            if let Some(entity) = key(world, *id).and_then(|key| self.entities.get_mut(&key)) {
                std::mem::swap(was, &mut entity.drawn);
            }
        }
        world.prediction().handovers = handovers;

        let frame = self.set.newest(world).cloned();
        if frame.is_none() && self.floor.is_none() {
            return Ok(());
        }
        let members = frame
            .iter()
            .flat_map(|it| &it.members)
            .filter(|it| it.manner != Manner::Carried);
        for member in members.clone() {
            if let Some((key, slot)) = key(world, member.id).zip(world.find(member.id))
                && !self.entities.contains_key(&key)
                && !is_own(world, key)
                && (member.fields.is_some() || member.manner != Manner::Stepped)
            {
                if member.fields.is_some() {
                    world.note_handover(key, slot);
                }
                let entity = self.track(world, key, slot, world.tick);
                (entity.is_own, entity.has_fields) = (false, false);
            }
        }
        self.entities.retain(|_, entity| {
            if world.find(entity.id) != Some(entity.slot) {
                return false;
            }
            let id = world.table(entity.id.kind).slots[entity.slot].id;
            let (member, is_own) = (members.clone().find(|it| it.id == id), is_own(world, id));
            if !is_own && member.is_none() {
                release(world, entity);
                return false;
            }
            let had_fields = entity.has_fields;
            if entity.is_own != is_own {
                entity.change_hands(world);
            }
            let manner = member.map(|it| it.manner);
            // While it changes hands, the server may take it for the client's own.
            let has_fields = is_own
                || manner == Some(Manner::Stepped)
                || member.is_some_and(|it| it.fields.is_some());
            if (manner, has_fields) != (entity.manner, entity.has_fields) {
                let is_moved_anew = manner != Some(Manner::Stepped) && manner.is_some();
                entity.is_new |= !is_own || is_moved_anew;
                self.is_regrouped |= !is_own || is_moved_anew;
            }
            if had_fields && has_fields {
                // It stays on the same timeline, whoever owns it.
                world.prediction().handovers.retain(|it| it.0 != id);
            }
            (entity.manner, entity.has_fields) = (manner, has_fields);
            entity.behind = world.pose_of(id).unwrap_or_default();
            world.table_mut(id.kind).slots[entity.slot].is_guest = has_fields && !is_own;
            true
        });
        match frame {
            Some(frame) => self.floor = self.floor.or(Some(frame.tick)),
            None => (self.floor, self.bodies) = Default::default(),
        }
        self.is_regrouped |= self.entities.values().any(|it| it.is_new);
        let mut borrowed = self
            .entities
            .values()
            .filter(|it| it.is_new || !it.is_own || it.is_moved());
        borrowed.try_for_each(|it| it.write(world, it.newest()))
    }

    /// Checks the members against a frame that is new, or new to them. Returns whether to replay.
    pub(super) fn check_frame(&mut self, world: &mut World, wrong: &mut Vec<Wrong>) -> bool {
        let Some((frame, floor)) = self.set.newest(world).cloned().zip(self.floor) else {
            return false;
        };
        let (tick, is_news) = (frame.tick, frame.tick > floor);
        self.floor = Some(tick);
        let mut needs_replay = is_news && self.set.surprise.is_some_and(|it| it.0 > floor);
        for entity in self.entities.values_mut().filter(|it| is_news || it.is_new) {
            let id = world.table(entity.id.kind).slots[entity.slot].id;
            let Some(member) = frame
                .member(id)
                .filter(|it| Some(it.manner) == entity.manner)
            else {
                entity.forget_before(world, entity.checked.map_or(tick, |it| it.min(tick)));
                continue;
            };
            match entity.check_member(world, tick, member, |it| frame.member(it).is_some()) {
                Verdict::Right => {}
                Verdict::Wrong(how) => wrong.push((entity.id, tick, how)),
                Verdict::Unknown => needs_replay = true,
            }
        }
        while self.bodies.pop_front_if(|it| it.0 < tick).is_some() {}
        needs_replay
    }

    /// Starts a replay from the world's tick.
    pub(super) fn restore_bodies(&mut self, world: &mut World) {
        self.bodies.retain(|it| it.0 <= world.tick);
        if let Some((mechanics, frame)) = world.mechanics().zip(self.set.newest(world)) {
            let saved = self.bodies.back().filter(|it| it.0 == world.tick);
            let members = self
                .entities
                .values()
                .filter_map(|it| Some((it.present_id(world), it.manner?, it.newest().motion)));
            let members = Vec::from_iter(members);
            mechanics.restore(world, saved.map(|it| &it.1), &frame.rules, &members);
        }
    }

    pub(super) fn step_bodies(&mut self, world: &mut World) {
        let Some(mechanics) = world.mechanics() else {
            return;
        };
        let members = self
            .entities
            .values()
            .filter_map(|it| Some((it.present_id(world), it.manner?)));
        let members = Vec::from_iter(members);
        mechanics.step(world, &members);
        if !members.is_empty() && world.tick.0.is_multiple_of(world.registry.send_interval) {
            self.bodies
                .extend(mechanics.save(world).map(|it| (world.tick, it)));
        }
    }
}

impl Tracked {
    /// The server's id, if it has been confirmed.
    pub(super) fn present_id(&self, world: &World) -> AnyId {
        world.table(self.id.kind).slots[self.slot].id
    }
}

/// Whether the client is sent an entity's predicted fields as its owner.
fn is_own(world: &World, id: AnyId) -> bool {
    world.owns(id) && world.registry.kind(id.kind).is_predicted
}

/// Has an entity glide from where it was drawn back to the view.
fn release(world: &mut World, entity: &mut Tracked) {
    world.table_mut(entity.id.kind).slots[entity.slot].is_guest = false;
    if entity.has_fields && !entity.is_own {
        world.note_handover(entity.id, entity.slot);
        let mut handovers = world.prediction().handovers.iter_mut();
        if let Some((_, was)) = handovers.find(|it| it.0 == entity.id) {
            std::mem::swap(was, &mut entity.drawn);
        }
    }
}
