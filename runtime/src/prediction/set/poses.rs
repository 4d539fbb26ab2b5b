//! Draws the poses that fields alone cannot give: those of rigid bodies, and of riders on their carriers.

use std::{collections::BTreeMap, time::Duration};

use glam::{Quat, Vec3};

use crate::{protocol::AnyId, world::World};

/// The longest chain of riders that is drawn together.
const MAX_DEPTH: usize = 8;

type Pose = (Vec3, Quat);

/// What an entity's pose is drawn from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(in crate::prediction) enum Mode {
    /// Its fields.
    #[default]
    Plain,
    /// Its body.
    Body,
    /// Its place on a carrier, as predicted or else as it was at the view.
    Riding { carrier: AnyId, is_predicted: bool },
    /// Its seat, which it is never drawn off.
    Seated(AnyId),
}

impl Mode {
    pub(in crate::prediction) fn of_rider(
        carrier: AnyId,
        is_seated: bool,
        is_predicted: bool,
    ) -> Self {
        match is_seated {
            true => Self::Seated(carrier),
            false => Self::Riding {
                carrier,
                is_predicted,
            },
        }
    }

    pub(in crate::prediction) fn carrier(self) -> Option<AnyId> {
        match self {
            Self::Riding { carrier, .. } | Self::Seated(carrier) => Some(carrier),
            _ => None,
        }
    }
}

/// One entity in one frame.
#[derive(Clone, Copy, Debug)]
pub(in crate::prediction) struct Sample {
    pub(in crate::prediction) mode: Mode,
    /// The pose of its body, or its position on its carrier.
    pub(in crate::prediction) pose: Pose,
    /// How it would be drawn otherwise, which is continuous when the mode changes.
    pub(in crate::prediction) plain: Pose,
    pub(in crate::prediction) teleports: u32,
}

/// The difference between two poses.
#[derive(Clone, Copy, Debug, Default)]
struct Gap(Vec3, Quat);

impl Gap {
    fn between(from: Pose, to: Pose) -> Self {
        let turn = (from.1 != to.1).then(|| (to.1 * from.1.inverse()).normalize());
        Self(to.0 - from.0, turn.unwrap_or_default())
    }

    fn added_to(self, pose: Pose) -> Pose {
        (pose.0 + self.0, self.1 * pose.1)
    }
}

#[derive(Debug, Default)]
struct Drawn {
    mode: Mode,
    teleports: Option<u32>,
    /// From its plain pose to the one that was last drawn.
    offset: Gap,
    /// What is fading out, from when and for how long.
    error: Gap,
    fade: (Duration, Duration),
}

impl Drawn {
    /// The gap closes ever more slowly, as that of a field does.
    fn error(&self, now: Duration) -> Gap {
        if self.left(now).is_zero() {
            return Gap::default();
        }
        let share = self.left(now).div_duration_f32(self.fade.1).powi(2);
        Gap(
            self.error.0 * share,
            Quat::IDENTITY.slerp(self.error.1, share),
        )
    }

    fn left(&self, now: Duration) -> Duration {
        (self.fade.0 + self.fade.1).saturating_sub(now)
    }
}

/// The entities whose poses are drawn here, or that are still fading back to their fields.
#[derive(Debug, Default)]
pub(in crate::prediction) struct Poses {
    drawn: BTreeMap<AnyId, Drawn>,
    fade: Duration,
}

impl Poses {
    /// A correction takes `fade` to disappear.
    pub(in crate::prediction) fn new(fade: Duration) -> Self {
        Self {
            fade,
            ..Self::default()
        }
    }

    pub(in crate::prediction) fn ids(&self) -> impl Iterator<Item = AnyId> {
        self.drawn.keys().copied()
    }

    /// Those that were last drawn on a carrier, each with how.
    pub(in crate::prediction) fn riders(&self) -> impl Iterator<Item = (AnyId, Mode)> {
        self.drawn
            .iter()
            .filter_map(|(&id, it)| it.mode.carrier().map(|_| (id, it.mode)))
    }

    /// A replay has changed an entity's newest sample.
    pub(in crate::prediction) fn correct(
        &mut self,
        world: &World,
        id: AnyId,
        [was, became]: [Sample; 2],
        now: Duration,
    ) {
        let Some(drawn) = self.drawn.get_mut(&id) else {
            return;
        };
        let mut gap = Gap::between(became.pose, was.pose);
        match drawn.mode {
            Mode::Plain | Mode::Seated(_) => return,
            _ if was.mode != became.mode || was.pose == became.pose => return,
            Mode::Riding { carrier, .. } => {
                gap.0 = world.pose_of(carrier).unwrap_or_default().1 * gap.0
            }
            Mode::Body => {}
        }
        let (position, rotation) = drawn.error(now).added_to((gap.0, gap.1));
        (drawn.error, drawn.fade) = (
            Gap(position, rotation),
            (now, self.fade.max(drawn.left(now))),
        );
    }

    /// The fade of an entity's fields starts from where it was last drawn, so that has the offset already.
    pub(in crate::prediction) fn hand_over(&mut self, id: AnyId) {
        if let Some(drawn) = self.drawn.get_mut(&id) {
            drawn.offset = Gap::default();
        }
    }

    /// Writes the poses to draw. `shift` says how far apart the two timelines of a type are.
    pub(in crate::prediction) fn draw(
        &mut self,
        world: &mut World,
        mut samples: BTreeMap<AnyId, Sample>,
        now: Duration,
        shift: impl Fn(u16) -> Duration,
    ) {
        self.drawn.retain(|&id, _| world.contains(id));
        for (&id, plain) in self
            .drawn
            .keys()
            .filter_map(|id| Some((id, world.pose_of(*id)?)))
        {
            let teleports = self.drawn[&id].teleports.unwrap_or_default();
            samples.entry(id).or_insert(Sample {
                mode: Mode::Plain,
                pose: plain,
                plain,
                teleports,
            });
        }
        let carrier_of = |id: &AnyId| samples.get(id)?.mode.carrier();
        let mut order = Vec::from_iter(samples.iter());
        order.sort_by_key(|it| {
            std::iter::successors(Some(*it.0), carrier_of)
                .take(MAX_DEPTH)
                .count()
        });
        for (&id, sample) in order {
            let target = match sample.mode {
                Mode::Plain => sample.plain,
                Mode::Body => sample.pose,
                Mode::Riding { carrier, .. } | Mode::Seated(carrier) => world
                    .pose_of(carrier)
                    .map_or(sample.plain, |(position, rotation)| {
                        let place = position + rotation * sample.pose.0;
                        // The way onto a carrier at rest and back must not show as a difference.
                        let rounding =
                            16.0 * f32::EPSILON * (position.length() + sample.pose.0.length());
                        match place.abs_diff_eq(sample.plain.0, rounding) {
                            true => sample.plain,
                            false => (place, sample.plain.1),
                        }
                    }),
            };
            let drawn = self.drawn.entry(id).or_default();
            if std::mem::replace(&mut drawn.mode, sample.mode) != sample.mode {
                drawn.error = Gap::between(target, drawn.offset.added_to(sample.plain));
                // At this length, what moves steadily just stops or doubles.
                let length = (!self.fade.is_zero()).then(|| self.fade.max(2 * shift(id.kind)));
                drawn.fade = (now, length.unwrap_or_default());
            }
            let before = drawn.teleports.replace(sample.teleports);
            if before.is_some_and(|it| it != sample.teleports)
                || matches!(sample.mode, Mode::Seated(_))
            {
                drawn.fade = Default::default();
            }
            let pose = drawn.error(now).added_to(target);
            drawn.offset = Gap::between(sample.plain, pose);
            // A rotation that stays as it is may be one that its owner writes.
            let is_turned = world.pose_of(id).is_some_and(|it| it.1 != pose.1);
            world.set_pose(id, pose.0, is_turned.then_some(pose.1));
            if sample.mode == Mode::Plain && drawn.left(now).is_zero() {
                self.drawn.remove(&id);
            }
        }
    }
}
