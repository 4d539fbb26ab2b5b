//! Each player's predicted avatar, and the darts that it predicts the spawn and despawn of.

use tickwire::prelude::*;

/// A runner stays within this distance of zero, which is the range of its codec.
pub const TRACK: f32 = 8.0;
/// The step of that codec.
pub const GRAIN: f32 = 0.125;
/// How far it goes in a tick.
pub const SPEED: f32 = 0.3;

#[derive(Wire, Clone, Default)]
pub struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8, shared)]
    pub walk: f32,
    #[wire(shared)]
    pub launch: Button,
    /// The number that was drawn when the player gave them.
    pub mark: u32,
}

/// A runner's predicted fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gait {
    pub x: f32,
    pub launches: u32,
}

macro_rules! runner {
    () => {
        #[net_entity(always_relevant)]
        #[derive(Default)]
        pub struct Runner {
            #[predicted(range = -TRACK..=TRACK, step = GRAIN, interpolate)]
            x: f32,
            #[predicted(to = Owner)]
            launches: u32,
        }

        #[net_entity]
        impl Runner {
            #[predicted]
            fn run(&mut self, cx: &mut Cx<Self>, input: &Controls) {
                self.x = (self.x + input.walk * SPEED).clamp(-TRACK, TRACK);
                let has_launched = input.launch.was_pressed();
                if has_launched {
                    self.launches = self.launches.wrapping_add(1);
                    cx.spawn_predicted(Dart { fuel: 20 });
                }
                let note = Note::Stepped {
                    id: cx.id().into(),
                    tick: cx.tick().0,
                    walk: input.walk.to_bits(),
                    mark: input.mark,
                    has_launched,
                    is_guessed: cx.is_input_guessed(),
                };
                cx.emit(note);
            }

            #[on(reconcile)]
            fn corrected(&mut self, cx: &mut ClientCx<Self>) {
                cx.emit(Note::Corrected);
            }
        }

        #[net_entity]
        #[derive(Default)]
        pub struct Dart {
            #[predicted]
            fuel: u8,
        }

        #[net_entity]
        impl Dart {
            #[predicted]
            fn fly(&mut self, cx: &mut Cx<Self>) {
                self.fuel = self.fuel.saturating_sub(1);
                if self.fuel == 0 {
                    cx.despawn_predicted();
                }
            }

            #[on(reconcile, rejected)]
            fn corrected(&mut self, cx: &mut ClientCx<Self>) {
                cx.emit(Note::Corrected);
            }
        }
    };
}
pub(super) use runner;
