//! Host migration, on a simulated relay.

mod chaos;
mod heirs;
mod lease;
mod party;

use std::time::Duration;

use tickwire::{
    Admission, Denial, LobbyCode, StartError,
    prelude::*,
    testing::{SimRelay, Uplink, differences},
};
use tickwire_tests::SECOND;

use self::party::Party;
use crate::support::farm::*;

const FRAME: Duration = Duration::from_millis(16);

fn config() -> Config {
    Config::default()
        .host_migration(Farm::default)
        .link(Link::perfect().round_trip(Duration::from_millis(60)))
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
