//! This process's sessions. Nothing here draws.

use std::time::{Duration, Instant};

use survival_game::{Action, Bot, Island, items};
use survival_parts::{Refusal, Reply, Stack};
use tickwire::prelude::*;

pub type Error = Box<dyn std::error::Error>;

/// How long headless bots sleep between frames.
const FRAME: Duration = Duration::from_millis(8);

/// A person's session, and the replies that it waits for.
pub struct Player {
    pub net: Session<Island>,
    /// What came of each request, oldest first.
    pub log: Vec<String>,
    waiting: Vec<(Action, Pending<Reply>)>,
}

impl Player {
    pub fn join(address: &str, config: Config) -> Result<Self, Error> {
        let (net, log, waiting) = (Session::join(address, config)?, Vec::new(), Vec::new());
        Ok(Self { net, log, waiting })
    }

    pub fn ask(&mut self, action: Action) {
        let reply = action.send(&mut self.net);
        self.waiting.extend(reply.map(|it| (action, it)));
    }

    pub fn update(&mut self) -> Result<(), Error> {
        update(&mut self.net)?;
        self.waiting.retain_mut(|(action, reply)| {
            match reply.poll() {
                None => return true,
                Some(Ok(reply)) => self.log.push(describe(*action, reply)),
                Some(Err(no_reply)) => self.log.push(no_reply.to_string()),
            }
            false
        });
        self.log.drain(..self.log.len().saturating_sub(5));
        Ok(())
    }
}

/// Bots, each a client like any other.
pub struct Bots(Vec<(Bot, Session<Island>)>);

impl Bots {
    pub fn join(address: &str, config: &Config, count: u8) -> Result<Self, Error> {
        let join = |_| Ok((Bot::default(), Session::join(address, config.clone())?));
        (0..count).map(join).collect::<Result<_, _>>().map(Self)
    }

    pub fn update(&mut self) -> Result<(), Error> {
        self.0.iter_mut().try_for_each(|(bot, net)| {
            bot.play(net);
            update(net)
        })
    }

    /// Plays for `time`, waits for the last replies, and prints how each bot did.
    #[expect(clippy::disallowed_methods, reason = "this is a real-time loop")]
    pub fn play_for(mut self, time: Duration) -> Result<(), Error> {
        let start = Instant::now();
        let is_busy = |(bot, net): &(Bot, Session<Island>)| {
            !bot.is_resting || bot.is_waiting() || net.status() == Status::Connecting
        };
        while self.0.iter().any(is_busy) {
            for (bot, _) in &mut self.0 {
                bot.is_resting = start.elapsed() >= time;
            }
            self.update()?;
            std::thread::sleep(FRAME);
        }
        for (bot, net) in &self.0 {
            let peer = net.local_peer().ok_or("a bot never joined")?;
            println!("{}: {:?}", score(net, peer), bot.tally);
        }
        Ok(())
    }
}

fn update(net: &mut Session<Island>) -> Result<(), Error> {
    net.update();
    for event in net.events() {
        match event {
            Event::Disconnected(reason) => return Err(reason.to_string().into()),
            Event::Warning(warning) => eprintln!("warning: {warning}"),
            _ => {}
        }
    }
    Ok(())
}

/// A player's line of the scoreboard.
pub fn score(net: &Session<Island>, peer: PeerId) -> String {
    let round_trip = net.world().round_trip(peer);
    let round_trip = round_trip.map_or("?".to_owned(), |it| it.as_millis().to_string());
    format!("Player {:<2} {round_trip:>4} ms", peer.get())
}

pub fn amount(stack: Stack) -> String {
    format!("{} {}", stack.count, items::name(stack.item))
}

fn describe(action: Action, reply: Reply) -> String {
    let verb = match action {
        Action::Gather(_) => "Gathered",
        Action::Craft(_) => "Made",
        Action::Eat => "Ate",
        Action::Post(_) => "Offered",
        Action::Withdraw => "Withdrew",
        Action::Buy(..) => "Bought",
    };
    match reply {
        Ok(stack) => format!("{verb} {}", amount(stack)),
        Err(Refusal::TooFar) => "Too far away".to_owned(),
        Err(Refusal::NotReady) => "Not ready yet".to_owned(),
        Err(Refusal::Lacks(stack)) => format!("You need {}", amount(stack)),
        Err(Refusal::NoRoom(stack)) => format!("No room for {}", amount(stack)),
        Err(Refusal::Unavailable) => "Not available".to_owned(),
    }
}
