//! Correct uses of each macro, for the tests that pin its output and that garble its input.

use std::path::{Path, PathBuf};

use proc_macro2::TokenStream;
use quote::quote;

use crate::{entity, game, rollback, wire};

/// Takes an attribute's arguments and its item.
pub type Expander = fn(TokenStream, TokenStream) -> TokenStream;

pub struct Sample {
    pub name: &'static str,
    pub expand: Expander,
    pub arguments: TokenStream,
    pub item: TokenStream,
}

/// Where the sample game's schema file is.
pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/snapshots")
}

pub fn all() -> Vec<Sample> {
    let game: Expander = |arguments, item| game::expand(arguments, item, &[folder()]);
    let wire: Expander = |_, item| wire::derive(item);
    let state: Expander = |_, item| rollback::derive(item);
    let (entity, rollback): (Expander, Expander) = (entity::expand, rollback::expand);
    let sample = |name, expand, item| Sample {
        name,
        expand,
        arguments: quote!(),
        item,
    };
    let arena = quote! { pub struct Arena; };
    vec![
        sample("entity_struct", entity, entity_struct()),
        sample("entity_predicted", entity, entity_predicted()),
        Sample {
            arguments: quote!(priority = 4, visible_if = is_lit),
            ..sample("entity_secrets", entity, entity_secrets())
        },
        sample("entity_with_parts", entity, entity_with_parts()),
        Sample {
            arguments: quote!(
                game = Rules,
                input = Steering,
                channels = [Maps],
                spawns = [Coin]
            ),
            ..sample("part_struct", entity::expand_part, part_struct())
        },
        sample("part_methods", entity::expand_part, part_methods()),
        sample("entity_hooks", entity, entity_hooks()),
        sample("entity_rpcs", entity, entity_rpcs()),
        sample("entity_steps_and_physics", entity, steps_and_physics()),
        Sample {
            arguments: quote!(schema = "net.toml"),
            ..sample("game_struct", game, arena)
        },
        sample("game_hooks", game, game_hooks()),
        sample("rollback_attribute", rollback, rollback_struct()),
        sample("rollback_struct", state, rollback_struct()),
        sample("rollback_enum", state, rollback_enum()),
        sample("rollback_rules", rollback, rollback_rules()),
        sample("wire_struct", wire, wire_struct()),
        sample("wire_enum", wire, wire_enum()),
    ]
}

fn entity_with_parts() -> TokenStream {
    quote! {
        pub struct Player {
            #[part]
            pub health: Health,
            #[replicated]
            name: String,
            #[cfg(feature = "bodies")]
            #[part]
            pub body: Transform,
        }
    }
}

fn part_struct() -> TokenStream {
    quote! {
        pub struct Health {
            #[replicated(on_change = changed)]
            pub points: u16,
            #[server_only]
            wounds: u32,
        }
    }
}

fn part_methods() -> TokenStream {
    quote! {
        impl Health {
            #[server_only]
            pub fn hurt(&mut self, cx: &mut ServerCx<Self>, amount: u16) {
                self.points -= amount;
                cx.emit(amount);
            }

            #[rpc(to = Server)]
            pub fn use_medkit(&mut self, cx: &mut ServerCx<Self>) -> Result<u16, NoMedkit> {
                Ok(self.points)
            }
        }
    }
}

fn entity_struct() -> TokenStream {
    quote! {
        #[derive(Default)]
        pub struct Player {
            #[replicated(codec = codecs::Position, on_change = moved)]
            pub position: Vec3,
            #[replicated(range = 0..=100, on_change = health_changed)]
            health: u16,
            #[cfg(feature = "shop")]
            #[replicated(to = Owner, interval = "2s")]
            gold: u32,
            #[server_only]
            last_attacker: Option<Id<Player>>,
            #[client_only]
            flash: f32,
        }
    }
}

fn entity_hooks() -> TokenStream {
    quote! {
        impl Player {
            #[on(tick)]
            fn think(&mut self, cx: &mut Cx<Self>) {}

            #[on(spawn, authority_gained)]
            fn appear(&mut self, cx: &mut ClientCx<Self>) {
                self.flash = 1.0;
            }

            #[cfg(debug_assertions)]
            #[on(peer_joined)]
            fn welcome(&self, cx: &mut ServerCx<Self>, peer: PeerId) {}
        }
    }
}

fn entity_rpcs() -> TokenStream {
    quote! {
        impl Player {
            /// Fires a shot.
            #[rpc(to = Server)]
            pub fn fire(&mut self, cx: &mut ServerCx<Self>, #[wire(range = -1..=1, bits = 8)] mut aim: Vec3) {
                aim.z = 0.0;
            }

            #[rpc(to = Observers, exclude_owner, channel = Unreliable)]
            fn shot(&mut self, cx: &mut ClientCx<Self>) {}

            #[rpc(to = Peers, channel = Maps)]
            fn whisper(&self, cx: &mut Cx<Self>, text: String, _: u8) {}
        }
    }
}

fn entity_predicted() -> TokenStream {
    quote! {
        pub struct Car {
            #[predicted(codec = codecs::Position, interpolate, position)]
            position: Vec3,
            #[replicated(rotation, interpolate = interpolate_angle, range = -PI..=PI, step = 0.01)]
            heading: f32,
        }
    }
}

fn entity_secrets() -> TokenStream {
    quote! {
        pub struct Ghost {
            #[replicated(visible_if = is_ally)]
            role: Role,
            #[replicated(from = Owner, check = is_polite)]
            name: String,
        }
    }
}

fn steps_and_physics() -> TokenStream {
    quote! {
        impl Car {
            #[predicted]
            fn drive(&mut self, cx: &mut Cx<Self>, input: &Controls) {
                self.position += input.walk * cx.dt();
            }

            #[predicted]
            fn honk(&mut self, cx: &mut Cx<Self>) {}

            #[collider]
            fn shape(&self) -> Collider {
                Collider::ball(self.radius)
            }

            #[rigid_body]
            fn body(&self) -> RigidBody {
                RigidBody::dynamic()
            }
        }
    }
}

fn game_hooks() -> TokenStream {
    quote! {
        impl Arena {
            #[on(layer_loaded)]
            fn build(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
                self.layers += 1;
            }

            #[on(message)]
            #[server_only]
            fn hear(&mut self, cx: &mut ServerCx<Self>, message: &Message) {
                self.heard += 1;
            }
        }
    }
}

fn rollback_struct() -> TokenStream {
    quote! {
        pub struct Duel {
            fighters: [Fighter; 2],
            #[rollback(serde)]
            stage: Stage,
            #[rollback(skip)]
            sparks: Vec<Vec2>,
        }
    }
}

fn rollback_enum() -> TokenStream {
    quote! {
        enum Stance<T> {
            Idle,
            Holding(T),
        }
    }
}

fn rollback_rules() -> TokenStream {
    quote! {
        impl Duel {
            #[on(frame)]
            fn walk(&mut self, inputs: &Inputs<Pad>) {}

            #[cfg(feature = "timer")]
            #[on(frame)]
            fn judge(&mut self, cx: &mut MatchCx) {}
        }
    }
}

fn wire_struct() -> TokenStream {
    quote! {
        pub struct Controls {
            #[wire(range = -1.0..=1.0, bits = 8)]
            walk: Vec2,
            #[wire(codec = codecs::Heading)]
            yaw: f32,
            jump: Button,
            #[wire(skip)]
            device: u8,
        }
    }
}

fn wire_enum() -> TokenStream {
    quote! {
        enum Order<T, const N: usize> {
            Stop,
            Carry([T; N]),
            Follow { leader: Id<Unit> },
        }
    }
}
