//! Writes rows and events as bytes, so that a whole update crosses in one call.

use tickwire::{
    AnyId, Event,
    reflect::{Change, DynEvent, DynSession, Error, Flat, Row, View},
};

/// The bytes of an id that names nothing.
const NO_ID: [u8; 10] = [0; 10];

/// What a record of `tickwire_events` tells of. Skip one of a type that you do not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum EventType {
    /// A predicted spawn has the server's id now. The data is its old one.
    Confirmed,
    /// An entity came into the view. The data is as for a change, with every field.
    Spawned,
    /// An entity changed. The data is its place, a list of the fields' positions as `u32`, and their values.
    Changed,
    /// An entity left the view.
    Despawned,
    /// The server's call of this index ran. The data is its arguments.
    Call,
    /// The request of this number was answered. The data is what it returned.
    Reply,
    /// It will not be. The data is a `tickwire_no_reply`, as a `u32`.
    NoReply,
    /// The player is in the game.
    Joined,
    /// They were refused, or are no longer connected. The data is the reason, as text.
    Disconnected,
    /// They have lost the link, and the session is trying to get their place back.
    Resuming,
    /// They have it back.
    Resumed,
    /// The peer of this number is on the roster.
    PeerJoined,
    /// It is off it. On a host, the data is the reason, as text.
    PeerLeft,
    /// The relay has given this host a lobby. The data is its code, as text.
    LobbyOpened,
    /// The relay has refused it, or is out of reach. The data is the reason, as text.
    LobbyClosed,
    /// A layer was loaded. The data is its name, as text.
    LayerLoaded,
    /// One was unloaded.
    LayerUnloaded,
    /// The game did something that was refused or corrected. The data says what, as text.
    Warning,
    /// An authored entity is no longer relevant to this client, and stays as it is.
    Frozen,
    /// It is up to date again.
    Thawed,
    /// On a host: the link of the peer of this number has dropped, and its place is being kept.
    PeerAway,
    /// It is back.
    PeerResumed,
}

/// Why a request has no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum NoReply {
    /// The caller did not own the entity.
    Refused,
    /// The entity had gone.
    Gone,
    /// The handler panicked, or what it returned broke a limit.
    Failed,
    /// The link was lost. It may have run.
    LinkLost,
    /// Too many requests were waiting already.
    TooMany,
    /// It was not sent.
    NotSent,
}

impl From<tickwire::NoReply> for NoReply {
    fn from(why: tickwire::NoReply) -> Self {
        match why {
            tickwire::NoReply::Refused => Self::Refused,
            tickwire::NoReply::Gone => Self::Gone,
            tickwire::NoReply::LinkLost => Self::LinkLost,
            tickwire::NoReply::TooMany => Self::TooMany,
            tickwire::NoReply::NotSent => Self::NotSent,
            _ => Self::Failed,
        }
    }
}

pub(crate) fn rows<'a>(view: &View, rows: impl Iterator<Item = &'a Row>, out: &mut Vec<u8>) {
    prefixed(out, |out| {
        let write = |row: &Row| {
            row.id().write(out);
            place(row, out);
            view.write_fields(row, out);
        };
        rows.map(write).count()
    });
}

pub(crate) fn events(session: &DynSession, out: &mut Vec<u8>) -> Result<(), Error> {
    let view = session.view();
    for change in view.changes() {
        match change {
            Change::Confirmed { provisional, id } => {
                about(EventType::Confirmed, id).write(&provisional.to_bytes(), out)
            }
            Change::Spawned(id) => {
                let all = 0..session.schema().entities[id.kind()].fields.len();
                fields(view, (EventType::Spawned, id), all, out)?;
            }
            Change::Changed(id, changed) => {
                fields(view, (EventType::Changed, id), changed.iter().copied(), out)?
            }
            Change::Despawned(_) => {}
        }
    }
    session.events().iter().for_each(|it| event(it, out));
    // These come last, so that whoever hears an entity's last call can still read it.
    for change in view.changes() {
        if let Change::Despawned(id) = change {
            about(EventType::Despawned, id).write(&[], out);
        }
    }
    Ok(())
}

/// The start of a record.
struct Head {
    what: EventType,
    id: Option<AnyId>,
    index: usize,
    number: u32,
}

fn about(what: EventType, id: impl Into<Option<AnyId>>) -> Head {
    Head {
        what,
        id: id.into(),
        index: 0,
        number: 0,
    }
}

impl Head {
    fn write(self, data: &[u8], out: &mut Vec<u8>) {
        self.write_with(out, |out| out.extend_from_slice(data));
    }

    fn write_with(self, out: &mut Vec<u8>, data: impl FnOnce(&mut Vec<u8>)) {
        (self.what as u32).write(out);
        optional_id(self.id, out);
        [self.index as u32, self.number].write(out);
        prefixed(out, |out| {
            let start = out.len();
            data(out);
            out.len() - start
        });
    }
}

fn fields(
    view: &View,
    (what, id): (EventType, AnyId),
    mut fields: impl ExactSizeIterator<Item = usize> + Clone,
    out: &mut Vec<u8>,
) -> Result<(), Error> {
    let (row, mut written) = (view.get(id).ok_or(Error::Absent)?, Ok(()));
    about(what, id).write_with(out, |out| {
        place(row, out);
        (fields.len() as u32).write(out);
        fields.clone().for_each(|it| (it as u32).write(out));
        written = fields.try_for_each(|it| view.write_field(id, it, out));
    });
    written
}

fn event(event: &DynEvent, out: &mut Vec<u8>) {
    match *event {
        DynEvent::Session(ref event) => session_event(event, out),
        DynEvent::Call {
            id,
            call,
            ref arguments,
        } => Head {
            index: call,
            ..about(EventType::Call, id)
        }
        .write(arguments, out),
        DynEvent::Reply {
            request,
            id,
            call,
            ref outcome,
        } => {
            let head = |what| Head {
                index: call,
                number: request,
                ..about(what, id)
            };
            match outcome {
                Ok(value) => head(EventType::Reply).write(value, out),
                &Err(why) => {
                    head(EventType::NoReply).write(&(NoReply::from(why) as u32).to_bytes(), out)
                }
            }
        }
    }
}

fn session_event(event: &Event, out: &mut Vec<u8>) {
    let (what, number, text) = match event {
        Event::Joined => (EventType::Joined, 0, None),
        Event::Disconnected(reason) => (EventType::Disconnected, 0, Some(reason.to_string())),
        Event::Resuming => (EventType::Resuming, 0, None),
        Event::Resumed => (EventType::Resumed, 0, None),
        Event::PeerJoined(peer) => (EventType::PeerJoined, peer.get(), None),
        Event::PeerLeft { peer, reason } => (
            EventType::PeerLeft,
            peer.get(),
            reason.as_ref().map(|it| it.to_string()),
        ),
        Event::LobbyOpened(code) => (EventType::LobbyOpened, 0, Some(code.to_string())),
        Event::LobbyClosed(reason) => (EventType::LobbyClosed, 0, Some(reason.to_string())),
        Event::LayerLoaded(name) => (EventType::LayerLoaded, 0, Some(name.clone())),
        Event::LayerUnloaded(name) => (EventType::LayerUnloaded, 0, Some(name.clone())),
        Event::Warning(warning) => (EventType::Warning, 0, Some(warning.to_string())),
        Event::PeerAway(peer) => (EventType::PeerAway, peer.get(), None),
        Event::PeerResumed(peer) => (EventType::PeerResumed, peer.get(), None),
        &Event::Frozen(id) => return about(EventType::Frozen, id).write(&[], out),
        &Event::Thawed(id) => return about(EventType::Thawed, id).write(&[], out),
        _ => return,
    };
    Head {
        number,
        ..about(what, None)
    }
    .write(&text.map(|it| it.to_bytes()).unwrap_or_default(), out);
}

fn place(row: &Row, out: &mut Vec<u8>) {
    row.owner().map_or(0, |it| it.get()).write(out);
    row.is_mine().write(out);
    optional_id(row.parent(), out);
}

fn optional_id(id: Option<AnyId>, out: &mut Vec<u8>) {
    match id {
        Some(id) => id.write(out),
        None => out.extend(NO_ID),
    }
}

/// Puts the number that `write` returns before what it writes.
fn prefixed(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> usize) {
    let start = out.len();
    0_u32.write(out);
    let number = write(out) as u32;
    out[start..start + size_of::<u32>()].copy_from_slice(&number.to_le_bytes());
}
