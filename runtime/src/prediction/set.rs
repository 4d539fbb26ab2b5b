//! The predicted set: what a client runs ahead of the server, whoever owns it.
//!
//! It is an overlay. Replication goes on sending every member as it would any entity, and runs its hooks
//! in their order. Beside that, each send has a [`Frame`] of the members' exact state.

mod ahead;
mod choose;
mod frame;
mod poses;
mod receiver;
mod sender;

use std::any::Any;

use glam::{Quat, Vec3};

pub(crate) use self::{ahead::Ahead, sender::SetSender};
pub(super) use self::{
    frame::{Frame, Member},
    poses::{Mode, Poses, Sample},
    receiver::SetReceiver,
    sender::SharedInputs,
};
use crate::{
    protocol::{AnyId, PeerId},
    world::{Networked, ServerCx, World},
};

/// Which clients predict an entity that they do not own, as [`ServerCx::predict`] says.
///
/// An entity can be predicted if it has a `#[rigid_body]`, or a step. If a peer owns it, its steps run on
/// other clients only in a game whose input has a `#[wire(shared)]` field.
#[derive(Clone, Debug, Default, PartialEq, Eq, crate::Wire)]
#[non_exhaustive]
pub enum Predict {
    /// Those that predict something which it may soon touch.
    #[default]
    OnTouch,
    /// All that are told of it.
    Always,
    /// These, and those that may soon touch it.
    By(Vec<PeerId>),
    /// None. Its rigid body is not predicted by its owner either.
    Never,
}

impl<T: Networked> ServerCx<'_, T> {
    /// Says which clients predict an entity, until it despawns.
    pub fn predict(&mut self, id: impl Into<AnyId>, by: Predict) {
        let id = id.into();
        let is_kept = self.contains(id) && by != Predict::OnTouch;
        let marks = &mut self.0.world.prediction().marks;
        match is_kept {
            true => marks.insert(id, by),
            false => marks.remove(&id),
        };
    }
}

/// How a client moves a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Manner {
    /// By its steps.
    Stepped,
    /// As a rigid body, after any steps.
    Simulated,
    /// It carries a member and cannot be predicted. It is extrapolated for the steps, and drawn in the view.
    Drifting,
    /// It rides a member and cannot be predicted. It is drawn where it was on that.
    Carried,
}

/// What the fields of a member do not say.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Motion {
    /// For one that is [`Manner::Carried`], this is in its carrier's frame.
    pub(crate) position: Vec3,
    pub(crate) rotation: Quat,
    pub(crate) velocity: Vec3,
    pub(crate) spin: Vec3,
    /// For how long a body has been still. It is infinite once that sleeps.
    pub(crate) rest: f32,
    pub(crate) teleports: u32,
    pub(crate) carrier: Option<AnyId>,
    /// Whether it sits on that, and does not stand.
    pub(crate) is_seated: bool,
}

/// Why one entity is predicted along with another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "physics"),
    expect(dead_code, reason = "only physics finds them")
)]
pub(crate) enum Bond {
    Carrier,
    Rider,
    /// The two are joined, or may soon collide.
    Touch,
    /// It is close by, and passes through.
    Near,
}

/// A client's rigid bodies on one tick, contacts included.
pub(crate) type SavedBodies = Box<dyn Any + Send + Sync>;

/// What prediction needs of physics, which this folder cannot name.
pub(crate) trait Mechanics: Sync {
    /// Whether any entity may be bound to another.
    fn is_in_use(&self, world: &World) -> bool;

    fn has_body(&self, world: &World, id: AnyId) -> bool;

    /// Whether a body is touching or joined to something that a client lacks, or is held up by something
    /// whose motion that cannot foresee.
    fn lacks_support(
        &self,
        world: &World,
        id: AnyId,
        is_told_of: &dyn Fn(AnyId) -> bool,
        is_stepped: &dyn Fn(AnyId) -> bool,
    ) -> bool;

    /// On the server: the entities that ride, carry or hold one, and then those that it may meet within
    /// so many `seconds` at this `speed`, nearest first.
    fn bonds(&self, world: &World, id: AnyId, speed: f32, seconds: f32) -> Vec<(AnyId, Bond)>;

    /// Adds what physics knows to an entity's motion.
    fn read(&self, world: &World, id: AnyId, motion: &mut Motion);

    /// The server's settings that a client must simulate with.
    fn rules(&self, world: &World) -> Vec<u8>;

    /// On a client: goes back to the bodies that were `saved`, and then gives the members their motion.
    /// Their fields have been written.
    fn restore(
        &self,
        world: &mut World,
        saved: Option<&SavedBodies>,
        rules: &[u8],
        members: &[(AnyId, Manner, Motion)],
    );

    /// On a client: runs what follows the steps of a tick.
    fn step(&self, world: &mut World, members: &[(AnyId, Manner)]);

    /// On a client: a rider's position has been corrected between two ticks.
    fn reseat(&self, world: &mut World, rider: AnyId);

    /// On a client: the shortest way for a body out of a character that it blocks, as the two stand now.
    fn way_out(&self, world: &World, body: AnyId, character: AnyId) -> Option<Vec3>;

    fn save(&self, world: &World) -> Option<SavedBodies>;
}

impl World {
    pub(super) fn mechanics(&self) -> Option<&'static dyn Mechanics> {
        self.state::<super::Prediction>().mechanics
    }

    /// An entity's pose and all else that is known of how it moves.
    pub(super) fn motion_of(&self, id: AnyId) -> Motion {
        let (position, rotation) = self.pose_of(id).unwrap_or_default();
        let teleports = self
            .find(id)
            .map_or(0, |it| self.table(id.kind).slots[it].teleports);
        let mut motion = Motion {
            position,
            rotation,
            teleports,
            ..Motion::default()
        };
        if let Some(mechanics) = self.mechanics() {
            mechanics.read(self, id, &mut motion);
        }
        motion
    }
}

impl Motion {
    /// A point of the world in this one's frame.
    pub(super) fn to_local(self, point: Vec3) -> Vec3 {
        self.rotation.inverse() * (point - self.position)
    }
}
