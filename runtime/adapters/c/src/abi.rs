//! The exported functions. `tickwire.h` is generated from this file.
//!
//! Any thread may call them. Values are in the [flat encoding](tickwire::reflect::Flat).
//!
//! # Safety
//!
//! Each pointer is null, which gives an error, or points to what its type and any size beside it say. Text
//! ends in a zero byte.

#![expect(
    clippy::missing_safety_doc,
    reason = "the module gives the one rule for all"
)]

mod pointers;

use std::{
    cell::RefCell,
    ffi::{CString, c_char},
    sync::OnceLock,
    time::Duration,
};

use tickwire::{
    Link,
    reflect::{self, Error, Mode},
};

use self::pointers::{Out, bytes, entity, text};
use crate::{
    ABI_VERSION, Bytes, Code, EntityId, Handle, Options, State, encode,
    failure::{self, Failure, guard},
    sessions, tickwire_exported_game,
};

/// The `TICKWIRE_ABI_VERSION` that the library was built with.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_abi_version() -> u32 {
    ABI_VERSION
}

/// What the last function to fail on this thread has to say, in UTF-8. It lasts until another fails.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_error() -> *const c_char {
    failure::last()
}

/// Gives `tickwire_error` a message, for bindings that find a mistake themselves.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_set_error(message: *const c_char) {
    guard(|| {
        // SAFETY: the module's rule.
        Err(Failure::new(Code::BadValue, unsafe {
            text(message, "message")
        }?))
    });
}

/// Gives the game's types, fields, parts and calls as JSON, which lasts as long as the library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_schema(json: *mut *const c_char) -> Code {
    static JSON: OnceLock<CString> = OnceLock::new();
    guard(|| {
        // SAFETY: the module's rule.
        let json = unsafe { Out::new(json, "json") }?;
        json.set(
            JSON.get_or_init(|| {
                CString::new(tickwire_exported_game().schema().to_json()).unwrap_or_default()
            })
            .as_ptr(),
        )
    })
}

/// Refuses bindings that were made for another ABI, or from another protocol than this library's. The error
/// then lists the differences.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_check(abi_version: u32, description: *const c_char) -> Code {
    guard(|| {
        if abi_version != ABI_VERSION {
            let message = format!(
                "the bindings are for version {abi_version} of Tickwire's C ABI, and the library has version {ABI_VERSION}; \
                 run `tickwire bindings` from the release that the game is built with"
            );
            return Err(Failure::new(Code::Stale, message));
        }
        // SAFETY: the module's rule.
        let description = unsafe { text(description, "description") }?;
        Ok(tickwire_exported_game().schema().check(description)?)
    })
}

/// Starts a client. It returns at once: keep updating it, until an event says that it has joined or not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_join(options: *const Options, session: *mut Handle) -> Code {
    // SAFETY: the module's rule.
    guard(|| unsafe { start(Mode::Join, options, session) })
}

/// Starts a server with a player on this machine. The game must be exported with `host`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_host(options: *const Options, session: *mut Handle) -> Code {
    // SAFETY: the module's rule.
    guard(|| unsafe { start(Mode::Host, options, session) })
}

/// The same with no network.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_offline(options: *const Options, session: *mut Handle) -> Code {
    // SAFETY: the module's rule.
    guard(|| unsafe { start(Mode::Offline, options, session) })
}

unsafe fn start(mode: Mode, given: *const Options, session: *mut Handle) -> Result<(), Failure> {
    // SAFETY: the module's rule.
    let (session, given) = unsafe { (Out::new(session, "session")?, given.as_ref()) };
    let (given, mut options) = (
        given.ok_or_else(|| Failure::null("options"))?,
        reflect::Options::default(),
    );
    for (place, pointer, name) in [
        (&mut options.address, given.address, "address"),
        (&mut options.relay, given.relay, "relay"),
        (&mut options.claim, given.claim, "claim"),
        (&mut options.token, given.token, "token"),
    ] {
        if !pointer.is_null() {
            // SAFETY: the module's rule.
            *place = unsafe { text(pointer, name) }?.to_owned();
        }
    }
    session.set(sessions::insert(
        tickwire_exported_game().start(mode, &options)?,
    )?)
}

/// Ends a session, whose next update reports that and the despawns. It may wait up to a second.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_leave(session: Handle) -> Code {
    with(session, |open| {
        open.session.leave();
        Ok(())
    })
}

/// Leaves, and frees a session.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_close(session: Handle) -> Code {
    guard(|| sessions::remove(session))
}

/// Receives, runs the ticks that are due by the machine's clock, and sends. Call it once for each drawn frame.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_update(session: Handle) -> Code {
    with(session, |open| {
        open.lent.reset();
        open.session.update();
        Ok(())
    })
}

/// The same on the caller's clock, which must run at real speed while others are connected.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_update_at(session: Handle, seconds: f64) -> Code {
    with(session, |open| {
        let now = time(seconds, "seconds")?;
        open.lent.reset();
        open.session.update_at(now);
        Ok(())
    })
}

/// Gives what happened in the latest update, as records end to end. Each has its `tickwire_event_type` as a
/// `u32`, an id, an index and a number as `u32`, and its data as a count of bytes and those bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_events(session: Handle, events: *mut Bytes) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        unsafe { Out::new(events, "events") }?
            .set(open.lend(|session, out| Ok(encode::events(session, out)?))?)
    })
}

/// Gives a list of every entity of a kind. Each has its id, its place and then every field. A place is the
/// owner as a `u32`, which is 0 for the server, whether that is this player, and the parent's id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_view(session: Handle, kind: u32, rows: *mut Bytes) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        unsafe { Out::new(rows, "rows") }?.set(open.lend(|session, out| {
            encode::rows(session.view(), session.view().rows(kind as usize)?, out);
            Ok(())
        })?)
    })
}

/// Gives such a list of one entity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_get(
    session: Handle,
    id: *const EntityId,
    rows: *mut Bytes,
) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        let (id, rows) = unsafe { (entity(id)?, Out::new(rows, "rows")?) };
        rows.set(open.lend(|session, out| {
            let row = session.view().get(id).ok_or(Error::Absent)?;
            encode::rows(session.view(), [row].into_iter(), out);
            Ok(())
        })?)
    })
}

/// Sets the player's controls, which are sent on every tick from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_set_input(session: Handle, data: *const u8, size: usize) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        Ok(open.session.set_input(unsafe { bytes(data, size) }?)?)
    })
}

/// Writes a field that its owner may, in an entity of the player's. The view has it after the next update.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_set_field(
    session: Handle,
    id: *const EntityId,
    field: u32,
    data: *const u8,
    size: usize,
) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        let (id, value) = unsafe { (entity(id)?, bytes(data, size)?) };
        Ok(open.session.set_field(id, field as usize, value)?)
    })
}

/// Says that what has just been written into an entity of the player's is a jump, which others should not interpolate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_teleport(session: Handle, id: *const EntityId) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        Ok(open.session.teleport(unsafe { entity(id) }?)?)
    })
}

/// Calls the server, with each argument in turn. `request` gets the number that the reply will have, or 0 if
/// the call returns nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_call(
    session: Handle,
    id: *const EntityId,
    call: u32,
    data: *const u8,
    size: usize,
    request: *mut u32,
) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        let (id, arguments, request) = unsafe {
            (
                entity(id)?,
                bytes(data, size)?,
                Out::new(request, "request")?,
            )
        };
        request.set(
            open.session
                .call(id, call as usize, arguments)?
                .unwrap_or(0),
        )
    })
}

/// Gives a session's status, clock and measurements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_get_state(session: Handle, state: *mut State) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        unsafe { Out::new(state, "state") }?.set(State::of(&open.session))
    })
}

/// Gives the text by which others join a host, which a zero byte follows. It is empty while there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_invite(session: Handle, invite: *mut Bytes) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        unsafe { Out::new(invite, "invite") }?.set(open.lend(|session, out| {
            out.extend(session.invite().unwrap_or_default().bytes());
            Ok(())
        })?)
    })
}

/// Simulates a worse link from now on. The times are in seconds, and the loss is a share from 0 to 1.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_set_link(
    session: Handle,
    round_trip: f64,
    jitter: f64,
    loss: f64,
) -> Code {
    with(session, |open| {
        if !(0.0..=1.0).contains(&loss) {
            return Err(Failure::new(
                Code::BadValue,
                format!("`loss` is {loss}, and must be from 0 to 1"),
            ));
        }
        let link = Link::perfect().round_trip(time(round_trip, "round_trip")?);
        open.session
            .set_link(link.jitter(time(jitter, "jitter")?).loss(loss));
        Ok(())
    })
}

/// Lends room for `count` values of `size` bytes, until the session is updated or closed. Bindings decode into it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tickwire_allocate(
    session: Handle,
    count: usize,
    size: usize,
    memory: *mut *mut u8,
) -> Code {
    with(session, |open| {
        // SAFETY: the module's rule.
        unsafe { Out::new(memory, "memory") }?.set(open.allocate(count, size)?)
    })
}

/// Lends this thread `size` bytes until its next call of this function, or gives null. It is where a page puts
/// its arguments, having no other way into the library's memory.
#[unsafe(no_mangle)]
pub extern "C" fn tickwire_buffer(size: usize) -> *mut u8 {
    thread_local! {
        static BUFFER: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
    }
    let lend = |buffer: &RefCell<Vec<u64>>| {
        let mut buffer = buffer.borrow_mut();
        buffer
            .try_reserve(size.div_ceil(size_of::<u64>()))
            .ok()
            .map(|()| buffer.as_mut_ptr().cast())
    };
    BUFFER.try_with(lend).ok().flatten().unwrap_or_default()
}

fn with(session: Handle, work: impl FnOnce(&mut sessions::Open) -> Result<(), Failure>) -> Code {
    guard(|| sessions::with(session, work))
}

/// It leaves room for the sums that a session makes of it.
fn time(seconds: f64, name: &str) -> Result<Duration, Failure> {
    match (0.0..=f64::from(u32::MAX)).contains(&seconds) {
        true => Ok(Duration::from_secs_f64(seconds)),
        false => Err(Failure::new(
            Code::BadValue,
            format!(
                "`{name}` is {seconds}, and must be from 0 to {} seconds",
                u32::MAX
            ),
        )),
    }
}
