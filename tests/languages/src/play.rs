//! One game: a dedicated server, a client in each engine, and a Rust client that checks their word.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    process::Command,
    sync::mpsc::TryRecvError,
    thread,
    time::{Duration, Instant},
};

use everywhere::{Controls, Player, Plaza};
use page::Error;
use serde_json::Value;
use tickwire::prelude::*;

use crate::{
    engines::Engine,
    tools::{Process, built, lines_of},
};

const DEADLINE: Duration = Duration::from_secs(90);
const FRAME: Duration = Duration::from_millis(16);
/// How far a player must get from where they were first seen.
const MOVED: f32 = 20.0;

#[derive(Clone, Copy, Default)]
pub struct Report {
    pub joined: bool,
    /// In its own view, and in the Rust client's.
    pub moved: bool,
    /// It saw every other player move.
    pub saw_others: bool,
    pub reply: bool,
}

impl Report {
    pub fn is_complete(self) -> bool {
        self.joined && self.moved && self.saw_others && self.reply
    }
}

pub fn all(engines: &[Engine]) -> Result<BTreeMap<Engine, Report>, Error> {
    let (log, writer) = io::pipe()?;
    let mut command = Command::new(built("everywhere-server"));
    let _server = Process::start(
        command
            .args(["--listen", "127.0.0.1:0", "--log-format", "json"])
            .stderr(writer),
    )?;
    drop(command);
    let log = lines_of(log);
    let invite = std::iter::from_fn(|| log.recv_timeout(DEADLINE).ok())
        .find_map(|line| {
            Some(
                serde_json::from_str::<Value>(&line).ok()?["invite"]
                    .as_str()?
                    .to_owned(),
            )
        })
        .ok_or("the server gave no invite")?;

    let mut witness = Session::<Plaza>::join(&invite, Config::default())?;
    // The others of each client are the rest, and the witness.
    let clients: Vec<_> = engines
        .iter()
        .map(|it| it.start(&invite, engines.len()))
        .collect::<Result<_, _>>()?;
    let (start, mut reports, mut trips) = (Instant::now(), BTreeMap::new(), HashMap::new());
    let mut claims = vec![Value::Null; engines.len()];
    loop {
        witness.set_input(Controls {
            walk: Vec2::from_angle(2.0 * start.elapsed().as_secs_f32()),
        });
        witness.update();
        for (_, Player { nickname, body, .. }) in witness.view() {
            let (first, has_moved) = trips
                .entry(nickname.clone())
                .or_insert((body.position, false));
            *has_moved |= first.distance(body.position) > MOVED;
        }
        for ((&engine, client), claim) in engines.iter().zip(&clients).zip(&mut claims) {
            let has_ended = loop {
                match client.lines.try_recv() {
                    Ok(line) => serde_json::from_str(&line)
                        .into_iter()
                        .for_each(|it| *claim = it),
                    Err(error) => break error == TryRecvError::Disconnected,
                }
            };
            let [joined, moved, saw_others, reply] =
                ["joined", "moved", "saw_others", "reply"].map(|it| claim[it] == true);
            let joined = joined && !has_ended;
            let moved = moved && trips.get(&engine.to_string()).is_some_and(|it| it.1);
            reports.insert(
                engine,
                Report {
                    joined,
                    moved,
                    saw_others,
                    reply,
                },
            );
        }
        if reports.values().all(|it| it.is_complete()) || start.elapsed() > DEADLINE {
            return Ok(reports);
        }
        thread::sleep(FRAME);
    }
}
