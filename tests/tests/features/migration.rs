//! Host migration, on a simulated relay.

mod chaos;

use std::time::Duration;

use tickwire::{
    Admission, Denial, LobbyCode, StartError,
    prelude::*,
    testing::{SimRelay, Uplink, differences},
};
use tickwire_tests::SECOND;

use crate::support::farm::*;

const FRAME: Duration = Duration::from_millis(16);

fn config() -> Config {
    Config::default()
        .host_migration(Farm::default)
        .link(Link::perfect().round_trip(Duration::from_millis(60)))
}

struct Machine {
    net: Session<Farm>,
    uplink: Uplink,
    events: Vec<Event>,
}

impl Machine {
    fn new((net, uplink): (Session<Farm>, Uplink)) -> Self {
        Self {
            net,
            uplink,
            events: Vec::new(),
        }
    }

    fn is_over(&self) -> bool {
        matches!(
            self.net.status(),
            Status::Disconnected(_) | Status::Refused(_)
        )
    }

    fn is_host(&self) -> bool {
        self.net.server_world().is_some() && !self.is_over()
    }

    /// Each new host that it was told of, and what was lost.
    fn changes(&self) -> Vec<(u32, Duration)> {
        let changes = self.events.iter().filter_map(|event| match event {
            Event::HostChanged { host, lost } => Some((host.unwrap().get(), *lost)),
            _ => None,
        });
        changes.collect()
    }
}

/// Every frame checks that there are not two hosts.
struct Party {
    relay: SimRelay,
    code: Option<LobbyCode>,
    /// One that has been killed is absent.
    machines: Vec<Option<Machine>>,
    /// The machine whose server last ran a tick, and when.
    ruler: (usize, Duration),
}

impl Party {
    fn new(seed: u64, host: Config, guests: &[Config]) -> Self {
        let relay = SimRelay::new(seed);
        let machines = vec![Some(Machine::new(
            relay.host(Farm::default(), host).unwrap(),
        ))];
        let mut party = Self {
            relay,
            code: None,
            machines,
            ruler: Default::default(),
        };
        party.until(|it| {
            it.at(0).net.lobby_code().is_some() && it.at(0).net.status() == Status::Joined
        });
        party.code = party.at(0).net.lobby_code();
        guests
            .iter()
            .for_each(|it| assert_eq!(party.join(it.clone()), Status::Joined));
        party.run(2 * SECOND);
        party
    }

    fn of(guests: usize) -> Self {
        Self::new(0, config(), &vec![config(); guests])
    }

    #[track_caller]
    fn at(&mut self, index: usize) -> &mut Machine {
        self.machines[index].as_mut().unwrap()
    }

    fn living(&self) -> impl Iterator<Item = &Machine> {
        self.machines.iter().flatten().filter(|it| !it.is_over())
    }

    fn host(&self) -> Option<usize> {
        self.machines
            .iter()
            .rposition(|it| it.as_ref().is_some_and(Machine::is_host))
    }

    fn dial(&mut self, config: Config) -> usize {
        self.machines.push(Some(Machine::new(
            self.relay.join(self.code.unwrap(), config),
        )));
        self.machines.len() - 1
    }

    fn join(&mut self, config: Config) -> Status {
        let index = self.dial(config);
        self.until(|it| it.at(index).net.status() != Status::Connecting);
        self.at(index).net.status()
    }

    fn kill(&mut self, index: usize) {
        self.machines[index].take().inspect(|it| it.uplink.cut());
    }

    fn step(&mut self) {
        let now = self.relay.advance(FRAME);
        for (index, machine) in self.machines.iter_mut().enumerate() {
            let Some(Machine { net, events, .. }) = machine else {
                continue;
            };
            let before = net.server_world().map(World::tick);
            net.update_at(now);
            events.extend(net.events());
            let is_running = net.status() == Status::Joined || net.lobby_code().is_some();
            if is_running
                && before
                    .zip(net.server_world())
                    .is_some_and(|(tick, world)| world.tick() > tick)
            {
                let (other, then) = std::mem::replace(&mut self.ruler, (index, now));
                assert!(
                    other == index || now - then > 3 * FRAME,
                    "{other} and {index} both host at {now:?}"
                );
            }
        }
    }

    fn run(&mut self, time: Duration) {
        let end = self.relay.now() + time;
        self.until(|it| it.relay.now() >= end);
    }

    #[track_caller]
    fn until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = self.relay.now();
        while !is_done(self) {
            let statuses = || {
                Vec::from_iter(
                    self.machines
                        .iter()
                        .map(|it| it.as_ref().map(|it| (it.net.status(), it.is_host()))),
                )
            };
            assert!(
                self.relay.now() - start < 90 * SECOND,
                "it never happened: {:?}",
                statuses()
            );
            self.step();
        }
        self.relay.now() - start
    }

    /// Whether there is one host, and all who are left hold its world.
    fn agrees(&self) -> bool {
        let hosts = Vec::from_iter(self.living().filter_map(|it| it.net.server_world()));
        hosts.len() == 1
            && self.living().all(|it| {
                it.net.status() == Status::Joined
                    && differences(hosts[0], it.net.world()).is_empty()
            })
    }

    /// Runs until all who are left have followed one more host.
    #[track_caller]
    fn migrate(&mut self) -> Duration {
        self.machines
            .iter_mut()
            .flatten()
            .for_each(|it| it.events.clear());
        self.until(|it| it.living().all(|it| !it.changes().is_empty()) && it.agrees())
    }

    fn server(&mut self) -> &mut Session<Farm> {
        let index = self.host().unwrap();
        &mut self.at(index).net
    }

    fn day(&mut self) -> u32 {
        self.server().with_server(|farm, _| farm.day).unwrap()
    }
}

fn sleep(net: &mut Session<Farm>) -> Option<Pending<u32>> {
    net.with_client(|farm, cx| farm.sleep(cx))
}

#[test]
fn guests_play_on_when_the_host_is_killed_and_another_joins_by_the_same_code() {
    let mut party = Party::new(
        0,
        config(),
        &[config().claim("ada"), config(), Config::default()],
    );
    let farmers = [1, 2, 3].map(|it| party.at(it).net.mine::<Farmer>().unwrap());
    let fingerprint = party.server().fingerprint();
    edit(party.server(), farmers[1], |it, _| it.purse.earned = 77);
    party.run(2 * SECOND);
    party.kill(0);
    assert!(party.migrate() < 4 * SECOND);

    let heir = party.server().local_peer().unwrap();
    for (index, farmer) in (1..).zip(farmers) {
        let machine = party.at(index);
        let [(host, lost)] = machine.changes()[..] else {
            panic!("{:?}", machine.events)
        };
        assert!(
            host == heir.get() && lost <= SECOND + 10 * FRAME,
            "{lost:?}"
        );
        assert_eq!(
            (machine.net.mine(), machine.net.local_peer().unwrap().get()),
            (Some(farmer), index as u32 + 1)
        );
        let of_roster = |it: &&Event| {
            matches!(
                it,
                Event::PeerJoined(_) | Event::PeerLeft { .. } | Event::Warning(_)
            )
        };
        assert_eq!(machine.events.iter().find(of_roster), None);
    }
    let (ada, code) = (party.at(1).net.local_peer().unwrap(), party.code);
    let world = party.server().server_world().unwrap();
    assert_eq!(
        (
            world.identity(ada).unwrap().id(),
            world.get(farmers[1]).unwrap().purse.earned
        ),
        (Some("ada"), 77)
    );
    assert_eq!(
        (party.server().lobby_code(), party.server().fingerprint()),
        (code, fingerprint)
    );

    assert_eq!(party.join(config()), Status::Joined);
    let mut reply = sleep(&mut party.at(3).net).unwrap();
    party.run(31 * SECOND);
    assert_eq!(reply.poll(), Some(Ok(2)));
    // The old host's place was kept, and has been freed.
    assert_eq!(party.server().view::<Farmer>().count(), 4);
}

#[test]
fn one_who_comes_while_there_is_no_host_joins_the_next() {
    let mut party = Party::of(1);
    party.kill(0);
    assert_eq!(party.join(config()), Status::Joined);
}

#[test]
fn a_host_that_leaves_loses_nothing_not_even_what_was_on_its_way() {
    let mut party = Party::of(2);
    party.server().leave();
    assert!(party.migrate() < SECOND);

    for seed in 0..20 {
        let guest = config().link(
            Link::perfect()
                .round_trip(SECOND / 8)
                .loss(0.05)
                .bandwidth(1_000_000),
        );
        let mut party = Party::new(seed, config(), &[guest.clone(), guest.clone(), guest]);
        let (mut replies, file) = (
            Vec::new(),
            Vec::from_iter((0..200_000_u32).map(|it| (it % 251) as u8)),
        );
        party
            .at(3)
            .net
            .send(To::Server, MessageKind::Bulk, file.clone())
            .unwrap();
        for _ in 0..20 + seed {
            replies.extend((1..=3).map(|it| sleep(&mut party.at(it).net).unwrap()));
            party.step();
        }
        let cow = party
            .server()
            .with_server(|_, cx| cx.spawn(Cow::at(5.0)))
            .unwrap();
        replies.extend(sleep(&mut party.at(1).net));
        party.at(0).net.leave();
        party.machines[0] = None;
        party.migrate();
        let mut days = Vec::new();
        party.until(|_| {
            replies.retain_mut(|reply| reply.poll().map(|it| days.push(it.unwrap())).is_none());
            replies.is_empty()
        });
        days.sort_unstable();
        assert_eq!(days, Vec::from_iter(2..=party.day()), "seed {seed}");
        assert!(
            party
                .server()
                .messages()
                .map(|it| it.bytes().to_vec())
                .eq([file]),
            "seed {seed}"
        );
        for machine in party.living() {
            assert_eq!(machine.changes()[0].1, Duration::ZERO);
            assert!(machine.net.get(cow).is_some() && machine.net.view::<Farmer>().count() == 3);
        }
    }
}

#[test]
fn it_works_again_when_the_heir_dies_at_any_moment_of_its_taking_over() {
    for frames in (0..120).step_by(4) {
        let mut party = Party::of(3);
        party.kill(0);
        party.until(|it| it.host().is_some());
        party.run(frames * FRAME);
        party.kill(party.host().unwrap());
        party.until(|it| it.host().is_some());
        party.until(|it| it.agrees());
        assert_eq!(party.living().count(), 2, "after {frames} frames");
        party.run(2 * SECOND);
        party.kill(party.host().unwrap());
        party.migrate();
        assert_eq!(party.living().count(), 1);
    }
}

#[test]
fn a_host_that_was_cut_off_pauses_and_comes_back_as_a_guest_with_what_it_had() {
    let mut party = Party::of(2);
    let farmer = party.at(0).net.mine::<Farmer>();
    party.at(0).uplink.cut();
    party.run(8 * SECOND);
    assert_eq!(party.at(0).net.status(), Status::Resuming);
    assert_ne!(party.host(), Some(0));
    party.at(0).uplink.set_link(Link::perfect());
    party.until(|it| it.agrees());
    let old = party.at(0);
    assert!(!old.is_host() && old.net.mine() == farmer && old.changes().len() == 1);
    assert_eq!(
        old.events
            .iter()
            .filter(|it| matches!(it, Event::Resuming | Event::Resumed))
            .count(),
        2
    );

    // It can be an heir in its turn.
    party.kill(3 - party.host().unwrap());
    party.run(3 * SECOND);
    party.server().leave();
    party.migrate();
    assert_eq!(party.host(), Some(0));
}

#[test]
fn a_host_keeps_its_place_through_a_short_outage_and_through_any_while_it_has_no_heir() {
    for (guests, outage) in [
        (vec![config()], SECOND * 3 / 2),
        (vec![], 40 * SECOND),
        (vec![Config::default()], 8 * SECOND),
    ] {
        let mut party = Party::new(0, config(), &guests);
        party.at(0).uplink.cut();
        party.run(outage);
        party.at(0).uplink.set_link(Link::perfect());
        party.run(5 * SECOND);
        assert!(party.agrees() && party.at(0).net.lobby_code() == party.code);
        assert!(!party.at(0).events.contains(&Event::Resuming));
    }
}

#[test]
fn a_host_that_never_hears_from_the_relay_again_gives_up_after_the_grace() {
    let mut party = Party::of(1);
    party.at(0).uplink.cut();
    let time = party.until(|it| it.at(0).is_over());
    assert_eq!(
        (time.as_secs(), party.at(0).net.status()),
        (32, Status::Disconnected(Reason::NoRelay))
    );
}

#[test]
fn a_lone_host_that_has_long_been_without_its_relay_takes_an_heir() {
    let mut party = Party::of(0);
    party.at(0).uplink.cut();
    party.run(60 * SECOND);
    party.relay.restart();
    party.at(0).uplink.set_link(Link::perfect());
    party.until(|it| it.relay.stats().lobbies == 1);
    party.dial(config());
    party.until(|it| it.agrees() && it.living().count() == 2);
    party.run(5 * SECOND);
    assert!(party.agrees() && party.host() == Some(0));
}

#[test]
fn a_host_that_was_succeeded_does_not_bring_back_a_lobby_that_has_ended() {
    let mut party = Party::of(1);
    party.at(0).uplink.cut();
    party.run(5 * SECOND);
    assert!(party.at(1).net.close_to_others());
    party.run(2 * SECOND);
    party.at(0).uplink.set_link(Link::perfect());
    party.until(|it| it.at(0).is_over());
    assert_eq!(
        (party.relay.stats().lobbies, party.at(1).net.status()),
        (0, Status::Joined)
    );
}

#[test]
fn a_round_that_is_locked_keeps_its_players_through_a_migration() {
    let mut party = Party::of(2);
    party
        .server()
        .set_admission(Admission::default().allow(["nobody"]));
    party.server().leave();
    party.migrate();
    assert_eq!(
        (party.living().count(), party.join(config())),
        (2, Status::Refused(Reason::Denied(Denial::NotListed)))
    );
}

#[test]
fn a_host_whose_game_hangs_is_succeeded() {
    let mut party = Party::of(2);
    let hung = party.machines[0].take();
    assert_eq!(party.migrate().as_secs(), 13);
    party.machines[0] = hung;
    party.until(|it| it.agrees() && it.living().count() == 3);
}

#[test]
fn a_lobby_outlasts_a_restart_of_its_relay_and_can_then_migrate() {
    let mut party = Party::of(2);
    party.relay.restart();
    let mut reply = sleep(&mut party.at(1).net).unwrap();
    party.run(8 * SECOND);
    assert!(
        party.agrees()
            && party.host() == Some(0)
            && party.living().all(|it| it.changes().is_empty())
    );
    assert_eq!(
        (reply.poll(), party.join(config())),
        (Some(Ok(2)), Status::Joined)
    );
    party.run(SECOND);
    party.kill(0);
    party.migrate();
    assert_eq!((party.living().count(), party.day()), (3, 2));
}

#[test]
fn the_session_ends_if_it_is_shut_down_or_nobody_can_take_over() {
    let mut party = Party::of(2);
    party.server().shut_down("bedtime");
    party.run(5 * SECOND);
    assert_eq!(
        party.at(1).net.status(),
        Status::Disconnected(Reason::Shutdown("bedtime".to_owned()))
    );
    assert_eq!(party.relay.stats().lobbies, 0);

    for (host, guest) in [(config(), Config::default()), (Config::default(), config())] {
        let mut party = Party::new(0, host, &[guest]);
        party.server().leave();
        party.run(SECOND);
        assert_eq!(
            party.at(1).net.status(),
            Status::Disconnected(Reason::ServerClosed)
        );
    }
}

#[test]
fn an_heirs_copy_is_sealed_and_one_who_was_kicked_is_no_heir() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("heir.capture");
    let mut party = Party::of(0);
    let guest = party.dial(config());
    party
        .at(guest)
        .net
        .capture(std::fs::File::create(&path).unwrap());
    party
        .server()
        .with_server(|farm, _| farm.ledger.debts.extend((0..=255).map(|it| ((it, 0), 1.5))));
    party.run(3 * SECOND);
    let heard = std::fs::read(path).unwrap();
    let pieces = heard.windows(4).filter(|it| *it == [130, 8, 66, 1]).count();
    assert!(
        pieces > 6 && !heard.windows(13).any(|it| it == b"tickwire save"),
        "{pieces}"
    );

    // It does not hear of that, and goes on bidding.
    let peer = party.at(guest).net.local_peer().unwrap();
    party.at(guest).uplink.cut();
    party
        .server()
        .with_server(|_, cx| cx.kick(peer, "cheating"));
    party.run(SECOND);
    party.kill(0);
    party.at(guest).uplink.set_link(Link::perfect());
    party.until(|it| it.at(guest).is_over());
    assert!(party.at(guest).net.server_world().is_none());
}

#[test]
fn the_sessions_rules_pass_on_and_a_check_that_the_heir_lacks_lets_nobody_in() {
    let banning = config()
        .admission(Admission::default().deny(["mallory"]))
        .max_clients(3);
    let mut party = Party::new(0, banning, &[config()]);
    party.at(1).net.insert_resource(7_u8);
    party.kill(0);
    party.migrate();
    assert_eq!(
        party
            .server()
            .with_server(|_, cx| cx.resource::<u8>().copied()),
        Some(Some(7))
    );
    assert_eq!(
        party.join(config().claim("mallory")),
        Status::Refused(Reason::Denied(Denial::Banned))
    );
    assert_eq!(
        [(); 2].map(|()| party.join(config())),
        [Status::Joined, Status::Refused(Reason::ServerFull)]
    );

    let mut party = Party::new(
        0,
        config().admission(Admission::default().decide(|_| Ok(()))),
        &[config()],
    );
    party.kill(0);
    party.migrate();
    assert!(matches!(
        party.join(config()),
        Status::Refused(Reason::Denied(Denial::Other(_)))
    ));
}

#[test]
fn a_large_world_is_copied_at_its_rate_and_one_past_the_limit_is_reported() {
    let fill = |party: &mut Party, cows| {
        party
            .server()
            .with_server(|_, cx| (0..cows).for_each(|it| _ = cx.spawn(Cow::at(it as f32 / 100.0))))
    };
    let mut party = Party::new(0, config().migration_bytes_per_second(10_000), &[config()]);
    fill(&mut party, 1000);
    party.run(20 * SECOND);
    let [before, after] = [(); 2].map(|()| {
        party.run(20 * SECOND);
        party.at(1).net.stats().unwrap().bytes_received
    });
    assert!(
        (180_000..215_000).contains(&(after - before)),
        "{}",
        after - before
    );
    party.kill(0);
    party.migrate();
    assert!(
        (3..12).contains(&party.at(1).changes()[0].1.as_secs()),
        "{:?}",
        party.at(1).changes()
    );

    #[net_game(schema = "tests/features/migration/hoard.toml")]
    #[derive(Default)]
    struct Hoard {
        #[save]
        gold: Vec<u32>,
    }
    let (relay, config) = (
        SimRelay::new(0),
        Config::default().host_migration(Hoard::default),
    );
    let (mut host, _) = relay
        .host(
            Hoard {
                gold: vec![u32::MAX; 14 << 20],
            },
            config.clone(),
        )
        .unwrap();
    (0..10).for_each(|_| host.update_at(relay.advance(FRAME)));
    let (mut guest, _) = relay.join::<Hoard>(host.lobby_code().unwrap(), config);
    for _ in 0..60 {
        host.update_at(relay.advance(FRAME));
        guest.update_at(relay.now());
    }
    assert!(host.events().any(|it| matches!(it, Event::Warning(Warning::MigrationFailed { cause }) if cause.contains("64 MiB"))));
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    let refusal = |it: Result<(), StartError>| it.unwrap_err().to_string();
    assert!(
        refusal(Session::host(Farm::default(), config()).map(drop)).contains("`Config::relay`")
    );
    assert!(
        refusal(
            SimRelay::new(0)
                .host(Farm::default(), config().resume_grace(Duration::ZERO))
                .map(drop)
        )
        .contains("resume_grace")
    );
    assert!(std::panic::catch_unwind(|| Session::offline(tickwire::Bare, config())).is_err());
}

#[test]
fn an_heir_keeps_the_hosts_rates_whatever_its_own_settings() {
    let guest = config().tick_rate(20);
    let mut party = Party::new(0, config().tick_rate(128), &[guest.clone(), guest]);
    party.kill(0);
    party.migrate();
    let before = party.server().server_world().unwrap().tick();
    party.run(SECOND);
    let ran = party.server().server_world().unwrap().tick().since(before);
    assert!(ran.abs_diff(128) <= 3, "{ran}");
    assert!(party.living().all(|it| it.net.world().tick_rate() == 128));
}

#[test]
fn only_two_of_the_willing_guests_are_sent_copies() {
    let mut party = Party::of(4);
    let fill =
        |cx: &mut ServerCx<Farm>| (0..500).for_each(|it| _ = cx.spawn(Cow::at(it as f32 / 100.0)));
    party.server().with_server(|_, cx| fill(cx));
    let [before, after] = [(); 2].map(|()| {
        party.run(5 * SECOND);
        [1, 2, 3, 4].map(|it| party.at(it).net.stats().unwrap().bytes_received)
    });
    let heirs = (0..4).filter(|&it| after[it] - before[it] > 20_000);
    assert_eq!(heirs.count(), 2, "{before:?} {after:?}");
}
