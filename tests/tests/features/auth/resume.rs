use std::time::Duration;

use proptest::prelude::{any, prop, proptest};
use tickwire::{
    Identity,
    prelude::*,
    testing::{Direction, Packet, PacketKind, Sim, Verdict},
};
use tickwire_tests::{
    SECOND, departures, hold, ms, on_server, record, server_notes, spawn, spawn_for,
};

use crate::support::camp::{Camp, Scout, Stride, Tent};

const TIMEOUT: Duration = Duration::from_secs(2);
const GRACE: Duration = Duration::from_secs(20);

fn config() -> Config {
    Config::default().timeout(TIMEOUT)
}

fn cut() -> Link {
    Link::perfect().loss(1.0)
}

/// A server that keeps places, with Ada and one other client, and no events waiting.
fn camp(server: Config) -> Sim<Camp> {
    let mut sim = Sim::dedicated(Camp::default(), server.resume_grace(GRACE));
    sim.connect(config().claim("ada"));
    sim.connect(config());
    sim.run(SECOND);
    assert_eq!(server_notes(&mut sim.server).len(), 2);
    sim.server.events().for_each(drop);
    sim.clients
        .iter_mut()
        .for_each(|client| client.events().for_each(drop));
    sim
}

/// Cuts Ada's link until both sides have noticed.
fn drop_ada(sim: &mut Sim<Camp>) {
    sim.lines[0].set_link(cut());
    sim.run(TIMEOUT + SECOND);
    assert_eq!(sim.clients[0].status(), Status::Resuming);
}

fn mend(sim: &mut Sim<Camp>, link: Link) -> Status {
    sim.lines[0].set_link(link);
    sim.run_until(|sim| sim.clients[0].status() != Status::Resuming);
    sim.clients[0].status()
}

fn of_the_link(session: &mut Session<Camp>) -> Vec<Event> {
    let is_of_the_link = |event: &Event| {
        use Event::*;
        matches!(
            event,
            Joined
                | Disconnected(_)
                | Resuming
                | Resumed
                | PeerAway(_)
                | PeerResumed(_)
                | PeerLeft { .. }
        )
    };
    session.events().filter(is_of_the_link).collect()
}

fn is_hello(packet: &Packet) -> bool {
    packet.direction == Direction::Up && packet.kind == PacketKind::Reliable
}

#[test]
fn a_player_comes_back_to_the_same_peer_id_and_entities() {
    let mut sim = camp(config());
    let (peer, scout) = (sim.peer(0), sim.clients[0].mine::<Scout>().unwrap());
    let old = spawn(&mut sim.server, Tent { size: 1, stores: 0 });
    sim.clients[0].insert_resource("kept");
    sim.converge();

    drop_ada(&mut sim);
    assert!(sim.server.world().is_away(peer));
    assert!(sim.clients[0].get(old).is_some() && sim.clients[1].get(scout).is_some());
    sim.server.with_server(|_, cx| cx.despawn(old));
    let new = spawn(&mut sim.server, Tent { size: 2, stores: 0 });
    on_server(&mut sim.server, scout, |scout, _| scout.rations = 9);

    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
    let ada = &sim.clients[0];
    assert_eq!((ada.local_peer(), ada.mine()), (Some(peer), Some(scout)));
    assert_eq!(ada.get(scout).unwrap().rations, 9);
    assert_eq!(ada.world().ids::<Tent>(), [new]);
    assert_eq!(ada.world().resource(), Some(&"kept"));
    let world = sim.server.world();
    assert!(!world.is_away(peer));
    assert_eq!(
        world.identity(peer),
        Some(&Identity::Unverified("ada".into()))
    );

    assert_eq!(
        of_the_link(&mut sim.clients[0]),
        [Event::Resuming, Event::Resumed]
    );
    assert_eq!(
        of_the_link(&mut sim.server),
        [Event::PeerAway(peer), Event::PeerResumed(peer)]
    );
    assert_eq!(of_the_link(&mut sim.clients[1]), []);
    assert_eq!(server_notes(&mut sim.server), tickwire_tests::NONE);
}

#[test]
fn play_goes_on_after_each_of_several_outages_on_a_bad_link() {
    let mut sim = camp(config());
    let scout = sim.clients[0].mine::<Scout>().unwrap();
    let walked = |sim: &Sim<Camp>| sim.server.get(scout).unwrap().walked;
    for round in 0..4 {
        let (before, notice) = (walked(&sim), format!("round {round}"));
        sim.clients[0].set_input(Stride(1));
        sim.clients[0].with_client(|camp, cx| camp.post(cx, notice.clone()));
        sim.run_until(|sim| {
            walked(sim) > before + 30 && sim.server.game().unwrap().notice == notice
        });
        drop_ada(&mut sim);
        let away = walked(&sim);
        sim.clients[0].with_client(|camp, cx| camp.post(cx, "from afar".to_owned()));
        sim.run(SECOND);
        assert_eq!(walked(&sim), away);
        assert_eq!(mend(&mut sim, Link::bad()), Status::Joined);
        sim.run(SECOND);
        assert!(walked(&sim) > away, "the input that was set still holds");
        assert_eq!(sim.server.game().unwrap().notice, "from afar");
    }
    sim.clients[0].set_input(Stride(0));
    sim.run(SECOND);
    sim.converge();
}

#[test]
fn the_servers_time_never_runs_backwards_across_an_outage() {
    let mut sim = camp(config());
    drop_ada(&mut sim);
    sim.lines[0].set_link(Link::perfect().round_trip(SECOND / 10));
    let time = |sim: &Sim<Camp>| sim.clients[0].world().server_time();
    for _ in 0..300 {
        let before = time(&sim);
        sim.step();
        assert!(time(&sim) >= before);
    }
    assert_eq!(sim.clients[0].status(), Status::Joined);
    assert!(time(&sim).abs_diff(sim.server.world().server_time()) < SECOND / 10);
}

#[test]
fn a_client_that_notices_first_takes_over_from_its_old_connection() {
    let mut sim = camp(Config::default().timeout(60 * SECOND));
    let peer = sim.peer(0);
    drop_ada(&mut sim);
    assert!(!sim.server.world().is_away(peer));
    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
    sim.run(70 * SECOND);
    assert_eq!(
        of_the_link(&mut sim.server),
        [Event::PeerAway(peer), Event::PeerResumed(peer)]
    );
    assert_eq!(sim.peer(0), peer);
}

#[test]
fn a_client_that_was_suspended_resumes_when_it_wakes() {
    let mut sim = camp(config());
    let mut ada = sim.clients.remove(0);
    sim.run(TIMEOUT + 5 * SECOND);
    ada.update_at(sim.network().now());
    sim.clients.insert(0, ada);
    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
    assert_eq!(
        of_the_link(&mut sim.clients[0]),
        [Event::Resuming, Event::Resumed]
    );
}

#[test]
fn an_outage_in_the_middle_of_resuming_is_resumed_from_too() {
    let mut sim = camp(config());
    let peer = sim.peer(0);
    drop_ada(&mut sim);
    sim.lines[0].set_link(Link::perfect().round_trip(ms(200)));
    sim.run_until(|sim| !sim.server.world().is_away(peer));
    drop_ada(&mut sim);
    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
    assert_eq!(
        of_the_link(&mut sim.clients[0]),
        [Event::Resuming, Event::Resumed]
    );
}

#[test]
fn past_the_grace_period_both_sides_give_up() {
    let mut sim = camp(config());
    let (peer, scout) = (sim.peer(0), sim.clients[0].mine::<Scout>().unwrap());
    drop_ada(&mut sim);
    sim.run(GRACE - 2 * SECOND);
    assert!(sim.server.get(scout).is_some());
    sim.run(2 * SECOND);
    assert_eq!(
        sim.clients[0].status(),
        Status::Disconnected(Reason::TimedOut)
    );
    assert_eq!(
        departures(&mut sim.server),
        [(peer, Some(Reason::TimedOut))]
    );
    assert!(sim.clients[0].game().is_none() && sim.clients[1].get(scout).is_none());
}

#[test]
fn a_place_is_kept_on_a_full_server_but_not_for_one_who_leaves() {
    let mut sim = camp(config().max_clients(2));
    drop_ada(&mut sim);
    let late = sim.connect(config());
    sim.run(SECOND);
    assert_eq!(
        sim.clients[late].status(),
        Status::Refused(Reason::ServerFull)
    );
    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
    sim.clients[0].leave();
    sim.run(ms(100));
    sim.join(Link::perfect());
}

#[test]
fn a_player_who_is_kicked_while_away_cannot_come_back() {
    let mut sim = camp(config());
    let peer = sim.peer(0);
    drop_ada(&mut sim);
    sim.server.with_server(|_, cx| cx.kick(peer, "idle"));
    sim.run(ms(100));
    let kicked = Some(Reason::Kicked("idle".to_owned()));
    assert_eq!(departures(&mut sim.server), [(peer, kicked)]);
    assert_eq!(
        mend(&mut sim, Link::perfect()),
        Status::Disconnected(Reason::CannotResume)
    );
}

#[test]
fn a_backlog_that_an_outage_causes_does_not_cost_the_place() {
    let mut sim = camp(config().backlog_bytes(2000));
    sim.lines[0].set_link(cut());
    sim.run(ms(1200));
    for _ in 0..40 {
        (0..50).for_each(|size| _ = spawn(&mut sim.server, Tent { size, stores: 0 }));
        sim.step();
    }
    assert!(sim.server.world().is_away(sim.peer(0)));
}

/// A client whose hello is `hello`, and how the server answers.
fn impersonate(sim: &mut Sim<Camp>, hello: Vec<u8>) -> Status {
    let thief = sim.connect(config());
    let line = sim.lines[thief].clone();
    line.inject(&Packet::message(Direction::Up, 0, hello));
    sim.run_until(|sim| sim.clients[thief].status() != Status::Connecting);
    sim.clients[thief].status()
}

#[test]
fn a_stolen_peer_id_is_not_enough() {
    let mut sim = camp(config());
    let peer = sim.peer(0);
    drop_ada(&mut sim);
    let held = hold(&sim.lines[0], is_hello);
    sim.lines[0].set_link(Link::perfect());
    sim.run(SECOND);
    // Ada's own hello ends in her peer id and then the secret's 16 bytes.
    let mut hello = held.take().remove(0).bytes;
    assert_eq!(hello[hello.len() - 20..][..4], peer.get().to_le_bytes());
    *hello.last_mut().unwrap() ^= 1;

    assert_eq!(
        impersonate(&mut sim, hello),
        Status::Refused(Reason::CannotResume)
    );
    assert!(sim.server.world().is_away(peer));
    sim.lines[0].release();
    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
}

#[test]
fn a_speakers_own_listeners_outlast_an_outage() {
    let mut sim = camp(config());
    let (peer, other) = (sim.peer(0), sim.peer(1));
    sim.server
        .with_server(|_, cx| cx.set_listeners(peer, tickwire::voice::Listeners::everyone()));
    drop_ada(&mut sim);
    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
    assert_eq!(
        sim.server.with_server(|_, cx| cx.listeners_of(peer)),
        Some(vec![other])
    );
}

#[test]
fn a_filter_follows_its_line_to_the_next_connection() {
    let mut sim = camp(config());
    sim.lines[0].filter(|_| Verdict::Drop);
    sim.run(TIMEOUT + 5 * SECOND);
    assert_eq!(sim.clients[0].status(), Status::Resuming);
    sim.lines[0].unfilter();
    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
}

#[test]
fn a_shutdown_gives_its_cause_and_is_not_resumed_from() {
    let mut sim = camp(config());
    sim.server.shut_down("maintenance");
    sim.run(SECOND);
    let reason = Reason::Shutdown("maintenance".to_owned());
    assert_eq!(
        of_the_link(&mut sim.clients[0]),
        [Event::Disconnected(reason)]
    );
}

proptest! {
    #![proptest_config(crate::support::seeded::seeded(64))]

    #[test]
    fn no_credentials_take_another_players_place(
        part in 63..68u8,
        length in prop::sample::select(vec![0u32, 4, 20, 21, u32::MAX]),
        rest in prop::collection::vec(any::<u8>(), 16),
    ) {
        let mut sim = camp(config());
        let honest = sim.connect(config());
        let sent = record(&sim.lines[honest], is_hello);
        sim.run(ms(100));
        let (hello, peer) = (sent.take().remove(0).bytes, sim.peer(0).get().to_le_bytes());
        impersonate(&mut sim, [&hello, &[part][..], &length.to_le_bytes(), &peer, &rest].concat());
        sim.run(ms(100));
        assert_eq!(of_the_link(&mut sim.clients[0]).iter().find(|it| !matches!(it, Event::PeerLeft { .. })), None);
    }
}

#[test]
fn an_idle_entity_comes_back_with_its_owners_fields() {
    let mut sim = camp(config());
    let peer = sim.peer(0);
    let tent = spawn_for(&mut sim.server, peer, Tent { size: 2, stores: 9 });
    sim.converge();
    drop_ada(&mut sim);
    assert_eq!(mend(&mut sim, Link::perfect()), Status::Joined);
    assert_eq!(sim.clients[0].get(tent).unwrap().stores, 9);
}
