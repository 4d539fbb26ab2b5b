//! How a listener hears each speaker, and the geometry behind it.

use std::{collections::BTreeMap, f32::consts::FRAC_PI_4};

use glam::{Quat, Vec3};

use crate::protocol::AnyId;

/// How far to one side a voice can be. Short of 1, so that the far ear always hears a little.
const PAN_WIDTH: f32 = 0.85;
/// Nearer than this a voice moves to the middle, so that it does not flip sides as it passes.
const HEAD_RADIUS: f32 = 0.5;

/// Where a voice comes from.
///
/// While an entity is absent, its voice stays where it last was. One that has never been there is flat.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Source {
    /// No place: the same in both ears, at any distance.
    #[default]
    Flat,
    /// An entity that the speaker owns and that has a `position`.
    Avatar,
    /// The `position` of this entity, as it is drawn.
    Entity(AnyId),
    /// This point.
    Point(Vec3),
}

/// How the level falls between the near and the far distance.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub enum Curve {
    /// 6 dB for each doubling of the distance, as in the open air.
    #[default]
    Inverse,
    /// 12 dB for each doubling.
    InverseSquare,
    /// In a straight line, to nothing at the far distance.
    Linear,
    /// The gain for a share of the way from near to far, which is from 0 to 1.
    Custom(fn(f32) -> f32),
}

/// The level of a voice by its distance. The default is inverse, from 2 to 22.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Falloff {
    /// How it falls.
    pub curve: Curve,
    /// Up to this distance the voice is at full level.
    pub near: f32,
    /// Beyond this distance it is silent.
    pub far: f32,
}

impl Default for Falloff {
    fn default() -> Self {
        Self::new(Curve::Inverse, 2.0, 22.0)
    }
}

impl Falloff {
    /// A curve between two distances.
    pub fn new(curve: Curve, near: f32, far: f32) -> Self {
        Self { curve, near, far }
    }

    /// The factor of amplitude at a distance.
    pub fn gain(&self, distance: f32) -> f32 {
        let share = (distance - self.near) / (self.far - self.near);
        match self.curve {
            _ if distance > self.far => 0.0,
            _ if distance <= self.near => 1.0,
            Curve::Inverse => self.near / distance,
            Curve::InverseSquare => (self.near / distance).powi(2),
            Curve::Linear => 1.0 - share,
            Curve::Custom(curve) => curve(share),
        }
    }
}

/// How this machine plays one speaker. Each field may be changed at any time, and the sound glides.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Speaker {
    /// Where the voice comes from. The default is flat.
    pub source: Source,
    /// Its level by distance, unless it is flat.
    pub falloff: Falloff,
    /// Silences it here, sends included. The server still forwards it.
    pub is_muted: bool,
    /// A factor of amplitude, up to 16. The default is 1.
    pub volume: f32,
    /// Muffles it above this many hertz, as a wall would.
    pub low_pass: Option<f32>,
    /// The [`Track`](super::Track) that it plays on. With none, or an unknown name, it plays as it is.
    pub track: Option<String>,
    /// Other tracks that it also plays on, each at a level, after its volume and distance.
    pub sends: BTreeMap<String, f32>,
}

impl Default for Speaker {
    fn default() -> Self {
        Self {
            source: Source::Flat,
            falloff: Falloff::default(),
            is_muted: false,
            volume: 1.0,
            low_pass: None,
            track: None,
            sends: BTreeMap::new(),
        }
    }
}

/// The gains of the left and right ear for a voice at `offset` from a head that is turned by
/// `rotation`. Their power is that of a flat voice.
pub(super) fn pan(offset: Vec3, rotation: Quat) -> [f32; 2] {
    let side = offset.dot(rotation * Vec3::X) / offset.length().max(HEAD_RADIUS);
    let (right, left) = ((side * PAN_WIDTH + 1.0) * FRAC_PI_4).sin_cos();
    [left, right].map(|gain| gain * std::f32::consts::SQRT_2)
}
