//! The swarm workloads, and how they are timed. The run of bevy_replicon shares this file.

use std::f32::consts::FRAC_PI_2;

pub const WARM_UP: u32 = 60;
pub const MEASURED: u32 = 300;
pub const START_HEALTH: u16 = 1000;

/// How entities move, and how they are sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// Circles at 5 m/s on a grid of 4 m, quantised, at 60 Hz.
    Circles,
    /// The same, with no codecs.
    Lossless,
    /// The same as circles, with the fields in two parts.
    Parts,
    /// Sudden changes of speed and turns about every axis.
    Rough,
    /// Circles on a grid of 10 m, at 30 Hz. Each client sees 60 m around one of them.
    Open,
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub name: &'static str,
    pub style: Style,
    pub entities: u32,
    /// One entity in this many moves. Zero is none.
    pub every: u32,
    pub clients: usize,
}

const fn case(name: &'static str, style: Style, entities: u32, every: u32, clients: usize) -> Case {
    Case {
        name,
        style,
        entities,
        every,
        clients,
    }
}

pub const CASES: [Case; 8] = [
    case("A", Style::Circles, 1000, 1, 16),
    case("B", Style::Circles, 10_000, 10, 16),
    case("C", Style::Circles, 1000, 1, 64),
    case("D", Style::Circles, 10_000, 0, 16),
    case("A-f32", Style::Lossless, 1000, 1, 16),
    case("A-parts", Style::Parts, 1000, 1, 16),
    case("A-rough", Style::Rough, 1000, 1, 16),
    case("E", Style::Open, 10_000, 1, 500),
];

/// B with ten times the entities and then the movers, D with ten times the entities, and A with
/// ten times the clients.
pub const GROWTH: [Case; 4] = [
    case("B-entities", Style::Circles, 100_000, 100, 16),
    case("B-movers", Style::Circles, 10_000, 1, 16),
    case("D-entities", Style::Circles, 100_000, 0, 16),
    case("A-clients", Style::Circles, 1000, 1, 160),
];

/// One entity, as the game has it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    pub position: [f32; 3],
    pub rotation: [f32; 4],
    pub health: u16,
}

/// A stretch of a rough mover's path.
#[derive(Clone, Copy, Default)]
struct Leg {
    ticks_left: u32,
    speed: f32,
    /// Yaw, pitch and roll, and what each gains in a tick.
    angles: [f32; 3],
    turn: [f32; 3],
}

/// Plays a case, with no networking involved.
pub struct Swarm {
    case: Case,
    tick: u32,
    pub states: Vec<State>,
    legs: Vec<Leg>,
    random: fastrand::Rng,
}

impl Swarm {
    pub fn new(case: Case) -> Self {
        let start = |index| {
            let (position, rotation) = circle(case, index, 0);
            State {
                position,
                rotation,
                health: START_HEALTH,
            }
        };
        Self {
            case,
            tick: 0,
            states: (0..case.entities).map(start).collect(),
            legs: vec![Leg::default(); case.entities as usize],
            random: fastrand::Rng::with_seed(1),
        }
    }

    pub fn movers(&self) -> impl ExactSizeIterator<Item = usize> + use<> {
        let count = if self.case.every == 0 {
            0
        } else {
            self.states.len()
        };
        (0..count).step_by(self.case.every.max(1) as usize)
    }

    pub fn step(&mut self) {
        self.tick += 1;
        for index in self.movers() {
            let state = &mut self.states[index];
            (state.position, state.rotation) = match self.case.style {
                Style::Rough => wander(&mut self.legs[index], state.position, &mut self.random),
                _ => circle(self.case, index as u32, self.tick),
            };
            state.health -= u16::from((self.tick + index as u32).is_multiple_of(120));
        }
    }
}

/// Y is up. The circle passes through the entity's grid point on tick 0.
fn circle(case: Case, index: u32, tick: u32) -> ([f32; 3], [f32; 4]) {
    let (spacing, rate) = if case.style == Style::Open {
        (10.0, 30.0)
    } else {
        (4.0, 60.0)
    };
    let side = (case.entities as f32).sqrt().ceil() as u32;
    let [x, z] = [index % side, index / side].map(|cell| cell as f32 * spacing);
    let radius = (3 + index % 7) as f32;
    let angle = 5.0 * (tick as f32 / rate) / radius;
    let ((sin, cos), (half_sin, half_cos)) = (angle.sin_cos(), (-angle * 0.5).sin_cos());
    (
        [x + radius * (cos - 1.0), 0.0, z + radius * sin],
        [0.0, half_sin, 0.0, half_cos],
    )
}

/// Every 5 to 30 ticks it takes a new speed, and starts a turn that lasts until the next.
fn wander(leg: &mut Leg, from: [f32; 3], random: &mut fastrand::Rng) -> ([f32; 3], [f32; 4]) {
    if leg.ticks_left == 0 {
        (leg.ticks_left, leg.speed) = (random.u32(5..=30), random.f32() * 10.0);
        let mut within = |reach: f32| (random.f32() * 2.0 - 1.0) * reach;
        let change = [
            within(FRAC_PI_2),
            within(0.5) - leg.angles[1],
            within(0.5) - leg.angles[2],
        ];
        leg.turn = change.map(|angle| angle / leg.ticks_left as f32);
    }
    leg.ticks_left -= 1;
    leg.angles = std::array::from_fn(|axis| leg.angles[axis] + leg.turn[axis]);
    let (sin, cos) = leg.angles[0].sin_cos();
    let stride = leg.speed / 60.0;
    let [(sy, cy), (sp, cp), (sr, cr)] = leg.angles.map(|angle| (angle / 2.0).sin_cos());
    let rotation = [
        cy * sp * cr + sy * cp * sr,
        sy * cp * cr - cy * sp * sr,
        cy * cp * sr - sy * sp * cr,
        cy * cp * cr + sy * sp * sr,
    ];
    (
        [from[0] + sin * stride, from[1], from[2] + cos * stride],
        rotation,
    )
}

/// What one run of a case gave. Times are medians, in microseconds of the thread's CPU time.
#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub server_us: f64,
    pub client_us: f64,
    /// All the payload that a client was sent in a tick, for each mover that it was told of.
    pub bits_per_mover: f64,
    pub is_exact: bool,
}

impl Figures {
    /// The least times of two runs, which are exact only if both were.
    pub fn best(self, other: Self) -> Self {
        Self {
            server_us: self.server_us.min(other.server_us),
            client_us: self.client_us.min(other.client_us),
            is_exact: self.is_exact && other.is_exact,
            ..self
        }
    }
}

/// Collects the times of one piece of work.
pub struct Stopwatch(Vec<f64>);

impl Stopwatch {
    pub fn new() -> Self {
        Self(Vec::with_capacity((WARM_UP + MEASURED) as usize))
    }

    pub fn time(&mut self, work: impl FnOnce()) {
        let start = cpu_time::ThreadTime::now();
        work();
        self.0.push(start.elapsed().as_secs_f64() * 1e6);
    }

    /// Of the times after the warm-up.
    pub fn median(mut self) -> f64 {
        let measured = &mut self.0[WARM_UP as usize..];
        measured.sort_by(f64::total_cmp);
        measured[measured.len() / 2]
    }
}
