//! A small strategy game on turn-based lockstep. This file has the networking, and `battle` the rules.

mod battle;
mod window;

use std::{process::ExitCode, time::Duration};

use clap::Parser;
use tickwire::{prelude::*, rollback::Phase, testing::Sim};

use crate::battle::{Battle, Command, SOLDIER_COST};

/// A small strategy game on turn-based lockstep. With no options, you play a bot.
#[derive(Parser)]
struct Options {
    /// Wait for a friend, on this address
    #[arg(long, group = "role", value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "[::]:7777")]
    host: Option<String>,
    /// Join a friend at HOST:PORT
    #[arg(long, group = "role", value_name = "ADDRESS")]
    join: Option<String>,
    /// Open no window: let two bots play on a bad link, in virtual time
    #[arg(long, group = "role")]
    headless: bool,
}

/// The session has no state of its own. It starts the battle when two players are in.
#[net_game(schema = "net.toml")]
pub struct Skirmish {}

#[net_game]
impl Skirmish {
    #[on(peer_joined)]
    fn seat(&mut self, cx: &mut ServerCx<Self>, _peer: PeerId) {
        let config = MatchConfig::turns(Duration::from_millis(200)).stretch_turns(true);
        if cx.peers().len() == 2 && cx.matches().is_empty() {
            (cx.start_match(Battle::new(), &cx.peers(), config)).expect("both are here, and free");
        }
    }
}

/// A player that trains soldiers, and attacks whenever it has an army of some size.
struct Bot {
    army: usize,
    last_turn: Frame,
}

impl Bot {
    fn new(army: usize) -> Self {
        Self {
            army,
            last_turn: Frame(0),
        }
    }

    fn play(&mut self, net: &mut Session<Skirmish>) -> Option<()> {
        let (battle, info) = (net.match_view::<Battle>()?, net.match_info()?);
        let own = info
            .slot
            .filter(|_| info.frame.since(self.last_turn) >= 3)?;
        self.last_turn = info.frame;
        let to = Battle::home(Slot(1 - own.0));
        let idle = battle.soldiers(own).filter(|(_, unit)| unit.goal != to);
        let soldiers = Vec::from_iter(idle.map(|(id, _)| id));
        if battle.gold[own.index()] >= SOLDIER_COST {
            net.send_order(Command::Train).ok()?;
        }
        if soldiers.len() >= self.army {
            net.send_order(Command::March { soldiers, to }).ok()?;
        }
        Some(())
    }
}

/// Returns how the match ended for each bot, and its last hash.
fn bot_against_bot() -> Vec<(Outcome, Option<(Frame, u64)>)> {
    let (mut sim, mut bots) = (
        Sim::new(Skirmish {}, 2, Link::bad()),
        [Bot::new(2), Bot::new(7)],
    );
    loop {
        sim.step();
        for (bot, net) in bots.iter_mut().zip(&mut sim.clients) {
            bot.play(net);
        }
        let result =
            |net: &Session<Skirmish>| match net.match_info().map(|it| (it.phase, it.hash))? {
                (Phase::Ended(outcome), hash) => Some((outcome, hash)),
                _ => None,
            };
        if let Some(results) = sim.clients.iter().map(result).collect() {
            return results;
        }
    }
}

fn play(options: Options) -> Result<(), Box<dyn std::error::Error>> {
    let config = Config::default().max_clients(2);
    if options.headless {
        for (outcome, hash) in bot_against_bot() {
            let (turn, hash) = hash.ok_or("the match was not hashed")?;
            println!("{outcome:?} on turn {turn}, with the hash {hash:016x}");
        }
    } else if let Some(address) = options.join {
        window::open(Session::join(address, config)?, || {});
    } else if let Some(address) = options.host {
        window::open(Session::host(Skirmish {}, config.listen(address))?, || {});
    } else {
        // The bot is a second player, who joins on the loopback address.
        let mut net = Session::host(Skirmish {}, config.clone().listen("127.0.0.1:0"))?;
        net.update();
        let address = net.local_address().ok_or("the host has no port")?;
        let (mut other, mut bot) = (Session::join(address, config)?, Bot::new(10));
        window::open(net, move || {
            other.update();
            bot.play(&mut other);
        });
    }
    Ok(())
}

fn main() -> ExitCode {
    if let Err(error) = play(Options::parse()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

#[test]
fn two_bots_agree_on_a_winner() {
    let results = bot_against_bot();
    assert!(
        matches!(results[0], (Outcome::Winner(_), Some(_))),
        "{results:?}"
    );
    assert_eq!(results[0], results[1]);
}
