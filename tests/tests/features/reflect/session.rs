use std::time::Duration;

use tickwire::{
    prelude::*,
    reflect::{DynEvent, DynSession, Error, Flat, Launcher, Mode, Options},
    testing::Sim,
};
use tickwire_tests::{SECOND, ms};

use super::game::*;

const MOOD: usize = 3;

/// A server, a client by numbers, and a typed client.
struct Play {
    sim: Sim<Yard>,
    net: DynSession,
    yard: AnyId,
    hero: AnyId,
}

impl Play {
    fn new() -> Self {
        let mut sim = Sim::new(Yard::default(), 2, Link::perfect().round_trip(ms(100)));
        let session = sim.clients.remove(0);
        let (yard, hero) = (
            session.view::<Yard>().next().unwrap().0.into(),
            session.mine::<Hero>().unwrap().into(),
        );
        let mut play = Self {
            sim,
            net: DynSession::new(session),
            yard,
            hero,
        };
        play.run(SECOND);
        play
    }

    fn run(&mut self, time: Duration) -> Vec<DynEvent> {
        let (end, mut events) = (self.sim.network().now() + time, Vec::new());
        while self.sim.network().now() < end {
            self.sim.step();
            self.net.update_at(self.sim.network().now());
            events.extend_from_slice(self.net.events());
        }
        events
    }

    fn index(&self, id: AnyId, name: &str) -> usize {
        self.net.schema().entities[id.kind()]
            .calls
            .iter()
            .position(|it| it.name == name)
            .unwrap()
    }

    fn call(&mut self, id: AnyId, name: &str, arguments: &[u8]) -> Result<Option<u32>, String> {
        self.net
            .call(id, self.index(id, name), arguments)
            .map_err(|it| it.to_string())
    }

    fn reply(&mut self) -> Result<Vec<u8>, NoReply> {
        let outcome = |event| {
            if let DynEvent::Reply { outcome, .. } = event {
                Some(outcome)
            } else {
                None
            }
        };
        self.run(SECOND).into_iter().find_map(outcome).unwrap()
    }
}

#[test]
fn input_is_predicted_before_the_server_has_it() {
    let mut play = Play::new();
    play.net
        .set_input(&[1_f32.to_bytes(), Button::new(false).to_bytes()].concat())
        .unwrap();
    play.run(ms(40));
    let on_server = |play: &Play| {
        play.sim
            .server
            .get(play.hero.typed::<Hero>().unwrap())
            .unwrap()
            .body
            .position
            .x
    };
    assert!(
        play.net
            .view()
            .get(play.hero)
            .unwrap()
            .position()
            .unwrap()
            .x
            > 0.0
            && on_server(&play) == 0.0
    );
    play.run(SECOND);
    assert!(on_server(&play) > 0.8 && play.net.stats().unwrap().corrections == 0);
}

#[test]
fn a_parts_call_runs_and_the_servers_call_is_an_event() {
    let mut play = Play::new();
    assert_eq!(play.call(play.hero, "health.heal", &[5]), Ok(None));
    let healed = DynEvent::Call {
        id: play.hero,
        call: play.index(play.hero, "health.healed"),
        arguments: vec![5],
    };
    assert_eq!(play.run(SECOND), [healed]);
    assert_eq!(
        play.net
            .typed::<Yard>()
            .unwrap()
            .part::<Health>(play.hero)
            .unwrap()
            .points,
        5
    );
}

#[test]
fn an_owners_write_comes_before_its_call_and_each_value_goes_by_its_codec() {
    let mut play = Play::new();
    play.net
        .set_field(play.hero, MOOD, &6.8_f32.to_bytes())
        .unwrap();
    assert_eq!(
        play.call(play.hero, "boast", &0.7_f32.to_bytes()),
        Ok(Some(1))
    );
    assert_eq!(play.reply(), Ok([7.0, 2.0 / 3.0_f32].to_bytes()));
}

#[test]
fn a_map_may_be_given_in_any_order_and_empty_elements_cost_nothing() {
    let mut play = Play::new();
    let entry = |key: &str, value: u8| [key.to_owned().to_bytes(), vec![value]].concat();
    let prices = [
        3_u32.to_bytes(),
        entry("b", 1),
        entry("a", 2),
        entry("b", 1),
    ]
    .concat();
    let stock = |count: u32, hero| {
        [
            prices.clone(),
            count.to_bytes(),
            Option::<AnyId>::to_bytes(&hero),
        ]
        .concat()
    };
    play.call(play.yard, "stock", &stock(9, Some(play.hero)))
        .unwrap();
    assert_eq!(play.reply(), Ok(10_u32.to_bytes()));
    assert!(play.sim.server.game().unwrap().prices.values().eq(&[2, 1]));

    assert!(
        play.call(play.yard, "stock", &stock(u32::MAX, None))
            .unwrap_err()
            .contains("over the limit")
    );
    assert!(
        play.call(play.yard, "stock", &stock(0, Some(play.yard)))
            .unwrap_err()
            .ends_with("it names an entity of another type")
    );
}

#[test]
fn each_mistake_is_an_error_and_the_player_plays_on() {
    let mut play = Play::new();
    let (hero, other) = (
        play.hero,
        AnyId::from(play.sim.clients[0].mine::<Hero>().unwrap()),
    );
    let text = |result: Result<(), Error>| result.unwrap_err().to_string();
    let nan = f32::NAN.to_bytes();
    let nap = |nanos: u32| [0_u64.to_bytes(), nanos.to_bytes(), vec![0xff].to_bytes()].concat();
    let mistakes = [
        (
            play.call(hero, "nap", &nap(1_000_000_000)).unwrap_err(),
            "Hero.nap is wrong: a number is out of range",
        ),
        (
            play.call(hero, "nap", &nap(0)).unwrap_err(),
            "Hero.nap is wrong: a value does not fit its type",
        ),
        (text(play.net.teleport(other)), "does not own"),
        (
            play.call(other, "health.heal", &[1]).unwrap_err(),
            "Hero.health.heal was not sent: this client does not own the entity",
        ),
        (
            play.call(hero, "health.healed", &[1]).unwrap_err(),
            "Hero.health.healed is the server's alone",
        ),
        (
            play.call(hero, "health.heal", &[1, 2]).unwrap_err(),
            "there are bytes after its end",
        ),
        (
            play.call(hero, "health.heal", &[]).unwrap_err(),
            "its bytes end too soon",
        ),
        (
            play.call(hero, "boast", &nan).unwrap_err(),
            "Hero.boast(pride) holds a number that is not finite",
        ),
        (
            text(play.net.call(hero, 4, &[]).map(drop)),
            "Hero has no call number 4",
        ),
        (
            text(play.net.set_field(hero, 2, &[1])),
            "Hero.health.points is the server's alone",
        ),
        (
            text(play.net.set_field(hero, 4, &[1])),
            "Hero has no field number 4",
        ),
        (text(play.net.set_field(hero, MOOD, &nan)), "NaN"),
        (
            text(play.net.set_field(other, MOOD, &[0; 4])),
            "does not own",
        ),
        (text(play.net.set_input(&[nan, vec![0]].concat())), "NaN"),
        (
            text(play.net.set_input(&[0, 0, 0, 0, 4])),
            "the value for the input is wrong",
        ),
        (
            text(play.net.view().write_field(hero, 4, &mut Vec::new())),
            "Hero has no field number 4",
        ),
        (
            text(play.net.view().rows(5).map(drop)),
            "yard has no kind number 5",
        ),
    ];
    mistakes
        .iter()
        .for_each(|(actual, expected)| assert!(actual.contains(expected), "{actual}"));
    assert_eq!(
        (play.run(SECOND), play.net.status()),
        (Vec::new(), Status::Joined)
    );
}

#[test]
fn no_bytes_panic_or_cost_the_player_their_place() {
    let (mut play, mut random, mut accepted) = (Play::new(), fastrand::Rng::with_seed(0), 0);
    for round in 0..20_000 {
        let bytes = Vec::from_iter(
            (0..random.usize(..24))
                .map(|_| [0, 0, 0, 0, 0, 0, 1, 2, random.u8(..)][random.usize(..9)]),
        );
        accepted += usize::from(play.call(play.yard, "stock", &bytes).is_ok());
        let _ = (
            play.net.set_input(&bytes),
            play.net.set_field(play.hero, MOOD, &bytes),
            play.call(play.hero, "boast", &bytes),
        );
        if round % 100 == 0 {
            play.run(ms(100));
        }
    }
    assert!(
        accepted > 50 && play.net.status() == Status::Joined,
        "{accepted}, {:?}",
        play.net.status()
    );
}

#[test]
fn every_request_ends_once_even_past_the_limit_and_the_end_of_the_session() {
    let mut play = Play::new();
    let requests = Vec::from_iter(
        (0..=Pending::LIMIT).map(|_| play.call(play.yard, "stock", &[0; 9]).unwrap().unwrap()),
    );
    play.net.leave();
    let events = play.run(SECOND);
    let ended = |why| {
        let request = move |event: &DynEvent| match event {
            DynEvent::Reply {
                request, outcome, ..
            } if *outcome == Err(why) => Some(*request),
            _ => None,
        };
        events.iter().filter_map(request)
    };
    assert!(
        ended(NoReply::LinkLost)
            .chain(ended(NoReply::TooMany))
            .eq(requests)
    );
    assert_eq!(
        events.last(),
        Some(&DynEvent::Session(Event::Disconnected(Reason::Left)))
    );
}

#[test]
fn a_launcher_hosts_only_if_it_has_a_game_and_passes_its_options_on() {
    let mut options = Options::default();
    options.claim = "ada".to_owned();
    assert!(matches!(
        Launcher::<Yard>::default().start(Mode::Offline, &options),
        Err(Error::CannotHost)
    ));

    let launcher = Launcher::default()
        .host(Yard::default)
        .config(|| Config::default().seed(7))
        .setup(|net| net.insert_resource(9_u8));
    let mut net = launcher.start(Mode::Offline, &options).unwrap();
    (0..30).for_each(|frame| net.update_at(ms(16) * frame));
    assert_eq!(
        (net.world().seed(), net.world().resource()),
        (7, Some(&9_u8))
    );
    let session = net.typed::<Yard>().unwrap();
    let peer = session.local_peer().unwrap();
    assert_eq!(
        session.with_server(|_, cx| cx.identity(peer)?.id().map(str::to_owned)),
        Some(Some("ada".to_owned()))
    );
}

#[test]
fn others_see_a_write_glide_unless_it_is_a_teleport() {
    let glides = |is_teleport: bool| {
        let mut play = Play::new();
        play.net
            .set_field(play.hero, MOOD, &10_f32.to_bytes())
            .unwrap();
        is_teleport.then(|| play.net.teleport(play.hero).unwrap());
        let seen = Vec::from_iter((0..60).map(|_| {
            play.run(ms(1));
            play.sim.clients[0]
                .get(play.hero.typed::<Hero>().unwrap())
                .unwrap()
                .mood
        }));
        assert_eq!(seen[59], 10.0);
        seen.iter().any(|it| ![0.0, 10.0].contains(it))
    };
    assert_eq!([false, true].map(glides), [true, false]);
}

#[test]
fn a_dedicated_server_by_numbers_answers_its_own_call() {
    let mut net = DynSession::new(Sim::new(Yard::default(), 0, Link::perfect()).server);
    net.update_at(ms(0));
    let yard = net.view().rows(0).unwrap().next().unwrap().id();
    let request = net
        .call(yard, 0, &[0, 0, 0, 0, 5, 0, 0, 0, 0])
        .unwrap()
        .unwrap();
    net.update_at(ms(50));
    assert_eq!(
        net.events(),
        [DynEvent::Reply {
            request,
            id: yard,
            call: 0,
            outcome: Ok(5_u32.to_bytes())
        }]
    );
}
