//! Sends one client the frames of its set.

use std::{collections::VecDeque, time::Duration};

use super::{
    Ahead, Frame, Manner, Member,
    choose::{Chooser, Viewer},
    frame::MAX_INPUTS,
};
use crate::{
    clock::Tick,
    prediction::{InputBuffer, Prediction, input_rules},
    protocol::{AnyId, PeerId},
    transport::MAX_DATAGRAM,
    wire::{BitWriter, Packer, Unpacker},
    world::World,
};

/// How many frames are kept as baselines. The client keeps twice as many.
pub(super) const FRAMES_KEPT: usize = 32;
/// The bits that the members may take with no baseline. The rest of a datagram is for inputs and rules.
const MEMBER_BITS: usize = (MAX_DATAGRAM - 200) * 8;
/// What a body's motion takes while it is awake, so that none has to leave the set on waking.
const BODY_BITS: usize = 14 * 33;
const MAX_GLIDE: Duration = Duration::from_secs(4);

/// On the server, for each peer: the shared part of its input of this tick, and of those that wait.
#[derive(Default)]
pub(in crate::prediction) struct SharedInputs(Vec<Vec<u32>>);

/// The server's end of one client's set.
#[derive(Default)]
pub(crate) struct SetSender {
    chooser: Chooser,
    sent: VecDeque<Frame>,
    acked: Tick,
    /// In bits. Frames are skipped while it is negative.
    credit: isize,
    /// The datagram of this send, if it is not empty.
    pub(crate) packet: BitWriter,
}

impl SetSender {
    /// Whether any client may have a set.
    pub(crate) fn is_needed(world: &World) -> bool {
        !world.state::<Prediction>().marks.is_empty()
            || (world.registry.predicts && world.mechanics().is_some_and(|it| it.is_in_use(world)))
    }

    /// Notes what may be forwarded of a peer's inputs on this send.
    pub(crate) fn share_inputs(world: &mut World, peer: PeerId, inputs: &InputBuffer) {
        let Some(share) = world.code.share_input else {
            return;
        };
        let (rules, code) = (input_rules(&world.registry), world.code.clone());
        let shared = inputs
            .upcoming(world.tick)
            .take(MAX_INPUTS)
            .map_while(|words| {
                let mut packer = Packer::new(rules.limits);
                share(Unpacker::new(words, rules), &mut packer).ok()?;
                code.registry.input.check(packer.words(), rules).ok()?;
                Some(packer.words().to_vec())
            });
        // An input's `Wire` impl may be the game's own code.
        let shared = world.contain(|| "the input".to_owned(), |_| shared.collect());
        if let Some(place) = world.peer_state_mut(peer) {
            *place = SharedInputs(shared.unwrap_or_default());
        }
    }

    /// The client had the frame of `tick` when it made its input for `input_tick`.
    pub(crate) fn handle_ack(
        &mut self,
        world: &mut World,
        peer: PeerId,
        [tick, input_tick]: [Tick; 2],
    ) {
        let Some(frame) = (self.sent.iter()).find(|it| it.tick == tick && tick > self.acked) else {
            return;
        };
        self.acked = tick;
        // A rider is drawn on its carrier, wherever that is.
        let is_ahead = |it: &&Member| {
            let chain = std::iter::successors(Some(*it), |it| frame.member(it.motion.carrier?));
            let root = chain.take(frame.members.len()).last().unwrap_or(it);
            matches!(root.manner, Manner::Simulated | Manner::Stepped)
                && (it.manner != Manner::Stepped || world.owner_of(it.id) != Some(peer))
        };
        let members = Vec::from_iter(frame.members.iter().filter(is_ahead).map(|it| it.id));
        let memory = world.registry.rate.ticks(MAX_GLIDE) as u64;
        let now = input_tick.max(world.tick);
        if let Some(ahead) = world.peer_state_mut::<Ahead>(peer) {
            ahead.follow(&members, now, memory);
        }
    }

    /// Writes the [`packet`](Self::packet) of this send, within an `income` of bits for each.
    pub(crate) fn write(
        &mut self,
        world: &World,
        (peer, round_trip): (PeerId, Duration),
        income: isize,
        is_told_of: &dyn Fn(AnyId) -> bool,
    ) {
        self.packet.clear();
        self.credit = (self.credit + income).min(income);
        if self.credit <= 0 || (self.sent.is_empty() && !Self::is_needed(world)) {
            return;
        }
        let (registry, out, mut bits) = (&world.registry, &mut self.packet, 0);
        let viewer = Viewer {
            world,
            peer,
            round_trip,
            is_told_of,
        };
        let members = self.chooser.choose(&viewer, |member| {
            out.clear();
            let (fields, motion) = (member.fields.clone(), Default::default());
            registry.write_id(member.id, out);
            Member {
                fields,
                motion,
                ..*member
            }
            .write(registry, None, out);
            bits += out.len()
                + if member.manner == Manner::Stepped {
                    0
                } else {
                    BODY_BITS
                };
            bits <= MEMBER_BITS
        });
        out.clear();
        let base = self.sent.iter().find(|it| it.tick == self.acked);
        // It ends once the client has had an empty frame, and no other is on its way.
        let mut unsure = self.sent.iter().filter(|it| it.tick >= self.acked);
        if members.is_empty()
            && (self.sent.is_empty() || (base.is_some() && unsure.all(|it| it.members.is_empty())))
        {
            return self.sent.clear();
        }

        let empty = Frame::default();
        let base = base.filter(|it| !it.members.is_empty()).unwrap_or(&empty);
        let mut frame = Frame {
            tick: world.tick,
            inputs: forwarded(world, &members),
            rules: world
                .mechanics()
                .map(|it| it.rules(world))
                .unwrap_or_default()
                .into(),
            members,
        };
        let mut fits = |frame: &Frame| {
            self.packet.clear();
            frame.write(registry, base, &mut self.packet);
            self.packet.len() <= MAX_DATAGRAM * 8
        };
        // The inputs that wait give way first, and then those that are in use.
        while !fits(&frame) {
            if let Some((_, inputs)) = frame.inputs.iter_mut().find(|it| it.1.len() > 1) {
                inputs.truncate(1);
            } else if frame.inputs.pop().is_none() {
                return self.packet.clear();
            }
        }
        self.credit -= self.packet.len() as isize;
        if self.sent.len() == FRAMES_KEPT {
            self.sent.pop_front();
        }
        self.sent.push_back(frame);
    }
}

/// The inputs of the players whose steps a client runs.
fn forwarded(world: &World, members: &[Member]) -> Vec<(PeerId, Vec<Vec<u32>>)> {
    let stepped = members.iter().filter(|it| it.fields.is_some());
    let owners =
        std::collections::BTreeSet::from_iter(stepped.filter_map(|it| world.owner_of(it.id)));
    let inputs = owners.into_iter().filter_map(|peer| {
        let SharedInputs(inputs) = world.peer_state(peer)?;
        (!inputs.is_empty()).then(|| (peer, inputs.clone()))
    });
    inputs.collect()
}
