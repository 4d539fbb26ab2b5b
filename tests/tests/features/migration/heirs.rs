//! What an heir is sent, and what it takes over.

use super::*;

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
