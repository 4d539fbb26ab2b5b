//! Puts the messages that come over one connection together again.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
};

use super::{
    Message, MessageKind, MessageLane, Progress, QueuedMessage, To, Transfer,
    sender::{FRAGMENT_BYTES, LENGTH_ORDER, SEQUENCED},
    window::{Charge, RELIABLE_WINDOW, Window},
};
use crate::{
    protocol::{OUT_OF_PLACE, PeerId, Sequencer, Tag, TypeRegistry},
    wire::{BitReader, BitWriter, Malformed},
};

/// The most that a client holds of messages that it cannot hand to the game yet.
const CLIENT_WINDOW: usize = 256 << 20;
/// The most bytes of unreliable messages that are incomplete, or that wait to be passed on.
const UNRELIABLE_WINDOW: usize = 2 << 20;
/// The most unreliable messages that may be incomplete.
const MAX_INCOMPLETE: usize = 16;
/// How many senders are remembered. A datagram that is later than so many others is taken for a repeat anyway.
const MAX_SEQUENCES: usize = 128 + MAX_INCOMPLETE;

/// A receipt waits until it is for this much. The window has room for that and a whole message.
const MIN_RECEIPT: usize = 64 * 1024;

/// What precedes a message's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Heading {
    sender: Option<PeerId>,
    to: To,
    kind: MessageKind,
    length: usize,
}

impl Heading {
    fn queued(self, bytes: Vec<u8>, charge: Charge) -> QueuedMessage {
        let message = Message {
            sender: self.sender,
            kind: self.kind,
            bytes: Arc::new(bytes),
        };
        QueuedMessage {
            message,
            to: self.to,
            charge: Arc::new(charge),
        }
    }
}

/// An unreliable message of which some fragments have come.
#[derive(Debug)]
struct Incomplete {
    /// The number of its first datagram.
    number: u64,
    heading: Heading,
    fragments: BTreeMap<u64, Vec<u8>>,
    charge: Charge,
}

/// Reassembles the fragments of one connection's messages.
#[derive(Debug)]
pub(crate) struct MessageReceiver {
    /// What the other end itself sends.
    own: Reassembler,
    /// On a client: what the server passes on from other players.
    relayed: Option<Box<Reassembler>>,
}

impl MessageReceiver {
    /// On the server, `client` is the peer at the other end.
    pub(crate) fn new(
        registry: &TypeRegistry,
        client: Option<PeerId>,
        datagram_count: u64,
    ) -> Self {
        let lane = |lane: MessageLane| Reassembler {
            client,
            streams: registry.message_streams(lane == MessageLane::Relayed),
            fragment_tag: lane.fragment_tag(),
            arriving: [None, None],
            reliable: Window::default(),
            unreceipted: 0,
            unreliable: Window::default(),
            sequencer: Sequencer::after(datagram_count),
            incomplete: VecDeque::new(),
            latest: VecDeque::new(),
        };
        let (own, relayed) = match client {
            Some(_) => (MessageLane::Client, None),
            None => (
                MessageLane::Server,
                Some(Box::new(lane(MessageLane::Relayed))),
            ),
        };
        let own = lane(own);
        Self { own, relayed }
    }

    /// Reads a piece of a message. Returns the message that it completes.
    pub(crate) fn read(
        &mut self,
        stream: Option<u8>,
        packet: &[u8],
    ) -> Result<Option<QueuedMessage>, Malformed> {
        let input = &mut BitReader::new(packet);
        let tag = Tag::read(input)?;
        let relayed = self.relayed.as_deref_mut().filter(|lane| match stream {
            Some(stream) => lane.streams.contains(&stream),
            None => tag == lane.fragment_tag,
        });
        (relayed.unwrap_or(&mut self.own)).read(tag, stream, packet, input)
    }

    /// Writes a receipt for the messages that have been handled or passed on, if one is due.
    pub(crate) fn poll_receipt(&mut self) -> Option<(u8, BitWriter)> {
        let own = &mut self.own;
        if own.unreceipted < MIN_RECEIPT {
            return None;
        }
        let freed = own.unreceipted - own.reliable.used();
        (freed >= MIN_RECEIPT).then(|| {
            own.unreceipted -= freed;
            let mut out = BitWriter::default();
            Tag::Receipt.write(&mut out);
            out.golomb(freed as u64, LENGTH_ORDER);
            (own.streams[0], out)
        })
    }

    /// A client's own peer is `me`.
    pub(crate) fn transfers(&self, me: Option<PeerId>) -> impl Iterator<Item = Transfer> {
        let lanes = [&self.own].into_iter().chain(self.relayed.as_deref());
        let arriving = lanes.flat_map(|lane| lane.arriving.iter().flatten());
        arriving.map(move |(heading, bytes, _)| Transfer {
            sender: heading.sender,
            to: me.map_or(heading.to, To::Peer),
            is_incoming: true,
            progress: Progress {
                done: bytes.len(),
                total: heading.length,
            },
        })
    }
}

/// What a server has of a client's messages and has not handled, in a form that another server can take up.
#[cfg(quic)]
#[derive(crate::Wire)]
pub(crate) struct UnfinishedMessages {
    /// Each with its stream.
    pieces: Vec<(u8, Vec<u8>)>,
    unreceipted: u64,
}

#[cfg(quic)]
impl MessageReceiver {
    /// The `whole` ones are bulk messages that wait for their turn.
    pub(crate) fn unfinished(&self, whole: &VecDeque<QueuedMessage>) -> UnfinishedMessages {
        use super::sender::first_piece;
        let Reassembler {
            streams,
            arriving,
            unreceipted,
            ..
        } = &self.own;
        let whole = whole.iter().map(|it| {
            (
                streams[1],
                first_piece(it.to, it.message.bytes.len(), &it.message.bytes),
            )
        });
        let begun = streams.iter().zip(arriving).filter_map(|(&stream, it)| {
            it.as_ref()
                .map(|(heading, bytes, _)| (stream, first_piece(heading.to, heading.length, bytes)))
        });
        UnfinishedMessages {
            pieces: whole.chain(begun).collect(),
            unreceipted: *unreceipted as u64,
        }
    }

    /// Gives the whole ones.
    pub(crate) fn take_up(
        &mut self,
        unfinished: UnfinishedMessages,
    ) -> Result<VecDeque<QueuedMessage>, Malformed> {
        let read = unfinished
            .pieces
            .iter()
            .filter_map(|(stream, piece)| self.read(Some(*stream), piece).transpose());
        let whole = read.collect();
        self.own.unreceipted = self
            .own
            .unreceipted
            .max((unfinished.unreceipted as usize).min(2 * RELIABLE_WINDOW));
        whole
    }
}

/// The messages of one lane.
#[derive(Debug)]
struct Reassembler {
    /// The client at the other end, if this is the server's.
    client: Option<PeerId>,
    streams: [u8; 2],
    fragment_tag: Tag,
    /// The message that is coming on each stream.
    arriving: [Option<(Heading, Vec<u8>, Charge)>; 2],
    reliable: Window,
    /// What has been charged to that window and has had no receipt.
    unreceipted: usize,
    unreliable: Window,
    sequencer: Sequencer,
    incomplete: VecDeque<Incomplete>,
    /// The number of each sender's latest sequenced message, the most recently used first.
    latest: VecDeque<(Option<PeerId>, u64)>,
}

impl Reassembler {
    fn read(
        &mut self,
        tag: Tag,
        stream: Option<u8>,
        packet: &[u8],
        input: &mut BitReader<'_>,
    ) -> Result<Option<QueuedMessage>, Malformed> {
        let index = self.streams.iter().position(|&it| Some(it) == stream);
        let index = match (tag, index) {
            _ if tag == self.fragment_tag && stream.is_none() => {
                return self.read_fragment(packet, input);
            }
            (Tag::Message, Some(index)) if self.arriving[index].is_none() => {
                let heading =
                    self.read_heading([MessageKind::Reliable, MessageKind::Bulk][index], input)?;
                let limit = self.client.map_or(CLIENT_WINDOW, |_| RELIABLE_WINDOW);
                let charge = self.reliable.charge(heading.length, limit);
                let charge = charge.ok_or(Malformed("too many messages are under way"))?;
                self.unreceipted = self.unreceipted.wrapping_add(Window::cost(heading.length));
                self.arriving[index] = Some((heading, Vec::new(), charge));
                index
            }
            (Tag::More, Some(index)) => index,
            _ => return Err(OUT_OF_PLACE),
        };
        let (heading, bytes, _) = self.arriving[index].as_mut().ok_or(OUT_OF_PLACE)?;
        let body = body(packet, input);
        if bytes.len() + body.len() > heading.length {
            return Err(Malformed("a message is longer than it said"));
        }
        bytes.extend_from_slice(body);
        let whole =
            self.arriving[index].take_if(|(heading, bytes, _)| bytes.len() == heading.length);
        Ok(whole.map(|(heading, bytes, charge)| heading.queued(bytes, charge)))
    }

    fn read_fragment(
        &mut self,
        packet: &[u8],
        input: &mut BitReader<'_>,
    ) -> Result<Option<QueuedMessage>, Malformed> {
        let number = self.sequencer.read_number(None, input)?;
        let mut heading = self.read_heading(MessageKind::Unreliable, input)?;
        let mut index = input.golomb(0)?;
        if index >= SEQUENCED {
            (heading.kind, index) = (MessageKind::Sequenced, index - SEQUENCED);
        }
        let body = body(packet, input);
        let count = heading.length.div_ceil(FRAGMENT_BYTES).max(1);
        let rest = || heading.length - index as usize * FRAGMENT_BYTES;
        if index >= count as u64 || body.len() != rest().min(FRAGMENT_BYTES) {
            return Err(Malformed("a fragment does not fit its message"));
        }
        let Some(number) = number.map(|number| number.wrapping_sub(index)) else {
            return Ok(None);
        };
        let is_it = |it: &Incomplete| it.number == number && it.heading == heading;
        let known = self.incomplete.iter().position(is_it);
        let Some(position) = known.or_else(|| self.start(number, heading)) else {
            return Ok(None);
        };
        let fragments = &mut self.incomplete[position].fragments;
        fragments.insert(index, body.to_vec());
        if fragments.len() < count {
            return Ok(None);
        }
        let whole = self
            .incomplete
            .remove(position)
            .filter(|it| it.heading.kind != MessageKind::Sequenced || self.is_latest(it));
        Ok(whole
            .map(|it| heading.queued(it.fragments.into_values().flatten().collect(), it.charge)))
    }

    /// Whether no later sequenced message has come from the same sender.
    fn is_latest(&mut self, message: &Incomplete) -> bool {
        let Incomplete {
            number,
            heading: Heading { sender, .. },
            ..
        } = *message;
        let last = self
            .latest
            .iter()
            .position(|it| it.0 == sender)
            .and_then(|it| self.latest.remove(it));
        let newest = last.map_or(number, |it| it.1.max(number));
        self.latest.truncate(MAX_SEQUENCES - 1);
        self.latest.push_front((sender, newest));
        newest == number
    }

    /// Makes room for an unreliable message by giving up on older ones, and returns its position.
    fn start(&mut self, number: u64, heading: Heading) -> Option<usize> {
        loop {
            if self.incomplete.len() < MAX_INCOMPLETE
                && let Some(charge) = self.unreliable.charge(heading.length, UNRELIABLE_WINDOW)
            {
                self.incomplete.push_back(Incomplete {
                    number,
                    heading,
                    fragments: BTreeMap::new(),
                    charge,
                });
                return Some(self.incomplete.len() - 1);
            }
            self.incomplete.pop_front()?;
        }
    }

    /// On a client, `to` says nothing.
    fn read_heading(
        &self,
        kind: MessageKind,
        input: &mut BitReader<'_>,
    ) -> Result<Heading, Malformed> {
        let (sender, to) = match self.client {
            None => (PeerId::read(input)?, To::All),
            client if input.bit()? => (client, To::All),
            client => (client, PeerId::read(input)?.map_or(To::Server, To::Peer)),
        };
        let length = input.golomb(LENGTH_ORDER)?;
        if length > kind.max_bytes() as u64 {
            return Err(Malformed("a message is over the size limit"));
        }
        Ok(Heading {
            sender,
            to,
            kind,
            length: length as usize,
        })
    }
}

/// The whole bytes that are left.
fn body<'a>(packet: &'a [u8], input: &BitReader<'_>) -> &'a [u8] {
    &packet[packet.len() - input.remaining() / 8..]
}
