//! The games that the cases are played in. They differ in their codecs and rates.

use tickwire::{
    Entity, Game,
    codec::{Ranged, Rotation, Vector},
    prelude::*,
};

use super::workload::State;

pub const STEP: f64 = 0.005;
const POSITION: Vector<3> = Vector::new(Ranged::with_step(-2048.0, 2048.0, STEP));
const ROTATION: Rotation = Rotation::with_bits(10);

pub trait SwarmGame: Game + Default {
    type Mover: Entity<Game = Self> + Default;

    fn write(mover: &mut Self::Mover, state: &State);
    fn read(mover: &Self::Mover) -> State;
}

macro_rules! swarm_game {
    ($name:ident, $schema:literal, ($($position:tt)*), ($($rotation:tt)*)) => {
        pub mod $name {
            use super::*;

            #[net_game(schema = $schema)]
            #[derive(Default)]
            pub struct Hive;

            #[net_entity]
            #[derive(Default)]
            pub struct Mover {
                #[replicated($($position)*)]
                position: Vec3,
                #[replicated($($rotation)*)]
                rotation: Quat,
                #[replicated]
                health: u16,
            }

            impl SwarmGame for Hive {
                type Mover = Mover;

                fn write(mover: &mut Mover, state: &State) {
                    mover.position = state.position.into();
                    mover.rotation = Quat::from_array(state.rotation);
                    mover.health = state.health;
                }

                fn read(mover: &Mover) -> State {
                    State {
                        position: mover.position.into(),
                        rotation: mover.rotation.into(),
                        health: mover.health,
                    }
                }
            }
        }
    };
}

swarm_game!(
    quantised,
    "quantised.toml",
    (position, codec = POSITION),
    (codec = ROTATION)
);
swarm_game!(lossless, "lossless.toml", (position), ());
swarm_game!(
    open,
    "open.toml",
    (position, codec = POSITION),
    (codec = ROTATION)
);

/// The quantised game, with its fields in parts.
pub mod parts {
    use super::*;

    #[net_game(schema = "quantised.toml")]
    #[derive(Default)]
    pub struct Hive;

    #[net_part]
    #[derive(Default)]
    struct Pose {
        #[replicated(position, codec = POSITION)]
        position: Vec3,
        #[replicated(codec = ROTATION)]
        rotation: Quat,
    }

    #[net_part]
    #[derive(Default)]
    struct Health {
        #[replicated]
        points: u16,
    }

    #[net_entity]
    #[derive(Default)]
    pub struct Mover {
        #[part]
        pose: Pose,
        #[part]
        health: Health,
    }

    impl SwarmGame for Hive {
        type Mover = Mover;

        fn write(Mover { pose, health }: &mut Mover, state: &State) {
            pose.position = state.position.into();
            pose.rotation = Quat::from_array(state.rotation);
            health.points = state.health;
        }

        fn read(Mover { pose, health }: &Mover) -> State {
            State {
                position: pose.position.into(),
                rotation: pose.rotation.into(),
                health: health.points,
            }
        }
    }
}
