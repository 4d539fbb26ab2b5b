//! Measures a tick in which every entity moves and casts a short ray, in the present or in a rewind.

#![expect(clippy::disallowed_methods, reason = "it times each tick")]

use std::{hint::black_box, time::Instant};

use tickwire::{glam::vec3, physics::Collider, prelude::*, testing::Sim};

#[net_game(schema = "queries.toml")]
struct Field;

#[net_entity]
struct Stone {
    #[replicated(interpolate, position)]
    position: Vec3,
    rewinds: bool,
}

#[net_entity]
impl Stone {
    #[collider]
    fn shape(&self) -> Collider {
        Collider::ball(0.4)
    }

    #[predicted]
    fn probe(&mut self, cx: &mut Cx<Self>) {
        self.position.y += 0.001;
        match cx
            .server()
            .filter(|_| self.rewinds)
            .and_then(|it| it.rewind().ok())
        {
            Some(past) => black_box(past.raycast(self.position, Vec3::Z, 3.0)),
            None => black_box(cx.raycast(self.position, Vec3::Z, 3.0)),
        };
    }
}

fn main() {
    println!("entities  present ms  rewind ms");
    for count in [100, 1000, 10_000] {
        println!(
            "{count:>8}  {:>10.2}  {:>9.2}",
            measure(count, false),
            measure(count, true)
        );
    }
}

/// The median of a server's ticks, in milliseconds.
fn measure(count: usize, rewinds: bool) -> f64 {
    let mut sim = Sim::dedicated(Field, Config::default());
    sim.step();
    for n in 0..count {
        let position = vec3((n % 100) as f32, 0.0, (n / 100) as f32) * 2.0;
        sim.server
            .with_server(|_, cx| cx.spawn(Stone { position, rewinds }));
    }
    let mut times = Vec::from_iter((0..20).map(|_| {
        let start = Instant::now();
        (0..2).for_each(|_| sim.step());
        start.elapsed()
    }));
    times.sort_unstable();
    times[times.len() / 2].as_secs_f64() * 500.0
}
