//! Sessions over a transport of the game's own.

mod pipe;

use std::{convert::Infallible, time::Duration};

use tickwire::{
    TransportKind,
    prelude::*,
    testing::Network,
    transport::{
        Datagrams, Incoming,
        conformance::{LIMITS, Pair},
    },
};
use tickwire_tests::{SECOND, ms};

use self::pipe::Wire;

#[net_game(schema = "transport.toml")]
struct Cloud;

#[net_entity]
struct Mote {
    #[replicated]
    noise: u32,
    #[replicated]
    age: u16,
}

#[net_entity]
impl Mote {
    #[on(tick)]
    fn stir(&mut self, _: &mut ServerCx<Self>) {
        (self.noise, self.age) = (
            fastrand::Rng::with_seed(self.noise.into()).u32(..),
            self.age + 1,
        );
    }
}

const SMALL: Datagrams = Datagrams {
    max_bytes: 120,
    may_be_lost: true,
};

fn connect(_: Link) -> Pair {
    let (wire, mut now) = (Wire::default(), Duration::ZERO);
    Pair::new(
        wire.end(0, LIMITS, SMALL),
        wire.end(1, LIMITS, SMALL),
        move || {
            now += ms(10);
            now
        },
    )
}

tickwire::conformance_tests!(connect);

struct Play {
    wire: Wire,
    nets: [Session<Cloud>; 2],
    now: Duration,
}

impl Play {
    /// A server with enough motes to fill its datagrams, and a client.
    fn start(datagrams: Datagrams) -> Self {
        Self::start_as(false, datagrams)
    }

    fn start_as(is_hosted: bool, datagrams: Datagrams) -> Self {
        let wire = Wire::default();
        let open = |end| {
            let wire = wire.clone();
            move |limits| Ok::<_, Infallible>(wire.end(end, limits, datagrams))
        };
        let Ok(mut server) = match is_hosted {
            true => Session::host_over(Cloud, Config::default(), open(0)),
            false => Session::server_over(Cloud, Config::default(), open(0)),
        };
        let Ok(client) = Session::join_over(Config::default(), open(1));
        server.with_server(|_, cx| (0..400).for_each(|noise| _ = cx.spawn(Mote { noise, age: 0 })));
        let mut play = Self {
            wire,
            nets: [server, client],
            now: Duration::ZERO,
        };
        play.run(2 * SECOND);
        play
    }

    fn run(&mut self, time: Duration) {
        for _ in 0..time.as_millis() / 10 {
            self.now += ms(10);
            self.nets.iter_mut().for_each(|it| it.update_at(self.now));
        }
    }

    /// The most ticks by which a mote trails on the client.
    fn lag(&self) -> u16 {
        let [server, client] = &self.nets;
        let lags = server
            .view::<Mote>()
            .map(|(id, it)| it.age - client.get(id).unwrap().age);
        lags.max().unwrap()
    }
}

#[test]
fn a_session_splits_its_datagrams_for_a_transport_whose_own_are_small() {
    let play = Play::start(SMALL);
    assert!(play.lag() < 12, "{}", play.lag());
    assert_eq!(play.wire.queue(1).longest_datagram, 120);
    assert_eq!(play.nets[1].transport(), Some(TransportKind::Custom));
}

#[test]
fn state_is_skipped_and_not_queued_while_a_transport_that_loses_nothing_is_stalled() {
    // The last probe may be of any age.
    (0..8).for_each(|it| stall_for(3 * SECOND + ms(30) * it));
}

fn stall_for(time: Duration) {
    let mut play = Play::start(Datagrams {
        max_bytes: 65_000,
        may_be_lost: false,
    });
    let waiting = |play: &Play| {
        play.wire
            .queue(1)
            .events
            .iter()
            .filter(|it| matches!(it, Incoming::Datagram { .. }))
            .count()
    };
    play.wire.queue(1).is_stalled = true;
    play.run(SECOND / 2);
    let at_first = waiting(&play);
    play.run(time);
    // Each second has four probes, and the bare acks of the client's own.
    assert!(
        at_first < 30 && waiting(&play) - at_first < 30,
        "{at_first} and then {}",
        waiting(&play)
    );
    play.wire.queue(1).is_stalled = false;
    play.run(ms(350));
    assert!(play.lag() < 12, "{}", play.lag());
}

#[test]
fn a_running_host_takes_players_through_another_transport() {
    let (network, wire) = (Network::new(1), Wire::default());
    let mut host = network.host(Cloud, Config::default());
    let (mut first, _) = network.join::<Cloud>(Config::default());
    assert_eq!(
        host.add_transport(|it| Ok::<_, ()>(wire.end(0, it, SMALL))),
        Ok(true)
    );
    let mut second =
        Session::<Cloud>::join_over(Config::default(), |it| Ok::<_, ()>(wire.end(1, it, SMALL)))
            .unwrap();
    for _ in 0..50 {
        let now = network.advance(ms(10));
        [&mut host, &mut first, &mut second]
            .into_iter()
            .for_each(|it| it.update_at(now));
    }
    assert_eq!(first.world().peers().len(), 3);
    let kinds = [&first, &second].map(|it| host.peer_transport(it.local_peer().unwrap()));
    assert_eq!(
        kinds,
        [Some(TransportKind::Memory), Some(TransportKind::Custom)]
    );
    assert_eq!(first.add_transport(|_| Err::<pipe::End, _>(())), Ok(false));
}

#[test]
#[should_panic = "datagrams of 100 bytes"]
fn a_transport_needs_datagrams_of_100_bytes() {
    Play::start(Datagrams {
        max_bytes: 99,
        ..SMALL
    });
}

#[test]
fn seeds_come_from_the_randomness_that_a_game_gives() {
    let mut net = Session::offline(Cloud, Config::default().randomness(|bytes| bytes.fill(1)));
    let seeds = net.with_server(|_, cx| [cx.seed(), cx.private_seed()]);
    assert_eq!(seeds, Some([0x0101_0101_0101_0101; 2]));
}

#[test]
fn a_host_plays_over_it_too() {
    let datagrams = Datagrams {
        max_bytes: 1100,
        may_be_lost: true,
    };
    for net in Play::start_as(true, datagrams).nets {
        let seen = (net.world().peers().len(), net.view::<Mote>().count());
        assert_eq!((net.status(), seen), (Status::Joined, (2, 400)));
    }
}
