//! The layers that one client loads for itself.

use super::*;

fn layers(session: &Session<Castle>) -> Vec<(&str, bool)> {
    let layers = session.world().layers();
    layers.map(|it| (it.name(), it.is_local())).collect()
}

fn gates(session: &Session<Castle>) -> usize {
    session.world().iter::<Gate>().count()
}

#[test]
fn only_that_client_has_it_and_nothing_is_sent() {
    let mut sim = Sim::new(Castle, 2, Link::perfect());
    let sent = record(&sim.lines[0], |it| it.stream.is_some());
    let (client, shop) = (&mut sim.clients[0], Layer::new("shop").at(FAR));
    client.with_client(|_, cx| cx.load_local_layer(shop));
    settle(&mut sim);
    let client = &mut sim.clients[0];
    assert_eq!((layers(client), gates(client)), (vec![("shop", true)], 2));
    assert_eq!(
        client.world().iter::<Gate>().next().unwrap().1.position,
        FAR
    );
    assert_eq!(notes(client), ["load shop"]);
    assert!(
        client
            .events()
            .any(|it| it == Event::LayerLoaded("shop".to_owned()))
    );
    for other in [&sim.server, &sim.clients[1]] {
        assert_eq!((layers(other), gates(other)), (vec![], 0));
    }

    let client = &mut sim.clients[0];
    client.with_client(|_, cx| cx.switch_local_layer("shop", false));
    assert!(!client.world().layers().next().unwrap().is_on());
    client.with_client(|_, cx| cx.unload_local_layer("shop"));
    assert_eq!(
        (notes(client), gates(client)),
        (vec!["unload shop".to_owned()], 0)
    );
    settle(&mut sim);
    assert!(sent.take().iter().all(|it| it.direction == Direction::Down));
}

#[test]
fn it_and_a_layer_of_the_servers_may_share_a_name_and_neither_ends_the_other() {
    let mut sim = Sim::new(Castle, 1, Link::perfect());
    load(&mut sim, "keep");
    sim.clients[0].with_client(|_, cx| {
        cx.load_local_layer("keep");
        cx.load_local_layer("keep");
    });
    assert_eq!(layers(&sim.clients[0]), [("keep", false), ("keep", true)]);
    sim.server
        .with_server(|_, cx| cx.load_scene(["moat", "keep"]));
    settle(&mut sim);
    assert_eq!(
        layers(&sim.clients[0]),
        [("keep", true), ("moat", false), ("keep", false)]
    );
    sim.clients[0].with_client(|_, cx| {
        cx.unload_local_layer("keep");
        cx.unload_local_layer("moat");
    });
    settle(&mut sim);
    assert_eq!(layers(&sim.clients[0]), [("moat", false), ("keep", false)]);
    assert_eq!(gates(&sim.clients[0]), 4);
}

#[test]
fn events_tell_of_a_shared_name_when_the_first_comes_and_the_last_goes() {
    let mut sim = Sim::new(Castle, 1, Link::perfect());
    let told = |sim: &mut Sim<Castle>| {
        let is_a_layers =
            |it: &Event| matches!(it, Event::LayerLoaded(_) | Event::LayerUnloaded(_));
        Vec::from_iter(sim.clients[0].events().filter(is_a_layers))
    };
    load(&mut sim, "keep");
    sim.clients[0].with_client(|_, cx| cx.load_local_layer("keep"));
    assert_eq!(told(&mut sim), [Event::LayerLoaded("keep".to_owned())]);
    sim.server.with_server(|_, cx| cx.unload_layer("keep"));
    settle(&mut sim);
    assert_eq!(told(&mut sim), []);
    sim.clients[0].with_client(|_, cx| cx.unload_local_layer("keep"));
    assert_eq!(told(&mut sim), [Event::LayerUnloaded("keep".to_owned())]);
}

#[test]
fn a_hook_of_the_servers_layer_may_unload_one() {
    let mut sim = Sim::new(Castle, 1, Link::perfect());
    sim.clients[0].with_client(|_, cx| cx.load_local_layer("shop"));
    load(&mut sim, "keep");
    load(&mut sim, "moat");
    sim.clients[0].insert_resource(OnServersLayer(|cx| cx.unload_local_layer("shop")));
    sim.server.with_server(|_, cx| cx.unload_layer("keep"));
    settle(&mut sim);
    assert_eq!(layers(&sim.clients[0]), [("moat", false)]);
}

#[test]
fn one_that_a_hook_loads_hides_no_difference_in_the_servers_layer() {
    let mut sim = Sim::new(Castle, 1, Link::perfect());
    sim.clients[0].insert_resource(OnServersLayer(|cx| cx.load_local_layer("mist")));
    load(&mut sim, "keep");
    assert_eq!(layers(&sim.clients[0]), [("keep", false), ("mist", true)]);
    sim.clients[0].insert_resource(ExtraGates(-1));
    load(&mut sim, "moat");
    assert!(matches!(
        sim.clients[0].status(),
        Status::Disconnected(Reason::LevelMismatch { .. })
    ));
}

/// A client in the keep, who can resume.
fn resumable() -> Sim<Castle> {
    let config = Config::default().timeout(SECOND);
    let mut sim = Sim::dedicated(Castle, config.clone().resume_grace(20 * SECOND));
    sim.connect(config);
    load(&mut sim, "keep");
    sim
}

fn resume(sim: &mut Sim<Castle>) {
    sim.lines[0].set_link(Link::perfect().loss(1.0));
    sim.run_until(|sim| sim.clients[0].status() == Status::Resuming);
    sim.lines[0].set_link(Link::perfect());
    sim.run_until(|sim| sim.clients[0].status() == Status::Joined);
}

#[test]
fn one_that_a_hook_loads_while_a_resume_empties_the_world_comes_after_it() {
    let mut sim = resumable();
    sim.clients[0].insert_resource(OnServersLayer(|cx| {
        cx.load_local_layer("gallery");
        cx.insert_resource(OnServersLayer(|_| {}));
    }));
    notes(&mut sim.clients[0]);
    resume(&mut sim);
    let client = &mut sim.clients[0];
    assert_eq!(notes(client), ["unload keep", "load keep", "load gallery"]);
    assert_eq!(layers(client), [("keep", false), ("gallery", true)]);
}

#[test]
fn it_is_there_again_after_a_resume() {
    let mut sim = resumable();
    sim.clients[0].with_client(|_, cx| {
        cx.load_local_layer("shop");
        cx.switch_local_layer("shop", false);
    });
    resume(&mut sim);
    let client = &sim.clients[0];
    assert_eq!(
        (layers(client), gates(client)),
        (vec![("keep", false), ("shop", true)], 4)
    );
    assert!(!client.world().layers().last().unwrap().is_on());
}

#[test]
fn a_hosts_own_is_in_neither_its_server_nor_a_late_joiner() {
    let mut sim = Sim::hosted(Castle, Config::default());
    sim.step();
    sim.server.with_client(|_, cx| cx.load_local_layer("shop"));
    sim.join(Link::perfect());
    assert_eq!(layers(&sim.server), [("shop", true)]);
    assert_eq!(sim.server.server_world().unwrap().layers().count(), 0);
    assert_eq!(layers(&sim.clients[0]), []);

    // A copy that is given to the server is for every client.
    let copy = sim.server.world().layers().next().unwrap().clone();
    load(&mut sim, copy);
    assert_eq!(
        (layers(&sim.clients[0]), gates(&sim.clients[0])),
        (vec![("shop", false)], 2)
    );
}
