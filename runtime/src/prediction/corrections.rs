//! Says what the server disagreed with, and the likely reason.

use std::{collections::VecDeque, fmt};

use serde_json::Value;

use super::set::Motion;
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, TypeRegistry},
    wire::{single_to_json, to_json},
};

/// How many corrections a client keeps.
const KEPT: usize = 64;

/// A prediction that the server disagreed with, from [`Session::corrections`](crate::Session::corrections).
///
/// It displays as one line, which suits a log or an overlay.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Correction {
    /// The entity that was wrong.
    pub entity: AnyId,
    /// The first of its fields that was, as `Player.position`. For a rigid body it may be `Ball.(position)`,
    /// `(rotation)`, `(velocity)` or `(spin)`, and `(despawned)` is for a despawn that the server did not make.
    pub field: String,
    /// The tick after which the two sides differed.
    pub tick: Tick,
    /// What this client had then, as JSON.
    pub predicted: String,
    /// What the server had.
    pub actual: String,
    /// The likely reason.
    pub cause: Cause,
}

/// Why a [`Correction`] was probably needed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// A change in this player's input reached the server after its tick.
    LateInput,
    /// This other player did something that was not guessed.
    OtherPlayer(PeerId),
    /// A step read something that is not predicted, or the server's own code made the change.
    Unpredicted,
}

impl fmt::Display for Correction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            field,
            tick,
            predicted,
            actual,
            ..
        } = self;
        write!(
            f,
            "{field} was {actual} on tick {}, not {predicted}: ",
            tick.0
        )?;
        match self.cause {
            Cause::LateInput => f.write_str("an input was late"),
            Cause::OtherPlayer(peer) => write!(f, "player {} did something else", peer.get()),
            Cause::Unpredicted => f.write_str("something unpredicted changed it"),
        }
    }
}

/// Two solvers that have seen different contacts never agree to the last bit. A float that is off by less
/// than this, among predicted bodies, is put right and not called a correction.
const TOLERANCE: f64 = 1.0e-3;

/// The name of something that differs, the predicted value and the server's.
#[derive(Debug)]
pub(super) struct Difference(pub(super) String, pub(super) [Value; 2]);

impl Difference {
    pub(super) fn of_field(
        registry: &TypeRegistry,
        kind: u16,
        field: usize,
        words: [&[u32]; 2],
    ) -> Self {
        let field = &registry.protocol.entities[usize::from(kind)].fields[field];
        let shape = field.predicted.as_ref().unwrap_or(&field.shape);
        let value =
            |mut words| to_json(shape, &registry.protocol.types, &mut words).unwrap_or_default();
        Self(field.name.clone(), words.map(value))
    }

    /// The first that is more than slight between two motions of a body. A velocity counts as the way that
    /// it goes in a tenth of a second.
    pub(super) fn of_body(motions: [&Motion; 2]) -> Option<Self> {
        let differs = |name: &str, scale: f64, get: &dyn Fn(&Motion) -> Vec<f32>| {
            let [predicted, actual] = motions.map(get);
            let is_off = predicted
                .iter()
                .zip(&actual)
                .any(|(a, b)| f64::from(a - b).abs() * scale > TOLERANCE);
            is_off.then(|| {
                Self(
                    format!("({name})"),
                    [predicted, actual].map(|it| it.into_iter().map(single_to_json).collect()),
                )
            })
        };
        // The two may fall asleep a tick apart, which takes what little speed was left.
        let time = if motions.iter().any(|it| it.rest.is_infinite()) {
            0.01
        } else {
            0.1
        };
        differs("position", 1.0, &|it| it.position.to_array().into())
            .or_else(|| differs("velocity", time, &|it| it.velocity.to_array().into()))
            .or_else(|| differs("rotation", 1.0, &|it| it.rotation.to_array().into()))
            .or_else(|| differs("spin", time, &|it| it.spin.to_array().into()))
    }

    pub(super) fn is_slight(&self) -> bool {
        are_close(&self.1[0], &self.1[1])
    }
}

fn are_close(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_close(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| are_close(a, b))
        }
        _ => {
            a == b
                || a.as_f64()
                    .zip(b.as_f64())
                    .is_some_and(|(a, b)| (a - b).abs() <= TOLERANCE)
        }
    }
}

/// A client's latest corrections, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Corrections(pub(crate) VecDeque<Correction>);

impl Corrections {
    pub(super) fn push(
        &mut self,
        registry: &TypeRegistry,
        (entity, tick): (AnyId, Tick),
        difference: Difference,
        cause: Cause,
    ) {
        let (name, [predicted, actual]) = (difference.0, difference.1.map(|it| it.to_string()));
        let field = format!("{}.{name}", registry.kind(entity.kind).name);
        let correction = Correction {
            entity,
            field,
            tick,
            predicted,
            actual,
            cause,
        };
        tracing::debug!("{correction}");
        if self.0.len() == KEPT {
            self.0.pop_front();
        }
        self.0.push_back(correction);
    }
}
