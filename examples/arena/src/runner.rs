//! Runs this process's server and bots by the wall clock.

#![expect(clippy::disallowed_methods, reason = "this is a real-time loop")]

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::mpsc::{self, Receiver, Sender, TryRecvError},
    thread,
    time::{Duration, Instant},
};

use arena::{
    bot::Bot,
    game::{self, Arena, Effect, Shot},
};
use tickwire::{Stats, prelude::*, testing::differences};

use crate::{Error, meter::Meter, options::Options, report::Report};

/// The pause between two turns of the loop.
const PAUSE: Duration = Duration::from_millis(1);
/// How often a bot updates, as a player's game would for each frame.
const BOT_FRAME: Duration = Duration::from_millis(8);
/// How long clients have to converge, once play stops.
const MAX_SETTLING: Duration = Duration::from_secs(10);
/// How long they must then stay equal to the server, so that it is not by chance.
const STILLNESS: Duration = Duration::from_secs(1);

/// What a player on another thread adds to the report.
#[expect(
    clippy::large_enum_variant,
    reason = "nearly every note is the large one"
)]
pub enum Note {
    Shot(Shot),
    Stats(PeerId, Stats),
}

struct Seat {
    bot: Bot,
    net: Session<Arena>,
    next_frame: Instant,
}

/// A server, unless the match is elsewhere, and bots that are real clients of it.
pub struct Runner {
    server: Option<Session<Arena>>,
    /// Where a client in this process finds the server.
    pub address: String,
    seats: Vec<Seat>,
    play_time: Option<Duration>,
    is_playing: bool,
    notes: Option<Receiver<Note>>,
    has_player_quit: bool,
    meter: Meter,
}

impl Runner {
    /// Opens the server's port, and has the bots start to join.
    pub fn start(options: &Options) -> Result<Self, Error> {
        // A dedicated server simulates the link of every client. Otherwise each simulates its own.
        let (mut server_link, mut client_link) = (Link::perfect(), options.link()?);
        if options.server {
            std::mem::swap(&mut server_link, &mut client_link);
        }
        let (server, address) = match &options.join {
            Some(address) => (None, address.clone()),
            None => {
                let config = game::config().listen(options.listen()).link(server_link);
                let server = Session::server(Arena::new(!options.no_contact), config)?;
                let address = server.local_address().ok_or("the server has no address")?;
                println!("Listening on {address}");
                (Some(server), dialable(address).to_string())
            }
        };
        let seats = (0..options.bots()).map(|number| {
            let config = game::config().link(client_link.clone());
            Ok(Seat {
                bot: Bot::new(number.into()),
                net: Session::join(&address, config)?,
                next_frame: Instant::now() + PAUSE * u32::from(number % 8),
            })
        });
        Ok(Self {
            seats: seats.collect::<Result<_, Error>>()?,
            server,
            address,
            play_time: options.play_time(),
            is_playing: false,
            notes: None,
            has_player_quit: false,
            meter: Meter::default(),
        })
    }

    /// Lets a player on another thread be measured. Play stops when they drop the sender.
    pub fn follow_player(&mut self) -> Sender<Note> {
        let (sender, receiver) = mpsc::channel();
        self.notes = Some(receiver);
        sender
    }

    /// Waits for every bot to join, and plays until the time is up or the player quits.
    pub fn run(mut self) -> Result<Report, Error> {
        while self.bots_that_are(&Status::Connecting) > 0 && !self.has_player_quit {
            self.turn()?;
        }
        self.is_playing = true;
        let start = Instant::now();
        while self.play_time.is_none_or(|time| start.elapsed() < time) && !self.has_player_quit {
            self.turn()?;
            let bots = self.seats.iter().map(|seat| &seat.net);
            (self.meter).sample(start.elapsed(), self.server.as_ref(), bots);
            let is_closed = Status::Disconnected(Reason::ServerClosed);
            if self.bots_that_are(&is_closed) > 0 {
                break;
            }
        }
        let converged = self.settle()?;
        Ok(self.meter.report(self.server.is_some(), converged))
    }

    /// Ends play. Returns how many clients come to equal the server, if all are in this process.
    fn settle(&mut self) -> Result<Option<usize>, Error> {
        let Some(server) = self.server.as_mut().filter(|_| !self.seats.is_empty()) else {
            return Ok(None);
        };
        server.with_server(|arena, _| arena.is_over = true);
        let has_all = self.notes.is_none() && self.meter.clients() <= self.seats.len();
        let start = Instant::now();
        let mut differed_at = start;
        while differed_at.elapsed() < STILLNESS && start.elapsed() < MAX_SETTLING {
            let next_check = Instant::now() + STILLNESS / 10;
            while Instant::now() < next_check {
                self.turn()?;
            }
            if has_all && self.converged() < self.seats.len() {
                differed_at = Instant::now();
            }
        }
        Ok(has_all.then(|| self.converged()))
    }

    fn converged(&self) -> usize {
        let server = self.server.as_ref().map(Session::world);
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
        thread::sleep(PAUSE);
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
            match seat.net.status() {
                Status::Refused(reason) => {
                    return Err(format!("cannot join {}: {reason}", self.address).into());
                }
                Status::Disconnected(reason)
                    if self.server.is_none() && reason != Reason::ServerClosed =>
                {
                    return Err(format!("lost {}: {reason}", self.address).into());
                }
                _ => seat.net.events().for_each(log),
            }
        }
        if let Some(server) = &mut self.server {
            let before = Instant::now();
            server.update();
            self.meter.note_ticks(server.world().tick(), before);
        }
        // The player's account of a shot must be in before the server's.
        self.take_notes();
        if let Some(server) = &mut self.server {
            for shot in server.drain::<Shot>() {
                self.meter.shots.judge(shot);
            }
            server.events().for_each(log);
        }
        Ok(())
    }

    fn take_notes(&mut self) {
        let Some(notes) = &self.notes else { return };
        loop {
            match notes.try_recv() {
                Ok(Note::Shot(shot)) => self.meter.shots.claim(shot),
                Ok(Note::Stats(peer, stats)) => self.meter.sample_client(peer, &stats),
                Err(error) => {
                    self.has_player_quit = error == TryRecvError::Disconnected;
                    return;
                }
            }
        }
    }
}

fn log(event: Event) {
    match event {
        Event::Warning(warning) => eprintln!("warning: {warning}"),
        Event::Disconnected(reason) => eprintln!("A bot is out: {reason}"),
        Event::PeerLeft {
            peer,
            reason: Some(reason),
        } => eprintln!("Player {} is out: {reason}", peer.get()),
        _ => {}
    }
}

/// A server that listens on every address is reached on loopback.
fn dialable(address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        (Ipv4Addr::LOCALHOST, address.port()).into()
    } else {
        address
    }
}
