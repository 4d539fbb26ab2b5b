//! Counts all the CPU time that a crowd of players costs a server on loopback, beside bare quinn's.
//!
//! The clients run in a second process, which is this program again.

#![expect(
    clippy::disallowed_methods,
    reason = "it measures real sockets and threads"
)]

mod floor;
mod game;
mod players;

use std::{
    io::{BufRead, BufReader, Write},
    process::{Command, ExitCode, Stdio},
    thread,
    time::{Duration, Instant},
};

use clap::Parser;
use cpu_time::{ProcessTime, ThreadTime};

use self::{floor::Floor, players::Holding};

const TICK: Duration = Duration::from_nanos(33_333_334);
const MAX_JOINING: Duration = Duration::from_secs(15);
const WARM_UP: Duration = Duration::from_secs(2);
const MEASURED: Duration = Duration::from_secs(8);
/// Among bots, one client in this many is whole, to check what it holds.
const BOTS_PER_WHOLE: usize = 30;

/// Counts all the CPU time that a crowd of players costs a server on loopback, beside bare quinn's.
#[derive(Clone, Copy, Parser)]
struct Case {
    #[arg(default_value_t = 600, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..=10_000))]
    players: usize,
    /// Makes every client a whole one, and none a load bot.
    #[arg(long)]
    whole: bool,
    /// The most threads that the server sends on; 0 is the machine's cores.
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Leaves out bare quinn.
    #[arg(long)]
    no_floor: bool,
    /// Runs the clients: Tickwire's with 0, or else bare ones that send so many bytes.
    #[arg(long, hide = true)]
    clients: Option<usize>,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Case {
    fn is_whole(self, client: usize) -> bool {
        self.whole || client.is_multiple_of(BOTS_PER_WHOLE)
    }
}

trait Server {
    fn wait(&mut self, due: Instant);

    /// Returns the number of players.
    fn tick(&mut self) -> usize;

    /// Payload bytes down and up, late inputs, sends that were shed, and ticks.
    fn counts(&self) -> [u64; 5] {
        [0; 5]
    }

    fn freeze(&mut self) {}

    fn is_exact(&self, _: &Holding) -> bool {
        false
    }
}

/// The figures of one run. Times are milliseconds of CPU a second.
struct Outcome {
    players: usize,
    server: f64,
    main_thread: f64,
    clients: f64,
    /// For each turn of the loop, in order of length: the milliseconds from when it was due to its end.
    turns: Vec<f64>,
    /// The server's counts, for a second.
    counts: [f64; 5],
    /// How many whole clients hold what the server does, and how many there are.
    exact: [usize; 2],
}

fn main() -> ExitCode {
    let case = Case::parse();
    if let Some(payload) = case.clients {
        run_clients(case, payload);
        return ExitCode::SUCCESS;
    }
    let server = players::start_server(case);
    let address = server.local_address().unwrap().to_string();
    let own = measure(server, &address, 0);
    let sends = own.players as f64 / TICK.as_secs_f64();
    let [down, up, late, shed] = [0, 1, 2, 3].map(|n| own.counts[n] / sends);
    println!("server      players  CPU ms/s  main thread  a client  turn p50 ms  p99  overrun");
    print_row("Tickwire", &own);
    if !case.no_floor {
        let (floor, invite) = Floor::start(down as usize);
        let floor = measure(floor, &invite, (up as usize).max(1));
        print_row("bare quinn", &floor);
        println!(
            "Tickwire takes {:.2} times bare quinn's CPU.",
            own.server / floor.server
        );
    }
    let ([exact, whole], ticks) = (own.exact, own.counts[4]);
    println!(
        "{ticks:.1} ticks a second, with {down:.0} bytes down and {up:.0} up for each player. \
         {:.1}% of inputs were late, and {:.0}% of sends shed. {exact} of {whole} whole clients are exact.",
        late * 100.0,
        shed * 100.0
    );
    match own.players == case.players && whole > 0 && exact == whole {
        true => ExitCode::SUCCESS,
        false => ExitCode::FAILURE,
    }
}

fn print_row(name: &str, it: &Outcome) {
    let count = it.turns.len();
    let overruns = it
        .turns
        .iter()
        .filter(|&&ms| ms > TICK.as_secs_f64() * 1e3)
        .count();
    println!(
        "{name:<11} {:>7} {:>9.0} {:>12.0} {:>9.2} {:>12.1} {:>4.0} {:>7.1}%",
        it.players,
        it.server,
        it.main_thread,
        it.clients / it.players as f64,
        it.turns[count / 2],
        it.turns[count * 99 / 100],
        100.0 * overruns as f64 / count as f64,
    );
}

/// Runs a server's ticks on time. A late one runs at once, as in the dedicated server.
struct Loop<S> {
    server: S,
    start: Instant,
    due: Instant,
    players: usize,
}

impl<S: Server> Loop<S> {
    /// Gives the milliseconds of each turn.
    fn run(&mut self, limit: Duration, is_done: impl Fn(usize) -> bool) -> Vec<f64> {
        let (end, mut turns) = (Instant::now() + limit, Vec::new());
        while Instant::now() < end && !is_done(self.players) {
            let latest = self.start + TICK * self.start.elapsed().div_duration_f64(TICK) as u32;
            self.due = (self.due + TICK).max(latest);
            self.server.wait(self.due);
            self.players = self.server.tick();
            turns.push(self.due.elapsed().as_secs_f64() * 1e3);
        }
        turns
    }
}

/// The clients are told the invite, when to start measuring, and when to stop, a line each.
fn measure(server: impl Server, invite: &str, payload: usize) -> Outcome {
    let (start, wanted) = (Instant::now(), Case::parse().players);
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(std::env::args().skip(1))
        .arg(format!("--clients={payload}"));
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut orders, answers) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    writeln!(orders, "{invite}").unwrap();
    let mut ticks = Loop {
        server,
        start,
        due: start,
        players: 0,
    };
    ticks.run(MAX_JOINING, |players| players == wanted);
    ticks.run(WARM_UP, |_| false);

    writeln!(orders).unwrap();
    let before = ticks.server.counts();
    let clocks = (Instant::now(), ProcessTime::now(), ThreadTime::now());
    let mut turns = ticks.run(MEASURED, |_| false);
    let (elapsed, after, players) = (clocks.0.elapsed(), ticks.server.counts(), ticks.players);
    let [server, main_thread] =
        [clocks.1.elapsed(), clocks.2.elapsed()].map(|it| 1e3 * it.div_duration_f64(elapsed));
    writeln!(orders).unwrap();

    ticks.server.freeze();
    let reader = thread::spawn(|| BufReader::new(answers).lines().next()?.ok());
    ticks.run(MAX_JOINING, |_| reader.is_finished());
    child.kill().and_then(|()| child.wait()).unwrap();
    let answer = reader.join().unwrap().expect("the clients gave no answer");
    let (clients, holdings): (f64, Vec<Holding>) = serde_json::from_str(&answer).unwrap();
    turns.sort_by(f64::total_cmp);
    let exact = holdings.iter().filter(|it| ticks.server.is_exact(it));
    Outcome {
        players,
        server,
        main_thread,
        clients,
        turns,
        counts: std::array::from_fn(|n| {
            after[n].saturating_sub(before[n]) as f64 / elapsed.as_secs_f64()
        }),
        exact: [exact.count(), holdings.len()],
    }
}

fn run_clients(case: Case, payload: usize) {
    let mut orders = std::io::stdin().lines().map_while(Result::ok);
    let invite = orders.next().unwrap_or_default();
    let holdings = match payload {
        0 => Some(players::start_clients(case, invite)),
        _ => {
            floor::start_clients(case, &invite, payload);
            None
        }
    };
    orders.next();
    let clocks = (Instant::now(), ProcessTime::now());
    orders.next();
    let time = 1e3 * clocks.1.elapsed().div_duration_f64(clocks.0.elapsed());
    let holdings = holdings.and_then(|it| it.recv().ok()).unwrap_or_default();
    println!("{}", serde_json::json!([time, holdings]));
    orders.next();
}
