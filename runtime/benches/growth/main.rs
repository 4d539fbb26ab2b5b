//! Tries each operation of the API at two sizes, to find those whose cost grows faster than their work.

mod game;
mod operations;

use std::time::Duration;

use clap::Parser;
use cpu_time::ThreadTime;
use tickwire::{prelude::*, testing::Sim};

use self::{game::Field, operations::OPERATIONS};

/// An operation's time runs for this many frames after it, and then until every client has its result.
const FRAMES: usize = 20;
const RUNS: usize = 3;

#[derive(Parser)]
struct Options {
    /// The smaller size. The larger is ten times that.
    #[arg(long, default_value_t = 2000)]
    size: usize,
    /// Run only these
    operations: Vec<String>,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

/// A server with two clients.
pub struct Stage {
    sim: Sim<Field>,
    /// The server's time, and the clients'.
    times: [Duration; 2],
}

impl Stage {
    /// Runs `work` on the server, and plays until the clients have its result.
    fn prepare<R>(&mut self, work: impl FnOnce(&mut Field, &mut ServerCx<'_, Field>) -> R) -> R {
        let result = self.sim.server.with_server(work).unwrap();
        self.sim.run(Duration::from_secs(1));
        self.sim.converge();
        result
    }

    /// The same, on the clock.
    fn time(&mut self, work: impl FnOnce(&mut Field, &mut ServerCx<'_, Field>)) {
        let (
            Self {
                sim,
                times: [server, clients],
            },
            start,
        ) = (self, ThreadTime::now());
        sim.server.with_server(work).unwrap();
        *server += start.elapsed();
        for round in 0.. {
            for _ in 0..FRAMES {
                let (now, start) = (sim.network().advance(sim.frame), ThreadTime::now());
                sim.server.update_at(now);
                *server += start.elapsed();
                let start = ThreadTime::now();
                sim.clients.iter_mut().for_each(|it| it.update_at(now));
                *clients += start.elapsed();
            }
            if sim.clients.iter().all(|it| it.status() == Status::Joined)
                && sim.differences().is_empty()
            {
                return;
            }
            assert!(round < 200, "the clients never converged");
        }
    }
}

fn main() {
    let options = Options::parse();
    if let Some(unknown) = options
        .operations
        .iter()
        .find(|name| OPERATIONS.iter().all(|it| it.0 != *name))
    {
        panic!("there is no operation `{unknown}`");
    }
    println!(
        "operation            server ms  at ten times  growth   clients ms  at ten times  growth   server MB"
    );
    for (name, operation) in OPERATIONS.iter().filter(|it| {
        options.operations.is_empty() || options.operations.iter().any(|name| name == it.0)
    }) {
        let measure = |size| {
            let (mut best, mut bytes) = ([f64::MAX; 2], 0);
            for _ in 0..RUNS {
                let mut stage = Stage {
                    sim: Sim::new(Field::default(), 2, Link::perfect()),
                    times: Default::default(),
                };
                operation(&mut stage, size);
                best = [0, 1].map(|side| best[side].min(stage.times[side].as_secs_f64() * 1e3));
                // What the game has not read is not the server's to free.
                stage.sim.server.events().for_each(drop);
                let Sim { server, .. } = stage.sim;
                bytes = allocation_counter::measure(|| drop(server))
                    .bytes_current
                    .unsigned_abs();
            }
            (best, bytes as f64 / 1e6)
        };
        let ((small, _), (large, megabytes)) = (measure(options.size), measure(10 * options.size));
        let [server, clients] = [0, 1].map(|side| {
            format!(
                "{:>11.2}  {:>12.2}  {:>6.1}",
                small[side],
                large[side],
                large[side] / small[side]
            )
        });
        println!("{name:<19}{server}  {clients}  {megabytes:>10.1}");
    }
}
