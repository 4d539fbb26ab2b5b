//! The examples of the guides to connecting, hosting and many players.

use std::{error::Error, net::SocketAddr, time::Duration};

use tickwire::{
    Admission, Requirement,
    headless::{self, Options, Server, Setting},
    prelude::*,
    relay::{Relay, RelayConfig},
    token::{SigningKey, VerifyingKey},
};

use crate::{ANY_PORT, camp::Camp, play, until};

fn meet(relay: SocketAddr) -> Result<(), Box<dyn Error>> {
    let config = Config::default().relay(relay);
    let mut host = Session::host(Camp::default(), config.clone())?;
    while host.lobby_code().is_none() {
        host.update();
        if let Some(Event::LobbyClosed(why)) = host.events().last() {
            return Err(why.to_string().into());
        }
    }
    let typed = host.lobby_code().ok_or("no lobby")?.to_string();
    let mut friend = Session::<Camp>::join(typed, config)?;
    until([&mut host, &mut friend], |[_, friend]| {
        friend.status() != Status::Connecting
    });
    play(&mut host, &mut friend, "hello");
    Ok(())
}

fn guard(public_key: String) -> Result<Config, Box<dyn Error>> {
    let admission = Admission::default()
        .tokens(VerifyingKey::from_pem(public_key)?, "eu-1")
        .require(Requirement::Verified)
        .deny(["mallory"])
        .decide(|applicant| match applicant.world.peers().len() {
            ..8 => Ok(()),
            _ => Err("the round has begun".to_owned()),
        });
    let config = Config::default().admission(admission);
    Ok(config)
}

fn crowd(
    address: SocketAddr,
    count: usize,
    mut is_playing: impl FnMut(&[Session<Camp>]) -> bool,
) -> Result<(), tickwire::StartError> {
    let config = Config::default().load_bot();
    let join = |_| Session::<Camp>::join(address, config.clone());
    let mut bots: Vec<_> = (0..count).map(join).collect::<Result<_, _>>()?;
    while is_playing(&bots) {
        for bot in &mut bots {
            bot.update();
        }
        std::thread::sleep(Duration::from_millis(16));
    }
    Ok(())
}

#[test]
fn the_example_of_load_bots_joins_them_all() {
    let (notice, config) = (String::new(), Config::default().listen(ANY_PORT));
    let mut server = Session::server(Camp { notice }, config).unwrap();
    let address = server.local_address().unwrap();
    let is_playing = |bots: &[Session<Camp>]| {
        server.update();
        bots.iter().any(|it| it.status() == Status::Connecting)
    };
    crowd(address, 5, is_playing).unwrap();
    assert_eq!(server.world().peers().len(), 5);
}

#[expect(dead_code, reason = "it reads the flags of its process, and never ends")]
#[rustfmt::skip]
fn serve() -> Result<(), headless::Error> {
    let settings = Options::new("camp", Config::default())
        .with(Setting::text("notice", "Welcome", "What players see first"))
        .parse()?;
    let notice = settings.text("notice").to_owned();
    let mut server = Server::start(Camp { notice }, &settings)?;
    while server.tick() {
        server.session().drain::<String>().for_each(|line| println!("{line}"));
    }
    Ok(())
}

#[test]
fn the_examples_work_and_the_pages_quote_them() {
    let relay = Relay::start(RelayConfig::default().listen(ANY_PORT)).unwrap();
    meet(relay.local_address()).unwrap();
    assert!(guard(SigningKey::generate().unwrap().public_pem()).is_ok());

    let flatten = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let server = include_str!("../../../examples/arena/src/bin/arena-server.rs");
    let source = flatten(&[include_str!("manual.rs"), server].concat());
    let pages = concat!(
        include_str!("../../../docs/guides/connecting.md"),
        include_str!("../../../docs/guides/hosting.md"),
        include_str!("../../../docs/guides/scaling.md")
    );
    for example in (pages.split("```"))
        .skip(1)
        .step_by(2)
        .filter_map(|it| it.strip_prefix("rust"))
    {
        assert!(source.contains(&flatten(example)), "{example}");
    }
}
