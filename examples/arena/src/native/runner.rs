//! Runs this process's server and bots by the wall clock.

#![expect(clippy::disallowed_methods, reason = "this is a real-time loop")]

use std::{
    sync::mpsc::{self, Receiver, Sender, TryRecvError},
    thread,
    time::{Duration, Instant},
};

use arena::{
    bot::{Bot, INPUT_MARGIN},
    game::{Arena, Effect, Shot},
};
use tickwire::{headless::Settings, prelude::*, testing::differences};

use super::{meter::Meter, options::Options, report::Report, server::Server};
use crate::{
    Error,
    client::{MigrationTimer, Note},
    parting::Parting,
};

/// The pause between two turns of the loop.
const PAUSE: Duration = Duration::from_millis(1);
/// How often a bot updates, as a player's game would for each frame.
const BOT_FRAME: Duration = Duration::from_millis(8);
/// How long clients have to converge, once play stops.
const MAX_SETTLING: Duration = Duration::from_secs(10);
/// How long they must then stay equal to the server, so that it is not by chance.
const STILLNESS: Duration = Duration::from_secs(1);

struct Seat {
    bot: Bot,
    net: Session<Arena>,
    next_frame: Instant,
    timer: MigrationTimer,
}

/// A server, unless the match is elsewhere, and bots that are real clients of it.
pub struct Runner {
    server: Option<Server>,
    /// Where a client in this process finds the server.
    pub address: String,
    seats: Vec<Seat>,
    play_time: Option<Duration>,
    is_playing: bool,
    notes: Option<Receiver<Note>>,
    /// Whether the player has quit, or the server has closed.
    is_over: bool,
    may_migrate: bool,
    meter: Meter,
}

impl Runner {
    /// Starts the server, unless the match is elsewhere, and has the bots start to join.
    pub fn start(options: &Options) -> Result<Self, Error> {
        let (bots, has_only_bots) = (
            options.config().link(options.link()?),
            options.join.is_some() && !options.has_window(),
        );
        let first = if has_only_bots {
            options.first_players_config().link(options.link()?)
        } else {
            bots.clone()
        };
        let (server, address) = match &options.join {
            Some(address) => (None, address.clone()),
            None => {
                let mut server = Server::casual(options)?;
                let invite = server.wait_for_invite()?;
                #[cfg(feature = "page")]
                if let Some(site) = options.site {
                    super::site::announce(site, &invite);
                }
                (Some(server), invite)
            }
        };
        let mut runner = Self::new(server, address, options.play_time())
            .with_bots(options.bots(), [&first, &bots])?;
        runner.may_migrate = options.migrate;
        if let Some(first) = runner.seats.first_mut().filter(|_| has_only_bots) {
            options.record(&mut first.net)?;
        }
        Ok(runner)
    }

    /// A dedicated server simulates the link of every client, where otherwise each does its own.
    pub fn dedicated(settings: &Settings) -> Result<Self, Error> {
        let mut server = Server::dedicated(settings)?;
        let bots = settings.integer("bots") as u16;
        let invite = (bots > 0).then(|| server.wait_for_invite()).transpose()?;
        let time = Some(Duration::from_secs_f64(settings.number("seconds")));
        let runner = Self::new(
            Some(server),
            invite.unwrap_or_default(),
            time.filter(|it| !it.is_zero()),
        );
        runner.with_bots(bots, [&settings.config().clone().link(Link::perfect()); 2])
    }

    fn new(server: Option<Server>, address: String, play_time: Option<Duration>) -> Self {
        Self {
            seats: Vec::new(),
            server,
            address,
            play_time,
            is_playing: false,
            notes: None,
            is_over: false,
            may_migrate: false,
            meter: Meter::default(),
        }
    }

    /// The first has the first of the settings.
    fn with_bots(mut self, count: u16, configs: [&Config; 2]) -> Result<Self, Error> {
        for number in 0..count {
            self.seats.push(Seat {
                bot: Bot::new(number.into()),
                net: Session::join(
                    &self.address,
                    configs[usize::from(number > 0)]
                        .clone()
                        .input_margin(INPUT_MARGIN),
                )?,
                timer: MigrationTimer::default(),
                next_frame: Instant::now() + PAUSE * u32::from(number % 8),
            });
        }
        Ok(self)
    }

    /// Lets a player on another thread be measured. Play stops when they drop the sender.
    pub fn follow_player(&mut self) -> Sender<Note> {
        let (sender, receiver) = mpsc::channel();
        self.notes = Some(receiver);
        sender
    }

    /// Waits for every bot to join, and plays until the time is up or the player quits.
    pub fn run(mut self) -> Result<Report, Error> {
        while self.bots_that_are(&Status::Connecting) > 0 && !self.is_over {
            self.turn()?;
        }
        self.is_playing = true;
        let start = Instant::now();
        while self.play_time.is_none_or(|time| start.elapsed() < time) && !self.is_over {
            self.turn()?;
            let bots = self.seats.iter().map(|seat| &seat.net);
            let server = self.server.as_mut().map(|server| &*server.session());
            self.meter.sample(start.elapsed(), server, bots);
        }
        let converged = self.settle()?;
        if self.may_migrate {
            // The heir would keep their places for nothing.
            self.seats.clear();
            self.turn()?;
        }
        self.server.as_mut().map(Server::stop).transpose()?;
        Ok(Report {
            entities_loaded: self
                .server
                .as_mut()
                .map(|it| it.session().entities_loaded()),
            ticks: self.server.as_ref().and_then(Server::ticks),
            ..self.meter.report(self.server.is_some(), converged)
        })
    }

    /// Ends play. Returns how many clients come to equal the server, if all are in this process.
    fn settle(&mut self) -> Result<Option<usize>, Error> {
        let Some(server) = self.server.as_mut().filter(|_| !self.seats.is_empty()) else {
            return Ok(None);
        };
        if !server.is_running() {
            return Ok(None);
        }
        server
            .session()
            .with_server(|arena, _| arena.is_over = true);
        let has_all = self.notes.is_none() && self.meter.clients() <= self.seats.len();
        let start = Instant::now();
        let mut differed_at = start;
        while differed_at.elapsed() < STILLNESS && start.elapsed() < MAX_SETTLING {
            let next_check = Instant::now() + STILLNESS / 10;
            while Instant::now() < next_check {
                self.turn()?;
                if !self.server.as_mut().is_some_and(Server::is_running) {
                    return Ok(None);
                }
            }
            if has_all && self.converged() < self.seats.len() {
                differed_at = Instant::now();
            }
        }
        Ok(has_all.then(|| self.converged()))
    }

    fn converged(&mut self) -> usize {
        let server = self.server.as_mut().map(|server| server.session().world());
        let is_equal = |seat: &&Seat| {
            server.is_some_and(|server| differences(server, seat.net.world()).is_empty())
        };
        self.seats.iter().filter(is_equal).count()
    }

    fn bots_that_are(&self, status: &Status) -> usize {
        let statuses = self.seats.iter().map(|seat| seat.net.status());
        statuses.filter(|other| other == status).count()
    }

    /// Updates the bots whose frames are due, and then the server.
    fn turn(&mut self) -> Result<(), Error> {
        let is_paced_here = !matches!(self.server, Some(Server::Dedicated(_)));
        if is_paced_here {
            thread::sleep(PAUSE);
        }
        for seat in &mut self.seats {
            let now = Instant::now();
            if now < seat.next_frame {
                continue;
            }
            seat.next_frame = now + BOT_FRAME;
            seat.net.update();
            if self.is_playing {
                self.meter.note_arrivals(&seat.net, Instant::now());
                if let Some(shot) = seat.bot.play(&mut seat.net) {
                    self.meter.shots.claim(shot);
                }
            }
            seat.net.drain::<Effect>().for_each(drop);
            match Parting::check(seat.net.status(), &self.address) {
                Ok(goes_on) => self.is_over |= !goes_on,
                // A match on this process's server goes on without a bot that has dropped out.
                Err(_) if self.server.is_some() && self.is_playing => {}
                Err(parting) => return Err(parting.into()),
            }
            let changes = seat
                .net
                .events()
                .inspect(log)
                .filter(|it| matches!(it, Event::HostChanged { .. }))
                .count();
            if let Some((time, peer)) = seat
                .timer
                .update(&seat.net, changes > 0)
                .zip(seat.net.local_peer())
            {
                self.meter.note_migration(peer, time);
            }
        }
        if let Some(server) = &mut self.server {
            let before = Instant::now();
            let has_lost_lobby = server
                .update()
                .iter()
                .any(|it| matches!(it, Event::LobbyClosed(Reason::Relay(_))));
            if has_lost_lobby && !server.is_running() {
                // A guest has taken over, and this process's players follow it.
                self.server = None;
                return Ok(());
            }
            self.is_over |= !server.is_running();
            if is_paced_here {
                self.meter
                    .note_ticks(server.session().world().tick(), before);
            }
        }
        // The player's account of a shot must be in before the server's.
        self.take_notes();
        if let Some(server) = &mut self.server {
            for shot in server.session().drain::<Shot>() {
                self.meter.shots.judge(shot);
            }
        }
        Ok(())
    }

    fn take_notes(&mut self) {
        let Some(notes) = &self.notes else { return };
        loop {
            match notes.try_recv() {
                Ok(Note::Shot(shot)) => self.meter.shots.claim(shot),
                Ok(Note::Stats(peer, stats)) => self.meter.sample_client(peer, &stats),
                Ok(Note::Migration(peer, time)) => self.meter.note_migration(peer, time),
                Err(error) => {
                    self.is_over |= error == TryRecvError::Disconnected;
                    return;
                }
            }
        }
    }
}

fn log(event: &Event) {
    match event {
        Event::Warning(warning) => eprintln!("warning: {warning}"),
        Event::LobbyOpened(code) => eprintln!("A bot has taken over the lobby {code}"),
        Event::Disconnected(reason) => eprintln!("A bot is out: {reason}"),
        _ => {}
    }
}
