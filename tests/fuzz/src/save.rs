//! Saves. An input is a body, which is given a right length and checksum so that it gets read.

use std::time::Duration;

use tickwire::{
    prelude::*,
    save::{Persistent, Save},
    testing::Sim,
};
use xxhash_rust::xxh64::xxh64;

use crate::{
    command::inspect,
    game::Carnival,
    play::{FRAMES, Play, SCENES},
};

const START: &[u8] = b"\x01tickwire save\n";
/// The length and the checksum each take this many bytes.
const NUMBER: usize = 8;

/// Prints it and loads it. A world that loads must serve a client, and give a save that loads.
pub fn run(input: &[u8]) {
    let length = START.len() + input.len() + 2 * NUMBER;
    let mut file = [START, &(length as u64).to_le_bytes(), input].concat();
    file.extend(xxh64(&file, 0).to_le_bytes());
    let Ok(save) = Save::from_bytes(&file) else {
        return;
    };
    let _ = inspect::save::write(&save, false, false, &mut std::io::sink());
    let Ok(world) = Persistent::load(&save, Carnival::default()) else {
        return;
    };
    let mut sim = Sim::dedicated(world, Config::default());
    sim.connect(Config::default());
    sim.run(Duration::from_millis(150));
    let again = sim
        .server
        .save()
        .and_then(|it| it.to_bytes())
        .expect("a loaded world can be saved");
    let again = Save::from_bytes(&again).expect("its save can be read");
    drop(Persistent::load(&again, Carnival::default()).expect("its save loads"));
}

/// Each scene, half way and at its end.
///
/// # Panics
///
/// If one cannot be saved.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for scene in 0..SCENES.len() {
        let mut play = Play::new(scene);
        for _ in 0..2 {
            (0..FRAMES / 2).for_each(|_| play.step());
            let file = play.ends()[0].save().unwrap().to_bytes().unwrap();
            seeds.push(file[START.len() + NUMBER..file.len() - NUMBER].to_vec());
        }
    }
    seeds
}
