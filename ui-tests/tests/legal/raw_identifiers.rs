//! Keywords as the names of types, fields, variants, methods and arguments.

#![allow(non_camel_case_types)]

use tickwire::prelude::*;
use tickwire::testing::Sim;

#[derive(Wire, Debug, Default, PartialEq)]
#[rollback]
enum r#enum {
    #[default]
    r#else,
    r#if {
        r#fn: u8,
    },
}

#[net_game]
#[derive(Default)]
struct r#struct {
    #[replicated(on_change = r#match, visible_if = r#pub)]
    r#type: r#enum,
    #[client_only]
    r#ref: bool,
}

#[net_game]
impl r#struct {
    #[rpc(to = Server, require_owner = false)]
    fn r#move(&mut self, _: &mut ServerCx<Self>, r#fn: u8) {
        self.r#type = r#enum::r#if { r#fn };
    }

    fn r#match(&mut self, _: &mut ClientCx<Self>, _: &r#enum, r#in: &r#enum) {
        self.r#ref = *r#in == r#enum::r#if { r#fn: 5 };
    }

    fn r#pub(&self, _: &World, _: PeerId) -> bool {
        self.r#type != r#enum::r#else
    }
}

#[test]
fn a_call_changes_a_field_and_runs_its_hook() {
    let mut sim = Sim::new(r#struct::default(), 1, Link::perfect());
    sim.clients[0].with_client(|game, cx| game.r#move(cx, 5));
    sim.run_until(|sim| sim.clients[0].game().unwrap().r#ref);
    assert_eq!(sim.server.game().unwrap().r#type, r#enum::r#if { r#fn: 5 });
}
