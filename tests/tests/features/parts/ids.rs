//! The ids of parts and entities, on the wire and through serde.

use std::collections::BTreeMap;

use tickwire::prelude::*;
use tickwire_tests::{SECOND, spawn};

use super::game::*;

#[test]
fn a_parts_id_names_the_same_part_on_every_peer() {
    let (mut sim, knight) = keep();
    let shield = sim.server.world().parts_of::<Health>(knight)[1];
    let sign = spawn(
        &mut sim.server,
        Sign {
            points_to: Some(shield),
        },
    );
    sim.converge();
    let client = &sim.clients[1];
    let named = client.get(sign).unwrap().points_to.unwrap();
    assert_eq!(client.get(named).unwrap().points, 50);
}

#[test]
fn a_client_cannot_pass_off_an_entity_as_one_that_has_the_part() {
    let (mut sim, knight) = keep();
    let (sign, barrel) = (
        spawn(&mut sim.server, Sign::default()),
        spawn(&mut sim.server, Barrel::default()),
    );
    sim.converge();
    for (target, is_real) in [(AnyId::from(sign), false), (barrel.into(), true)] {
        let text = serde_json::to_string(&target).unwrap();
        let claimed: Id<Health> =
            serde_json::from_str(&format!("{}-1\"", text.trim_end_matches('"'))).unwrap();
        let mut reply = sim.clients[0]
            .with(knight, |it, cx| it.smash(cx, claimed))
            .unwrap();
        sim.run(SECOND);
        assert_eq!(reply.poll(), Some(Ok(is_real)));
        assert_eq!(sim.server.world().contains(target), !is_real);
    }
}

type Saved = (
    BTreeMap<Id<Knight>, PeerId>,
    BTreeMap<AnyId, Layer>,
    BTreeMap<PeerId, Id<Health>>,
);

#[test]
fn ids_peers_and_layers_go_through_serde_as_values_and_as_keys() {
    let (mut sim, knight) = keep();
    let (peer, shield) = (sim.peer(1), sim.server.world().parts_of(knight)[1]);
    let layer = Layer::new("the \"mine\"")
        .at(Vec3::new(1.5, 0.0, -9.0))
        .server_only();
    let saved: Saved = (
        [(knight, peer)].into(),
        [(knight.into(), layer)].into(),
        [(peer, shield)].into(),
    );
    let text = serde_json::to_string(&saved).unwrap();
    assert_eq!(serde_json::from_str::<Saved>(&text).unwrap(), saved);

    sim.server
        .send_value(To::All, MessageKind::Reliable, &saved)
        .unwrap();
    sim.run(SECOND);
    let message = sim.clients[0].messages().next().unwrap();
    assert_eq!(message.decode::<Saved>().unwrap(), saved);
}

#[test]
fn text_that_is_no_id_or_layer_is_an_error_that_says_so() {
    for text in [
        r#""1""#,
        r#""1-2-3""#,
        r#""a-b""#,
        r#""-1-2""#,
        r#""1-99999999999""#,
    ] {
        let error = serde_json::from_str::<Id<Knight>>(text).unwrap_err();
        assert!(error.to_string().contains("2 numbers"), "{error}");
    }
    assert!(serde_json::from_str::<AnyId>(r#""70000-1-1""#).is_err());
    let layer = |name: &str, reach: &str| {
        serde_json::from_str::<Layer>(&format!(r#"["{name}", [0, 0, 0], "{reach}", true]"#))
    };
    assert_eq!(
        layer("mine", "client_only").unwrap(),
        Layer::new("mine").client_only()
    );
    assert!(layer("mine", "nowhere").is_err() && layer(&"x".repeat(1025), "everywhere").is_err());
}
