//! Every way that a connection ends, and what each side is told.

mod handler_panics;
mod last_hooks;

use std::time::Duration;

use tickwire::{
    prelude::*,
    testing::{PacketKind, Sim},
};
use tickwire_tests::*;

#[net_game(schema = "leaving.toml")]
struct Hall;

#[net_game]
impl Hall {
    #[rpc(to = Server, require_owner = false)]
    fn say(&self, cx: &mut ServerCx<Self>, text: String) {
        if text == "rude" {
            cx.kick(cx.sender().unwrap(), "manners");
        }
        cx.emit(text);
    }

    #[rpc(to = Server, require_owner = false, channel = Maps)]
    fn upload(&self, cx: &mut ServerCx<Self>, bytes: Vec<u8>) {
        cx.emit(bytes);
    }

    #[rpc(to = Observers)]
    fn announce(&self, cx: &mut ClientCx<Self>, text: String) {
        cx.emit(text);
    }

    #[rpc(to = Observers, channel = Maps)]
    fn download(&self, cx: &mut ClientCx<Self>, bytes: Vec<u8>) {
        cx.emit(bytes);
    }
}

/// How long a disconnect message may take on a bad link.
const DEADLINE: Duration = Duration::from_secs(3);

fn hall(seed: u64, link: Link) -> Sim<Hall> {
    let mut sim = Sim::dedicated(Hall, Config::default().seed(seed));
    sim.join(link.clone());
    sim.join(link);
    sim.run(DEADLINE);
    sim
}

fn map() -> Vec<u8> {
    (0..=255).cycle().take(5000).collect()
}

fn say_last_words(hall: &mut Hall, cx: &mut ServerCx<Hall>) {
    hall.announce(cx, "so".into());
    hall.download(cx, map());
    hall.announce(cx, "long".into());
}

#[track_caller]
fn assert_heard_last_words(session: &mut Session<Hall>) {
    assert_eq!(notes(session), ["so", "long"]);
    assert_eq!(session.drain::<Vec<u8>>().collect::<Vec<_>>(), [map()]);
}

#[track_caller]
fn assert_disconnected(client: &mut Session<Hall>, reason: Reason) {
    assert_eq!(client.status(), Status::Disconnected(reason.clone()));
    let is_end = |event: &Event| matches!(event, Event::Disconnected(_));
    let from_the_end: Vec<_> = client.events().skip_while(|e| !is_end(e)).collect();
    assert_eq!(from_the_end, [Event::Disconnected(reason)]);
    assert!(client.game().is_none());
    assert_eq!(client.world().peers(), []);
}

#[test]
fn a_kick_gives_its_reason_though_the_first_farewell_is_lost() {
    let mut sim = hall(0, Link::perfect().round_trip(ms(150)));
    let peer = sim.peer(0);
    let lost = lose_first(&sim.lines[0], |packet| packet.kind == PacketKind::Farewell);
    sim.server.with_server(|_, cx| cx.kick(peer, "idle"));
    sim.run(SECOND);

    assert_eq!(lost.take().len(), 1);
    let reason = Reason::Kicked("idle".into());
    assert_disconnected(&mut sim.clients[0], reason.clone());
    assert_eq!(departures(&mut sim.server), [(peer, Some(reason))]);
    assert_eq!(departures(&mut sim.clients[1]), [(peer, None)]);
}

#[test]
fn a_kick_text_of_any_length_arrives_whole() {
    let lengths = [0, 598, 599, 600, 601].map(|length| "x".repeat(length));
    for text in lengths.into_iter().chain(["né€".repeat(2000)]) {
        let mut sim = hall(1, Link::bad());
        let peer = sim.peer(0);
        sim.server.with_server(|_, cx| cx.kick(peer, text.clone()));
        sim.run(DEADLINE);
        assert_disconnected(&mut sim.clients[0], Reason::Kicked(text));
    }
}

#[test]
fn a_kicked_client_first_runs_the_reliable_calls_made_so_far() {
    for seed in 0..10 {
        let mut sim = hall(seed, Link::bad());
        let peer = sim.peer(0);
        sim.server.with_server(|hall, cx| {
            say_last_words(hall, cx);
            cx.kick(peer, "bye");
        });
        sim.run(DEADLINE);
        assert_heard_last_words(&mut sim.clients[0]);
        assert_disconnected(&mut sim.clients[0], Reason::Kicked("bye".into()));
    }
}

#[test]
fn nothing_more_of_a_kicked_client_runs() {
    let mut sim = hall(0, Link::perfect());
    sim.clients[0].with_client(|hall, cx| {
        for text in ["polite", "rude", "ruder"] {
            hall.say(cx, text.into());
        }
    });
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.server), ["polite", "rude"]);
    assert_disconnected(&mut sim.clients[0], Reason::Kicked("manners".into()));
}

#[test]
fn a_client_that_leaves_or_is_dropped_still_delivers_its_reliable_calls() {
    for seed in 0..20 {
        let mut sim = hall(seed, Link::bad());
        let peer = sim.peer(1);
        sim.clients[1].with_client(|hall, cx| {
            hall.say(cx, "so".into());
            hall.upload(cx, map());
            hall.say(cx, "long".into());
        });
        if seed % 2 == 0 {
            sim.clients[1].leave();
            sim.clients[1].leave();
            assert_disconnected(&mut sim.clients[1], Reason::Left);
        } else {
            sim.clients.pop();
        }
        sim.run(DEADLINE);

        assert_heard_last_words(&mut sim.server);
        assert_eq!(departures(&mut sim.server), [(peer, Some(Reason::Left))]);
        assert_eq!(departures(&mut sim.clients[0]), [(peer, None)]);
    }
}

#[test]
fn a_server_that_leaves_or_is_dropped_still_delivers_its_reliable_calls() {
    for seed in 0..20 {
        let mut sim = hall(seed, Link::bad());
        sim.server.with_server(say_last_words);
        if seed % 2 == 0 {
            sim.server.leave();
            let closed = Status::Disconnected(Reason::ServerClosed);
            assert_eq!(sim.server.status(), closed);
        } else {
            sim.server = Session::offline(Hall, Config::default());
        }
        sim.run(DEADLINE);

        for client in &mut sim.clients {
            assert_heard_last_words(client);
            assert_disconnected(client, Reason::ServerClosed);
        }
    }
}

#[test]
fn a_host_that_leaves_closes_the_server_for_its_guests() {
    let mut sim = Sim::hosted(Hall, Config::default());
    sim.join(Link::bad());
    sim.server.with_server(say_last_words);
    sim.server.leave();
    sim.run(DEADLINE);
    assert_disconnected(&mut sim.server, Reason::Left);
    assert_heard_last_words(&mut sim.clients[0]);
    assert_disconnected(&mut sim.clients[0], Reason::ServerClosed);
}

#[test]
fn a_client_that_leaves_while_connecting_never_stays_on_the_roster() {
    for frames in 0..20 {
        let mut sim = Sim::dedicated(Hall, Config::default());
        sim.connect(Config::default().link(Link::perfect().round_trip(ms(100))));
        (0..frames).for_each(|_| sim.step());
        sim.clients[0].leave();
        sim.run(SECOND);
        assert_eq!(sim.server.world().peers(), [], "after {frames} frames");
    }
}

#[test]
fn both_sides_time_out_once_the_link_is_cut() {
    for (config, timeout) in [
        (Config::default(), 10 * SECOND),
        (Config::default().timeout(2 * SECOND), 2 * SECOND),
    ] {
        let mut sim = Sim::dedicated(Hall, config.clone());
        sim.connect(config);
        sim.run(SECOND);
        let peer = sim.peer(0);
        sim.clients[0].set_link(Link::perfect().loss(1.0));

        // Each side last heard the other up to a pulse before the cut.
        sim.run(timeout - ms(200));
        assert_eq!(sim.clients[0].status(), Status::Joined);
        assert_eq!(departures(&mut sim.server), []);
        sim.run(ms(250));
        assert_disconnected(&mut sim.clients[0], Reason::TimedOut);
        let reason = Some(Reason::TimedOut);
        assert_eq!(departures(&mut sim.server), [(peer, reason)]);
    }
}

#[test]
fn an_idle_connection_and_a_short_outage_do_not_time_out() {
    let mut sim = hall(0, Link::bad());
    sim.run(60 * SECOND);
    sim.server.set_link(Link::perfect().loss(1.0));
    sim.server.with_server(say_last_words);
    sim.run(8 * SECOND);
    sim.server.set_link(Link::bad());
    sim.run(20 * SECOND);
    for client in &mut sim.clients {
        assert_eq!(client.status(), Status::Joined);
        assert_heard_last_words(client);
    }
}

#[test]
fn a_frozen_client_learns_that_it_timed_out() {
    let mut sim = hall(0, Link::perfect());
    let peer = sim.peer(1);
    let mut frozen = sim.clients.pop().unwrap();
    sim.run(11 * SECOND);
    let reason = Some(Reason::TimedOut);
    assert_eq!(departures(&mut sim.server), [(peer, reason)]);
    frozen.update_at(sim.network().now());
    assert_disconnected(&mut frozen, Reason::TimedOut);
}
