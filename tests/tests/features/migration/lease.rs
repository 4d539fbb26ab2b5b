//! A host that loses its relay, or hangs, is never one of two.

use super::*;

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
