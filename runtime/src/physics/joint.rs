//! Joints, which a rigid body declares along with its other settings.

use std::collections::BTreeMap;

use glam::Vec3;
use rapier3d::{
    dynamics::{
        GenericJoint, GenericJointBuilder, ImpulseJointHandle, JointAxesMask, JointAxis,
        RigidBodyBuilder, RigidBodyHandle, RopeJointBuilder, SpringJointBuilder,
    },
    math::Pose,
    pipeline::PhysicsWorld,
};

use super::{MAX_MAGNITUDE, checked_pose, is_in_range, non_negative, unit};
use crate::{protocol::AnyId, world::World};

/// How hard a motor works to reach its speed, for each second. Its force is the usual limit.
const MOTOR_GAIN: f32 = 1.0e3;

/// What holds a [`RigidBody`](super::RigidBody) to another entity, or to the world.
///
/// ```
/// use tickwire::{glam::Vec3, physics::{Joint, RigidBody}};
///
/// let hinge = Joint::hinge(Vec3::Y).anchors(Vec3::X * -0.5, Vec3::new(4.0, 1.0, 0.0));
/// let door = RigidBody::new().joint(hinge.limits(0.0, 1.5));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Joint {
    kind: Kind,
    pub(super) other: Option<AnyId>,
    anchors: [Vec3; 2],
    limits: Option<[f32; 2]>,
    motor: Option<[f32; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Fixed,
    Ball,
    Hinge(Vec3),
    Slider(Vec3),
    Rope(f32),
    Spring([f32; 3]),
}

impl Joint {
    /// The two move as one, and face the same way.
    pub fn fixed() -> Self {
        Self::new(Kind::Fixed)
    }

    /// The body turns freely about its anchor.
    pub fn ball() -> Self {
        Self::new(Kind::Ball)
    }

    /// It turns about an axis, which is the same in the frames of both.
    pub fn hinge(axis: Vec3) -> Self {
        Self::new(Kind::Hinge(unit(axis).unwrap_or(Vec3::Y)))
    }

    /// It slides along such an axis.
    pub fn slider(axis: Vec3) -> Self {
        Self::new(Kind::Slider(unit(axis).unwrap_or(Vec3::Y)))
    }

    /// The anchors are never further apart than this.
    pub fn rope(length: f32) -> Self {
        Self::new(Kind::Rope(non_negative(length).max(f32::EPSILON)))
    }

    /// The anchors are drawn to this distance, by a force for each unit off it and for each of speed.
    pub fn spring(length: f32, stiffness: f32, damping: f32) -> Self {
        Self::new(Kind::Spring([length, stiffness, damping].map(non_negative)))
    }

    fn new(kind: Kind) -> Self {
        Self {
            kind,
            other: None,
            anchors: [Vec3::ZERO; 2],
            limits: None,
            motor: None,
        }
    }

    /// The entity at the other end, in place of the world. While that is absent there is no joint. If it is
    /// a rigid body, the two do not collide, unless they are held by a rope or a spring.
    pub fn to(self, other: impl Into<AnyId>) -> Self {
        Self {
            other: Some(other.into()),
            ..self
        }
    }

    /// The points that are joined: one in this body's frame, and one in the other's. They start as the origins.
    pub fn anchors(mut self, own: Vec3, other: Vec3) -> Self {
        if is_in_range(own) && is_in_range(other) {
            self.anchors = [own, other];
        }
        self
    }

    /// How far a hinge may turn, in radians, or a slider slide.
    pub fn limits(self, least: f32, most: f32) -> Self {
        let limits = [least, most].map(|it| it.clamp(-MAX_MAGNITUDE, MAX_MAGNITUDE));
        Self {
            limits: (least <= most).then_some(limits),
            ..self
        }
    }

    /// Drives a hinge or a slider at this speed, with at most this torque or force.
    pub fn motor(self, speed: f32, force: f32) -> Self {
        Self {
            motor: (speed.abs() <= MAX_MAGNITUDE).then(|| [speed, non_negative(force)]),
            ..self
        }
    }

    fn to_rapier(self) -> GenericJoint {
        let locked = |axes| GenericJointBuilder::new(axes).contacts_enabled(false);
        let along = |axes, axis, free| {
            let mut joint = locked(axes).local_axis1(axis).local_axis2(axis);
            if let Some(limits) = self.limits {
                joint = joint.limits(free, limits);
            }
            if let Some([speed, force]) = self.motor {
                joint = joint
                    .motor_velocity(free, speed, MOTOR_GAIN)
                    .motor_max_force(free, force);
            }
            joint.build()
        };
        let mut joint = match self.kind {
            Kind::Fixed => locked(JointAxesMask::LOCKED_FIXED_AXES).build(),
            Kind::Ball => locked(JointAxesMask::LOCKED_SPHERICAL_AXES).build(),
            Kind::Hinge(axis) => along(JointAxesMask::LOCKED_REVOLUTE_AXES, axis, JointAxis::AngX),
            Kind::Slider(axis) => {
                along(JointAxesMask::LOCKED_PRISMATIC_AXES, axis, JointAxis::LinX)
            }
            Kind::Rope(length) => RopeJointBuilder::new(length).into(),
            Kind::Spring([length, stiffness, damping]) => {
                SpringJointBuilder::new(length, stiffness, damping).into()
            }
        };
        let [own, other] = match self.kind {
            // Neither turns, so this is the same joint. With a long arm, the solver would let it slip.
            Kind::Fixed | Kind::Slider(_) => [Vec3::ZERO, self.anchors[1] - self.anchors[0]],
            _ => self.anchors,
        };
        *joint.set_local_anchor1(other).set_local_anchor2(own)
    }
}

/// A joint in rapier's world.
#[derive(Clone, Copy)]
struct Made {
    joint: Joint,
    /// The other end, and then the body.
    ends: [RigidBodyHandle; 2],
    /// Whether the other end is a body of the joint's own, which stands for the world or follows an entity.
    has_post: bool,
    handle: ImpulseJointHandle,
}

/// The joints of a simulation, by the body that declares each.
#[derive(Clone, Default)]
pub(super) struct Joints {
    pub(super) declared: BTreeMap<AnyId, Joint>,
    made: BTreeMap<AnyId, Made>,
}

impl Joints {
    /// The entities that one is joined to, whichever of them declares it.
    pub(super) fn partners(&self, id: AnyId) -> impl Iterator<Item = AnyId> {
        let theirs = self
            .declared
            .iter()
            .filter(move |it| it.1.other == Some(id));
        theirs
            .map(|it| *it.0)
            .chain(self.declared.get(&id).and_then(|it| it.other))
    }

    /// Makes rapier's joints those that are declared.
    pub(super) fn follow(
        &mut self,
        world: &World,
        rapier: &mut PhysicsWorld,
        body_of: impl Fn(AnyId) -> Option<RigidBodyHandle>,
    ) {
        let post_of = |joint: &Joint| {
            joint
                .other
                .map_or(Some(Pose::IDENTITY), |it| checked_pose(world.pose_of(it)?))
        };
        self.made.retain(|&id, made| {
            let other = made.joint.other.and_then(&body_of);
            let holds = self.declared.get(&id) == Some(&made.joint)
                && body_of(id) == Some(made.ends[1])
                && other == (!made.has_post).then_some(made.ends[0]);
            match post_of(&made.joint).filter(|_| holds) {
                Some(pose) if made.has_post && *rapier.bodies[made.ends[0]].position() != pose => {
                    rapier.bodies[made.ends[0]].set_next_kinematic_position(pose);
                    rapier.wake_up(made.ends[1], true);
                }
                Some(_) => {}
                None => {
                    rapier.remove_impulse_joint(made.handle);
                    made.has_post.then(|| rapier.remove_body(made.ends[0]));
                    return false;
                }
            }
            true
        });
        for (&id, &joint) in self.declared.iter().filter(|it| it.1.other != Some(*it.0)) {
            if !self.made.contains_key(&id)
                && let Some((own, pose)) = body_of(id).zip(post_of(&joint))
            {
                let body = joint.other.and_then(&body_of);
                let post =
                    || rapier.insert_body(RigidBodyBuilder::kinematic_position_based().pose(pose));
                let ends = [body.unwrap_or_else(post), own];
                let handle = rapier.insert_impulse_joint(ends[0], own, joint.to_rapier());
                self.made.insert(
                    id,
                    Made {
                        joint,
                        ends,
                        has_post: body.is_none(),
                        handle,
                    },
                );
            }
        }
    }
}
