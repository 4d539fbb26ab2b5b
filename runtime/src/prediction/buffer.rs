//! One client's inputs on the server, waiting for their ticks.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use super::{
    MAX_ATTACHED_BYTES, MAX_REPEATED, Stamped, TICK_BITS, ViewTimestamp,
    input::{PeerInput, Press, Presses, present},
    input_rules, lag_order,
};
use crate::{
    clock::{Tick, widen},
    protocol::{PeerId, Stats, TypeRegistry},
    wire::{BitReader, Malformed, unzigzag},
    world::World,
};

/// An input stamped further ahead than this is refused.
const MAX_AHEAD: Duration = Duration::from_secs(1);
/// How long the last input is repeated in place of missing ones. After that they are neutral.
const MAX_GUESS: Duration = Duration::from_millis(250);

/// A jitter buffer for one client's inputs.
#[derive(Debug, Default)]
pub(crate) struct InputBuffer {
    /// Oldest first.
    waiting: VecDeque<Stamped>,
    /// The tick of the newest input received.
    newest: Tick,
    /// The input in use, and the tick on which it was taken up.
    current: Option<Stamped>,
    taken_on: Tick,
    presses: Presses,
    /// The tick of the press that the steps of this tick are given.
    pressed_on: Option<Tick>,
    /// The last tick whose input had to be guessed.
    pub(crate) guessed_on: Option<Tick>,
    /// The words that the game reads on this tick.
    presented: Vec<u32>,
    /// The entity types that the player draws with a delay of their own.
    pub(crate) lags: Arc<[(u16, f64)]>,
    /// The calls that came with the inputs taken up, each batch with its input's tick.
    pub(crate) attached: Vec<(Tick, Vec<u8>)>,
    spare: Vec<Stamped>,
    decoded: Vec<Stamped>,
}

impl InputBuffer {
    pub(crate) fn newest(&self) -> Tick {
        self.newest
    }

    /// The tick up to which every input that arrived has had its full effect.
    pub(crate) fn consumed(&self) -> Option<Tick> {
        let press = self.presses.earliest();
        let waiting = press.map(|press| Tick(press.tick.since(Tick(1))));
        waiting.or(self.current.as_ref().map(|current| current.tick))
    }

    /// Reads a datagram's inputs while the server's clock is at `now`.
    ///
    /// Returns `None` if it had none, and otherwise how many of them were new.
    pub(crate) fn read(
        &mut self,
        registry: &TypeRegistry,
        now: Tick,
        stats: &mut Stats,
        input: &mut BitReader<'_>,
    ) -> Result<Option<u64>, Malformed> {
        self.decode(registry, now, input)?;
        let mut new = (!self.decoded.is_empty()).then_some(0);
        let horizon = now + registry.rate.ticks(MAX_AHEAD) as u64;
        while let Some(stamped) = self.decoded.pop() {
            let is_new = stamped.tick > self.newest;
            new = new.map(|count| count + u64::from(is_new));
            // Late inputs leave on the next tick, so this bounds only a flood of them.
            let has_room = self.waiting.len() as u64 <= horizon.since(now) + MAX_REPEATED as u64;
            if is_new && stamped.tick <= horizon && has_room {
                self.newest = stamped.tick;
                self.waiting.push_back(stamped);
            } else {
                stats.inputs_refused += u64::from(is_new);
                self.spare.push(stamped);
            }
        }
        Ok(new)
    }

    fn decode(
        &mut self,
        registry: &TypeRegistry,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        while input.bit()? {
            if self.decoded.len() == MAX_REPEATED {
                return Err(Malformed("a datagram holds too many inputs"));
            }
            let mut stamped = self.spare.pop().unwrap_or_default();
            read_one(registry, now, self.decoded.last(), &mut stamped, input)?;
            self.decoded.push(stamped);
        }
        Ok(())
    }

    /// The tick of the next input, if it is due by `now`.
    pub(crate) fn next_due(&self, now: Tick) -> Option<Tick> {
        let next = self.waiting.front().map(|input| input.tick);
        next.filter(|&tick| tick <= now)
    }

    /// The tick up to which every input has had what effect it will, given that the next is of `next`.
    pub(crate) fn passed_before(&self, next: Tick) -> Tick {
        let press = self.presses.earliest().map(|press| press.tick);
        Tick(press.unwrap_or(next).since(Tick(1)))
    }

    /// Before this tick's steps: whether a write of `tick` would pass a press, or the input that it came `after`.
    pub(crate) fn precedes(&self, tick: Tick, after: Tick) -> bool {
        self.pressed_on.is_some_and(|press| press < tick)
            || self.current.as_ref().map_or(Tick(0), |it| it.tick) < after
    }

    /// Takes up the next input on the tick `now`.
    ///
    /// A late input stands in for the missing one, and its presses and calls still count.
    pub(crate) fn take(&mut self, registry: &TypeRegistry, now: Tick) {
        let Some(mut input) = self.waiting.pop_front() else {
            return;
        };
        let (tick, view) = (input.tick, input.view());
        (self.presses).collect(&registry.input, &input.words, false, Press { tick, view });
        if !input.attached.is_empty() {
            (self.attached).push((tick, std::mem::take(&mut input.attached)));
        }
        self.taken_on = now;
        self.spare.extend(self.current.replace(input));
    }

    /// The input of the tick `now`, and those that have come for the ticks after it.
    pub(super) fn upcoming(&self, now: Tick) -> impl Iterator<Item = &[u32]> {
        let waiting = (self.waiting.iter().zip(1..)).take_while(move |(it, n)| it.tick == now + *n);
        let all = [&*self.presented]
            .into_iter()
            .chain(waiting.map(|it| &*it.0.words));
        all.filter(|_| self.current.is_some())
    }

    /// Drops the presses that no step has taken yet.
    pub(crate) fn forget_presses(&mut self) {
        self.presses.forget();
    }

    /// Makes the input that was last taken up the one that the game reads for `peer`.
    pub(crate) fn present(
        &mut self,
        world: &mut World,
        peer: PeerId,
        stats: &mut Stats,
    ) -> Result<(), Malformed> {
        let (registry, now) = (&*world.registry, world.tick);
        let is_on_roster = world.peers.contains_key(&peer);
        let Some(current) = self.current.as_mut().filter(|_| is_on_roster) else {
            return Ok(());
        };
        if now.since(self.taken_on) as f64 > registry.rate.ticks(MAX_GUESS) {
            current.words.clone_from(&world.code.neutral_input);
        }
        self.presented.clone_from(&current.words);
        let press = self.presses.hand_out(&registry.input, &mut self.presented);

        self.pressed_on = press.map(|press| press.tick);

        // A guess assumes that the player's view has kept pace.
        let guess = current.view() + now.since(current.tick) as f64;
        let view = press.map_or(guess, |press| press.view);
        let (viewer, lags) = (Some(peer), self.lags.clone());
        if let Some(input) = world.peer_state_mut::<PeerInput>(peer) {
            input.is_guessed = current.tick != now;
            input.pressed_on = self.pressed_on;
            input.stamp = Some(ViewTimestamp { viewer, view, lags });
        }
        if current.tick != now {
            self.guessed_on = Some(now);
        }
        stats.inputs_due += 1;
        stats.inputs_late += u64::from(current.tick != now);
        present(world, peer, &self.presented)
    }
}

/// A datagram's inputs, oldest first, for a reader that will not play them.
#[cfg(feature = "cli")]
pub(crate) fn read_inputs(
    registry: &TypeRegistry,
    now: Tick,
    input: &mut BitReader<'_>,
) -> Result<Vec<Stamped>, Malformed> {
    let mut buffer = InputBuffer::default();
    buffer.decode(registry, now, input)?;
    buffer.decoded.reverse();
    Ok(buffer.decoded)
}

/// Reads the input before `later`, or else the first of its datagram.
fn read_one(
    registry: &TypeRegistry,
    now: Tick,
    later: Option<&Stamped>,
    stamped: &mut Stamped,
    input: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    let tick = match later {
        None => Some(widen(input.bits(TICK_BITS)?, TICK_BITS, now.0)),
        Some(later) => later.tick.0.checked_sub(1),
    };
    stamped.tick = Tick(tick.ok_or(Malformed("an input is older than the session"))?);
    stamped.words.clear();
    let (base, rules) = (later.map(|later| &*later.words), input_rules(registry));
    (registry.input).read(base, input, rules, &mut stamped.words)?;
    if registry.stamps_views() {
        let change = unzigzag(input.golomb_u32(lag_order(later.is_none()))?);
        stamped.lag = later.map_or(0, |later| later.lag).wrapping_add(change);
    }
    if registry.has_input_calls {
        let length = input.golomb_u32(0)? as usize;
        if length > MAX_ATTACHED_BYTES {
            return Err(Malformed("an input carries too many calls"));
        }
        stamped.attached = input.bytes(length)?;
    }
    Ok(())
}
