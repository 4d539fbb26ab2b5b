//! Players who leave and return, and spectators.

use tickwire::{
    prelude::*,
    rollback::{MatchError, Phase, SlotToken},
    testing::{Direction, PacketKind},
};
use tickwire_tests::{SECOND, ms};

use super::{
    game::{Brawl, Command, Pad},
    table::{ENDLESS, Table, link},
};

fn leaves(events: &[MatchEvent]) -> Vec<(Slot, Frame)> {
    let leave = |event: &MatchEvent| match *event {
        MatchEvent::SlotLeft { slot, frame } => Some((slot, frame)),
        _ => None,
    };
    events.iter().filter_map(leave).collect()
}

/// Four players. `leavers` are cut `at` steps in, after their last inputs have reached one of the
/// others but, for `offset` steps, not the other.
fn cut_unevenly(leavers: &[usize], at: u64, offset: u64, config: MatchConfig) {
    let mut table = Table::seeded(4, link(60).jitter(ms(10)).loss(0.02), at + offset);
    let config = config.players(4).input_delay(0).input_timeout(ms(600));
    if at == 0 {
        leavers
            .iter()
            .for_each(|&leaver| table.lose(leaver, |_| true));
    }
    let started = table.serve(|cx| cx.start_match(Brawl::new(4, at + 1060), &cx.peers(), config));
    let id = started.unwrap();
    table.run(at);
    table.lose(1, |packet| {
        packet.direction == Direction::Down && packet.kind == PacketKind::Match
    });
    for &leaver in leavers {
        table.run(offset);
        table.lose(leaver, |_| true);
    }
    table.run(4);
    table.sim.lines[1].unfilter();
    table.run(30);

    let stayers = Vec::from_iter((0..4).filter(|client| !leavers.contains(client)));
    let last = table.finish(&stayers);
    let on_server = Vec::from_iter(table.server_events.iter().map(|(_, event)| event.clone()));
    let expected = leaves(&on_server);
    assert_eq!(
        expected.len(),
        leavers.len(),
        "{expected:?} at {at} + {offset}"
    );
    for &(slot, frame) in &expected {
        assert!(leavers.contains(&slot.index()) && (at > 0 || frame == Frame(0)));
        assert_eq!(last.fighters[slot.index()].absences, [frame]);
        assert!(last.frames >= frame.0 + 1000);
    }
    stayers
        .iter()
        .for_each(|&client| assert_eq!(leaves(&table.events[client]), expected));
    assert_eq!(table.desyncs(), [""; 0]);
    assert!(table.serve(|cx| {
        cx.match_state(id)
            .is_none_or(|state: &Brawl| *state == last)
    }));
}

#[test]
fn a_leaver_whose_inputs_arrived_unevenly_leaves_on_one_frame_everywhere() {
    for offset in 0..8 {
        cut_unevenly(&[3], 20 + offset % 3, offset, MatchConfig::rollback());
    }
    cut_unevenly(&[3], 0, 0, MatchConfig::rollback());
}

#[test]
fn two_leavers_leave_on_one_frame_each_everywhere() {
    for (at, offset) in [(0, 0), (20, 0), (20, 1), (21, 3), (22, 6)] {
        let config = MatchConfig::rollback().simulate_on_server(offset % 2 == 0);
        cut_unevenly(&[0, 3], at, offset, config);
    }
}

#[test]
fn a_leavers_input_is_neutral_and_nobody_waits_for_its_slot() {
    let (mut table, _) = Table::brawl(2, link(100), 400, MatchConfig::lockstep().input_delay(10));
    table.script = Some(|_, _| Pad {
        stick: 1,
        ..Pad::default()
    });
    table.run(100);
    table.sim.clients[1].leave_match();
    assert_eq!(table.sim.clients[1].match_info(), None);
    let last = table.finish(&[0]);
    let [(Slot(1), frame)] = leaves(&table.events[0])[..] else {
        panic!("{:?}", table.events[0]);
    };
    assert_eq!(last.fighters[1].x as u64, frame.0 - 10);
    assert_eq!((table.info(0).stalls, table.info(0).players[1]), (0, None));
    assert_eq!(table.sim.clients[1].status(), Status::Joined);
}

#[test]
fn by_default_the_others_wait_for_a_dead_connection_to_time_out() {
    let (mut table, _) = Table::brawl(2, link(40), 200, MatchConfig::rollback());
    table.run(60);
    table.lose(1, |_| true);
    let waited = table.until(|table| !leaves(&table.events[0]).is_empty());
    assert!((590..620).contains(&waited), "{waited}");
    table.finish(&[0]);
}

#[test]
fn by_default_a_connected_player_who_gives_no_inputs_holds_the_others_up_for_30_seconds() {
    let config = MatchConfig::rollback().resync_after(60 * SECOND);
    let (mut table, _) = Table::brawl(2, link(40), 200, config);
    table.run(60);
    table.lose(1, |packet| {
        packet.direction == Direction::Up && packet.kind == PacketKind::Match
    });
    let waited = table.until(|table| !leaves(&table.events[0]).is_empty());
    assert!((1800..1830).contains(&waited), "{waited}");
    assert_eq!(table.sim.clients[1].status(), Status::Joined);
    table.finish(&[0]);
}

#[test]
fn a_player_who_timed_out_watches_and_may_return() {
    let (mut table, _) = Table::brawl(
        2,
        link(40),
        600,
        MatchConfig::rollback().input_timeout(SECOND),
    );
    table.run(60);
    // It goes on hearing the other, and runs frames on inputs that the server never gets.
    table.lose(1, |packet| packet.direction == Direction::Up);
    let waited = table.until(|table| !leaves(&table.events[0]).is_empty());
    assert!((60..75).contains(&waited), "{waited}");
    table.sim.lines[1].unfilter();
    table.run(60);
    assert_eq!(table.info(1).slot, None);
    assert_eq!(
        table.sim.clients[1].send_order(Command::Mark(1)),
        Err(MatchError::NotPlaying)
    );

    let token = table.sim.clients[1].match_token().unwrap();
    table.sim.clients[1].return_to_match(token);
    assert_eq!(table.finish(&[0, 1]).fighters[1].absences.len(), 2);
    assert_eq!(
        (table.info(1).slot, table.desyncs().len()),
        (Some(Slot(1)), 0)
    );
    assert_eq!(
        table
            .news(1)
            .iter()
            .filter(|it| **it == MatchEvent::Started)
            .count(),
        1
    );
}

fn restart_after_ten_minutes(config: MatchConfig) {
    const TEN_MINUTES: u64 = 36_000;
    let (mut table, id) = Table::brawl(3, link(60), TEN_MINUTES + 1000, config);
    table.run(TEN_MINUTES);
    let saved = table.sim.clients[1].match_token().unwrap().to_string();
    table.sim.clients[1].leave();
    table.run(60);
    let returner = table.connect(link(60));
    table.sim.clients[returner].return_to_match(saved.parse().unwrap());
    let watcher = table.spectator(id, link(60));

    let last = table.finish(&[0, 2, returner, watcher]);
    let (slot, peer) = (Slot(1), table.sim.peer(returner));
    let [left, back] = last.fighters[1].absences[..] else {
        panic!("{:?}", last.fighters[1]);
    };
    assert!(back.since(left) < 5 * 60, "away from {left} to {back}");
    let expected = [
        MatchEvent::Started,
        MatchEvent::SlotLeft { slot, frame: left },
        MatchEvent::SlotReturned {
            slot,
            peer,
            frame: back,
        },
        MatchEvent::Ended(Outcome::Draw),
    ];
    assert_eq!([table.news(0), table.news(2)], [expected.clone(), expected]);
    assert_eq!(
        (table.info(returner).slot, table.info(watcher).slot),
        (Some(slot), None)
    );
    assert_eq!(
        [0, 2, returner].map(|client| table.info(client).stalls),
        [0; 3]
    );
    assert_eq!(table.desyncs(), [""; 0]);
}

#[test]
fn ten_minutes_in_a_restarted_player_gets_its_slot_and_a_spectator_joins_and_nobody_stalls() {
    restart_after_ten_minutes(MatchConfig::rollback());
}

#[test]
fn that_holds_too_when_the_server_does_not_simulate() {
    restart_after_ten_minutes(MatchConfig::rollback().simulate_on_server(false));
}

#[test]
fn a_token_takes_its_slot_from_a_connection_that_has_not_timed_out() {
    for seed in 0..4 {
        let mut table = Table::seeded(2, Link::bad(), seed);
        table.start(0..2, 500, MatchConfig::rollback().order_delay(100));
        table.run(100);
        table.sim.clients[1].send_order(Command::Mark(1)).unwrap();
        table.run(30);
        let returner = table.connect(Link::bad());
        let token = table.sim.clients[1].match_token().unwrap();
        table.sim.clients[returner].return_to_match(token);
        table.until(|table| table.sim.clients[returner].match_info().is_some());
        table.sim.clients[returner]
            .send_order(Command::Mark(2))
            .unwrap();

        let last = table.finish(&[0, returner]);
        assert_eq!(
            last.orders.last().map(|it| (it.1, it.2)),
            Some((Slot(1), 2))
        );
        assert_eq!(table.news(1).last(), Some(&MatchEvent::Dismissed));
        assert_eq!(
            (table.sim.clients[1].match_info(), table.desyncs().len()),
            (None, 0)
        );
    }
}

#[test]
fn a_token_is_secret_and_a_wrong_one_opens_nothing() {
    let token_of = |table: &Table, client: usize| table.sim.clients[client].match_token().unwrap();
    let (twin, _) = Table::brawl(2, link(0), ENDLESS, MatchConfig::rollback());
    let (mut table, id) = Table::brawl(2, link(0), ENDLESS, MatchConfig::rollback());
    let (guess, real) = (token_of(&twin, 0), token_of(&table, 0));
    assert!(
        guess != real && real != token_of(&table, 1),
        "a token follows from no seed"
    );
    assert!(!format!("{real:?}").contains(&real.to_string()[8..]));
    for text in ["", "token", &real.to_string()[1..], &"é".repeat(20)] {
        assert_eq!(text.parse::<SlotToken>(), Err(MatchError::NotAToken));
    }

    let stranger = table.connect(link(0));
    table.sim.clients[stranger].return_to_match(guess);
    table.sim.clients[1].return_to_match(real);
    table.run(30);
    assert_eq!(table.news(stranger), [MatchEvent::ReturnRefused]);
    assert_eq!(
        table.news(1),
        [MatchEvent::Started, MatchEvent::ReturnRefused]
    );
    assert_eq!(table.news(0), [MatchEvent::Started]);

    table.serve(|cx| cx.stop_match(id)).unwrap();
    table.sim.clients[stranger].return_to_match(real);
    table.run(30);
    assert_eq!(table.news(stranger).len(), 2);
}

#[test]
fn a_match_that_everyone_has_left_waits_for_a_return_and_then_is_abandoned() {
    let (mut table, id) = Table::brawl(
        2,
        link(40),
        ENDLESS,
        MatchConfig::lockstep().abandon_after(2 * SECOND),
    );
    table.run(60);
    let peer = table.sim.peer(0);
    table.serve(|cx| cx.dismiss_from_match(peer));
    table.sim.clients[1].leave();
    table.run(90);
    assert_eq!(table.news(0).last(), Some(&MatchEvent::Dismissed));
    let token = table.sim.clients[0].match_token().unwrap();
    table.sim.clients[0].return_to_match(token);
    table.run(200);
    assert_eq!(table.view(0).fighters[0].absences.len(), 2);
    assert!(table.info(0).frame > Frame(200));

    table.sim.clients[0].leave();
    let waited = table.until(|table| table.serve(|cx| cx.matches().is_empty()));
    assert!((120..130).contains(&waited), "{waited}");
    assert_eq!(
        table.serve(|cx| cx.match_info(id)).unwrap().phase,
        Phase::Ended(Outcome::Abandoned)
    );
}

#[test]
fn a_spectator_sees_only_confirmed_frames_and_holds_nobody_up() {
    let (mut table, id) = Table::brawl(2, link(40), 600, MatchConfig::rollback());
    table.run(100);
    let (watcher, silent) = (
        table.spectator(id, Link::bad()),
        table.spectator(id, link(40)),
    );
    table.lose(silent, |_| true);
    for _ in 0..200 {
        table.step();
        assert_eq!(table.info(watcher).frame, table.info(watcher).confirmed);
        assert!(table.info(0).frame.since(table.info(watcher).frame) < 60);
    }
    table.finish(&[0, 1, watcher]);
    assert_eq!(
        (table.info(0).stalls, table.info(watcher).rollbacks),
        (0, 0)
    );
}

#[test]
fn one_who_comes_as_a_match_ends_sees_its_last_frame() {
    for simulates in [true, false] {
        let config = MatchConfig::rollback().simulate_on_server(simulates);
        let mut table = Table::new(3, link(40));
        let id = table.start(0..2, ENDLESS, config);
        table.run(100);
        let late = table.sim.peer(2);
        table.serve(|cx| {
            cx.spectate_match(id, late).unwrap();
            cx.stop_match(id).unwrap();
        });
        table.run(60);
        assert_eq!(table.info(2).phase, Phase::Ended(Outcome::Stopped));
        assert_eq!(table.info(2).frame, table.info(0).frame);
        assert_eq!(table.view(2), table.view(0));
    }
}

#[test]
fn a_player_who_resumes_gets_their_slot_back() {
    let mut table = Table::configured(2, link(60), Config::default().resume_grace(20 * SECOND));
    table.start(0..2, 1500, MatchConfig::rollback());
    table.run(100);
    table.sim.lines[1].set_link(link(60).loss(1.0));
    table.until(|table| table.sim.clients[1].status() == Status::Resuming);
    table.sim.lines[1].set_link(link(60));
    table.until(|table| table.sim.clients[1].status() == Status::Joined);
    table.run(30);

    table.finish(&[0, 1]);
    let is_return = |event: &MatchEvent| matches!(event, MatchEvent::SlotReturned { .. });
    assert!(table.events[0].iter().any(is_return));
    assert_eq!(table.desyncs().len(), 0);
}
