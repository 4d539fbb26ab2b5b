//! Replays recorded Quake III matches through a server and a client, and counts the bits.

mod game;
mod recording;

use std::{
    collections::{BTreeMap, VecDeque},
    path::PathBuf,
    process::ExitCode,
    sync::mpsc,
    time::Duration,
};

use clap::Parser;
use tickwire::{
    Config, Id, Status,
    testing::{PacketKind, Sim, Verdict},
};

use crate::{
    game::{EntityState, Recorded},
    recording::Snapshot,
};

/// Replays recorded Quake III matches through a server and a client, and counts the bits.
#[derive(Parser)]
struct Arguments {
    /// The absolute path of a folder with NAME.csv.gz and NAME.snapshots.csv for each match.
    folder: PathBuf,
    /// Prints a line of JSON for each match, in place of a table.
    #[arg(long)]
    json: bool,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    match run(&Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Returns whether every match was exact.
fn run(arguments: &Arguments) -> Result<bool, String> {
    let names = recording::matches(&arguments.folder)?;
    if !arguments.json {
        println!(
            "{:<20} {:>10} {:>10} {:>6}  exact",
            "match", "bits", "Quake III", "ratio"
        );
    }
    let mut are_exact = true;
    for name in names {
        let snapshots = recording::load(&arguments.folder, &name)?;
        let quake_bits: u64 = snapshots.iter().map(|snapshot| snapshot.quake_bits).sum();
        let (bits, exact) = replay(&snapshots);
        if arguments.json {
            let line = serde_json::json!({ "match": name, "bits": bits, "quake_bits": quake_bits, "exact": exact });
            println!("{line}");
        } else {
            let ratio = bits as f64 / quake_bits as f64;
            println!("{name:<20} {bits:>10} {quake_bits:>10} {ratio:>6.3}  {exact}");
        }
        are_exact &= exact;
    }
    Ok(are_exact)
}

/// Plays one snapshot a tick. Returns the bits of state, and whether the client held every snapshot.
fn replay(snapshots: &[Snapshot]) -> (u64, bool) {
    // Quake III sent each snapshot whole, so late acknowledgements must not lower the budget.
    let config = Config::default().min_state_bytes_per_second(1 << 20);
    let mut sim = Sim::dedicated(Recorded, config);
    // With no delay, the client shows each snapshot on the tick that it was sent.
    sim.connect(Config::default().interpolation_delay(Duration::ZERO));
    sim.run_until(|sim| sim.clients[0].status() == Status::Joined);
    sim.run(Duration::from_secs(5));
    let state_bits =
        |sim: &Sim<Recorded>| sim.clients[0].stats().map_or(0, |stats| stats.state_bits);
    let before = state_bits(&sim);

    let (sender, reports) = mpsc::channel();
    let mut held = VecDeque::new();
    let hold_reports = |sim: &Sim<Recorded>| {
        let sender = sender.clone();
        sim.lines[0].filter(move |packet| match packet.kind {
            PacketKind::Report if sender.send(packet.clone()).is_ok() => Verdict::Drop,
            _ => Verdict::Pass,
        });
    };

    let (mut ids, mut is_exact) = (BTreeMap::new(), true);
    for (number, snapshot) in snapshots.iter().enumerate() {
        // The server hears of no snapshot later than the one that Quake III coded against.
        let baseline = number
            .checked_sub(snapshot.delta_distance)
            .filter(|_| snapshot.delta_distance > 0);
        sim.lines[0].unfilter();
        while let Some((_, report)) = held.pop_front_if(|(after, _)| Some(*after) <= baseline) {
            sim.lines[0].inject(&report);
        }
        sim.network().advance(Duration::ZERO);
        hold_reports(&sim);

        set_world(&mut sim, &mut ids, snapshot);
        sim.step();
        held.extend(reports.try_iter().map(|report| (number, report)));

        let client = &sim.clients[0];
        let holds = |(number, id): (&u32, &Id<EntityState>)| {
            client
                .get(*id)
                .is_some_and(|state| state.is_identical(&snapshot.entities[number]))
        };
        is_exact &= client.view::<EntityState>().count() == snapshot.entities.len()
            && ids.iter().all(holds);
    }
    (state_bits(&sim) - before, is_exact)
}

/// Spawns, writes and despawns the server's entities so that they are those of `snapshot`.
fn set_world(
    sim: &mut Sim<Recorded>,
    ids: &mut BTreeMap<u32, Id<EntityState>>,
    snapshot: &Snapshot,
) {
    sim.server.with_server(|_, cx| {
        for (_, id) in ids.extract_if(.., |number, _| !snapshot.entities.contains_key(number)) {
            cx.despawn(id);
        }
        for (&number, state) in &snapshot.entities {
            let id = *ids.entry(number).or_insert_with(|| cx.spawn(state.clone()));
            cx.with(id, |entity, _| entity.clone_from(state))
                .expect("it has not been despawned");
        }
    });
}
