//! Replays of sessions. An input is the records after the header, which are put in a block with a right checksum.

use std::{sync::LazyLock, time::Duration};

use tickwire::{prelude::*, replay::Replay};
use xxhash_rust::xxh64::xxh64;

use crate::{
    files::{Tape, without_blocks},
    game::Carnival,
    play::{FRAMES, Play, SCENES},
};

const START: &[u8] = b"\x01tickwire session replay\n";

/// The length of the game's description, and that. A seed of zero precedes it.
static DESCRIPTION: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let contents = &recordings(0)[0][2..];
    let length = usize::from(contents[0] & 127) | usize::from(contents[1]) << 7;
    contents[..2 + length].to_vec()
});

/// Plays it, and seeks both ways. The first byte is the peer whose view it is.
pub fn run(input: &[u8]) {
    let Some((peer, records)) = input.split_first() else {
        return;
    };
    let block = [&[peer & 3, 0], &DESCRIPTION[..], records].concat();
    let length = u16::try_from(block.len()).expect("an input is short");
    let checksum = (xxh64(&block, 0) as u32).to_le_bytes();
    let file = [
        START,
        &length.to_le_bytes(),
        &(!length).to_le_bytes(),
        &block,
        &checksum,
    ]
    .concat();
    let Ok(replay) = Replay::from_bytes(&file) else {
        return;
    };
    let end = replay.duration();
    let mut session = Session::<Carnival>::watch(replay).expect("it has the game's description");
    for start in [Duration::ZERO, end, end / 2] {
        session.playback_mut().expect("it is watching").seek(start);
        for step in [0, 30, 400, 2000] {
            session.update_at(session.now() + Duration::from_millis(step));
            session.events().for_each(drop);
        }
    }
}

/// Each scene, as a whole and as its first client saw it.
pub fn seeds() -> Vec<Vec<u8>> {
    let all = (0..SCENES.len()).flat_map(recordings);
    all.map(|it| [&it[..1], &it[2 + DESCRIPTION.len()..]].concat())
        .collect()
}

fn recordings(scene: usize) -> [Vec<u8>; 2] {
    let (mut play, tapes) = (Play::new(scene), [Tape::default(), Tape::default()]);
    play.ends()[0].record(tapes[0].clone());
    play.ends()[1].record(tapes[1].clone());
    (0..FRAMES).for_each(|_| play.step());
    drop(play);
    tapes.map(|it| without_blocks(&it.bytes()[START.len()..]))
}
