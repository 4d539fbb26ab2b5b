//! A client's frames of its set, and the other players' inputs in them.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use super::{Frame, Manner, Member, Motion, sender::FRAMES_KEPT};
use crate::{
    clock::Tick,
    prediction::input::{PeerInput, Presses, present},
    protocol::{AnyId, PeerId, TypeRegistry},
    wire::{BitReader, Malformed},
    world::World,
};

/// How long another player's last input is repeated. After that it is neutral.
const MAX_GUESS: Duration = Duration::from_millis(500);
/// A set ends once its newest frame is this far behind the prediction.
const MAX_AGE: Duration = Duration::from_millis(1500);

/// A client's end of its set.
#[derive(Debug, Default)]
pub(in crate::prediction) struct SetReceiver {
    /// Oldest first.
    frames: VecDeque<Arc<Frame>>,
    /// The tick of a frame that has yet to be acknowledged.
    pub(in crate::prediction) news: Option<Tick>,
    /// The last player whose input was not as guessed, and the tick of the frame that said so.
    pub(in crate::prediction) surprise: Option<(Tick, PeerId)>,
    /// The players whose inputs the world holds.
    presented: Vec<PeerId>,
}

impl SetReceiver {
    /// Reads what follows the tag.
    pub(in crate::prediction) fn read(
        &mut self,
        world: &World,
        near: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        let kept = self.frames.iter().rev().map(|it| &**it);
        let Some(frame) = Frame::read(&world.registry, near, kept, input)? else {
            return Ok(());
        };
        input.finish()?;
        if let Some(last) = self.frames.back() {
            if frame.tick <= last.tick {
                return Ok(());
            }
            let is_surprise = |(peer, inputs): &&(PeerId, Vec<_>)| {
                let mut ticks = (0..=inputs.len() as u64).map(|it| frame.tick + it);
                ticks.any(|tick| {
                    last.input(&world.registry, *peer, tick)
                        != frame.input(&world.registry, *peer, tick)
                })
            };
            let surprise = frame.inputs.iter().find(is_surprise);
            self.surprise = surprise.map(|it| (frame.tick, it.0)).or(self.surprise);
        }
        if self.frames.len() == 2 * FRAMES_KEPT {
            self.frames.pop_front();
        }
        self.news = Some(frame.tick);
        self.frames.push_back(Arc::new(frame));
        Ok(())
    }

    /// Whether a player's input has changed in the `window` of ticks up to `tick`, as far as frames tell.
    pub(in crate::prediction) fn has_surprised(
        &self,
        peer: PeerId,
        tick: Tick,
        window: u64,
    ) -> bool {
        let recent = self
            .frames
            .iter()
            .filter(|it| tick.since(it.tick) <= window);
        let mut inputs = recent
            .flat_map(|it| &it.inputs)
            .filter(|it| it.0 == peer)
            .map(|it| &it.1[0]);
        inputs
            .next()
            .is_some_and(|first| inputs.any(|it| it != first))
    }

    /// The newest frame, while there is a set.
    pub(in crate::prediction) fn newest(&self, world: &World) -> Option<&Arc<Frame>> {
        let is_fresh =
            |it: &Frame| world.tick.since(it.tick) as f64 <= world.registry.rate.ticks(MAX_AGE);
        self.frames
            .back()
            .filter(|it| !it.members.is_empty() && is_fresh(it))
    }

    /// Gives the world the other players' inputs for its tick.
    pub(in crate::prediction) fn present(&mut self, world: &mut World) -> Result<(), Malformed> {
        let frame = self.newest(world).cloned();
        let forwarded = frame.iter().flat_map(|it| &it.inputs);
        for peer in self
            .presented
            .drain(..)
            .filter(|&peer| forwarded.clone().all(|it| it.0 != peer))
        {
            world.peer_state_mut::<PeerInput>(peer).map(std::mem::take);
        }
        let Some(frame) = &frame else { return Ok(()) };
        let local = world.local_peer;
        for (peer, inputs) in frame.inputs.iter().filter(|it| Some(it.0) != local) {
            let words = frame.input(&world.registry, *peer, world.tick);
            present(
                world,
                *peer,
                &words.unwrap_or_else(|| world.code.neutral_input.clone()),
            )?;
            let is_guessed = world.tick.since(frame.tick) >= inputs.len() as u64;
            if let Some(input) = world.peer_state_mut::<PeerInput>(*peer) {
                input.is_guessed = is_guessed;
            }
            self.presented.push(*peer);
        }
        Ok(())
    }

    /// The riders that are not predicted, each with where it was on its carrier, and whether the `view` has
    /// reached that. If not, the carrier was not in the set at the view.
    pub(in crate::prediction) fn carried(
        &self,
        world: &World,
        view: &dyn Fn(u16) -> f64,
    ) -> Vec<(AnyId, Motion, bool)> {
        let mut found = Vec::new();
        if self.newest(world).is_none() {
            return found;
        }
        for (index, frame) in self.frames.iter().enumerate() {
            for &Member { id, mut motion, .. } in frame
                .members
                .iter()
                .filter(|it| it.manner == Manner::Carried)
            {
                let due = self
                    .frames
                    .iter()
                    .rposition(|it| it.tick.position() <= view(id.kind));
                let lacks_carrier =
                    |frame: &Frame| motion.carrier.and_then(|it| frame.member(it)).is_none();
                if due == Some(index) {
                    let next = self.frames.get(index + 1).unwrap_or(frame);
                    let later = next.member(id).filter(|it| {
                        it.manner == Manner::Carried && it.motion.carrier == motion.carrier
                    });
                    let fraction = (view(id.kind) - frame.tick.position())
                        / next.tick.since(frame.tick).max(1) as f64;
                    let to = later.map_or(motion.position, |it| it.motion.position);
                    motion.position = motion.position.lerp(to, fraction.min(1.0) as f32);
                    found.push((id, motion, true));
                } else if due.is_none_or(|it| it < index && lacks_carrier(&self.frames[it])) {
                    found.push((id, motion, false));
                }
            }
        }
        found
    }
}

impl Frame {
    /// A player's input for a tick from this frame's on. A guess presses nothing.
    fn input(&self, registry: &TypeRegistry, peer: PeerId, tick: Tick) -> Option<Vec<u32>> {
        let ((_, inputs), age) = (
            self.inputs.iter().find(|it| it.0 == peer)?,
            tick.since(self.tick),
        );
        if let Some(known) = inputs.get(age as usize) {
            return Some(known.clone());
        }
        let mut guess = inputs
            .last()
            .filter(|_| age as f64 <= registry.rate.ticks(MAX_GUESS))?
            .clone();
        Presses::default().hand_out(&registry.input, &mut guess);
        Some(guess)
    }
}
