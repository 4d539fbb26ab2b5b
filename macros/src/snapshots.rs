//! Pins what the attribute macros expand to.

use std::path::Path;

use proc_macro2::TokenStream;
use quote::quote;

use crate::{entity, game};

#[track_caller]
fn assert_expansion(name: &str, code: TokenStream) {
    let file = syn::parse2(code).expect("an expansion is valid Rust");
    let text = prettyplease::unparse(&file);
    insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn entity_struct() {
    let item = quote! {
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
    };
    assert_expansion("entity_struct", entity::expand(quote!(), item));
}

#[test]
fn entity_hooks() {
    let item = quote! {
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
    };
    assert_expansion("entity_hooks", entity::expand(quote!(), item));
}

#[test]
fn entity_rpcs() {
    let item = quote! {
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
    };
    assert_expansion("entity_rpcs", entity::expand(quote!(), item));
}

#[test]
fn game_struct() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/snapshots");
    let item = quote!(
        pub struct Arena;
    );
    let code = game::expand(quote!(), item, std::slice::from_ref(&folder)).to_string();
    let absolute = format!("{:?}", folder.join("net.toml"));
    let code = code.replace(&absolute, "\"net.toml\"");
    assert_expansion("game_struct", code.parse().unwrap());
}
