//! The session around the matches: character select, pausing and rematch, as ordinary RPCs.

use tickwire::prelude::*;

use crate::{
    duel::{Duel, Goal, Pad},
    fighter::{Character, Fighter},
};

/// On long links, a little more input delay is better than stalls.
pub fn match_config(players: usize) -> MatchConfig {
    MatchConfig::rollback().players(players).max_input_delay(6)
}

#[net_game(schema = "net.toml")]
#[derive(Default)]
pub struct Dojo {
    /// The players who are ready, and whom they chose.
    #[replicated]
    pub picks: Vec<(PeerId, Character)>,
    /// Whether the second fighter is played by the rules themselves.
    #[server_only]
    has_bot: bool,
}

#[derive(Wire, Clone, Copy)]
pub enum Playback {
    Pause,
    Step,
    Resume,
}

#[net_game]
impl Dojo {
    pub fn against_a_bot() -> Self {
        Self {
            has_bot: true,
            ..Self::default()
        }
    }

    /// The match starts when everyone has chosen. Choosing again after it is a rematch.
    #[rpc(to = Server, require_owner = false)]
    pub fn choose(&mut self, cx: &mut ServerCx<Self>, character: Character) {
        let Some(peer) = cx.sender().filter(|_| cx.matches().is_empty()) else {
            return;
        };
        self.picks.retain(|pick| pick.0 != peer);
        self.picks.push((peer, character));
        if self.picks.len() + usize::from(self.has_bot) < 2 {
            return;
        }
        self.picks.sort_by_key(|pick| pick.0);
        let (peers, mut fighters): (Vec<_>, Vec<_>) = (self.picks.drain(..))
            .map(|(peer, character)| (peer, Fighter::new(character)))
            .unzip();
        if self.has_bot {
            fighters.push(Fighter::new(Character::nth(cx.tick().0 as usize)));
        }
        let config = match_config(peers.len());
        (cx.start_match(Duel::new(fighters, Goal::Wins(2)), &peers, config))
            .expect("the players are here, and in no match");
    }

    #[rpc(to = Server, require_owner = false)]
    pub fn control(&mut self, cx: &mut ServerCx<Self>, playback: Playback) {
        for id in cx.matches() {
            let done = match playback {
                Playback::Pause => cx.pause_match(id),
                Playback::Step => cx.step_match(id),
                Playback::Resume => cx.resume_match(id),
            };
            done.expect("the match is running");
        }
    }

    #[on(peer_left)]
    fn forget(&mut self, _cx: &mut ServerCx<Self>, peer: PeerId) {
        self.picks.retain(|pick| pick.0 != peer);
    }

    #[on(tick)]
    fn mend(&mut self, cx: &mut ServerCx<Self>) {
        for (_, event) in cx.match_events() {
            if let MatchEvent::Desync(desync) = event {
                desync
                    .peer
                    .into_iter()
                    .for_each(|peer| cx.resync_match(peer));
            }
        }
    }
}
