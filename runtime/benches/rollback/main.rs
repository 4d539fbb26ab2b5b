//! The bytes that a match sends, and the time that rolling back takes, through real sessions.

use std::{cell::Cell, hint::black_box, time::Duration};

use cpu_time::ThreadTime;
use tickwire::{prelude::*, rollback::SyncTest, testing::Sim};

const WARM_UP: u64 = 60;
const MEASURED: u64 = 300;
const RUNS: usize = 5;
const BODIES: u32 = 1000;
const ROLLBACK_FRAMES: u32 = 8;

#[net_game(schema = "net.toml")]
struct Bench {}

/// 32 bytes.
#[rollback]
#[derive(Clone, Copy, PartialEq)]
struct Body {
    position: [f32; 3],
    rotation: [f32; 4],
    health: u16,
}

#[rollback]
#[derive(PartialEq)]
struct Crowd {
    inputs: u64,
    bodies: Vec<Body>,
}

thread_local! {
    /// The time spent in the rules, which is the game's own, and how often they ran.
    static RULES: Cell<(Duration, u32)> = const { Cell::new((Duration::ZERO, 0)) };
}

#[rollback]
impl Crowd {
    fn new(count: u32) -> Self {
        let body = Body {
            position: [0.0; 3],
            rotation: [0.0; 4],
            health: 1000,
        };
        Self {
            inputs: 0,
            bodies: vec![body; count as usize],
        }
    }

    /// Every body goes round a circle, and is hurt now and then.
    #[on(frame)]
    fn step(&mut self, cx: &mut MatchCx, inputs: &Inputs<u16>) {
        let start = ThreadTime::now();
        for (_, &input) in inputs.iter() {
            self.inputs = self.inputs.wrapping_mul(31).wrapping_add(input.into());
        }
        let frame = cx.frame().0 as u32;
        for (index, body) in (0_u32..).zip(&mut self.bodies) {
            let radius = (3 + index % 7) as f32;
            let angle = 5.0 * frame as f32 * cx.dt() / radius;
            let ((sin, cos), (half_sin, half_cos)) = (angle.sin_cos(), (angle * -0.5).sin_cos());
            let (x, z) = ((index % 32) as f32 * 4.0, (index / 32) as f32 * 4.0);
            body.position = [x + radius * (cos - 1.0), 0.0, z + radius * sin];
            body.rotation = [0.0, half_sin, 0.0, half_cos];
            body.health -= u16::from((frame + index).is_multiple_of(120));
        }
        let (time, count) = RULES.get();
        RULES.set((time + start.elapsed(), count + 1));
    }
}

/// Sixteen bits of noise, which change every `hold` frames.
fn input(player: usize, frame: u64, hold: u64) -> u16 {
    tickwire::rollback::Random::new(frame / hold * 2 + player as u64).bits() as u16
}

struct Duel {
    sim: Sim<Bench>,
    bodies: u32,
    hold: u64,
}

impl Duel {
    /// A host and a joiner, `delay` frames apart, after the warm-up.
    fn new(bodies: u32, delay: u32, hold: u64, config: MatchConfig) -> Self {
        let mut sim = Sim::hosted(Bench {}, Config::default());
        sim.join(Link::perfect().round_trip((sim.frame * delay - Duration::from_micros(1)) * 2));
        sim.run(Duration::from_secs(1));
        let config = config.input_delay(0).prediction_window(12);
        let start = |_: &mut Bench, cx: &mut ServerCx<Bench>| {
            cx.start_match(Crowd::new(bodies), &cx.peers(), config)
        };
        sim.server.with_server(start).unwrap().unwrap();
        sim.run_until(|sim| {
            for (player, net) in [&mut sim.server, &mut sim.clients[0]]
                .into_iter()
                .enumerate()
            {
                if net
                    .match_events()
                    .any(|(_, event)| event == MatchEvent::Started)
                {
                    for frame in 0..1000 {
                        net.queue_match_input(Frame(frame), input(player, frame, hold))
                            .unwrap();
                    }
                }
            }
            sim.clients[0]
                .match_info()
                .is_some_and(|info| info.frame.0 >= WARM_UP)
        });
        Self { sim, bodies, hold }
    }

    /// Checks that both peers hold the state of a run with no network.
    fn check(mut self) {
        self.sim
            .server
            .with_server(|_, cx| cx.pause_match(cx.matches()[0]));
        self.sim.run(Duration::from_secs(1));
        let mut plain = SyncTest::new(
            Crowd::new(self.bodies),
            MatchConfig::lockstep().hash_interval(0),
        )
        .unwrap();
        for frame in 0..self.sim.server.match_info().unwrap().frame.0 {
            plain
                .step(&[0, 1].map(|player| input(player, frame, self.hold)))
                .unwrap();
        }
        for net in [&self.sim.server, &self.sim.clients[0]] {
            assert!(
                net.match_view() == Some(plain.state()),
                "a peer's state is wrong"
            );
        }
    }
}

/// All that the joiner sends in a frame, and all that it is sent.
fn bytes(delay: u32, hold: u64) -> [f64; 2] {
    let mut duel = Duel::new(BODIES, delay, hold, MatchConfig::rollback());
    let counts = |duel: &Duel| {
        duel.sim.clients[0]
            .stats()
            .map(|it| [it.bytes_sent, it.bytes_received])
            .unwrap()
    };
    let before = counts(&duel);
    (0..MEASURED).for_each(|_| duel.sim.step());
    let after = counts(&duel);
    duel.check();
    [0, 1].map(|way| (after[way] - before[way]) as f64 / MEASURED as f64)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn micros(work: impl FnOnce()) -> f64 {
    let start = ThreadTime::now();
    work();
    start.elapsed().as_secs_f64() * 1e6
}

/// The median time of the joiner's whole update less its rules, when each rolls back eight frames.
fn rollback_micros(bodies: u32) -> f64 {
    let clock = median((0..10_000).map(|_| micros(|| black_box(()))).collect());
    let config = MatchConfig::rollback()
        .hash_interval(0)
        .simulate_on_server(false);
    let mut duel = Duel::new(bodies, ROLLBACK_FRAMES, 1, config);
    let times = (0..3 * MEASURED).filter_map(|_| {
        duel.sim.clients[0].match_events().for_each(drop);
        let now = duel.sim.network().advance(duel.sim.frame);
        duel.sim.server.update_at(now);
        RULES.take();
        let whole = micros(|| duel.sim.clients[0].update_at(now));
        let (rules, steps) = RULES.take();
        // Each timed span holds one reading of the clock, and each step adds another outside its own.
        let time = whole - rules.as_secs_f64() * 1e6 - clock * f64::from(steps + 1);
        // As the clocks slew, some updates roll back a frame more or less.
        (steps == ROLLBACK_FRAMES + 1).then_some(time)
    });
    let times = Vec::from_iter(times.take(MEASURED as usize));
    assert_eq!(times.len() as u64, MEASURED);
    let time = median(times);
    duel.check();
    time
}

fn main() {
    println!("one-way frames   input changes every   bytes a frame, sent / received");
    for (delay, hold) in [(1, 1), (1, 10), (2, 1), (3, 1), (3, 10)] {
        let [sent, received] = bytes(delay, hold);
        println!("{delay:>14}   {hold:>19}   {sent:>4.1} / {received:.1}");
    }
    println!("\nµs for an update that rolls back {ROLLBACK_FRAMES} frames, less the rules");
    for bodies in [BODIES, 0] {
        let runs = [(); RUNS].map(|()| rollback_micros(bodies));
        let best = runs.into_iter().fold(f64::MAX, f64::min);
        println!("{bodies:>5} bodies: best {best:.1} of {runs:.1?}");
    }
}
