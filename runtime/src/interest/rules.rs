//! The game's rules for which client is told of which entity.

use std::{fmt, sync::Arc};

use glam::Vec3;

use crate::{
    protocol::{AnyId, PeerId},
    world::World,
};

/// The hysteresis, as a share of the radius, unless the game sets one.
const DEFAULT_HYSTERESIS: f32 = 0.1;

/// An occlusion test: decides whether a peer can see an entity.
pub(crate) trait Sight: Send + Sync {
    /// Gets ready for the questions of one send.
    fn prepare(&self, _: &mut World) {}
    /// `eyes` is the entity that the peer looks from.
    fn is_clear(&self, world: &World, line: Sightline, eyes: Option<AnyId>) -> bool;
}

/// The game's own test. One that panics hides the entity.
impl<F: Fn(&World, Sightline) -> bool + Send + Sync> Sight for F {
    fn is_clear(&self, world: &World, line: Sightline, _: Option<AnyId>) -> bool {
        (world.panics.queries).contain("the sight test", || self(world, line)) == Some(true)
    }
}

/// The rules that hide entities with a `position` from the peers that are not near them, or cannot
/// see them. [`ServerCx::set_interest`](crate::ServerCx::set_interest) applies them.
///
/// They never hide a peer's own entities, or those of an `always_relevant` type. A child is judged
/// as its root is. Under any of them, a peer that has never had a [`Viewpoint`] sees nothing else.
///
/// ```
/// # use tickwire::{Bare, prelude::*};
/// # let mut net = Session::offline(Bare, Config::default());
/// let same_floor = |_: &World, line: tickwire::Sightline| (line.from.y - line.to.y).abs() < 3.0;
/// let interest = Interest::new().radius(60.0).sight_test(same_floor);
/// net.with_server(|_, cx| cx.set_interest(interest));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Interest {
    pub(crate) radius: Option<f32>,
    pub(super) hysteresis: Option<f32>,
    pub(super) sight: Option<Arc<dyn Sight>>,
    pub(super) eye: Vec3,
    pub(super) damping: u8,
}

impl Default for Interest {
    fn default() -> Self {
        Self {
            radius: None,
            hysteresis: None,
            sight: None,
            eye: Vec3::ZERO,
            damping: 3,
        }
    }
}

impl Interest {
    /// Rules that hide nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows an entity only once it is this near a peer's viewpoint. It is hidden again beyond the
    /// [`hysteresis`](Self::hysteresis). NaN counts as zero.
    pub fn radius(self, radius: f32) -> Self {
        let radius = Some(radius.max(0.0));
        Self { radius, ..self }
    }

    /// How far beyond the radius an entity that came within it stays relevant, so that it does not
    /// flicker on the edge. The default is a tenth of the radius. NaN counts as zero.
    pub fn hysteresis(self, distance: f32) -> Self {
        let hysteresis = Some(distance.max(0.0));
        Self { hysteresis, ..self }
    }

    /// The distance beyond which nothing stays relevant.
    pub(super) fn outer_radius(&self) -> Option<f32> {
        let radius = self.radius?;
        Some(radius + self.hysteresis.unwrap_or(radius * DEFAULT_HYSTERESIS))
    }

    /// Hides what `is_clear` says cannot be seen. It is asked on every send, for each peer, about
    /// each entity that the radius does not hide.
    pub fn sight_test(
        self,
        is_clear: impl Fn(&World, Sightline) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.with_sight(is_clear)
    }

    pub(crate) fn with_sight(mut self, sight: impl Sight + 'static) -> Self {
        self.sight = Some(Arc::new(sight));
        self
    }

    /// Moves both ends of each line of sight, such as from the feet to the eyes.
    pub fn eye_offset(self, eye: Vec3) -> Self {
        Self { eye, ..self }
    }

    /// For how many more sends an entity stays relevant once sight of it is lost, so that it does
    /// not flicker behind a post. The default is 3. No other rule is delayed.
    pub fn sight_damping(mut self, sends: u8) -> Self {
        self.damping = sends;
        self
    }
}

impl fmt::Debug for Interest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interest")
            .field("radius", &self.radius)
            .field("hysteresis", &self.hysteresis)
            .field("tests_sight", &self.sight.is_some())
            .field("eye_offset", &self.eye)
            .field("sight_damping", &self.damping)
            .finish()
    }
}

/// The question that an [`Interest::sight_test`] answers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sightline {
    /// Who is looking.
    pub peer: PeerId,
    /// What they might see. It is absent if it has just despawned, or was authored and has since.
    pub entity: AnyId,
    /// The peer's viewpoint.
    pub from: Vec3,
    /// The entity's position.
    pub to: Vec3,
}

/// Where a peer looks from, for interest and for priority.
///
/// While it names no entity with a position, it stays where it last was.
#[derive(Clone, Copy, Debug, Default, PartialEq, crate::Wire)]
#[non_exhaustive]
pub enum Viewpoint {
    /// An entity with a position that the peer owns. Types count in the order that the peer first
    /// had one, so an avatar is preferred to the rockets that it fires.
    #[default]
    Own,
    /// Any entity, such as one that a spectator follows.
    Entity(AnyId),
    /// A fixed point.
    Point(Vec3),
}

/// An exception to the rules of interest, for one peer and one entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, crate::Wire)]
#[non_exhaustive]
pub enum Relevance {
    /// No exception.
    #[default]
    ByRules,
    /// The peer is told of the entity, whatever the rules say.
    Pinned,
    /// The peer is not, unless it owns the entity or the type is `always_relevant`.
    Withheld,
}
