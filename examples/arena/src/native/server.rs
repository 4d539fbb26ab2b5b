//! This process's server: one for a local match or a host, or a dedicated one.

#![expect(clippy::disallowed_methods, reason = "this waits in real time")]

use std::{ffi::OsString, thread, time::Duration};

use arena::game::{self, Arena};
use tickwire::{
    headless::{self, Setting, Settings, Ticks},
    prelude::*,
};

use super::options::Options;
use crate::Error;

const LOBBY_PAUSE: Duration = Duration::from_millis(5);

pub enum Server {
    Casual(Box<Session<Arena>>),
    Dedicated(Box<headless::Server<Arena>>),
}

/// Reads the settings of `--server`, which are a dedicated server's and a few of the arena's.
pub fn dedicated_settings(flags: Vec<OsString>) -> Result<Settings, headless::Error> {
    let config = flags
        .iter()
        .filter(|it| *it == "--migrate")
        .fold(game::config(), |config, _| game::with_migration(config));
    headless::Options::new("arena --server", config)
        .with(Setting::switch(
            "migrate",
            "Let a guest take over when this server stops; as a flag, with `relay`",
        ))
        .with(Setting::integer(
            "bots",
            0,
            0..=1000,
            "How many bots to run, as part of each tick's work",
        ))
        .with(Setting::number(
            "seconds",
            0.0,
            0.0..=1e9,
            "How long to play; 0 is until stopped",
        ))
        .with(Setting::switch(
            "no_contact",
            "Let nothing but the level push, hurt or block a player",
        ))
        .with(Setting::switch(
            "json",
            "End the report with a line of JSON",
        ))
        .parse_from(flags, std::env::vars_os())
}

impl Server {
    pub fn casual(options: &Options) -> Result<Self, Error> {
        let config = options.server_config();
        // The bots all come from this machine, and must leave room for its players.
        let config = config.connections_per_address(usize::from(options.bots()) + 64);
        let mut session = Session::server(Arena::new(!options.no_contact), config)?;
        options.record(&mut session)?;
        if let Some(address) = session.local_address() {
            println!("Listening on {address}");
        }
        Ok(Self::Casual(Box::new(session)))
    }

    pub fn dedicated(settings: &Settings) -> Result<Self, Error> {
        let has_contact = !settings.switch("no_contact");
        let mut server = headless::Server::start(Arena::new(has_contact), settings)?;
        // A save has its own.
        server
            .session()
            .with_server(|arena, _| arena.has_contact = has_contact);
        Ok(Self::Dedicated(Box::new(server)))
    }

    pub fn session(&mut self) -> &mut Session<Arena> {
        match self {
            Self::Casual(session) => session,
            Self::Dedicated(server) => server.session(),
        }
    }

    /// What a client joins, once a relay has given a code if there is to be one.
    pub fn wait_for_invite(&mut self) -> Result<String, Error> {
        loop {
            if let Some(invite) = self.session().invite() {
                return Ok(invite);
            }
            thread::sleep(LOBBY_PAUSE);
            for event in self.update() {
                if let Event::LobbyClosed(reason) = event {
                    return Err(format!("cannot open a lobby: {reason}").into());
                }
            }
            if !self.is_running() {
                return Err("the server stopped before it had a lobby".into());
            }
        }
    }

    /// A dedicated server first sleeps until its next tick.
    pub fn update(&mut self) -> Vec<Event> {
        match self {
            Self::Casual(session) => {
                session.update();
                session.events().inspect(tell).collect()
            }
            Self::Dedicated(server) => {
                server.tick();
                server.events().to_vec()
            }
        }
    }

    /// Ends the session, which saves a dedicated server's world and ends any recording.
    pub fn stop(&mut self) -> Result<(), Error> {
        match self {
            Self::Casual(session) => session.leave(),
            Self::Dedicated(server) => server.stop()?,
        }
        Ok(())
    }

    pub fn is_running(&mut self) -> bool {
        self.session().status() == Status::Serving
    }

    /// How well a dedicated server has kept time.
    pub fn ticks(&self) -> Option<Ticks> {
        match self {
            Self::Casual(_) => None,
            Self::Dedicated(server) => Some(server.ticks()),
        }
    }
}

/// A dedicated server has logs for these.
fn tell(event: &Event) {
    match event {
        Event::LobbyOpened(code) => println!("lobby code: {code}"),
        Event::LobbyClosed(reason) => eprintln!("There is no lobby: {reason}"),
        Event::Warning(warning) => eprintln!("warning: {warning}"),
        Event::PeerAway(peer) => eprintln!("Player {} has dropped", peer.get()),
        Event::PeerResumed(peer) => eprintln!("Player {} is back", peer.get()),
        Event::PeerLeft {
            peer,
            reason: Some(reason),
        } => eprintln!("Player {} is out: {reason}", peer.get()),
        _ => {}
    }
}
