//! Plays one case through a server and its clients.

use std::time::Duration;

use tickwire::{Viewpoint, prelude::*, testing::Sim};

use super::{
    games::{STEP, SwarmGame, lossless, open, parts, quantised},
    workload::{Case, Figures, MEASURED, State, Stopwatch, Style, Swarm, WARM_UP},
};

const RADIUS: f32 = 60.0;
/// By this tick, both sides' histories have filled.
const STEADY: u32 = 2 * WARM_UP;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Links {
    /// No delay and no loss.
    Clean,
    /// Round trips spread evenly over 20 to 200 ms, with 2% loss each way.
    Mixed,
}

impl Links {
    fn of(self, client: usize, clients: usize) -> Link {
        let round_trip = 0.02 + 0.18 * client as f64 / (clients - 1).max(1) as f64;
        match self {
            Self::Clean => Link::perfect(),
            Self::Mixed => Link::perfect()
                .round_trip(Duration::from_secs_f64(round_trip))
                .loss(0.02),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub figures: Figures,
    /// How many of the steady updates allocated: the server's, and the first client's.
    pub allocating_ticks: [u32; 2],
    /// The heap that the server holds at the end.
    pub server_bytes: u64,
}

pub fn run(case: Case, links: Links) -> Outcome {
    match case.style {
        Style::Circles | Style::Rough => play::<quantised::Hive>(case, links),
        Style::Lossless => play::<lossless::Hive>(case, links),
        Style::Parts => play::<parts::Hive>(case, links),
        Style::Open => play::<open::Hive>(case, links),
    }
}

fn play<G: SwarmGame>(case: Case, links: Links) -> Outcome {
    let mut swarm = Swarm::new(case);
    let (mut sim, ids) = start::<G>(case, links, &swarm);
    let (mut server, mut client) = (Stopwatch::new(), Stopwatch::new());
    let (mut before, mut told, mut allocating_ticks) = ([0; 2], 0, [0; 2]);
    for tick in 0..WARM_UP + MEASURED {
        if tick == WARM_UP {
            (before, told) = (sent(&sim), 0);
        } else if tick == STEADY {
            allocating_ticks = [0; 2];
        }
        swarm.step();
        sim.server.with_server(|_, cx| {
            for index in swarm.movers() {
                let _ = cx.with(ids[index], |mover, _| G::write(mover, &swarm.states[index]));
            }
        });
        let now = sim.network().advance(sim.frame);
        allocating_ticks[0] += allocates(|| server.time(|| sim.server.update_at(now)));
        sim.network().advance(Duration::ZERO);
        allocating_ticks[1] += allocates(|| client.time(|| sim.clients[0].update_at(now)));
        sim.clients[1..].iter_mut().for_each(|it| it.update_at(now));
        sim.clients
            .iter_mut()
            .for_each(|it| it.events().for_each(drop));
        let hidden = |n| {
            sim.server
                .peer_stats(sim.peer(n))
                .map_or(0, |it| it.withheld.by_radius)
        };
        told += (0..case.clients)
            .map(|n| swarm.movers().len() - hidden(n) as usize)
            .sum::<usize>();
    }
    let [payload_bits, state_bits] = [0, 1].map(|n| (sent(&sim)[n] - before[n]) as f64);
    let figures = Figures {
        server_us: server.median(),
        client_us: client.median(),
        // With no movers, it is all the state that was sent.
        bits_per_mover: if told == 0 {
            state_bits
        } else {
            payload_bits / told as f64
        },
        is_exact: settles_exactly(&mut sim, case, &ids, &swarm.states),
    };
    let Sim { server, .. } = sim;
    let freed = allocation_counter::measure(|| drop(server)).bytes_current;
    Outcome {
        figures,
        allocating_ticks,
        server_bytes: freed.unsigned_abs(),
    }
}

fn start<G: SwarmGame>(case: Case, links: Links, swarm: &Swarm) -> (Sim<G>, Vec<Id<G::Mover>>) {
    let mut sim = Sim::dedicated(G::default(), Config::default().max_clients(0).threads(1));
    let spawn = |cx: &mut ServerCx<G>, state| {
        let mut mover = G::Mover::default();
        G::write(&mut mover, state);
        cx.spawn(mover)
    };
    let ids = sim.server.with_server(|_, cx| {
        if case.style == Style::Open {
            cx.set_interest(Interest::new().radius(RADIUS));
        }
        swarm.states.iter().map(|it| spawn(cx, it)).collect()
    });
    let ids: Vec<_> = ids.expect("it is a server");
    for client in 0..case.clients {
        sim.connect(Config::default().link(links.of(client, case.clients)));
    }
    sim.run_until(|sim| sim.clients.iter().all(|it| it.status() == Status::Joined));
    let mut random = fastrand::Rng::with_seed(2);
    for peer in sim.server.world().peers() {
        let followed = Viewpoint::Entity(ids[random.usize(..ids.len())].into());
        sim.server
            .with_server(|_, cx| cx.set_viewpoint(peer, followed));
    }
    sim.run(Duration::from_secs(1));
    (sim, ids)
}

/// The bits that the server has sent all its clients: of payload, and of state.
fn sent<G: SwarmGame>(sim: &Sim<G>) -> [u64; 2] {
    let stats = (0..sim.clients.len()).filter_map(|n| sim.server.peer_stats(sim.peer(n)));
    stats.fold([0; 2], |[all, state], it| {
        [all + it.bytes_sent * 8, state + it.state_bits]
    })
}

fn allocates(work: impl FnOnce()) -> u32 {
    u32::from(allocation_counter::measure(work).count_total > 0)
}

/// Whether every client comes to equal the server after the codecs, and so the workload itself.
fn settles_exactly<G: SwarmGame>(
    sim: &mut Sim<G>,
    case: Case,
    ids: &[Id<G::Mover>],
    states: &[State],
) -> bool {
    sim.run(Duration::from_secs(2));
    let is_right = |held: State, state: &State| {
        let off = (Vec3::from(held.position) - Vec3::from(state.position))
            .abs()
            .max_element();
        let turned =
            Quat::from_array(held.rotation).angle_between(Quat::from_array(state.rotation));
        match case.style {
            Style::Lossless => held == *state,
            _ => off < STEP as f32 * 0.52 && turned < 0.006 && held.health == state.health,
        }
    };
    let holds_all = |client: &Session<G>| {
        let held = ids
            .iter()
            .zip(states)
            .filter_map(|(&id, state)| Some((client.get(id)?, state)));
        let least = if case.style == Style::Open {
            20
        } else {
            ids.len()
        };
        held.clone().count() >= least
            && held
                .into_iter()
                .all(|(mover, state)| is_right(G::read(mover), state))
    };
    sim.differences().is_empty() && sim.clients.iter().all(holds_all)
}
