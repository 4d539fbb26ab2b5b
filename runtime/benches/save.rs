//! Measures for how long saving a large world holds up a tick, and how long the rest takes.

#![expect(clippy::disallowed_methods, reason = "it times each step")]

use std::{error::Error, fs, path::Path, time::Instant};

use tickwire::{prelude::*, save::Persistent, testing::Sim};

const ENTITIES: usize = 100_000;
const RUNS: usize = 15;

#[net_game(schema = "save.toml")]
struct Forest;

#[net_entity]
struct Tree {
    #[replicated(position)]
    position: Vec3,
    #[replicated]
    rotation: Quat,
    #[replicated]
    health: u16,
    #[replicated]
    name: String,
    #[server_only]
    #[save]
    fruit: Vec<u32>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("forest.save");
    let _ = fs::remove_file(&path);
    let _ = fs::remove_file(path.with_extension("save.previous"));
    let forest = Persistent::open(&path, Forest)?.autosave(Default::default());
    let mut sim = Sim::dedicated(forest, Config::default());
    sim.server.with_server(|_, cx| {
        for number in 0..ENTITIES as u32 {
            let angle = number as f32;
            cx.spawn(Tree {
                position: Vec3::new(angle.sin(), 0.1, angle.cos()) * angle / 100.0,
                rotation: Quat::from_rotation_y(angle),
                health: number as u16,
                name: format!("oak {number}"),
                fruit: vec![number; number as usize % 4],
            });
        }
    });
    (0..10).for_each(|_| sim.step());

    let (mut ticks, mut writes) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        sim.server.save_soon();
        let start = Instant::now();
        sim.step();
        ticks.push(start.elapsed());
        while !sim.server.events().any(|it| it == Event::Saved) {
            std::thread::sleep(std::time::Duration::from_millis(1));
            sim.step();
        }
        writes.push(start.elapsed());
    }
    drop(sim);
    ticks.sort();
    writes.sort();
    println!(
        "{ENTITIES} entities in {} bytes",
        fs::metadata(&path)?.len()
    );
    println!(
        "the tick that saves  {:.1?}, at worst {:.1?}",
        ticks[RUNS / 2],
        ticks[RUNS - 1]
    );
    println!("until it is synced   {:.0?}", writes[RUNS / 2]);
    let start = Instant::now();
    let mut sim = Sim::dedicated(Persistent::open(&path, Forest)?, Config::default());
    sim.step();
    println!("loading              {:.0?}", start.elapsed());
    assert_eq!(sim.server.entities_loaded(), ENTITIES + 1);
    Ok(())
}
