//! A client's inputs: quantised once, stamped with a tick, and repeated until acknowledged.

use std::{collections::VecDeque, time::Duration};

use super::{
    MAX_REPEATED, Stamped, TICK_BITS, VIEW_STEPS,
    input::{PeerInput, Press, Presses, present},
    input_rules, lag_order,
};
use crate::{
    clock::Tick,
    protocol::TypeRegistry,
    wire::{BitWriter, Malformed, Plain, Wire, zigzag},
    world::{GameCode, RowPacker, World, check_value},
};

/// How long inputs are kept, to be sent again or replayed. It bounds the work of a replay.
pub(super) const HISTORY: Duration = Duration::from_secs(2);

/// A client's input history, which it sends redundantly and replays from.
pub(crate) struct InputSender {
    packed: RowPacker,
    /// The controls as the game last set them.
    held: Option<Vec<u32>>,
    has_changed: bool,
    presses: Presses,
    /// Follows the buttons as the game sets them, which may be before their turn.
    given: Presses,
    /// Oldest first.
    history: VecDeque<Stamped>,
    /// The server has every input up to this tick.
    acked: Tick,
}

impl InputSender {
    pub(crate) fn new(registry: &TypeRegistry) -> Self {
        Self {
            packed: RowPacker::new(input_rules(registry).limits),
            held: None,
            has_changed: false,
            presses: Presses::default(),
            given: Presses::default(),
            history: VecDeque::new(),
            acked: Tick(0),
        }
    }

    /// A sender for a new connection, which holds the same controls.
    pub(crate) fn restarted(self, registry: &TypeRegistry) -> Self {
        Self {
            held: self.held,
            ..Self::new(registry)
        }
    }

    /// Whether an input is sent on every tick.
    pub(crate) fn is_active(&self) -> bool {
        self.held.is_some()
    }

    /// Starts sending, with the neutral input if the game has set none.
    pub(crate) fn activate(&mut self, code: &GameCode) {
        self.held.get_or_insert_with(|| code.neutral_input.clone());
    }

    /// Quantises the controls, unless they break a limit.
    pub(crate) fn pack(&mut self, world: &mut World, input: &impl Wire) -> Option<Vec<u32>> {
        self.packed.clear();
        self.packed.field(input, &Plain);
        let registry = world.registry.clone();
        let (form, rules) = (&registry.input, input_rules(&registry));
        let item = || "the input".to_owned();
        let checked = check_value(world, &self.packed, 0, form, rules, item);
        checked.map_err(|warning| world.warn_once(warning)).ok()?;
        Some(self.packed.words().to_vec())
    }

    /// Takes the controls that the player gave on seeing `view`.
    pub(crate) fn set(&mut self, world: &World, words: Vec<u32>, view: f64) {
        let (form, tick) = (&world.registry.input, world.tick);
        (self.presses).collect(form, &words, true, Press { tick, view });
        self.has_changed |= self.held.as_ref() != Some(&words);
        self.held = Some(words);
    }

    /// Whether the next controls that the game has set press a button.
    pub(crate) fn is_press(&mut self, world: &World, words: &[u32]) -> bool {
        let press = Press {
            tick: world.tick,
            view: 0.0,
        };
        self.given.forget();
        self.given
            .collect(&world.registry.input, words, true, press);
        self.given.earliest().is_some()
    }

    pub(crate) fn holds(&self, words: &[u32]) -> bool {
        self.held.as_deref() == Some(words)
    }

    /// The tick of the last press or call that the writes of `tick` follow, if the server may lack it.
    pub(crate) fn unacked_event(&self, tick: Tick) -> Option<Tick> {
        let mut unacked = self
            .history
            .iter()
            .rev()
            .take_while(|it| it.tick > self.acked);
        let last = unacked.find(|it| !it.attached.is_empty() || (it.has_press && it.tick < tick));
        last.map(|it| it.tick)
    }

    /// Whether the controls have changed since the last tick.
    pub(crate) fn has_changed(&self) -> bool {
        self.has_changed
    }

    /// Whether a press is waiting for its tick.
    pub(crate) fn has_presses(&self) -> bool {
        self.presses.earliest().is_some()
    }

    /// The tick of the newest input.
    pub(crate) fn newest(&self) -> Option<Tick> {
        self.history.back().map(|input| input.tick)
    }

    /// Whether the input of any of these `ticks` differs from the one before, or has calls.
    pub(super) fn changes_in(&self, ticks: std::ops::RangeInclusive<Tick>) -> bool {
        let mut pairs = self.history.iter().zip(self.history.iter().skip(1));
        pairs.any(|(old, new)| {
            ticks.contains(&new.tick) && (old.words != new.words || !new.attached.is_empty())
        })
    }

    /// Whether the server may lack an input that has calls.
    pub(crate) fn has_unacked_calls(&self) -> bool {
        (self.history.iter()).any(|it| it.tick > self.acked && !it.attached.is_empty())
    }

    /// Drops the presses that no tick has taken yet.
    pub(crate) fn forget_presses(&mut self) {
        self.presses.forget();
    }

    /// Fixes the input of the world's tick. `view` is what was last drawn.
    pub(crate) fn stamp(&mut self, world: &World, view: f64, attached: &[u8]) {
        let Some(held) = &self.held else { return };
        let is_full = self.history.len() as f64 > world.registry.rate.ticks(HISTORY);
        let mut input = self.history.pop_front_if(|_| is_full).unwrap_or_default();
        (input.tick, self.has_changed) = (world.tick, false);
        input.words.clone_from(held);
        let form = &world.registry.input;
        let press = self.presses.hand_out(form, &mut input.words);
        input.has_press = press.is_some();
        world.local_ids.translate_value(form, &mut input.words);
        let view = press.map_or(view, |press| press.view);
        input.lag = ((world.tick.position() - view) * VIEW_STEPS) as i32;
        attached.clone_into(&mut input.attached);
        self.history.push_back(input);
    }

    /// Makes the input of the world's tick the one that the game reads. For a tick that had none,
    /// that is the neutral one.
    pub(crate) fn present(&self, world: &mut World) -> Result<(), Malformed> {
        let Some(peer) = world.local_peer.filter(|_| self.is_active()) else {
            return Ok(());
        };
        let index = (self.history).binary_search_by_key(&world.tick, |input| input.tick);
        let input = index.ok().map(|index| &self.history[index]);
        if let Some(entry) = world.peer_state_mut::<PeerInput>(peer) {
            entry.pressed_on = input.filter(|it| it.has_press).map(|it| it.tick);
        }
        match input {
            Some(input) => present(world, peer, &input.words),
            None => present(world, peer, &world.code.clone().neutral_input),
        }
    }

    pub(crate) fn handle_ack(&mut self, tick: Tick) {
        self.acked = self.acked.max(tick);
    }

    /// Writes the unacknowledged inputs, newest first, each against the one after it, for as long
    /// as their ticks are consecutive and `out` stays within `max_bits`.
    pub(crate) fn write(&self, registry: &TypeRegistry, max_bits: usize, out: &mut BitWriter) {
        let mut later: Option<&Stamped> = None;
        for input in self.history.iter().rev().take(MAX_REPEATED) {
            if input.tick <= self.acked || later.is_some_and(|later| input.tick + 1 != later.tick) {
                break;
            }
            let before = out.len();
            out.bit(true);
            if later.is_none() {
                out.bits(input.tick.0, TICK_BITS);
            }
            let base = later.map(|later| &*later.words);
            registry.input.write(&input.words, base, out);
            if registry.stamps_views() {
                let change = input.lag.wrapping_sub(later.map_or(0, |later| later.lag));
                out.golomb(zigzag(change).into(), lag_order(later.is_none()));
            }
            if registry.has_input_calls {
                out.golomb(input.attached.len() as u64, 0);
                out.bytes(&input.attached);
            }
            if out.len() >= max_bits {
                out.truncate(before);
                break;
            }
            later = Some(input);
        }
        out.bit(false);
    }
}
