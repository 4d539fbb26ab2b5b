//! The smaller parsers. An input's first byte chooses one.

use std::time::Duration;

use tickwire::{
    Bare, Conditions, Fingerprint, LobbyCode, Trace,
    headless::{Options, Setting},
    prelude::*,
    rollback::SlotToken,
    testing::{Sim, parsers},
    voice::{Clip, Format},
};

use crate::{files, record, records};

/// A parser, and what gives its seeds.
type Part = (fn(&[u8]), fn() -> Vec<Vec<u8>>);

const PARTS: [Part; 9] = [
    (invite, invites),
    (trace, || texts(&["0\n4\n4\n10\n", "\u{FEFF}1\r\n"])),
    (wav, wavs),
    (stream, || texts(&["\x02\x03abc\0\x7f"])),
    (farewell, farewells),
    (tunnel, tunnels),
    (|file| settings("toml", file, &[]), tomls),
    (|file| settings("yaml", file, &[]), yamls),
    (variables, || {
        texts(&["TIMEOUT=2m\nLINK_LOSS=5%\nDENY=a,b\nLINK_BANDWIDTH=1 Mbit/s"])
    }),
];

/// Gives the rest of the input to the parser.
pub fn run(input: &[u8]) {
    if let Some((&choice, rest)) = input.split_first() {
        PARTS[usize::from(choice) % PARTS.len()].0(rest);
    }
}

/// A few well-formed inputs for each.
pub fn seeds() -> Vec<Vec<u8>> {
    let seeds_of = |(choice, (_, seeds)): (u8, Part)| {
        (seeds().into_iter()).map(move |seed| [vec![choice], seed].concat())
    };
    (0..).zip(PARTS).flat_map(seeds_of).collect()
}

fn texts(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_bytes().to_vec()).collect()
}

/// What a player types. It is read and never dialled.
fn invite(input: &[u8]) {
    fn round_trip<T: std::str::FromStr + ToString + PartialEq>(text: &str) {
        if let Ok(value) = text.parse::<T>() {
            assert!(value.to_string().parse::<T>().is_ok_and(|it| it == value));
        }
    }
    let text = String::from_utf8_lossy(input);
    round_trip::<LobbyCode>(&text);
    round_trip::<Fingerprint>(&text);
    round_trip::<SlotToken>(&text);
    let regional = Config::default().relay("localhost").region('E', "[::1]:9");
    for config in [Config::default(), regional] {
        let _ = parsers::invite(&text, &config);
    }
}

fn invites() -> Vec<Vec<u8>> {
    let pinned = format!("relay://localhost:7788/BCDFG#{}", "a1".repeat(32));
    let whole = format!("{pinned}.{0}-{0}", "b2".repeat(32));
    texts(&[&pinned, &whole, "e-bcd fg", "[::1]:7777", &"0f".repeat(20)])
}

fn trace(input: &[u8]) {
    match Trace::parse(&String::from_utf8_lossy(input)) {
        Ok(trace) => {
            let conditions = Conditions::default().trace(trace);
            play_over(Config::default().link(Link::new(conditions.clone(), conditions)));
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

/// Starts a session on a simulated link, to see that what was accepted can be used.
fn play_over(config: Config) {
    let mut sim = Sim::dedicated(Bare, config.clone());
    sim.connect(config);
    sim.frame = Duration::from_millis(100);
    (0..4).for_each(|_| sim.step());
}

fn wav(input: &[u8]) {
    if let Ok(clip) = Clip::read_wav(files::scratch("wav", input)) {
        assert!(clip.samples().iter().all(|sample| sample.is_finite()));
    }
}

fn wavs() -> Vec<Vec<u8>> {
    let write = |format| {
        let path = files::scratch("wav", &[]);
        Clip::new(format, &[0.25; 16]).write_wav(&path).unwrap();
        std::fs::read(path).unwrap()
    };
    vec![write(Format::new(48_000, 1)), write(Format::new(8_000, 2))]
}

/// A QUIC stream must give the same messages however it is cut up.
fn stream(input: &[u8]) {
    if let Some((&chunk, bytes)) = input.split_first() {
        let read = |chunk| parsers::messages(bytes.chunks(chunk), 300);
        assert_eq!(read(usize::from(chunk) + 1), read(usize::MAX));
    }
}

fn farewell(input: &[u8]) {
    for reason in parsers::disconnect(input).into_iter().flatten() {
        drop(reason.to_string());
    }
}

fn farewells() -> Vec<Vec<u8>> {
    let stream = |farewell: &str| [&[0; 8], farewell.as_bytes()].concat();
    ["\x041 2", "\x05a = b\n", "Aa"].map(stream).into()
}

fn variables(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    let pairs = pairs.map(|(name, value)| (format!("TICKWIRE_{name}"), value));
    settings("toml", &[], &pairs.collect::<Vec<_>>());
}

fn settings(extension: &str, file: &[u8], environment: &[(String, &str)]) {
    // Flags outrank the input, so that it cannot name a file to be opened.
    let paths = ["certificate", "certificate-key", "token-key", "link-trace"];
    let mut flags = paths.map(|name| format!("--{name}=none")).to_vec();
    let file = files::scratch(&format!("settings.{extension}"), file);
    flags.push(format!("--config={file}"));
    let options = Options::new("fuzz", Config::default())
        .with(Setting::switch("bots", "A switch"))
        .with(Setting::number("gravity", 9.8, 0.0..=99.0, "A number"));
    match options.parse_from(flags, environment.iter().cloned()) {
        Ok(settings) => {
            assert!(!settings.to_string().is_empty());
            play_over(settings.config().clone());
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

fn tomls() -> Vec<Vec<u8>> {
    let mut seeds = files::in_repository(|path| path.ends_with("server.toml"));
    seeds.push(b"bots = true\ngravity = 1.5\nseed = 0x10\nrelay = \"localhost\"".to_vec());
    seeds
}

fn yamls() -> Vec<Vec<u8>> {
    texts(&["timeout: 500ms\nrequire: claimed\nallow: [ada, bob]\nlink:\n  rtt: 40\n  loss: ~\n"])
}

/// What a tunnel's peer has encrypted. No message may pass the limit.
fn tunnel(input: &[u8]) {
    let packets = records(input).map(|([wait, _], packet)| (wait, packet));
    assert!(parsers::tunnel(packets, 100) <= 100);
}

fn tunnels() -> Vec<Vec<u8>> {
    let packets: [&[u8]; 6] = [
        b"\x02hi",
        b"\x04\0\x21\x05\0lo",
        b"\x03\0\0\x05\0hel",
        b"\x06\0\0\x7f\0\0",
        b"\x07\0",
        b"\x08\x01bye",
    ];
    let records = packets.map(|it| record([9, 0], &[&[1, 0, 1, 0], it].concat()));
    vec![records.concat()]
}
