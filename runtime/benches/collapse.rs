//! Measures how fresh state stays over real QUIC, in real time, while a bulk message is under way.

#![expect(clippy::disallowed_methods, reason = "this is a real-time loop")]

use std::{
    collections::BTreeMap,
    error::Error,
    thread,
    time::{Duration, Instant},
};

use tickwire::prelude::*;

const ROUND_TRIP: Duration = Duration::from_millis(50);
const ALLOWANCE: Duration = Duration::from_millis(150);
const SECOND: Duration = Duration::from_secs(1);

#[net_game(schema = "collapse.toml")]
struct Cloud;

#[derive(Wire, Default)]
struct Stick(u32);

#[net_entity]
struct Mote {
    #[replicated]
    noise: u32,
}

#[net_entity]
impl Mote {
    #[on(tick)]
    fn stir(&mut self, _: &mut ServerCx<Self>) {
        self.noise = fastrand::Rng::with_seed(self.noise.into()).u32(..);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let link = |bits_per_second| {
        Link::perfect()
            .round_trip(ROUND_TRIP)
            .bandwidth(bits_per_second)
    };
    println!("link                      state p99 ms  datagrams a second  late inputs %");
    let fast = link(10_000_000);
    let are_fresh = [
        measure("10 Mbit/s, cut to 0.2", fast.clone(), link(200_000))?,
        measure("10 Mbit/s, then 20% loss", fast.clone(), fast.loss(0.2))?,
    ];
    if are_fresh.contains(&false) {
        return Err(format!("state took over {ALLOWANCE:?} longer than the link").into());
    }
    Ok(())
}

/// Plays for 3 s on one link and for 10 s on another, and reports on the last 8. Returns whether
/// state stayed fresh.
fn measure(name: &str, before: Link, after: Link) -> Result<bool, Box<dyn Error>> {
    let mut server = Session::server(Cloud, Config::default().listen("127.0.0.1:0"))?;
    let address = server.local_address().ok_or("the server has no address")?;
    let mut client = Session::<Cloud>::join(address, Config::default().link(before))?;
    server.with_server(|_, cx| (0..60).map(|noise| cx.spawn(Mote { noise })).count());
    while client.status() == Status::Connecting {
        server.update();
        client.update();
    }
    let peer = client.local_peer().ok_or("the client was refused")?;
    server.send(To::All, MessageKind::Bulk, vec![0; 16 << 20])?;

    let (start, mut after) = (Instant::now(), Some(after));
    let (mut sent_at, mut transits, mut inputs) = (BTreeMap::new(), Vec::new(), [[0; 2]; 2]);
    while start.elapsed() < 13 * SECOND {
        thread::sleep(Duration::from_millis(1));
        if let Some(link) = after.take_if(|_| start.elapsed() >= 3 * SECOND) {
            client.set_link(link);
        }
        let is_measured = start.elapsed() >= 5 * SECOND;
        let now = Instant::now();
        server.update();
        sent_at.entry(server.world().tick()).or_insert(now);
        client.set_input(Stick(client.world().tick().0 as u32));
        client.update();
        for arrival in client.arrivals().iter().filter(|_| is_measured) {
            let sent = sent_at.range(arrival.tick..).next();
            transits.extend(sent.map(|(_, sent)| sent.elapsed().saturating_sub(arrival.age)));
        }
        let stats = server.peer_stats(peer).ok_or("the client was dropped")?;
        inputs[usize::from(is_measured)] = [stats.inputs_late, stats.inputs_due];
    }
    transits.sort();
    let p99 = transits
        .get(transits.len() * 99 / 100)
        .ok_or("no state came")?;
    let [late, due] = [0, 1].map(|n| (inputs[1][n] - inputs[0][n]) as f64);
    println!(
        "{name:<25} {:>12} {:>19.1} {:>14.1}",
        p99.as_millis(),
        transits.len() as f64 / 8.0,
        100.0 * late / due
    );
    Ok(*p99 < ROUND_TRIP / 2 + ALLOWANCE)
}
