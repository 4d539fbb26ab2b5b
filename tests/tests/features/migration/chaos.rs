//! Kills, partitions and restarts of the relay, at random. A [`Party`] checks on each frame that there are not two hosts.

use super::*;

/// Gives how many migrations its machines saw, and whether the session was alive at the end.
fn play(seed: u64) -> (usize, bool) {
    let mut dice = fastrand::Rng::with_seed(seed);
    let link = |dice: &mut fastrand::Rng| {
        Link::perfect()
            .round_trip(Duration::from_millis(dice.u64(0..250)))
            .loss([0.0, 0.0, 0.05, 0.2][dice.usize(..4)])
    };
    let mut party = Party::new(seed, config(), &[(); 3].map(|()| config()));
    for _ in 0..14 {
        let anyone = dice.usize(..party.machines.len());
        let index = party.host().filter(|_| dice.bool()).unwrap_or(anyone);
        match (dice.u8(..12), &mut party.machines[index]) {
            (0, _) => party.kill(index),
            (1, Some(it)) => it.net.leave(),
            (2..=4, Some(it)) => it.uplink.cut(),
            (5, Some(it)) => it.uplink.set_link(Link::new(
                Link::perfect().loss(1.0).up,
                Link::perfect().down,
            )),
            (6, Some(it)) => it.uplink.set_link(Link::new(
                Link::perfect().up,
                Link::perfect().loss(1.0).down,
            )),
            (7, _) => party.relay.restart(),
            (8, _) => _ = party.dial(config().link(link(&mut dice))),
            _ => party
                .living()
                .for_each(|it| it.uplink.set_link(link(&mut dice))),
        }
        for _ in 0..dice.u32(1..300) {
            party.step();
            let index = dice.usize(..20 * party.machines.len());
            party
                .machines
                .get_mut(index)
                .and_then(Option::as_mut)
                .and_then(|it| sleep(&mut it.net));
        }
    }
    party
        .living()
        .for_each(|it| it.uplink.set_link(Link::perfect()));
    party.run(12 * SECOND);
    party.until(|it| it.agrees() || it.living().count() == 0);
    for event in party.machines.iter().flatten().flat_map(|it| &it.events) {
        let is_fault = matches!(
            event,
            Event::Warning(_)
                | Event::Disconnected(Reason::Malformed(_))
                | Event::PeerLeft {
                    reason: Some(Reason::Malformed(_)),
                    ..
                }
        );
        assert!(!is_fault, "{event:?}");
    }
    (
        party
            .machines
            .iter()
            .flatten()
            .map(|it| it.changes().len())
            .max()
            .unwrap_or(0),
        party.agrees(),
    )
}

fn play_all(seeds: u64) {
    let outcomes = (0..seeds).map(|seed| {
        std::panic::catch_unwind(|| play(seed)).unwrap_or_else(|_| panic!("seed {seed} has failed"))
    });
    let (migrations, survivals) = outcomes.fold((0, 0), |sum, it| {
        (sum.0 + it.0 as u64, sum.1 + u64::from(it.1))
    });
    println!("{migrations} migrations, and {survivals} of {seeds} sessions alive at the end");
    assert!(migrations > seeds && survivals > seeds / 2);
}

#[test]
fn there_are_never_two_hosts_and_those_who_are_left_agree() {
    play_all(60);
}

#[test]
#[ignore = "it takes minutes"]
fn the_same_for_many_seeds() {
    play_all(2000);
}
