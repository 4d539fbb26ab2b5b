//! Writes the values to draw into the predicted entities.

use std::{collections::BTreeMap, time::Duration};

use glam::{Quat, Vec3};

use super::{
    Predictor, key,
    tracked::{Snapshot, Tracked},
};
use crate::{
    prediction::set::{Manner, Mode, Motion, Sample},
    protocol::{AnyId, Jumps, Place},
    wire::Malformed,
    world::{Blend, Blender, RowReader, World},
};

/// A smaller offset does not show.
const MIN_FADE: f32 = 0.001;

impl Predictor {
    /// Writes the values to draw: `fraction` of the way through the last tick, less any correction
    /// that has yet to fade. `view_of` says where the others of a type are drawn.
    pub(crate) fn draw(
        &mut self,
        world: &mut World,
        fraction: f32,
        now: Duration,
        view_of: impl Fn(u16) -> f64,
    ) -> Result<(), Malformed> {
        let (registry, tick) = (world.registry.clone(), world.tick);
        for entity in self.entities.values().filter(|it| it.has_fields) {
            let layout = registry.kind(entity.id.kind).view(true);
            let (to, from) = (&entity.newest().fields, entity.history.iter().nth_back(1));
            if let Some(Snapshot { fields: from, .. }) = from
                && (layout.teleports).is_some_and(|n| from.words_of(n) == to.words_of(n))
                // An offset from one parent does not blend with that from another.
                && (layout.links.iter()).all(|&n| from.words_of(n) == to.words_of(n))
            {
                let from = |n: usize| layout.fields[n].is_predicted.then(|| from.words_of(n));
                let to = |n| Some(to.words_of(n));
                let mut blender = Blender::new(layout, &from, &to, Blend::Mix(fraction));
                world.blend(entity.id.kind, entity.slot, &mut blender)?;
            }
        }
        for entity in self
            .entities
            .values()
            .filter(|it| it.has_fields && !it.is_own)
        {
            entity.conceal(world)?;
        }
        for entity in self.entities.values().filter(|it| !it.has_fields) {
            world.set_pose(entity.id, entity.behind.0, Some(entity.behind.1));
        }
        let shift = |kind| registry.rate.time(tick.position() - view_of(kind));
        for (id, was) in std::mem::take(&mut world.prediction().handovers) {
            if self.smoother.start(world, id, was, now, shift(id.kind)) {
                self.poses.hand_over(id);
            }
        }
        let carried = self.carried(world, &view_of);
        self.smoother.draw(world, now)?;

        let mut samples = self.samples(world, fraction);
        for (id, (mode, offset)) in carried {
            let pose = (offset, Quat::IDENTITY);
            let Motion {
                position,
                rotation,
                teleports,
                ..
            } = world.motion_of(id);
            let (plain, teleports) = ((position, rotation), Jumps(teleports).teleports().into());
            samples.insert(
                id,
                Sample {
                    mode,
                    pose,
                    plain,
                    teleports,
                },
            );
        }
        let carriers = Vec::from_iter(samples.values().filter_map(|it| it.mode.carrier()));
        self.poses.draw(world, samples, now, shift);
        self.keep_apart(world, fraction, &carriers);
        Ok(())
    }

    /// Moves bodies out of the player's characters, by no more than their fades have moved the two.
    fn keep_apart(&self, world: &mut World, fraction: f32, carriers: &[AnyId]) {
        let Some(mechanics) = world.mechanics() else {
            return;
        };
        let with = |manner| {
            self.entities
                .values()
                .filter(move |it| it.manner == Some(manner))
        };
        let place = |world: &World, entity: &Tracked| {
            let ([from, to], drawn) = (
                entity.last_tick(),
                world.pose_of(entity.id).unwrap_or_default().0,
            );
            (
                drawn,
                drawn.distance(from.position.lerp(to.position, fraction)),
            )
        };
        for own in with(Manner::Stepped).filter(|it| it.is_own) {
            for body in with(Manner::Simulated) {
                let (id, (drawn, fade)) = (body.present_id(world), place(world, body));
                let most = fade + place(world, own).1;
                if most > MIN_FADE
                    && !carriers.contains(&id)
                    && let Some(way) = mechanics.way_out(world, id, own.present_id(world))
                {
                    world.set_pose(id, drawn + way.clamp_length_max(most), None);
                }
            }
        }
    }

    /// The riders that are in the view while their carriers are not, each with its place on that.
    fn carried(
        &self,
        world: &World,
        view_of: &dyn Fn(u16) -> f64,
    ) -> BTreeMap<AnyId, (Mode, Vec3)> {
        let tracked = |id| self.entities.get(&key(world, id)?);
        let in_view = |rider, carrier| {
            let (position, rotation) = match tracked(carrier) {
                Some(carrier) => Some(carrier.behind).filter(|_| !carrier.is_own)?,
                None => world.pose_of(carrier)?,
            };
            Some(rotation.inverse() * (world.pose_of(rider)?.0 - position))
        };
        let is_returning = |id| {
            tracked(id).is_none()
                && (self.smoother.is_fading(world, id) || self.poses.ids().any(|it| it == id))
        };
        let returning = self.poses.riders().filter_map(|(id, mode)| {
            let carrier = mode.carrier().filter(|&it| is_returning(it))?;
            Some((id, (mode, in_view(id, carrier)?)))
        });
        let mut found = BTreeMap::new();
        found.extend(returning);
        for (id, motion, is_due) in self.set.carried(world, view_of) {
            let Some(carrier) = motion.carrier else {
                continue;
            };
            // A carrier may join the set before the view has reached the frame that says so.
            let early = (!is_due).then(|| in_view(id, carrier)).flatten();
            let mode = Mode::of_rider(carrier, motion.is_seated, false);
            found.insert(id, (mode, early.unwrap_or(motion.position)));
        }
        found.retain(|&id, _| {
            world.contains(id) && tracked(id).is_none_or(|it| it.manner.is_none())
        });
        found
    }

    pub(super) fn newest_samples(&self, world: &World) -> BTreeMap<AnyId, Sample> {
        self.samples(world, 1.0)
    }

    /// The predicted bodies and riders, `fraction` of the way through the last tick.
    fn samples(&self, world: &World, fraction: f32) -> BTreeMap<AnyId, Sample> {
        let mut samples = BTreeMap::new();
        for entity in self.entities.values().filter(|it| it.manner.is_some()) {
            let [from, to] = entity.last_tick();
            let carrier = to
                .carrier
                .and_then(|it| Some((it, self.entities.get(&key(world, it)?)?)));
            let (mode, pose) = match (entity.manner, carrier) {
                (Some(Manner::Simulated), _) => {
                    let position = mix(from.position, to.position, fraction, Vec3::lerp);
                    let rotation = mix(from.rotation, to.rotation, fraction, Quat::slerp);
                    (Mode::Body, (position, rotation))
                }
                (Some(Manner::Stepped), Some((carrier, tracked))) => {
                    let [under_from, under_to] = tracked.last_tick();
                    let offset = Vec3::lerp(
                        under_from.to_local(from.position),
                        under_to.to_local(to.position),
                        fraction,
                    );
                    (
                        Mode::of_rider(carrier, to.is_seated, true),
                        (offset, Quat::IDENTITY),
                    )
                }
                _ => continue,
            };
            let (plain, teleports) = (
                world.pose_of(entity.id).unwrap_or_default(),
                Jumps(to.teleports).teleports().into(),
            );
            samples.insert(
                entity.present_id(world),
                Sample {
                    mode,
                    pose,
                    plain,
                    teleports,
                },
            );
        }
        samples
    }
}

/// Blending a value with itself could change its last bit, and a body at rest must be exactly the server's.
fn mix<T: PartialEq>(from: T, to: T, fraction: f32, blend: fn(T, T, f32) -> T) -> T {
    if from == to {
        to
    } else {
        blend(from, to, fraction)
    }
}

impl Tracked {
    /// Puts the defaults back in the fields that only its owner is sent. What its steps leave there is a guess.
    fn conceal(&self, world: &mut World) -> Result<(), Malformed> {
        let code = world.code.clone();
        let layout = &code.registry.kind(self.id.kind).observer_view;
        let default = |field: usize| {
            let field = &layout.fields[field];
            field
                .default
                .as_deref()
                .filter(|_| matches!(field.place, Place::Withheld))
        };
        (code.vtable(self.id.kind)).apply(
            world,
            self.slot,
            &mut RowReader::new(&default, layout.reading),
        )
    }

    /// Its motion before and after the newest tick.
    fn last_tick(&self) -> [Motion; 2] {
        let to = self.newest().motion;
        let from = self.history.iter().nth_back(1).map(|it| it.motion);
        [
            from.filter(|it| it.teleports == to.teleports).unwrap_or(to),
            to,
        ]
    }
}
