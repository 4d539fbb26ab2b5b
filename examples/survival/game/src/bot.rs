//! A player that gathers either wood or berries, and so must trade before it can cook.

use survival_parts::{Deposit, REACH, Reply};
use tickwire::prelude::*;

use crate::{
    Action, Controls, Island, Offer, Recipe, Survivor,
    items::{BERRY, STEW, WOOD},
};

/// How many ticks a bot waits after a reply.
const PAUSE: u64 = 25;

/// What became of a bot's requests.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Calls made.
    pub asked: u32,
    /// Calls that the server answered, with a yes or a no.
    pub answered: u32,
    /// Items gathered.
    pub gathered: u32,
    /// Items crafted.
    pub crafted: u32,
    /// Offers bought.
    pub bought: u32,
}

/// Plays one client, with one request under way at a time.
#[derive(Default)]
pub struct Bot {
    /// How it has done.
    pub tally: Tally,
    /// Has it stand still and ask for nothing more.
    pub is_resting: bool,
    waiting: Option<(Action, Pending<Reply>)>,
    next_request: Tick,
}

impl Bot {
    /// Whether a reply has yet to come.
    pub fn is_waiting(&self) -> bool {
        self.waiting.is_some()
    }

    /// Call it once a frame.
    pub fn play(&mut self, net: &mut Session<Island>) {
        let now = net.world().tick();
        self.take_reply(now);
        let (way, action) = plan(net).filter(|_| !self.is_resting).unwrap_or_default();
        let has_arrived = way.length() < REACH / 5.0;
        let walk = if has_arrived { Vec2::ZERO } else { way };
        let walk = walk.clamp_length_max(1.0);
        net.set_input(Controls { walk });
        if has_arrived && !self.is_waiting() && now >= self.next_request {
            self.waiting = action.and_then(|it| Some((it, it.send(net)?)));
            self.tally.asked += u32::from(self.is_waiting());
        }
    }

    fn take_reply(&mut self, now: Tick) {
        let Some((action, reply)) = &mut self.waiting else {
            return;
        };
        let Some(outcome) = reply.poll() else { return };
        self.tally.answered += u32::from(outcome.is_ok());
        match (action, outcome) {
            (Action::Gather(_), Ok(Ok(found))) => self.tally.gathered += u32::from(found.count),
            (Action::Craft(_), Ok(Ok(_))) => self.tally.crafted += 1,
            (Action::Buy(..), Ok(Ok(_))) => self.tally.bought += 1,
            _ => {}
        }
        (self.waiting, self.next_request) = (None, now + PAUSE);
    }
}

/// The way to where the bot should be, and what to do there.
fn plan(net: &Session<Island>) -> Option<(Vec2, Option<Action>)> {
    let (peer, me) = (net.local_peer()?, net.get(net.mine::<Survivor>()?)?);
    let (here, seat) = (me.spot.place(), Survivor::seat(peer));
    let is_seller = peer.get() % 2 == 0;
    let [goods, price] = [WOOD.times(2), BERRY.times(2)];
    let (offer, trade) = (Offer { goods, price }, if is_seller { WOOD } else { BERRY });
    let beside = |place: Vec2| place + seat * 0.7 - here;

    Some(if me.pack.count(STEW) > 0 && me.health.percent() <= 70 {
        (Vec2::ZERO, Some(Action::Eat))
    } else if Recipe::Stew.cost().iter().all(|&it| me.pack.has(it)) {
        (seat - here, Some(Action::Craft(Recipe::Stew)))
    } else if me.pack.count(trade) < 4 {
        let deposits = net.view::<Deposit>();
        let useful = deposits.filter(|(_, it)| it.item == trade && it.health.percent() > 0);
        let (id, it) = useful.min_by_key(|(_, it)| it.spot.place().distance(seat) as u32)?;
        (beside(it.spot.place()), Some(Action::Gather(id)))
    } else if is_seller {
        let post = me.offer.is_none().then_some(Action::Post(offer));
        (seat - here, post)
    } else {
        match (net.view::<Survivor>()).find(|(_, it)| it.offer == Some(offer)) {
            Some((id, it)) => (beside(it.spot.place()), Some(Action::Buy(id, offer))),
            None => (seat - here, None),
        }
    })
}
