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

/// The snapshots of five seconds.
const STRETCH: usize = 150;
/// Quake III's entity numbers under this are players.
const PLAYERS: u32 = 64;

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
            "match                      bits  Quake III  ratio  when quiet  thinned, bits a snapshot  exact"
        );
    }
    let mut are_exact = true;
    for name in names {
        let snapshots = recording::load(&arguments.folder, &name)?;
        let quake_bits: u64 = snapshots.iter().map(|snapshot| snapshot.quake_bits).sum();
        let ((each, exact), (thinned, is_thin_exact)) =
            (replay(&snapshots), replay(&thin(&snapshots)));
        let (bits, exact): (u64, _) = (each.iter().sum(), exact && is_thin_exact);
        let (quiet, thinned) = (
            quiet_ratio(&snapshots, &each),
            thinned.iter().sum::<u64>() / each.len().max(1) as u64,
        );
        if arguments.json {
            let line = serde_json::json!({ "match": name, "bits": bits, "quake_bits": quake_bits, "quiet_ratio": quiet, "thinned_bits_per_snapshot": thinned, "exact": exact });
            println!("{line}");
        } else {
            let ratio = bits as f64 / quake_bits as f64;
            println!(
                "{name:<20} {bits:>10} {quake_bits:>10} {ratio:>6.3} {quiet:>11.3} {thinned:>25}  {exact}"
            );
        }
        are_exact &= exact;
    }
    Ok(are_exact)
}

/// The ratio over the fifth of a match on which Quake III spent least.
fn quiet_ratio(snapshots: &[Snapshot], bits: &[u64]) -> f64 {
    let stretches = snapshots.chunks(STRETCH).zip(bits.chunks(STRETCH));
    let sums = stretches.map(|(snapshots, bits)| {
        (
            snapshots.iter().map(|it| it.quake_bits).sum(),
            bits.iter().sum(),
        )
    });
    let mut sums: Vec<(u64, u64)> = sums.collect();
    sums.sort_unstable();
    let quiet = &sums[..sums.len().div_ceil(5)];
    quiet.iter().map(|it| it.1).sum::<u64>() as f64
        / quiet.iter().map(|it| it.0).sum::<u64>() as f64
}

/// Makes a duel of a match: it keeps the other player who is seen most, and a quarter of all else.
fn thin(snapshots: &[Snapshot]) -> Vec<Snapshot> {
    let seen = |player: &u32| {
        snapshots
            .iter()
            .filter(|it| it.entities.contains_key(player))
            .count()
    };
    let rival = (0..PLAYERS).max_by_key(seen);
    let mut thinned = snapshots.to_vec();
    for snapshot in &mut thinned {
        (snapshot.entities)
            .retain(|&number, _| Some(number) == rival || (number >= PLAYERS && number % 4 == 0));
    }
    thinned
}

/// Plays one snapshot a tick. Returns the bits of state for each, and whether the client held every snapshot.
fn replay(snapshots: &[Snapshot]) -> (Vec<u64>, bool) {
    // Quake III sent each snapshot whole, so late acknowledgements must not lower the budget.
    let config = Config::default().min_state_bytes_per_second(1 << 20);
    let mut sim = Sim::dedicated(Recorded, config);
    // With no delay, the client shows each snapshot on the tick that it was sent.
    sim.connect(Config::default().interpolation_delay(Duration::ZERO));
    sim.run_until(|sim| sim.clients[0].status() == Status::Joined);
    sim.run(Duration::from_secs(5));
    let state_bits =
        |sim: &Sim<Recorded>| sim.clients[0].stats().map_or(0, |stats| stats.state_bits);
    let (mut before, mut bits) = (state_bits(&sim), Vec::new());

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

        bits.push(state_bits(&sim) - std::mem::replace(&mut before, state_bits(&sim)));
        let client = &sim.clients[0];
        let holds = |(number, id): (&u32, &Id<EntityState>)| {
            client
                .get(*id)
                .is_some_and(|state| state.is_identical(&snapshot.entities[number]))
        };
        is_exact &= client.view::<EntityState>().count() == snapshot.entities.len()
            && ids.iter().all(holds);
    }
    (bits, is_exact)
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
