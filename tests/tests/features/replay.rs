//! Recording a session, and watching it.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex},
    time::Duration,
};

use tickwire::{
    Bare,
    prelude::*,
    replay::{Playback, Replay, ReplayError},
    save::Persistent,
    testing::Sim,
};
use tickwire_tests::{SECOND, ms};

use crate::support::farm::*;

/// A file in memory, which fails once it holds so many bytes.
#[derive(Clone)]
struct Tape(Arc<Mutex<Vec<u8>>>, usize);

impl Tape {
    fn new() -> Self {
        Self(Arc::default(), usize::MAX)
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.lock().unwrap().clone()
    }

    fn watch(&self) -> Viewer {
        Viewer::new(Replay::from_bytes(&self.bytes()).unwrap())
    }
}

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut held = self.0.lock().unwrap();
        let room = (self.1 - held.len()).min(bytes.len());
        held.extend(&bytes[..room]);
        Some(room)
            .filter(|&it| it > 0)
            .ok_or(io::ErrorKind::StorageFull.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Viewer(Session<Farm>);

impl Viewer {
    fn new(replay: Replay) -> Self {
        let mut viewer = Self(Session::watch(replay).unwrap());
        viewer.pass(Duration::ZERO);
        viewer
    }

    fn playback(&mut self) -> &mut Playback {
        self.0.playback_mut().unwrap()
    }

    fn pass(&mut self, time: Duration) {
        self.0.update_at(self.0.now() + time);
        assert_eq!(self.0.status(), Status::Joined);
    }

    fn seek(&mut self, position: Duration) -> Vec<String> {
        self.playback().seek(position);
        self.pass(ms(16));
        describe(self.0.world())
    }

    /// Returns what its hooks and calls have said.
    fn play_to_the_end(&mut self) -> Vec<String> {
        while !self.playback().is_at_end() {
            self.pass(ms(7));
        }
        self.0.drain().collect()
    }
}

/// What a client can know of a world, to the precision of its codecs.
fn describe(world: &World) -> Vec<String> {
    let place = |id: AnyId| {
        format!(
            "{id:?} {:?} {:?}",
            world.owner_of(id),
            world.children_of(id)
        )
    };
    let cows = world.iter::<Cow>().map(|(id, it)| {
        format!(
            "{} {} {:?} {:.2}",
            place(id.into()),
            it.name,
            it.friend,
            it.position
        )
    });
    let farmers = world
        .iter::<Farmer>()
        .map(|(id, it)| format!("{} {}", place(id.into()), it.purse.coins));
    let gates = world
        .iter::<Gate>()
        .filter(|it| world.layer_of(it.0).unwrap().name() != "traps");
    let gates = gates.map(|(id, it)| {
        format!(
            "{} {it:?} {} {:?}",
            place(id.into()),
            world.is_frozen(id),
            world.layer_of(id)
        )
    });
    let mut lines = Vec::from_iter(
        cows.chain(farmers)
            .chain(gates)
            .chain([format!("{:?}", world.peers())]),
    );
    lines.sort_unstable();
    lines
}

/// Something different happens at each call, for a second.
fn act(sim: &mut Sim<Farm>, turn: usize) {
    let (peer, cows, gates) = (
        sim.peer(0),
        sim.server.world().ids::<Cow>(),
        sim.server.world().ids::<Gate>(),
    );
    match turn % 8 {
        0 => sim
            .server
            .with_server(|_, cx| {
                _ = cx.spawn(Cow {
                    friend: cows.last().copied(),
                    ..Cow::at(turn as f32 / 4.0)
                })
            })
            .unwrap(),
        1 => edit(&mut sim.server, cows[0], |it, cx| {
            it.name = format!("Cow {turn}");
            it.moo(cx, turn as u8);
        }),
        2 => sim
            .server
            .with_server(|_, cx| _ = cx.give_ownership(cows[0], peer))
            .unwrap(),
        3 => edit(&mut sim.server, gates[0], |it, cx| {
            (it.is_open, _) = (true, cx.despawn(gates[1]))
        }),
        4 => edit(&mut sim.server, cows[0], |it, cx| {
            it.name += " the last";
            cx.despawn(cx.id());
        }),
        5 => sim
            .server
            .with_server(|_, cx| cx.load_layer(Layer::new("yard").at(Vec3::Z * turn as f32)))
            .unwrap(),
        6 if sim.clients.len() > 1 => drop(sim.clients.pop()),
        6 => _ = sim.connect(Config::default()),
        _ => sim
            .server
            .with_server(|_, cx| cx.switch_layer("yard", false))
            .unwrap(),
    }
    sim.run(SECOND);
}

#[test]
fn a_whole_session_plays_as_a_client_heard_it_and_seeks_both_ways() {
    let (mut sim, tape) = (Sim::new(Farm::default(), 1, Link::perfect()), Tape::new());
    act(&mut sim, 3);
    sim.clients[0].drain::<String>().for_each(drop);
    sim.server.record(tape.clone());
    sim.run(ms(500));
    let states = Vec::from_iter((0..24).map(|turn| {
        act(&mut sim, turn);
        describe(sim.server.world())
    }));
    let heard = Vec::from_iter(sim.clients[0].drain::<String>());
    sim.server.leave();

    let mut viewer = tape.watch();
    assert_eq!(
        (viewer.0.local_peer(), viewer.0.world().seed()),
        (None, sim.server.world().seed())
    );
    assert_eq!((viewer.play_to_the_end(), heard.len()), (heard.clone(), 12));
    assert_eq!(describe(viewer.0.world()), states[23]);
    for turn in [3, 22, 0, 1, 14, 13, 23, 7] {
        assert_eq!(
            viewer.seek(SECOND * (turn as u32 + 1)),
            states[turn],
            "{turn}"
        );
    }
    // A seek runs no call, and blows nothing up.
    assert_eq!(viewer.0.drain::<String>().count(), 0);
    assert_eq!(viewer.play_to_the_end(), heard[4..]);
}

#[test]
fn a_whole_session_has_what_was_hidden_from_players_but_no_secret_layer_or_private_call() {
    let (mut sim, tape) = (Sim::hosted(Farm::default(), Config::default()), Tape::new());
    sim.server.record(tape.clone());
    sim.join(Link::perfect());
    let farmer = sim.clients[0].mine::<Farmer>().unwrap();
    edit(&mut sim.server, farmer, |it, cx| {
        cx.set_interest(Interest::new().radius(5.0));
        cx.spawn(Cow::at(60.0));
        cx.load_layer(Layer::new("traps").server_only());
        it.purse.coins = 9;
        it.whisper(cx, "a secret".to_owned());
    });
    sim.run(SECOND);
    sim.server.stop_recording().unwrap();
    let mut viewer = tape.watch();
    assert_eq!(viewer.play_to_the_end(), [""; 0]);
    assert_eq!(
        describe(viewer.0.world()),
        describe(sim.server.server_world().unwrap())
    );
    assert_eq!(
        (
            viewer.0.view::<Gate>().count(),
            viewer.0.view::<Cow>().count()
        ),
        (3, 2)
    );
}

#[test]
fn a_players_view_has_only_what_they_saw_and_outlasts_a_restart() {
    let (mut sim, tape) = (
        Sim::dedicated(Persistent::new(Farm::default()), Config::default()),
        Tape::new(),
    );
    sim.connect(Config::default().link(Link::bad()));
    sim.clients[0].record(tape.clone());
    sim.run_until(|sim| sim.clients[0].status() == Status::Joined);
    let (start, farmer) = (
        sim.network().now(),
        sim.clients[0].mine::<Farmer>().unwrap(),
    );
    sim.server
        .with_server(|_, cx| cx.set_interest(Interest::new().radius(5.0)));
    let mut states = Vec::new();
    for turn in 0..24 {
        if turn == 10 {
            let save = sim.server.save().unwrap();
            sim.restart(
                Persistent::load(&save, Farm::default()).unwrap(),
                Config::default(),
            );
        }
        edit(&mut sim.server, farmer, |it, cx| {
            it.position.x = (turn % 3) as f32 * 4.0;
            it.whisper(cx, format!("turn {turn}"));
            cx.send(To::All, MessageKind::Reliable, [turn as u8])
                .unwrap();
        });
        act(&mut sim, turn);
        sim.run(2 * SECOND);
        states.push((
            sim.network().now() - start,
            describe(sim.clients[0].world()),
        ));
    }
    let heard = Vec::from_iter(
        sim.clients[0]
            .drain::<String>()
            .filter(|it| it.starts_with("turn") || it.contains("moos")),
    );
    sim.clients[0].leave();

    let mut viewer = tape.watch();
    assert_eq!(viewer.0.mine(), Some(farmer));
    assert_eq!(
        Vec::from_iter(
            viewer
                .play_to_the_end()
                .into_iter()
                .filter(|it| it.starts_with("turn") || it.contains("moos"))
        ),
        heard
    );
    assert_eq!(
        Vec::from_iter(viewer.0.messages().map(|it| it.bytes()[0])),
        Vec::from_iter(0..24)
    );
    for (time, state) in states.iter().rev() {
        assert_eq!(viewer.seek(*time), *state, "{time:?}");
    }
}

#[test]
fn a_players_view_loses_an_authored_entity_that_despawned_out_of_sight() {
    let mut sim = Sim::dedicated(Farm::default(), Config::default());
    let tape = Tape::new();
    sim.server.with_server(|_, cx| {
        cx.set_interest(Interest::new().radius(5.0));
        cx.load_layer(Layer::new("far").at(Vec3::X * 100.0));
    });
    sim.join(Link::perfect());
    sim.clients[0].record(tape.clone());
    sim.run(SECOND);
    let gate = *sim.server.world().ids::<Gate>().last().unwrap();
    assert!(sim.clients[0].world().is_frozen(gate));
    sim.server.with_server(|_, cx| cx.despawn(gate));
    let farmer = sim.clients[0].mine::<Farmer>().unwrap();
    edit(&mut sim.server, farmer, |it, _| it.position.x = 105.0);
    sim.run(SECOND);
    assert!(!sim.clients[0].world().contains(gate));
    sim.clients[0].stop_recording().unwrap();

    let (mut viewer, expected) = (tape.watch(), describe(sim.clients[0].world()));
    viewer.play_to_the_end();
    assert_eq!(describe(viewer.0.world()), expected);
    viewer.seek(Duration::ZERO);
    assert_eq!(viewer.seek(9 * SECOND), expected);
}

/// A cow that walks a metre a second for so many seconds, among a herd that shuffles.
fn walk(seconds: u32, herd: usize) -> (Tape, Id<Cow>) {
    let (mut sim, tape) = (Sim::new(Farm::default(), 0, Link::perfect()), Tape::new());
    let cow = sim.server.world().ids::<Cow>()[0];
    sim.server
        .with_server(|_, cx| (0..herd).for_each(|_| _ = cx.spawn(Cow::at(0.0))));
    sim.server.record(tape.clone());
    let mut random = fastrand::Rng::with_seed(1);
    while sim.network().now() < seconds * SECOND {
        sim.server.with_server(|_, cx| {
            let x = (cx.tick().0 + 1) as f32 / 60.0;
            cx.ids::<Cow>().into_iter().for_each(|id| {
                cx.with(id, |it, _| {
                    it.position = Vec3::new(x, random.f32() * f32::from(id != cow), 0.0)
                })
                .unwrap()
            });
        });
        sim.step();
    }
    sim.server.stop_recording().unwrap();
    (tape, cow)
}

#[test]
fn it_pauses_changes_speed_and_draws_between_its_frames() {
    let (tape, cow) = walk(60, 30);
    let mut viewer = tape.watch();
    let start = viewer.0.get(cow).unwrap().position.x;
    let mut check = |change: fn(&mut Playback), time: u64, walked: f32| {
        change(viewer.playback());
        viewer.pass(ms(time));
        let x = viewer.0.get(cow).unwrap().position.x;
        assert!(
            (x - start - walked).abs() < 0.011
                && (viewer.0.view_tick() / 60.0 - f64::from(x)).abs() < 0.011,
            "{x} for {walked}"
        );
    };
    check(|_| {}, 1016, 1.016);
    check(|it| it.set_paused(true), 5000, 1.016);
    check(|it| it.seek(ms(50_517)), 100, 50.517);
    check(|it| it.set_paused(false), 483, 51.0);
    check(|it| it.set_speed(0.25), 200, 51.05);
    check(|it| it.seek(ms(20_010)), 100, 20.01);
    check(|it| it.set_speed(f64::INFINITY), 100, 30.01);
    check(|it| it.set_speed(f64::NAN), 100, 30.01);
    viewer.seek(Duration::MAX);
    assert!(viewer.playback().is_at_end());
}

#[test]
fn a_file_that_is_cut_or_damaged_plays_up_to_there() {
    let (tape, cow) = walk(3, 0);
    let (bytes, mut longest) = (tape.bytes(), Duration::ZERO);
    for end in 0..bytes.len() {
        let Ok(replay) = Replay::from_bytes(&bytes[..end]) else {
            assert_eq!(longest, Duration::ZERO);
            continue;
        };
        assert!(replay.duration() >= longest && replay.cut() == Some("it is cut short"));
        if std::mem::replace(&mut longest, replay.duration()) < longest {
            let mut viewer = Viewer::new(replay);
            viewer.play_to_the_end();
            assert!((viewer.0.get(cow).unwrap().position.x - longest.as_secs_f32()).abs() < 0.05);
        }
    }
    let (whole, mut damaged) = (Replay::from_bytes(&bytes).unwrap(), bytes.clone());
    assert_eq!((whole.duration(), whole.cut()), (longest, None));
    damaged[bytes.len() - 500] ^= 4;
    let replay = Replay::from_bytes(&damaged).unwrap();
    assert!(replay.duration() < longest && replay.cut().unwrap().contains("damaged"));
}

#[test]
fn another_schema_another_version_and_another_file_are_refused() {
    let mut bytes = walk(1, 0).0.bytes();
    let Err(ReplayError::SchemaMismatch { differences }) =
        Session::<Bare>::watch(Replay::from_bytes(&bytes).unwrap())
    else {
        panic!()
    };
    assert!(
        differences
            .iter()
            .any(|it| it.starts_with("entity Cow is") && it.ends_with("`absent` here")),
        "{differences:?}"
    );
    bytes[0] = 2;
    for (bytes, cause) in [
        (&bytes[..], "a later version"),
        (b"", "empty"),
        (b"\x01tickwire capture\n", "not a replay"),
    ] {
        assert!(
            Replay::from_bytes(bytes)
                .unwrap_err()
                .to_string()
                .contains(cause)
        );
    }
}

#[test]
fn a_full_disk_stops_the_recording_and_not_the_game() {
    let (mut sim, tape) = (
        Sim::new(Farm::default(), 1, Link::perfect()),
        Tape(Arc::default(), 1800),
    );
    sim.server.record(tape.clone());
    (0..24).for_each(|turn| act(&mut sim, turn));
    assert_eq!(
        sim.server
            .events()
            .filter(|it| matches!(it, Event::Warning(Warning::RecordingFailed { .. })))
            .count(),
        1
    );
    assert!(tape.watch().playback().duration() > SECOND);
    sim.converge();
}

#[test]
fn what_a_viewer_sends_goes_nowhere() {
    let mut viewer = walk(1, 0).0.watch();
    let mut reply = viewer.0.with_client(|farm, cx| farm.sleep(cx)).unwrap();
    viewer.pass(ms(16));
    assert_eq!(
        (reply.poll(), viewer.0.game().unwrap().day),
        (Some(Err(NoReply::LinkLost)), 1)
    );
    viewer.0.leave();
    assert_eq!(
        (viewer.0.status(), viewer.0.view::<Cow>().count()),
        (Status::Disconnected(Reason::Left), 0)
    );
}

#[test]
fn a_replay_of_version_1_plays_whole() {
    let replay = Replay::from_bytes(include_bytes!("replay/version_1.replay")).unwrap();
    assert_eq!(replay.cut(), None);
    let mut viewer = Viewer::new(replay);
    assert_eq!(
        viewer.play_to_the_end(),
        ["Daisy is Zoë", "Zoë moos 2 times"]
    );
    insta::assert_snapshot!(describe(viewer.0.world()).join("\n"));
}

#[test]
fn a_view_plays_at_the_rate_of_each_server_that_it_was_recorded_with() {
    let mut sim = Sim::dedicated(
        Persistent::new(Farm::default()),
        Config::default().tick_rate(20),
    );
    let (client, tape) = (sim.join(Link::perfect()), Tape::new());
    sim.clients[client].record_view(tape.clone());
    sim.run(3 * SECOND);
    let save = sim.server.save().unwrap();
    let farm = Persistent::load(&save, Farm::default()).unwrap();
    sim.restart(farm, Config::default().tick_rate(120));
    sim.run(3 * SECOND);
    sim.clients[client].stop_recording().unwrap();

    let mut viewer = tape.watch();
    for (position, rate) in [(5, 120), (1, 20)] {
        viewer.seek(position * SECOND);
        let before = viewer.0.world().tick();
        (0..50).for_each(|_| viewer.pass(ms(10)));
        assert_eq!(viewer.0.world().tick_rate(), rate);
        assert!(
            viewer
                .0
                .world()
                .tick()
                .since(before)
                .abs_diff(u64::from(rate) / 2)
                <= 2
        );
    }
    viewer.play_to_the_end();
    let [played, live] = [viewer.0.world(), sim.clients[client].world()];
    assert_eq!(played.tick_rate(), 120);
    assert!(played.server_time().abs_diff(live.server_time()) < ms(200));
}
