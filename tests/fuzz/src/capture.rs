//! Captures, through `tickwire inspect`.
//!
//! An input's first byte chooses the flags. If it is under 128, the rest is records under the game's
//! own header, so that most changes fall on packets. Those files are of version 1, since a change
//! would not get past a checksum. Otherwise it is a whole file.

use std::sync::LazyLock;

use clap::Parser;
use tickwire::prelude::*;

use crate::{
    command::inspect::Args,
    files::{self, Tape},
    game::Carnival,
    play::{FRAMES, Play, SCENES},
};

const IS_WHOLE: u8 = 128;
const IS_CLIENTS: u8 = 64;
/// The byte of a version 1 header that says which side recorded.
const SIDE: usize = 18;

static HEADER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let tape = Tape::default();
    Session::offline(Carnival::default(), Config::default()).capture(tape.clone());
    let mut bytes = without_blocks(&tape.bytes());
    bytes.pop();
    bytes
});

/// A capture as version 1 had it.
fn without_blocks(file: &[u8]) -> Vec<u8> {
    [&[1], &file[1..SIDE], &files::without_blocks(&file[SIDE..])].concat()
}

#[derive(Parser)]
struct Inspect {
    #[command(flatten)]
    args: Args,
}

/// Lists it, adds it up or draws it.
pub fn run(input: &[u8]) {
    let Some((&choice, rest)) = input.split_first() else {
        return;
    };
    let mut file = rest.to_vec();
    if choice & IS_WHOLE == 0 {
        file.splice(..0, HEADER.iter().copied());
        file[SIDE] = u8::from(choice & IS_CLIENTS == 0);
    }
    let (file, page) = (
        files::scratch("capture", &file),
        files::scratch("html", &[]),
    );
    let flags: &[&str] = match choice % 5 {
        0 => &[],
        1 => &["--json"],
        2 => &["--summary", "--json"],
        3 => &["--summary", "--html", &page],
        _ => &["--entity", "Player#0", "--ticks", "3..30", "--peer", "1"],
    };
    let _ = Inspect::parse_from([&["inspect", &file], flags].concat())
        .args
        .run();
}

/// Each scene as its server and its first client recorded it, and the captures in the repository.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut whole = files::in_repository(|path| path.extension().is_some_and(|it| it == "capture"));
    let mut seeds = Vec::new();
    for scene in 0..SCENES.len() {
        let (mut play, tapes) = (Play::new(scene), [Tape::default(), Tape::default()]);
        play.ends()[0].capture(tapes[0].clone());
        play.ends()[1].capture(tapes[1].clone());
        (0..FRAMES).for_each(|_| play.step());
        drop(play);
        for (side, tape) in [0, IS_CLIENTS].into_iter().zip(&tapes) {
            let plain = without_blocks(&tape.bytes());
            seeds.push([&[side + scene as u8], &plain[HEADER.len()..]].concat());
        }
        whole.push(tapes[1].bytes());
    }
    let whole = (IS_WHOLE..).zip(whole);
    seeds.extend(whole.map(|(choice, file)| [vec![choice], file].concat()));
    seeds
}
