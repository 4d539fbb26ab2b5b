//! The id of a predicted spawn names the same entity on the server, wherever the client puts it.

use std::collections::BTreeSet;

use tickwire::{AnyId, prelude::*, testing::Sim};
use tickwire_tests::{NONE, SECOND, call, ms, on_server, server_notes, warnings};

#[net_game(schema = "provisional_ids.toml")]
struct Field;

#[net_game]
impl Field {
    #[on(peer_joined)]
    fn welcome(&self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Sapper::default());
    }
}

#[derive(Wire, Default)]
struct Controls {
    lay: Button,
    watching: Option<Id<Mine>>,
}

#[net_entity]
#[derive(Default)]
struct Sapper {
    #[predicted]
    laid: Vec<Id<Mine>>,
    #[predicted]
    last: Option<Id<Mine>>,
    #[replicated(from = Owner)]
    favourite: Option<Id<Mine>>,
    is_jammed: bool,
    watching: Option<Id<Mine>>,
}

#[net_entity]
impl Sapper {
    #[predicted]
    fn work(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        if input.lay.was_pressed() && !self.is_jammed {
            self.last = Some(cx.spawn_predicted(Mine));
            self.laid.extend(self.last);
        }
        self.watching = input.watching;
    }

    #[rpc(to = Server)]
    fn point_at(
        &self,
        cx: &mut ServerCx<Self>,
        text: String,
        mines: BTreeSet<Id<Mine>>,
        any: AnyId,
    ) {
        let found = mines.into_iter().filter(|&mine| cx.contains(mine)).count();
        cx.emit(format!("{text} {found} {}", cx.contains(any)));
    }

    #[rpc(to = Server)]
    fn say(&self, cx: &mut ServerCx<Self>, text: String) {
        cx.emit(text);
    }

    #[rpc(to = Server, with_input)]
    fn shoot(&self, cx: &mut ServerCx<Self>) {
        cx.emit("shot".to_owned());
    }

    #[rpc(to = Server, channel = Side)]
    fn mutter(&self, cx: &mut ServerCx<Self>, text: String) {
        cx.emit(text);
    }
}

#[net_entity]
struct Mine;

#[net_entity]
impl Mine {
    #[rpc(to = Server)]
    fn arm(&self, cx: &mut ServerCx<Self>) {
        cx.emit("armed".to_owned());
    }

    #[rpc(to = Server, with_input)]
    fn detonate(&self, cx: &mut ServerCx<Self>) {
        cx.emit("detonated".to_owned());
    }
}

fn field(link: Link) -> (Sim<Field>, Id<Sapper>) {
    let mut sim = Sim::new(Field, 1, link);
    sim.run(2 * SECOND);
    let sapper = sim.clients[0].mine().unwrap();
    (sim, sapper)
}

fn clean() -> Link {
    Link::perfect().round_trip(ms(150))
}

/// Returns the new mine's provisional id.
fn lay(sim: &mut Sim<Field>, sapper: Id<Sapper>) -> Id<Mine> {
    let last = |sim: &Sim<Field>| sim.clients[0].get(sapper).unwrap().last;
    let count = |sim: &Sim<Field>| sim.clients[0].view::<Mine>().count();
    let (lay, watching, before) = (Button::tapped(), None, count(sim));
    sim.clients[0].set_input(Controls { lay, watching });
    sim.run_until(|sim| count(sim) > before);
    let mine = last(sim).unwrap();
    assert!(call(&mut sim.clients[0], mine, |_, cx| cx.is_provisional()));
    mine
}

fn make_calls(player: &mut Session<Field>, sapper: Id<Sapper>, mine: Id<Mine>) {
    call(player, sapper, |it, cx| it.say(cx, "before".to_owned()));
    call(player, mine, |it, cx| it.arm(cx));
    call(player, sapper, |it, cx| {
        it.point_at(cx, "points".to_owned(), [mine].into(), mine.into());
        it.say(cx, "after".to_owned());
    });
}

#[test]
fn calls_on_a_provisional_entity_or_with_its_id_run_on_the_servers_in_order() {
    for link in [Link::perfect().round_trip(ms(40)), clean(), Link::bad()] {
        let (mut sim, sapper) = field(link);
        let mine = lay(&mut sim, sapper);
        make_calls(&mut sim.clients[0], sapper, mine);
        sim.run(3 * SECOND);
        let expected = ["before", "armed", "points 1 true", "after"];
        assert_eq!(server_notes(&mut sim.server), expected);

        // The provisional id goes on working.
        make_calls(&mut sim.clients[0], sapper, mine);
        sim.run(3 * SECOND);
        assert_eq!(server_notes(&mut sim.server), expected);
    }
}

#[test]
fn a_call_with_input_waits_too_and_other_channels_do_not() {
    let (mut sim, sapper) = field(clean());
    let mine = lay(&mut sim, sapper);
    call(&mut sim.clients[0], mine, |it, cx| it.detonate(cx));
    call(&mut sim.clients[0], mine, |it, cx| it.arm(cx));
    call(&mut sim.clients[0], sapper, |it, cx| {
        it.mutter(cx, "aside".to_owned())
    });
    sim.run(ms(120));
    assert_eq!(server_notes(&mut sim.server), ["aside"]);
    sim.run(SECOND);
    assert_eq!(server_notes(&mut sim.server), ["detonated", "armed"]);
}

#[test]
fn a_set_of_ids_keeps_each_entity_once_whichever_of_its_ids_it_was_given() {
    let (mut sim, sapper) = field(clean());
    let first = lay(&mut sim, sapper);
    sim.run(SECOND);
    let (confirmed, second) = (sim.clients[0].mine().unwrap(), lay(&mut sim, sapper));
    let mines = [first, confirmed, second].into();
    call(&mut sim.clients[0], sapper, |it, cx| {
        it.point_at(cx, "points".to_owned(), mines, second.into())
    });
    sim.run(SECOND);
    assert_eq!(server_notes(&mut sim.server), ["points 2 true"]);
}

#[test]
fn a_rejected_spawn_costs_only_the_calls_on_it() {
    let (mut sim, sapper) = field(clean());
    on_server(&mut sim.server, sapper, |it, _| it.is_jammed = true);
    let mine = lay(&mut sim, sapper);
    make_calls(&mut sim.clients[0], sapper, mine);
    sim.run(SECOND);
    let expected = ["before", "points 0 false", "after"];
    assert_eq!(server_notes(&mut sim.server), expected);
    assert_eq!(sim.server.peer_stats(sim.peer(0)).unwrap().calls_dropped, 1);
}

#[test]
fn leaving_sends_the_calls_that_waited() {
    let (mut sim, sapper) = field(clean());
    let mine = lay(&mut sim, sapper);
    make_calls(&mut sim.clients[0], sapper, mine);
    sim.step();
    sim.clients[0].leave();
    sim.run(SECOND);
    assert_eq!(server_notes(&mut sim.server).last().unwrap(), "after");
}

#[test]
fn a_provisional_id_in_a_predicted_field_causes_no_correction() {
    let (mut sim, sapper) = field(clean());
    for _ in 0..5 {
        lay(&mut sim, sapper);
        sim.run(ms(70));
    }
    sim.run(SECOND);
    let [here, there] = [&sim.clients[0], &sim.server].map(|it| &it.get(sapper).unwrap().laid);
    assert_eq!((here.len(), here), (5, there));
    assert_eq!(sim.clients[0].stats().unwrap().corrections, 0);
    assert_eq!(warnings(&mut sim.clients[0]), []);
}

#[test]
fn a_provisional_id_in_an_input_or_an_owners_write_becomes_the_servers() {
    let (mut sim, sapper) = field(clean());
    let mine = Some(lay(&mut sim, sapper));
    sim.clients[0].set_input(Controls {
        watching: mine,
        ..Controls::default()
    });
    call(&mut sim.clients[0], sapper, |it, _| it.favourite = mine);
    sim.run(SECOND);
    let real = sim.server.world().ids::<Mine>().pop();
    let there = sim.server.get(sapper).unwrap();
    assert_eq!([there.watching, there.favourite], [real, real]);
    assert_eq!(sim.differences(), NONE);
}

#[test]
fn a_shot_does_not_wait_behind_a_held_call() {
    let (mut sim, sapper) = field(clean());
    let mine = lay(&mut sim, sapper);
    call(&mut sim.clients[0], mine, |it, cx| it.detonate(cx));
    call(&mut sim.clients[0], sapper, |it, cx| it.shoot(cx));
    sim.run(SECOND);
    assert_eq!(server_notes(&mut sim.server), ["shot", "detonated"]);
}

#[test]
fn one_clients_provisional_id_names_nothing_on_another() {
    let (mut sim, sapper) = field(clean());
    let other = sim.join(clean());
    sim.clients[other].set_input(Controls {
        lay: Button::tapped(),
        watching: None,
    });
    let mine = lay(&mut sim, sapper);
    sim.run(SECOND);
    assert_eq!(sim.clients[other].view::<Mine>().count(), 2);
    let is_found = [0, other].map(|it| sim.clients[it].world().contains(mine));
    assert_eq!(is_found, [true, false]);
}
