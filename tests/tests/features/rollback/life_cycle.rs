//! Starting, playing and ending a match, and its events and effects.

use tickwire::{
    prelude::*,
    rollback::{MatchError, Phase, Random},
    testing::{Direction, PacketKind, Sim},
};
use tickwire_tests::{SECOND, hold};

use super::{
    game::{Beat, Brawl, Choir, Chord, Club, Landed, Pad, Race, Swish, YIELD},
    table::{ENDLESS, Table, follow, link, offline, script},
};

#[test]
fn a_match_starts_when_its_slots_are_full_from_the_hosts_state() {
    let mut table = Table::new(4, link(40));
    let peers = [0, 1, 2, 3].map(|client| table.sim.peer(client));
    let config = MatchConfig::rollback().players(3);
    let id = table
        .serve(|cx| cx.start_match(Race(99), &peers[..1], config))
        .unwrap();
    assert_eq!(table.serve(|cx| cx.join_match(id, peers[1])), Ok(Slot(1)));
    table.sim.clients[1].leave();
    table.run(30);
    assert_eq!(table.serve(|cx| cx.join_match(id, peers[2])), Ok(Slot(1)));
    table.run(30);
    assert_eq!(
        table.serve(|cx| cx.match_info(id)).unwrap().phase,
        Phase::Waiting
    );
    assert_eq!(table.sim.clients[0].match_info(), None);

    assert_eq!(table.serve(|cx| cx.join_match(id, peers[3])), Ok(Slot(2)));
    table.until(|table| table.sim.clients[3].match_info().is_some());
    assert_eq!(table.sim.clients[3].match_view(), Some(&Race(99)));
    assert_eq!(table.sim.clients[3].match_view::<Brawl>(), None);
    assert_eq!(table.events[3], [MatchEvent::Started]);
    assert_eq!(table.server_events, [(id, MatchEvent::Started)]);
    let info = table.info(3);
    assert_eq!(info.slot, Some(Slot(2)));
    assert_eq!(info.players, [peers[0], peers[2], peers[3]].map(Some));
}

#[test]
fn a_match_is_refused_players_that_it_cannot_have() {
    let mut table = Table::new(4, link(0));
    let [a, b, c, gone] = [0, 1, 2, 3].map(|client| table.sim.peer(client));
    table.sim.clients[3].leave();
    table.run(5);
    let mut start = |players: &[PeerId]| {
        table.serve(|cx| cx.start_match(Race(0), players, MatchConfig::default()))
    };
    assert_eq!(start(&[a, b, c]), Err(MatchError::Full(2)));
    assert_eq!(start(&[a, gone]), Err(MatchError::NoSuchPeer(gone)));
    assert!(matches!(
        start(&[a, a]),
        Err(MatchError::AlreadyPlaying(..))
    ));
    let id = start(&[a, b]).unwrap();
    assert_eq!(start(&[c, b]), Err(MatchError::AlreadyPlaying(b, id)));
    assert_eq!(
        table.serve(|cx| cx.join_match(id, c)),
        Err(MatchError::Full(2))
    );
    assert_eq!(table.serve(|cx| cx.matches()), [id]);
}

#[test]
fn every_peer_ends_on_the_state_of_an_offline_run() {
    for (players, config) in [
        (1, MatchConfig::rollback()),
        (4, MatchConfig::rollback()),
        (8, MatchConfig::rollback().simulate_on_server(false)),
        (3, MatchConfig::lockstep()),
    ] {
        let (mut table, id) = Table::brawl(players, Link::bad(), 400, config);
        let expected = offline(players, 400, 2);
        assert_eq!(&table.finish(&Vec::from_iter(0..players)), expected.state());
        assert_eq!(table.info(0).hash, Some((Frame(400), expected.hash())));
        assert_eq!(table.info(0).frame, Frame(400));
        let events = [MatchEvent::Started, MatchEvent::Ended(Outcome::Draw)];
        assert_eq!(table.news(0), events);
        assert_eq!(table.server_events, events.map(|event| (id, event)));
    }
}

#[test]
fn an_offline_session_plays_as_a_networked_one_does() {
    let mut net = Session::offline(Club {}, Config::default());
    for step in 0..200 {
        follow(&mut net, script);
        net.update_at(SECOND * step / 60);
        if net.events().any(|event| event == Event::Joined) {
            let config = MatchConfig::rollback().players(1).seed(7);
            let started =
                net.with_server(|_, cx| cx.start_match(Brawl::new(1, 150), &cx.peers(), config));
            started.unwrap().unwrap();
        }
    }
    assert_eq!(net.match_view(), Some(offline(1, 150, 2).state()));
    assert_eq!(net.drain::<Beat>().count(), 300);
}

#[test]
fn each_match_has_a_seed_of_its_own_unless_one_is_set() {
    let digests = |config: MatchConfig| {
        let mut table = Table::new(1, link(0));
        table.script = None;
        [(), ()].map(|()| {
            let config = config.clone().players(1);
            table
                .serve(|cx| cx.start_match(Brawl::new(1, 20), &cx.peers(), config))
                .unwrap();
            table.run(5);
            table.finish(&[0]).digest
        })
    };
    let [first, rematch] = digests(MatchConfig::rollback());
    assert_ne!(first, rematch);
    let [first, rematch] = digests(MatchConfig::rollback().seed(5));
    assert_eq!(first, rematch);
}

#[test]
fn a_wrong_guess_is_rolled_back_and_a_right_one_is_not() {
    let (mut table, _) = Table::brawl(2, link(100), ENDLESS, MatchConfig::rollback());
    table.script = Some(|slot, frame| Pad {
        stick: i8::from(slot.0 == 1 && frame >= 50),
        ..Pad::default()
    });
    table.run(200);
    let [MatchEvent::Started, MatchEvent::RolledBack { to, frames }] = table.events[0][..] else {
        panic!("{:?}", table.events[0]);
    };
    assert_eq!((to, table.info(0).rollbacks), (Frame(50), 1));
    assert!((3..=8).contains(&frames), "{frames}");
    assert_eq!(table.events[1], [MatchEvent::Started]);
}

#[test]
fn effects_play_once_and_confirmed_ones_only_if_they_happened() {
    let (mut table, _) = Table::brawl(3, Link::bad(), 600, MatchConfig::rollback());
    let (mut swishes, mut landed) = (Vec::new(), Vec::new());
    while !matches!(table.info(0).phase, Phase::Ended(_)) {
        table.step();
        let confirmed = table.info(0).confirmed;
        swishes.extend(
            table.sim.clients[0]
                .drain()
                .map(|Swish(frame, slot)| (frame, slot)),
        );
        for Landed(frame, slot) in table.sim.clients[0].drain() {
            assert!(frame < confirmed);
            landed.push((frame, slot));
        }
    }
    assert!(table.info(0).rollbacks > 100);
    let beats = Vec::from_iter(table.sim.clients[0].drain().map(|Beat(frame)| frame.0));
    assert_eq!(beats, Vec::from_iter((0..1200).map(|count| count / 2)));
    let on_server = Vec::from_iter(
        table
            .sim
            .server
            .drain()
            .map(|Landed(frame, slot)| (frame, slot)),
    );
    let punches: u32 = table.view(0).fighters.iter().map(|it| it.punches).sum();
    assert_eq!((&landed, landed.len() as u32), (&on_server, punches));
    assert_ne!(
        swishes, landed,
        "its own punches are heard before the others' earlier ones"
    );
    swishes.sort();
    assert_eq!(swishes, landed);
}

#[test]
fn a_finish_that_was_guessed_wrongly_ends_nothing() {
    // Holding the stick through frame 100 gives up. The other player lets go just before.
    let (mut table, _) = Table::brawl(2, link(150), 200, MatchConfig::rollback());
    table.script = Some(|slot, frame| Pad {
        stick: if slot.0 == 1 && frame < 100 { YIELD } else { 0 },
        ..Pad::default()
    });
    let mut guessed = 0;
    table.until(|table| {
        guessed += u32::from(table.info(0).frame == Frame(101));
        table.info(0).frame > Frame(101)
    });
    assert!(
        guessed > 2,
        "the guessed finish was on view for {guessed} steps"
    );
    assert_eq!(table.finish(&[0, 1]).frames, 200);
    assert_eq!(
        table.news(0),
        [MatchEvent::Started, MatchEvent::Ended(Outcome::Draw)]
    );

    table.script = Some(|slot, _| Pad {
        stick: if slot.0 == 1 { YIELD } else { 0 },
        ..Pad::default()
    });
    table.start(0..2, 200, MatchConfig::rollback());
    assert_eq!(table.finish(&[0, 1]).frames, 101);
    assert_eq!(table.info(1).phase, Phase::Ended(Outcome::Winner(Slot(0))));
}

#[test]
fn a_tap_between_two_frames_counts_once() {
    let (mut table, _) = Table::brawl(2, Link::bad(), 300, MatchConfig::rollback().frame_rate(15));
    table.script = None;
    for _ in 0..100 {
        for is_down in [true, false] {
            let punch = Button::new(is_down);
            table.sim.clients[0].set_match_input(Pad { stick: 0, punch });
        }
        table.run(7);
    }
    assert_eq!(table.finish(&[0, 1]).fighters[0].punches, 100);
}

#[test]
fn a_server_referees_several_matches_with_or_without_simulating_them() {
    let mut table = Table::new(7, link(60).loss(0.02));
    let simulated = table.start(0..2, 300, MatchConfig::rollback());
    let relayed = table.start(2..5, 200, MatchConfig::rollback().simulate_on_server(false));
    let racers = [5, 6].map(|client| table.sim.peer(client));
    let race = table
        .serve(|cx| cx.start_match(Race(1), &racers, MatchConfig::lockstep()))
        .unwrap();
    assert_eq!(table.serve(|cx| cx.matches()), [simulated, relayed, race]);

    assert_eq!(&table.finish(&[2, 3, 4]), offline(3, 200, 2).state());
    assert_eq!(
        table
            .sim
            .server
            .drain::<Landed>()
            .filter(|it| it.1 == Slot(2))
            .count(),
        0
    );
    let last = table.finish(&[0, 1]);
    assert_eq!(&last, offline(2, 300, 2).state());
    table.serve(|cx| {
        assert_eq!(cx.match_state(simulated), Some(&last));
        assert_eq!(cx.match_state::<Brawl>(relayed), None);
        assert_eq!(
            cx.match_info(relayed).unwrap().phase,
            Phase::Ended(Outcome::Draw)
        );
        assert_eq!(cx.matches(), [race]);
        cx.stop_match(race).unwrap();
        assert_eq!(cx.stop_match(race), Err(MatchError::NoSuchMatch(race)));
    });
    table.run(11 * 60);
    assert_eq!(
        table.news(6),
        [MatchEvent::Started, MatchEvent::Ended(Outcome::Stopped)]
    );
    assert_eq!(table.serve(|cx| cx.match_info(simulated)), None);
}

#[test]
fn a_result_that_only_half_of_the_players_give_is_disputed() {
    let config = MatchConfig::rollback()
        .simulate_on_server(false)
        .hash_interval(0);
    let (mut table, id) = Table::brawl(2, link(40), 100, config);
    hold(&table.sim.lines[1], |packet| {
        packet.direction == Direction::Up && packet.stream.is_some()
    });
    table.finish(&[0]);
    assert_eq!(
        table.server_events[1..],
        [(id, MatchEvent::Ended(Outcome::Disputed))]
    );
}

#[test]
fn a_large_state_is_sent_in_parts_and_one_over_the_limit_is_refused() {
    let mut table = Table::new(2, link(40));
    let mut start = |bytes| {
        let state = Brawl {
            ballast: vec![7; bytes],
            ..Brawl::new(2, 5)
        };
        table.serve(|cx| cx.start_match(state, &cx.peers(), MatchConfig::lockstep()))
    };
    let refusal = start(16 << 20).unwrap_err().to_string();
    assert!(refusal.ends_with("over the limit of 16777216"), "{refusal}");
    start(1_500_000).unwrap();
    table.until(|table| table.sim.clients.iter().all(|it| it.match_info().is_some()));
    assert_eq!(table.finish(&[0, 1]).ballast.len(), 1_500_000);
}

#[test]
fn the_packets_of_one_match_do_not_reach_the_next() {
    let (mut table, first) = Table::brawl(2, link(40), ENDLESS, MatchConfig::rollback());
    table.script = Some(|_, _| Pad {
        stick: 9,
        ..Pad::default()
    });
    let old = tickwire_tests::record(&table.sim.lines[0], |packet| {
        packet.kind == PacketKind::Match
    });
    table.run(100);
    table.serve(|cx| cx.stop_match(first)).unwrap();
    table.script = Some(script);
    table.start(0..2, 150, MatchConfig::rollback());
    old.take()
        .iter()
        .for_each(|packet| table.sim.lines[0].inject(packet));
    assert_eq!(&table.finish(&[0, 1]), offline(2, 150, 2).state());
    assert_eq!(
        table.news(0)[1..3],
        [MatchEvent::Ended(Outcome::Stopped), MatchEvent::Started]
    );
}

#[test]
fn eight_players_keep_pace_on_the_largest_inputs_and_a_larger_one_is_refused() {
    let mut table = Table::new(8, link(80));
    let config = MatchConfig::rollback().players(8);
    table
        .serve(|cx| cx.start_match(Choir::default(), &cx.peers(), config))
        .unwrap();
    let random = &mut Random::new(0);
    for _ in 0..100 {
        for client in &mut table.sim.clients {
            client.set_match_input(Chord((0..7).map(|_| random.bits()).collect()));
        }
        table.step();
    }
    assert!(table.info(0).frame > Frame(90), "{:?}", table.info(0));

    let client = &mut table.sim.clients[0];
    client.set_match_input(Chord(vec![u64::MAX; 9]));
    let [
        Warning::TooLarge {
            item, limit: 64, ..
        },
    ] = &tickwire_tests::warnings(client)[..]
    else {
        panic!("there was no warning");
    };
    assert_eq!(item, "the input of Choir");
}

/// A host and one joiner, who race for a minute. The joiner's clock runs at `speed`.
fn hosted_race(link: Link, speed: f64, input: impl Fn(usize, u64) -> u16) -> Sim<Club> {
    let mut sim = Sim::hosted(Club {}, Config::default());
    sim.join(link);
    sim.run(SECOND);
    let started = sim
        .server
        .with_server(|_, cx| cx.start_match(Race(0), &cx.peers(), MatchConfig::rollback()));
    started.unwrap().unwrap();
    let start = sim.network().now();
    for step in 0..3600 {
        let now = sim.network().advance(sim.frame);
        sim.server.set_match_input(input(0, step));
        sim.server.update_at(now);
        sim.clients[0].set_match_input(input(1, step));
        sim.clients[0].update_at(start + (now - start).mul_f64(speed));
    }
    sim
}

fn noise(player: usize, step: u64) -> u16 {
    Random::new(step * 2 + player as u64).bits() as u16
}

#[test]
fn a_host_and_a_joiner_roll_back_about_as_often_and_keep_level() {
    for (round_trip, loss, speed) in [
        (80, 0.0, 1.0),
        (100, 0.05, 1.0),
        (150, 0.1, 1.0),
        (150, 0.0, 1.01),
        (150, 0.0, 0.99),
    ] {
        let sim = hosted_race(link(round_trip).loss(loss), speed, |player, step| {
            noise(player, step / 5)
        });
        let [host, joiner] = [&sim.server, &sim.clients[0]].map(|it| it.match_info().unwrap());
        let (fewer, more) = (
            host.rollbacks.min(joiner.rollbacks),
            host.rollbacks.max(joiner.rollbacks),
        );
        assert!(
            fewer > 100 && more * 4 <= fewer * 5,
            "{round_trip} ms: {fewer} and {more}"
        );
        assert!(
            host.frame.0.abs_diff(joiner.frame.0) <= 2,
            "{host:?} {joiner:?}"
        );
        assert!(host.frame > Frame(3500), "{host:?}");
    }
}

#[test]
fn a_two_byte_input_that_always_changes_costs_at_most_twenty_bytes_a_frame() {
    for round_trip in [33, 66, 100] {
        let sim = hosted_race(link(round_trip), 1.0, noise);
        let frames = sim.clients[0].match_info().unwrap().frame.0;
        let stats = sim.clients[0].stats().unwrap();
        assert!(
            (frames..=frames * 20).contains(&stats.bytes_sent),
            "{} in {frames} frames",
            stats.bytes_sent
        );
    }
}

#[test]
fn a_host_adds_no_lag_of_its_own() {
    for config in [MatchConfig::rollback(), MatchConfig::lockstep()] {
        // Each way takes two frames, which the input delay just covers.
        let mut sim = Sim::hosted(Club {}, Config::default());
        sim.join(link(66));
        sim.run(SECOND);
        let start =
            |_: &mut Club, cx: &mut ServerCx<_>| cx.start_match(Race(0), &cx.peers(), config);
        sim.server.with_server(start).unwrap().unwrap();
        let mut troubles = |steps: std::ops::Range<u64>| {
            for step in steps {
                sim.server.set_match_input(noise(0, step));
                sim.clients[0].set_match_input(noise(1, step));
                sim.step();
            }
            let infos = [&sim.server, &sim.clients[0]].map(|it| it.match_info().unwrap());
            infos.map(|info| (info.rollbacks, info.stalls))
        };
        assert_eq!(troubles(0..300), troubles(300..600));
    }
}
