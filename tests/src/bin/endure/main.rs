//! Runs real servers and a relay on loopback under bots that come and go, and checks that what they hold stays flat.
//! `docs/contributing/soak.md` describes it.

#![expect(clippy::disallowed_methods, reason = "it runs by the real clock")]

mod bot;
mod game;
mod process;

use std::{
    env, fs,
    process::ExitCode,
    thread,
    time::{Duration, Instant},
};

use tickwire::{
    TransportKind,
    headless::{Options, Server},
    prelude::*,
    relay::{Relay, RelayConfig},
};

use self::{
    bot::{Bot, Counts, Route, TIMEOUT},
    game::Commons,
    process::{Process, READY},
};

type Error = Box<dyn std::error::Error>;

const BOTS: usize = 16;
const SAMPLES: u32 = 240;
const ANY_PORT: &str = "127.0.0.1:0";
/// Each measure, and by how much it may grow besides a twentieth. The count of sockets varies with the bots.
const MEASURES: [(&str, u64); 3] = [("KB", 256), ("threads", 0), ("files", 3)];

fn main() -> Result<ExitCode, Error> {
    let arguments = Vec::from_iter(env::args().skip(1));
    match arguments.first().map_or("60", String::as_str) {
        "relay" => relay(),
        "server" => serve(&arguments[1..]),
        minutes => endure(
            minutes
                .parse()
                .ok()
                .filter(|&it| it > 0)
                .ok_or("usage: endure [MINUTES]")?,
        ),
    }
}

fn relay() -> Result<ExitCode, Error> {
    let relay = Relay::start(RelayConfig::default().listen(ANY_PORT))?;
    println!("{READY}{}", relay.local_address());
    loop {
        thread::park();
    }
}

fn serve(flags: &[String]) -> Result<ExitCode, Error> {
    let config = (Config::default().listen(ANY_PORT).timeout(TIMEOUT)).resume_grace(4 * TIMEOUT);
    let settings = Options::new("commons", config).parse_from(
        flags,
        [("TICKWIRE_AUTOSAVE", "5s"), ("TICKWIRE_LOG_LEVEL", "warn")],
    )?;
    let (mut server, mut is_announced) = (Server::start(Commons, &settings)?, false);
    while server.tick() {
        let net = server.session();
        let target = (net.local_address().map(|it| it.to_string()))
            .or(net.lobby_code().map(|it| it.to_string()));
        if let Some(target) = target.filter(|_| !is_announced) {
            println!("{READY}{target}");
            is_announced = true;
        }
    }
    Ok(ExitCode::FAILURE)
}

fn endure(minutes: u32) -> Result<ExitCode, Error> {
    let folder = env::temp_dir().join(format!("tickwire-endure-{}", std::process::id()));
    fs::create_dir(&folder)?;
    let save = |name| folder.join(name).display().to_string();
    let relay = Process::start("relay", &["relay"])?;
    let direct = Process::start("server", &["server", "--save", &save("direct")])?;
    let relayed = Process::start(
        "relayed server",
        &[
            "server",
            "--save",
            &save("relayed"),
            "--relay",
            &relay.target,
        ],
    )?;
    let (plain, through) = (Config::default(), Config::default().relay(&relay.target));
    let routes = [
        Route::over("QUIC", &direct.target, &plain, TransportKind::Quic),
        Route::over(
            "WebSocket",
            &direct.target,
            &plain,
            TransportKind::WebSocket,
        ),
        Route::over("relay", &relayed.target, &through, TransportKind::Quic),
        Route::over(
            "relay's WebSocket",
            &relayed.target,
            &through,
            TransportKind::WebSocket,
        ),
    ];
    let mut processes = [relay, direct, relayed];
    let counts = play(&routes, &mut processes, Duration::from_secs(60) * minutes);
    let outcome =
        counts.map(|counts| (counts, processes.each_ref().map(|it| (it.name, it.trend()))));
    drop(processes);
    fs::remove_dir_all(folder)?;

    let ((counts, trends), mut is_sound) = (outcome?, true);
    for ((route, what), count) in &counts {
        println!("{route}: {count} {what}");
        is_sound &= !what.starts_with("ended");
    }
    is_sound &= routes
        .iter()
        .all(|it| counts.contains_key(&(it.name, "resumes".to_owned())));
    for (name, trend) in trends {
        for ((unit, slack), [early, late]) in MEASURES.into_iter().zip(trend) {
            println!("{name}: {early} {unit} in the second quarter, and {late} in the last");
            is_sound &= late <= early + early / 20 + slack;
        }
    }
    Ok(ExitCode::from(u8::from(!is_sound)))
}

fn play(routes: &[Route], processes: &mut [Process], time: Duration) -> Result<Counts, Error> {
    let (start, mut bots, mut counts) = (Instant::now(), Vec::new(), Counts::new());
    let mut turns = routes.iter().cycle();
    for sample in 1..=SAMPLES {
        while start.elapsed() < time * sample / SAMPLES {
            bots.retain_mut(|bot: &mut Bot| bot.update(&mut counts));
            if let Some(route) = (bots.len() < BOTS).then(|| turns.next()).flatten() {
                bots.push(Bot::join(route)?);
            }
            thread::sleep(Duration::from_millis(30));
        }
        let samples: Result<Vec<_>, _> = processes.iter_mut().map(Process::sample).collect();
        eprintln!("{:.0?}: {:?}", start.elapsed(), samples?);
    }
    Ok(counts)
}
