//! The part that most entities have.

use glam::{Quat, Vec3};

use crate::{
    codec::{Ranged, Rotation, Vector},
    net_part,
};

/// Differences are what is sent, so a wide range costs nothing while an entity moves.
const POSITION: Vector<3> = Vector::new(Ranged::with_step(-1_048_576.0, 1_048_576.0, 1.0 / 1024.0));
const ROTATION: Rotation = Rotation::with_bits(12);

/// A position and a rotation, as a part. Interest, layers and physics follow an entity's first.
///
/// Clients interpolate both. In an entity that has a predicted step, its owner predicts both.
///
/// ```
/// # use tickwire::{Transform, prelude::*, testing::Sim};
/// # #[net_game(schema = "doc-examples/door.toml")] struct House;
/// #[net_entity]
/// struct Door {
///     #[part]
///     body: Transform,
/// }
/// # fn main() {
/// # let mut sim = Sim::new(House, 1, Link::perfect());
/// sim.server.with_server(|_, cx| cx.spawn(Door { body: Transform::at(Vec3::X) }));
/// sim.run_until(|sim| sim.clients[0].view_parts::<Transform>().any(|(_, it)| it.position == Vec3::X));
/// # }
/// ```
#[net_part]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transform {
    /// It is sent in steps of 1/1024, up to 1,048,576 from the origin.
    #[predicted(codec = POSITION, interpolate, position)]
    pub position: Vec3,
    /// It is sent to within a tenth of a degree.
    #[predicted(codec = ROTATION, interpolate, rotation)]
    pub rotation: Quat,
}

impl Transform {
    /// At `position`, and not turned.
    pub fn at(position: Vec3) -> Self {
        let rotation = Quat::IDENTITY;
        Self { position, rotation }
    }
}
