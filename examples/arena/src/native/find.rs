//! `--find`: the games that are listed on the local network and on the relay.

#![expect(clippy::disallowed_methods, reason = "this waits in real time")]

use std::{
    thread,
    time::{Duration, Instant},
};

use arena::game::Arena;
use serde_json::json;
use tickwire::{
    Reason,
    discovery::{Filter, Found, Search},
};

use super::options::Options;
use crate::Error;

/// How long hosts on the local network have to answer, when there is no window to wait in.
const LISTENING: Duration = Duration::from_secs(2);

pub struct Finder(Vec<Search>);

impl Finder {
    pub fn start(options: &Options) -> Result<Self, Error> {
        let (config, mut searches) = (options.config(), Vec::new());
        searches.push(Search::on_lan::<Arena>(&config, Filter::default())?);
        if options.relay.is_some() {
            searches.push(Search::on_relays::<Arena>(&config, Filter::default())?);
        }
        Ok(Self(searches))
    }

    /// It asks for pages until it has more games than `wanted`.
    pub fn update(&mut self, wanted: usize) {
        let needs_more = self.games().count() <= wanted && self.error().is_none();
        for search in &mut self.0 {
            if needs_more {
                search.load_more();
            }
            search.update();
        }
    }

    pub fn restart(&mut self, name: &str) {
        self.0
            .iter_mut()
            .for_each(|it| it.restart(Filter::default().name(name)));
    }

    pub fn games(&self) -> impl Iterator<Item = &Found> {
        self.0.iter().flat_map(Search::games)
    }

    pub fn is_waiting(&self) -> bool {
        self.0
            .iter()
            .any(|it| it.is_waiting() || (it.has_more() && it.error().is_none()))
    }

    pub fn error(&self) -> Option<&Reason> {
        self.0.iter().find_map(Search::error)
    }
}

pub fn players(game: &Found) -> String {
    game.capacity.map_or(game.players.to_string(), |it| {
        format!("{} of {it}", game.players)
    })
}

pub fn place(game: &Found) -> String {
    game.code
        .map_or(format!("LAN {}", game.address), |it| format!("Relay {it}"))
}

pub fn print(options: &Options) -> Result<(), Error> {
    let (mut finder, start) = (Finder::start(options)?, Instant::now());
    while finder.is_waiting() || start.elapsed() < options.seconds.unwrap_or(LISTENING) {
        thread::sleep(Duration::from_millis(5));
        finder.update(usize::MAX);
    }
    for game in finder.games() {
        println!(
            "{:<32} {:<10} {}",
            game.listing.name(),
            players(game),
            game.address
        );
    }
    if options.json {
        let games = finder.games().map(
            |it| json!({ "name": it.listing.name(), "players": it.players, "address": it.address }),
        );
        println!("{}", json!({ "games": Vec::from_iter(games) }));
    }
    finder.error().map_or(Ok(()), |it| Err(it.clone().into()))
}
