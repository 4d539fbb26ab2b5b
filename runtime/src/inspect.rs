//! Reads a capture with no game code, from the protocol's description in its header.

mod account;
mod connection;

use std::{
    collections::HashMap,
    io::{self, ErrorKind, Read},
    time::Duration,
};

use serde_json::{Map, Value};
use tickwire_schema::{Lock, Protocol, Shape};

use self::connection::Connection;
pub use crate::capture::is_capture;
use crate::{
    capture::{Happening, Reader},
    protocol::{
        FieldEntry, MAIN_STREAM, Options, PROTOCOL_VERSION, Tag, Timing, TypeOptions, TypeRegistry,
    },
    wire::{BitReader, Form},
};

/// What some of a packet's bits were spent on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    /// A field: the positions of its entity type in the protocol, and of it in that.
    Field(u16, usize),
    /// An RPC, likewise.
    Rpc(u16, usize),
    /// Traffic of the game's that belongs to no entity, such as `input`.
    Other(&'static str),
    /// Tickwire's own.
    Overhead(&'static str),
}

impl Item {
    /// `Player.health`, `Player::fire`, `input` or `overhead: acks`.
    pub fn name(self, protocol: &Protocol) -> String {
        let entity = |kind: u16| &protocol.entities[usize::from(kind)];
        match self {
            Self::Field(kind, n) => {
                format!("{}.{}", entity(kind).name, entity(kind).fields[n].name)
            }
            Self::Rpc(kind, n) => format!("{}::{}", entity(kind).name, entity(kind).rpcs[n].name),
            Self::Other(name) => name.to_owned(),
            Self::Overhead(name) => format!("overhead: {name}"),
        }
    }

    /// The position of its entity type.
    pub fn kind(self) -> Option<u16> {
        match self {
            Self::Field(kind, _) | Self::Rpc(kind, _) => Some(kind),
            _ => None,
        }
    }
}

/// A packet, or the opening or closing of a connection.
#[derive(Debug, Default)]
pub struct Packet {
    /// Since the capture's first record.
    pub time: Duration,
    /// Counts from 1, in order of opening.
    pub connection: u64,
    /// The client, once the server has admitted it.
    pub peer: Option<u32>,
    /// Whether the server sent it.
    pub is_from_server: bool,
    /// Its tag in lower case, or `open` or `close`.
    pub tag: String,
    /// Its stream, if it is a message.
    pub stream: Option<u8>,
    /// Its size, without the headers of QUIC and UDP.
    pub bytes: usize,
    /// Its own tick, or else the latest on its connection.
    pub tick: u64,
    /// Where each of its bits went. A field that it brought at no cost has a zero.
    pub bits: Vec<(Item, usize)>,
    /// What it said that the connection had not said before.
    pub entries: Vec<Entry>,
    /// Why it could not be read to its end.
    pub fault: Option<&'static str>,
}

/// One thing that a packet said.
#[derive(Debug)]
pub struct Entry {
    /// `spawn`, `state`, `rpc` and so on.
    pub what: &'static str,
    /// When it happened.
    pub tick: u64,
    /// The position of the entity's type, and its id as in `Player#3v1`.
    pub entity: Option<(u16, String)>,
    /// The RPC that it calls.
    pub rpc: Option<Item>,
    /// The fields that it sets.
    pub fields: Vec<(Item, Value)>,
    /// Whatever else it holds, such as `arguments`.
    pub details: Map<String, Value>,
}

/// A capture that is being read. It yields each packet up to its end, or up to a cut.
pub struct Capture<R> {
    reader: Reader<R>,
    lock: Lock,
    is_servers: bool,
    registry: TypeRegistry,
    connections: HashMap<u64, Connection>,
    time: Duration,
    /// Once it is over, whether it had its end.
    ending: Option<Result<(), io::Error>>,
}

impl<R: Read> Capture<R> {
    /// Reads the header.
    ///
    /// # Errors
    ///
    /// If it is no capture that this version can read. The message is a clause that says why.
    pub fn open(source: R) -> io::Result<Self> {
        let (reader, lock, is_servers) = Reader::open(source)?;
        let protocol = match lock.wire {
            0 => Err("its header is damaged".to_owned()),
            wire if wire <= PROTOCOL_VERSION => lock.protocol(),
            _ => Err("its packets are from a later version of Tickwire".to_owned()),
        };
        let protocol = protocol.map_err(|it| io::Error::new(ErrorKind::InvalidData, it))?;
        let timing = Timing::of(&protocol);
        let registry = registry_of(protocol, lock.wire, timing);
        Ok(Self {
            reader,
            lock,
            is_servers,
            registry,
            connections: HashMap::new(),
            time: Duration::ZERO,
            ending: None,
        })
    }

    /// The lock file in its header.
    pub fn lock(&self) -> &Lock {
        &self.lock
    }

    /// The game's protocol.
    pub fn protocol(&self) -> &Protocol {
        &self.registry.protocol
    }

    /// Whether a server or host made it.
    pub fn is_servers(&self) -> bool {
        self.is_servers
    }

    /// What stopped it short of its end, once it has yielded its last packet.
    pub fn cut(&self) -> Option<&io::Error> {
        self.ending.as_ref()?.as_ref().err()
    }
}

impl<R: Read> Iterator for Capture<R> {
    type Item = Packet;

    fn next(&mut self) -> Option<Packet> {
        if self.ending.is_some() {
            return None;
        }
        let record = match self.reader.record() {
            Ok(Some(record)) => record,
            other => {
                self.ending = Some(other.map(drop));
                return None;
            }
        };
        let gap = Duration::from_micros(record.micros);
        self.time = self.time.saturating_add(gap);
        if let Happening::Message(MAIN_STREAM) = record.what
            && record.is_sent == self.is_servers
            && let Ok((Tag::Welcome, options)) = Options::read(&mut BitReader::new(&record.bytes))
            && options.timing != self.registry.own_timing()
        {
            let protocol = self.protocol().clone();
            let timing = options.timing.unwrap_or_else(|| Timing::of(&protocol));
            self.registry = registry_of(protocol, self.lock.wire, timing);
        }
        let connection = (self.connections.entry(record.connection))
            .or_insert_with(|| Connection::new(&self.registry));
        let packet = Packet {
            time: self.time,
            connection: record.connection,
            // Only a client opens a connection.
            is_from_server: record.is_sent == self.is_servers && record.what != Happening::Opened,
            bytes: record.bytes.len(),
            ..Packet::default()
        };
        let packet = connection.decode(&self.registry, record.what, &record.bytes, packet);
        if record.what == Happening::Closed {
            self.connections.remove(&record.connection);
        }
        Some(packet)
    }
}

fn registry_of(protocol: Protocol, version: u16, timing: Timing) -> TypeRegistry {
    let options = protocol.entities.iter().map(|entity| TypeOptions {
        fields: Vec::from_iter(entity.fields.iter().cloned().map(FieldEntry::from)),
        ..TypeOptions::default()
    });
    let options = options.collect();
    TypeRegistry {
        version,
        ..TypeRegistry::new(protocol, options, timing)
    }
}

/// The fewest bits that a whole value of this shape takes, and the most if its type bounds that.
pub fn cost(shape: &Shape, protocol: &Protocol) -> (u64, Option<u64>) {
    Form::new(shape, &protocol.types).cost()
}
