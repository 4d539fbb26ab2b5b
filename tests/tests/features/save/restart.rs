use tickwire::{
    Admission, Denial,
    prelude::*,
    save::Persistent,
    testing::{Direction, PacketKind, Sim, Verdict},
};
use tickwire_tests::SECOND;

use super::*;

fn sleep(net: &mut Session<Farm>) -> Pending<u32> {
    net.with_client(|farm, cx| farm.sleep(cx)).unwrap()
}

/// Ends the server with no word to its clients.
fn crash(sim: &mut Sim<Farm>) {
    for line in &sim.lines {
        line.filter(|it| {
            if it.kind == PacketKind::Farewell && it.direction == Direction::Down {
                Verdict::Drop
            } else {
                Verdict::Pass
            }
        });
    }
    sim.server.leave();
    sim.run_until(|sim| sim.clients.iter().all(|it| it.status() == Status::Resuming));
    sim.lines.iter().for_each(|it| it.unfilter());
}

#[test]
fn clients_resume_by_themselves_on_a_bad_link_and_play_on() {
    let mut sim = farm(0);
    (0..3).for_each(|_| _ = sim.join(Link::bad()));
    let farmers = Vec::from_iter(sim.clients.iter().map(Session::mine::<Farmer>));
    for round in 0..3 {
        sim.clients[0].events().for_each(drop);
        restart(&mut sim);
        let is_news = |it: &Event| {
            !matches!(
                it,
                Event::Spawned(_)
                    | Event::Despawned(_)
                    | Event::Thawed(_)
                    | Event::LayerLoaded(_)
                    | Event::LayerUnloaded(_)
            )
        };
        assert_eq!(
            Vec::from_iter(sim.clients[0].events().filter(is_news)),
            [Event::Resuming, Event::ServerRestarted, Event::Resumed]
        );
        assert_eq!(
            Vec::from_iter(sim.clients.iter().map(Session::mine)),
            farmers
        );
        let mut reply = sleep(&mut sim.clients[0]);
        sim.clients[1]
            .send(To::All, MessageKind::Bulk, vec![round; 9000])
            .unwrap();
        sim.run_until(|sim| sim.clients[2].messages().any(|it| it.bytes()[0] == round));
        sim.run_until(|_| reply.is_ready());
        assert_eq!(reply.poll(), Some(Ok(2 + u32::from(round))));
        sim.converge();
    }
}

#[test]
fn after_a_crash_clients_go_back_to_the_save_and_a_later_joiner_is_told_why_not() {
    let mut sim = farm(1);
    let save = stored(&mut sim.server);
    sim.join(Link::perfect());
    sleep(&mut sim.clients[0]);
    sim.run(40 * SECOND);
    assert_eq!(sim.clients[0].game().unwrap().day, 2);
    crash(&mut sim);
    let mut lost = sleep(&mut sim.clients[0]);

    sim.server = sim.network().server(
        Persistent::load(&save, Farm::default()).unwrap(),
        Config::default(),
    );
    sim.run_until(|sim| sim.clients.iter().all(|it| it.status() != Status::Resuming));
    assert_eq!(
        [sim.clients[0].status(), sim.clients[1].status()],
        [Status::Joined, Status::Disconnected(Reason::CannotResume)]
    );
    assert_eq!(
        (sim.clients[0].game().unwrap().day, lost.poll()),
        (1, Some(Err(NoReply::LinkLost)))
    );
    // Its clock has gone back too, or it would wait 40 s to show this.
    sim.server.with_server(|farm, _| farm.day = 9);
    assert!(sim.run_until(|sim| sim.clients[0].game().unwrap().day == 9) < SECOND);
    assert!(sim.clients[0].view_tick() < sim.server.world().tick().0 as f64);
}

#[test]
fn a_call_to_a_player_who_has_yet_to_resume_waits_for_them() {
    let mut sim = farm(1);
    let (save, farmer) = (
        stored(&mut sim.server),
        sim.clients[0].mine::<Farmer>().unwrap(),
    );
    crash(&mut sim);
    sim.server = sim.network().server(
        Persistent::load(&save, Farm::default()).unwrap(),
        Config::default(),
    );
    edit(&mut sim.server, farmer, |it, cx| {
        it.whisper(cx, "welcome back".to_owned())
    });
    assert!(sim.server.world().is_away(sim.peer(0)));
    sim.run_until(|sim| {
        sim.clients[0]
            .drain::<String>()
            .any(|it| it == "welcome back")
    });
}

#[test]
fn a_player_who_was_banned_meanwhile_does_not_resume() {
    let mut sim = farm(0);
    sim.connect(Config::default().claim("eve"));
    sim.run(SECOND);
    let (save, peer) = (stored(&mut sim.server), sim.peer(0));
    sim.restart(
        Persistent::load(&save, Farm::default()).unwrap(),
        Config::default().admission(Admission::default().deny(["eve"])),
    );
    assert_eq!(
        sim.clients[0].status(),
        Status::Disconnected(Reason::CannotResume)
    );
    assert!(sim.server.events().any(|it| it
        == Event::PeerLeft {
            peer,
            reason: Some(Reason::Denied(Denial::Banned))
        }));
}

#[test]
fn the_place_of_one_who_never_resumes_is_freed_after_a_minute() {
    let save = stored(&mut farm(1).server);
    let mut sim = Sim::dedicated(
        Persistent::load(&save, Farm::default()).unwrap(),
        Config::default(),
    );
    sim.run(59 * SECOND);
    assert_eq!(sim.server.view::<Farmer>().count(), 1);
    sim.run(2 * SECOND);
    assert_eq!(
        (
            sim.server.view::<Farmer>().count(),
            sim.server.world().peers()
        ),
        (0, vec![])
    );
}

#[test]
fn a_client_that_cannot_resume_is_told_of_the_restart() {
    let mut sim = Sim::new(Farm::default(), 1, Link::perfect());
    sim.server.stop_for_restart();
    sim.run(SECOND);
    assert_eq!(
        sim.clients[0].status(),
        Status::Disconnected(Reason::Restarting)
    );
}
