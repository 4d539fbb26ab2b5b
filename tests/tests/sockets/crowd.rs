//! Many clients on one server: load bots on a shared thread, and a server that sends on several.

use std::time::Duration;

use tickwire::{
    headless::{Options, Server},
    prelude::*,
};

use crate::{Net, camp::Camp, config, join, play, wait};

#[test]
fn a_hundred_bots_join_from_loopback_get_all_that_is_sent_and_leave_in_good_order() {
    let mut server = Session::server(Camp::default(), config().max_clients(0).threads(3)).unwrap();
    let (address, bot) = (server.local_address().unwrap(), config().load_bot());
    let mut bots = Vec::from_iter((0..100).map(|_| Net::join(address, bot.clone()).unwrap()));
    wait(|| {
        bots.iter_mut().chain([&mut server]).for_each(Net::update);
        bots.iter().all(|it| it.status() == Status::Joined)
    });
    let mut whole = join(&mut server, address, config());
    play(&mut server, &mut whole, "in a crowd");

    let sent = Vec::from_iter((0..20).map(|number| vec![number; 900]));
    let mut received = vec![Vec::new(); bots.len()];
    let mut rest = sent.iter();
    wait(|| {
        if let Some(bytes) = rest.next() {
            server
                .send(To::All, MessageKind::Reliable, bytes.clone())
                .unwrap();
        }
        bots.iter_mut().chain([&mut server]).for_each(Net::update);
        for (bot, received) in bots.iter_mut().zip(&mut received) {
            received.extend(bot.messages().map(|it| it.bytes().to_vec()));
        }
        received.iter().all(|it| it.len() == sent.len())
    });
    assert!(received.iter().all(|it| *it == sent));

    drop(bots);
    let mut departures = Vec::new();
    wait(|| {
        server.update();
        departures.extend(tickwire_tests::departures(&mut server));
        departures.len() == 100
    });
    assert!(
        departures.iter().all(|it| it.1 == Some(Reason::Left)),
        "{departures:?}"
    );
}

#[test]
fn a_loop_that_never_sleeps_is_no_overload() {
    let mut server = Session::server(Camp::default(), config()).unwrap();
    while server.now() < Duration::from_millis(800) {
        server.update();
    }
    assert!(!server.load().unwrap().is_shedding);
}

#[test]
fn a_dedicated_server_counts_the_work_of_its_callers_loop_and_says_that_it_sheds() {
    let flags = ["--log-level=off", "--threads=2", "--metrics=127.0.0.1:0"];
    let settings = Options::new("camp", config()).parse_from(flags, [("", ""); 0]);
    let mut server = Server::start(Camp::default(), &settings.unwrap()).unwrap();
    let address = server.session().local_address().unwrap();
    let mut client = Net::join(address, config()).unwrap();
    let metrics = server.metrics_address().unwrap();
    let value = |name: &str| {
        let page = crate::dedicated::get(metrics, "/metrics");
        let line = page
            .lines()
            .find_map(|it| it.strip_prefix(name))
            .expect(name);
        line.trim().parse::<f64>().unwrap()
    };
    wait(|| {
        server.tick();
        client.update();
        std::thread::sleep(Duration::from_millis(30));
        value("tickwire_sends_shed_total ") > 0.0
            && value("tickwire_busy_ratio ") > 0.9
            && server.session().load().unwrap().is_shedding
    });
    wait(|| server.tick() && !server.session().load().unwrap().is_shedding);
}
