//! The exported functions, as a C program calls them. `tests/engines --check` does so from each language.

#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "every pointer here is null or to a local"
)]

use std::{
    ffi::{CStr, CString},
    fs,
    path::Path,
    ptr::{null, null_mut},
};

use serde_json::{Value, json};
use tickwire::reflect::{Flat, Schema};
use tickwire_c::{
    ABI_VERSION, Bytes, Code, EntityId, EventType, Handle, NoReply, Options, State, Status, abi::*,
};

const GAME: EntityId = EntityId {
    kind: 0,
    index: 0,
    generation: 1,
};

fn error() -> String {
    unsafe { CStr::from_ptr(tickwire_error()) }
        .to_str()
        .unwrap()
        .to_owned()
}

fn schema() -> Schema {
    Schema::of::<awkward::Session>()
}

fn call_of(kind: usize, name: &str) -> u32 {
    schema().entities[kind]
        .calls
        .iter()
        .position(|it| it.name == name)
        .unwrap() as u32
}

struct Game {
    handle: Handle,
    seconds: f64,
}

impl Game {
    fn offline() -> Self {
        let mut game = Self {
            handle: 0,
            seconds: 0.0,
        };
        assert_eq!(
            unsafe { tickwire_offline(&Options::default(), &mut game.handle) },
            Code::Ok
        );
        game.run();
        game
    }

    /// Plays for half a second, and gives each event's type, number and data.
    fn run(&mut self) -> Vec<(u32, u32, Vec<u8>)> {
        let mut events = Vec::new();
        for _ in 0..30 {
            assert_eq!(self.step(), Code::Ok, "{}", error());
            let mut lent = Bytes::default();
            assert_eq!(unsafe { tickwire_events(self.handle, &mut lent) }, Code::Ok);
            let bytes = &mut unsafe { std::slice::from_raw_parts(lent.data, lent.size) };
            while let Some(what) = u32::read(bytes) {
                let (_, [_, number]) = (tickwire::AnyId::read(bytes), Flat::read(bytes).unwrap());
                events.push((what, number, Flat::read(bytes).unwrap()));
            }
        }
        events
    }

    fn step(&mut self) -> Code {
        self.seconds += 1.0 / 60.0;
        tickwire_update_at(self.handle, self.seconds)
    }

    fn call(&self, id: EntityId, call: u32, arguments: &[u8]) -> Result<u32, Code> {
        let mut request = 0;
        match unsafe {
            tickwire_call(
                self.handle,
                &id,
                call,
                arguments.as_ptr(),
                arguments.len(),
                &mut request,
            )
        } {
            Code::Ok => Ok(request),
            code => Err(code),
        }
    }
}

#[test]
fn the_header_that_the_command_writes_is_generated_from_the_functions() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(config)
        .with_src(root.join("src/lib.rs"))
        .generate()
        .unwrap()
        .write(&mut header);
    let (header, path) = (
        String::from_utf8(header).unwrap(),
        root.join("../../src/bin/tickwire/bindings/c/tickwire.h"),
    );
    if std::env::var_os("TICKWIRE_UPDATE_LOCK").is_some() {
        fs::write(&path, &header).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == header,
        "run this with TICKWIRE_UPDATE_LOCK=1, and consider ABI_VERSION"
    );
}

#[test]
fn the_awkward_games_lock_file_is_current() {
    tickwire::testing::check_lock::<awkward::Session>("../../../tests/languages/game/net.lock");
}

#[test]
fn bindings_of_another_abi_or_protocol_are_refused_with_the_difference() {
    let check = |version, text: String| unsafe {
        tickwire_check(version, CString::new(text).unwrap().as_ptr())
    };
    let description = schema().description;
    assert_eq!(tickwire_abi_version(), ABI_VERSION);
    assert_eq!(check(ABI_VERSION, description.clone()), Code::Ok);
    assert_eq!(check(ABI_VERSION + 1, description.clone()), Code::Stale);
    assert!(error().contains("version 2 of Tickwire's C ABI, and the library has version 1"));
    assert_eq!(
        check(
            ABI_VERSION,
            description.replace("Session.class = u8", "Session.class = u16")
        ),
        Code::Stale
    );
    assert!(
        error().ends_with("\nchanged field Session.class: was u16, now u8"),
        "{}",
        error()
    );
}

#[test]
fn the_schema_is_there_as_json() {
    let mut text = null();
    assert_eq!(unsafe { tickwire_schema(&mut text) }, Code::Ok);
    let schema: Value = serde_json::from_slice(unsafe { CStr::from_ptr(text) }.to_bytes()).unwrap();
    let object = &schema["entities"][3];
    assert_eq!(
        (&object["name"], &object["parts"]),
        (&json!("Object"), &json!(["body"]))
    );
    assert_eq!(object["fields"][0]["type"], json!({ "vector": ["f32", 3] }));
    assert_eq!(
        object["fields"][2],
        json!({ "name": "yaw", "type": "f32", "is_owner_written": true })
    );
}

#[test]
fn every_null_pointer_is_an_error() {
    let (game, bytes, number) = (Game::offline(), &mut Bytes::default(), &mut 0);
    let (session, swarm) = (game.handle, call_of(0, "swarm"));
    let codes = unsafe {
        [
            tickwire_schema(null_mut()),
            tickwire_check(ABI_VERSION, null()),
            tickwire_join(null(), number),
            tickwire_host(null(), number),
            tickwire_offline(&Options::default(), null_mut()),
            tickwire_events(session, null_mut()),
            tickwire_view(session, 0, null_mut()),
            tickwire_get(session, null(), bytes),
            tickwire_get(session, &GAME, null_mut()),
            tickwire_set_input(session, null(), 9),
            tickwire_set_field(session, null(), 0, null(), 0),
            tickwire_set_field(session, &GAME, 0, null(), 1),
            tickwire_call(session, null(), swarm, null(), 0, number),
            tickwire_call(session, &GAME, swarm, null(), 4, number),
            tickwire_call(session, &GAME, swarm, [0; 4].as_ptr(), 4, null_mut()),
            tickwire_teleport(session, null()),
            tickwire_get_state(session, null_mut()),
            tickwire_allocate(session, 1, 1, null_mut()),
            tickwire_invite(session, null_mut()),
        ]
    };
    assert_eq!(
        (codes, error()),
        ([Code::Null; _], "`invite` is null".to_owned())
    );
    unsafe { tickwire_set_error(null()) };
    assert_eq!(error(), "`message` is null");
}

#[test]
fn a_closed_handle_stays_an_error_whatever_opens_later() {
    let old = Game::offline().handle;
    assert_eq!(tickwire_close(old), Code::Ok);
    let new = Game::offline().handle;
    for handle in [old, 0, u32::MAX] {
        let view = unsafe { tickwire_view(handle, 0, &mut Bytes::default()) };
        assert_eq!(
            [
                tickwire_update(handle),
                view,
                tickwire_leave(handle),
                tickwire_close(handle)
            ],
            [Code::BadHandle; _]
        );
    }
    assert_eq!(tickwire_close(new), Code::Ok);
}

#[test]
fn wrong_indices_ids_and_values_are_errors_and_the_session_plays_on() {
    let (mut game, bytes) = (Game::offline(), &mut Bytes::default());
    let (session, swarm) = (game.handle, call_of(0, "swarm"));
    assert_eq!(unsafe { tickwire_view(session, 4, bytes) }, Code::BadIndex);
    assert_eq!(
        unsafe { tickwire_set_field(session, &GAME, 99, null(), 0) },
        Code::BadIndex
    );
    assert_eq!(game.call(GAME, 99, &[]), Err(Code::BadIndex));
    assert_eq!(error(), "Session has no call number 99");
    for kind in [4, 1 << 16] {
        assert_eq!(
            game.call(EntityId { kind, ..GAME }, 0, &[]),
            Err(Code::BadIndex)
        );
    }
    let stale = EntityId {
        generation: 2,
        ..GAME
    };
    assert_eq!(game.call(stale, swarm, &[0; 4]), Err(Code::Absent));
    assert_eq!(
        unsafe { tickwire_get(session, &stale, bytes) },
        Code::Absent
    );
    assert_eq!(game.call(GAME, swarm, &[0; 3]), Err(Code::BadValue));
    assert_eq!(
        game.call(GAME, call_of(0, "delete"), &[]),
        Err(Code::Refused)
    );
    assert_eq!(
        unsafe { tickwire_set_input(session, [0].as_ptr(), usize::MAX) },
        Code::BadValue
    );
    assert_eq!(
        unsafe { tickwire_allocate(session, usize::MAX, 2, &mut null_mut()) },
        Code::NoMemory
    );
    assert!(tickwire_buffer(usize::MAX).is_null());
    for bad in [f64::NAN, -1.0, f64::INFINITY, 1e19] {
        assert_eq!(
            [
                tickwire_update_at(session, bad),
                tickwire_set_link(session, bad, 0.0, 0.0),
                tickwire_set_link(session, 0.0, 0.0, bad)
            ],
            [Code::BadValue; _]
        );
    }
    let not_text = Options {
        address: c"\xff".as_ptr(),
        ..Options::default()
    };
    assert_eq!(unsafe { tickwire_join(&not_text, &mut 0) }, Code::BadValue);

    assert_eq!(game.call(GAME, swarm, &[2, 0, 0, 0]), Ok(0));
    assert_eq!(
        game.run()
            .iter()
            .filter(|it| it.0 == EventType::Spawned as u32)
            .count(),
        2
    );
}

#[test]
fn a_panic_is_an_error_and_costs_only_its_session() {
    let (mut game, mut other) = (Game::offline(), Game::offline());
    game.call(GAME, call_of(0, "crash"), &[]).unwrap();
    assert_eq!(
        (0..30).map(|_| game.step()).find(|&it| it != Code::Ok),
        Some(Code::Panicked)
    );
    assert_eq!(error(), "the game panicked: as asked");
    assert_eq!(game.step(), Code::Panicked);
    assert_eq!(tickwire_close(game.handle), Code::Ok);
    other.run();
}

#[test]
fn a_request_gets_its_reply_or_the_reason_why_not_and_leaving_is_reported() {
    let (mut game, object) = (Game::offline(), EntityId { kind: 3, ..GAME });
    let [first, second] = [(); 2].map(|()| game.call(object, call_of(3, "finalize"), &[]).unwrap());
    let events = game.run();
    assert!(
        events.contains(&(EventType::Reply as u32, first, 0_f32.to_bytes())),
        "{events:?}"
    );
    assert!(events.contains(&(
        EventType::NoReply as u32,
        second,
        (NoReply::Gone as u32).to_bytes()
    )));

    assert_eq!(tickwire_leave(game.handle), Code::Ok);
    assert!(game.run().contains(&(
        EventType::Disconnected as u32,
        0,
        "the player left".to_owned().to_bytes()
    )));
    let mut state = State::default();
    assert_eq!(
        (
            unsafe { tickwire_get_state(game.handle, &mut state) },
            state.status
        ),
        (Code::Ok, Status::Disconnected)
    );
}

#[test]
fn a_host_gives_an_invite_and_a_taken_port_is_an_error() {
    let (mut host, mut invite) = (0, Bytes::default());
    assert_eq!(
        unsafe {
            [
                tickwire_host(&Options::default(), &mut host),
                tickwire_invite(host, &mut invite),
            ]
        },
        [Code::Ok; _]
    );
    let invite = unsafe { CStr::from_ptr(invite.data.cast()) }
        .to_str()
        .unwrap();
    let address = CString::new(invite.split_once('#').unwrap().0).unwrap();
    assert_eq!(
        unsafe {
            tickwire_host(
                &Options {
                    address: address.as_ptr(),
                    ..Options::default()
                },
                &mut 0,
            )
        },
        Code::CannotStart
    );
    assert!(error().starts_with("cannot listen on 127.0.0.1:"));
    assert_eq!(tickwire_close(host), Code::Ok);
}
