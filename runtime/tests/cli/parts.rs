//! Every tool names a part's fields and RPCs by their paths.

use serde_json::json;
use tickwire::{
    prelude::*,
    testing::{Network, lock_file},
};

use crate::{SECOND, lines, recorded, summary, tickwire, written};

macro_rules! builds {
    ($($build:ident: $points:ty;)*) => {$(
        #[allow(dead_code, reason = "only one build is played")]
        mod $build {
            use tickwire::prelude::*;

            #[net_game(schema = "parts.toml")]
            pub struct Camp;

            #[net_entity]
            #[derive(Default)]
            pub struct Player {
                #[part]
                pub health: Health,
                #[part]
                pub shield: Health,
            }

            #[net_part]
            #[derive(Default)]
            pub struct Health {
                #[replicated]
                pub points: $points,
            }

            #[net_part]
            impl Health {
                #[rpc(to = Server)]
                pub fn heal(&mut self, _cx: &mut ServerCx<Self>, amount: u8) -> bool {
                    self.points += <$points>::from(amount);
                    true
                }
            }
        }
    )*};
}

builds! {
    old: u16;
    new: u32;
}

#[test]
fn the_inspector_lists_a_parts_call_its_reply_and_its_fields() {
    let (mut sim, path) = recorded(old::Camp, Config::default(), "parts.capture");
    sim.join(Link::perfect());
    sim.run(SECOND);
    let player = old::Player::default();
    let spawned = sim.server.with_server(|_, cx| {
        let owner = cx.peers()[0];
        cx.spawn_for(owner, player)
    });
    sim.run(SECOND);
    let reply = sim.clients[0].with(spawned.unwrap(), |it, cx| it.shield.heal(cx, 7));
    sim.run(SECOND);
    assert_eq!(reply.unwrap().poll(), Some(Ok(true)));
    drop(sim);

    let calls = lines(&path, "--item Player.shield.heal");
    let seen = (calls.iter()).map(|it| json!([it["from"], it["rpc"], it["arguments"]]));
    assert_eq!(
        json!(seen.collect::<Vec<_>>()),
        json!([
            ["client", "shield.heal", { "amount": 7, "(request)": 0 }],
            ["server", "shield.heal", { "(request)": 0, "(failure)": 0, "(reply)": true }],
        ])
    );
    let states = lines(&path, "--only state --item shield.points");
    assert_eq!(states[0]["fields"], json!({ "shield.points": 7 }));
    let costs = summary(&path, "");
    assert!(costs["by_item"]["Player.shield.points"].as_f64() > Some(0.0));
}

#[test]
fn the_lock_file_and_its_commands_give_the_path() {
    let lock = lock_file::<old::Camp>();
    assert!(lock.contains("field Player.health.points = u16\n"));
    let old = written("parts_old.lock", lock);
    let shown = tickwire("schema show", &[&old], "").out;
    for row in ["health.points", "shield.heal()", "its reply"] {
        assert!(shown.contains(row), "{row} in {shown}");
    }
    let new = written("parts_new.lock", lock_file::<new::Camp>());
    assert_eq!(
        tickwire("schema diff", &[&old, &new], "").out,
        "changed field Player.health.points: was u16, now u32\n\
         changed field Player.shield.points: was u16, now u32\n\
         These builds cannot play together.\n"
    );
}

#[test]
fn a_refused_client_is_told_the_path() {
    let network = Network::new(0);
    let mut server = network.server(new::Camp, Config::default());
    let (mut client, _line) = network.join::<old::Camp>(Config::default());
    while client.status() == Status::Connecting {
        let now = network.advance(SECOND / 60);
        server.update_at(now);
        client.update_at(now);
    }
    let Status::Refused(Reason::SchemaMismatch { differences }) = client.status() else {
        panic!("{:?}", client.status());
    };
    assert_eq!(
        differences[0],
        "field Player.health.points is u16 here and u32 on the server"
    );
}
