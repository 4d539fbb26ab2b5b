//! Everything that shares the ordered stream, at once and at random, on a bad link: bulk messages,
//! calls, despawns, rigs, layers, changes of owner, flapping relevance, joins and leaves.

use std::collections::{BTreeMap, BTreeSet};

use tickwire::{Viewpoint, prelude::*, testing::Sim};
use tickwire_tests::SECOND;

const SEEDS: std::ops::Range<u64> = 0..40;
const STEPS: usize = 500;
const LAYERS: [&str; 3] = ["green", "square", "lane"];
/// Later peers never own anything.
const OWNERS: u32 = 2;

#[net_game(schema = "turmoil.toml")]
#[derive(Default)]
struct Fair {
    /// Numbers the calls and bulk messages.
    #[server_only]
    count: u32,
    #[server_only]
    overridden: Vec<(PeerId, AnyId)>,
}

/// What a client ran: a number, and whether it came on the side channel.
struct Ran(u32, bool);

/// A secret that a client held.
struct Held(u32);

#[net_game]
impl Fair {
    #[on(layer_loaded)]
    fn build(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        cx.place(layer, Stall::default());
        cx.place(layer, Flag::default());
        cx.place(layer, Wagon::default());
        if layer.name() == LAYERS[0] {
            cx.place_slot(layer, Stall::default());
        }
    }

    #[on(message)]
    fn read(&mut self, cx: &mut ClientCx<Self>, message: &Message) {
        let number = message.bytes().first_chunk().unwrap();
        cx.emit(Ran(u32::from_le_bytes(*number), false));
    }
}

/// An entity with a field for its owner alone, and a call on each of two reliable channels.
macro_rules! attraction {
    ($name:ident ($($option:tt)*), $state:ident) => {
        #[net_entity($($option)*)]
        #[derive(Default)]
        struct $name {
            #[$state(position, interpolate)]
            position: Vec3,
            #[replicated]
            visits: u32,
            /// The server keeps it at the number of the owner.
            #[replicated(to = Owner, on_change = secret_changed)]
            secret: u32,
        }

        #[net_entity]
        impl $name {
            #[on(tick, despawn)]
            fn keep_secret(&mut self, cx: &mut ServerCx<Self>) {
                self.secret = cx.owner().map_or(u32::MAX, PeerId::get);
            }

            fn secret_changed(&mut self, cx: &mut ClientCx<Self>, _old: &u32, new: &u32) {
                cx.emit(Held(*new));
            }

            #[on(spawn)]
            fn appeared(&mut self, cx: &mut ClientCx<Self>) {
                cx.emit(Held(self.secret));
            }

            #[rpc(to = Observers)]
            fn ring(&mut self, cx: &mut ClientCx<Self>, number: u32) {
                cx.emit(Ran(number, false));
            }

            #[rpc(to = Observers, channel = Side)]
            fn hum(&mut self, cx: &mut ClientCx<Self>, number: u32) {
                cx.emit(Ran(number, true));
            }

            fn stir(&mut self, cx: &mut ServerCx<Self>, choice: usize, number: u32) {
                match choice % 4 {
                    0 => self.position.x = (choice % 60) as f32,
                    1 => self.hum(cx, number),
                    _ => self.ring(cx, number),
                }
                self.visits += 1;
            }
        }
    };
}

attraction!(Stall(), predicted);
attraction!(Wagon(), replicated);
attraction!(Wheel(), replicated);
attraction!(Flag(always_relevant), replicated);

struct Dice(u64);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005);
        self.0 = self.0.wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % end
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len().max(1))).copied()
    }
}

fn ids(world: &World) -> Vec<AnyId> {
    let stalls = world.ids::<Stall>().into_iter().map(AnyId::from);
    stalls
        .chain(world.ids::<Wagon>().into_iter().map(AnyId::from))
        .chain(world.ids::<Wheel>().into_iter().map(AnyId::from))
        .chain(world.ids::<Flag>().into_iter().map(AnyId::from))
        .collect()
}

/// The numbers of the bulk messages that each peer was sent.
type Posted = BTreeMap<PeerId, BTreeSet<u32>>;

/// Does one thing at random.
fn meddle(
    fair: &mut Fair,
    cx: &mut ServerCx<Fair>,
    dice: &mut Dice,
    hides: bool,
    posted: &mut Posted,
) {
    let layer = LAYERS[dice.below(LAYERS.len())];
    let (Some(peer), Some(id)) = (dice.pick(&cx.peers()), dice.pick(&ids(cx))) else {
        return cx.load_layer(layer);
    };
    fair.count += 1;
    let (number, choice) = (fair.count, dice.below(1000));
    let can_own = peer.get() <= OWNERS;
    match dice.below(100) {
        0..3 => {
            let mut bytes = number.to_le_bytes().to_vec();
            bytes.resize(4 + choice * 12, 0);
            cx.send(To::Peer(peer), MessageKind::Bulk, bytes).unwrap();
            posted.entry(peer).or_default().insert(number);
        }
        3 => cx.load_scene([layer]),
        4 | 5 => cx.load_layer(layer),
        6 if choice % 2 == 0 => cx.unload_layer(layer),
        6 if hides => cx.load_layer(Layer::new(layer).server_only()),
        7 => cx.switch_layer(layer, choice % 2 == 0),
        8..10 => drop(cx.spawn(Wagon::default())),
        10..12 if can_own => drop(cx.spawn_for(peer, Stall::default())),
        12..19 => drop(cx.spawn_child(id, Wheel::default())),
        19..27 => cx.despawn(id),
        27..37 if can_own => drop(cx.give_ownership(id, peer)),
        37..43 => cx.take_ownership(id),
        43..60 if hides => {
            let all = [Relevance::Withheld, Relevance::ByRules, Relevance::Pinned];
            cx.set_relevance(peer, id, all[choice % 3]);
            let root = std::iter::successors(Some(id), |&id| cx.parent_of(id)).last();
            fair.overridden.extend(root.map(|root| (peer, root)));
        }
        60..66 if hides => {
            cx.set_interest(Interest::new().radius(20.0));
            cx.set_viewpoint(peer, Viewpoint::Point(Vec3::X * (choice % 60) as f32));
        }
        _ => {
            if let Some(id) = id.typed::<Stall>() {
                cx.with(id, |it, cx| it.stir(cx, choice, number)).unwrap();
            } else if let Some(id) = id.typed::<Wagon>() {
                cx.with(id, |it, cx| it.stir(cx, choice, number)).unwrap();
            } else if let Some(id) = id.typed::<Wheel>() {
                cx.with(id, |it, cx| it.stir(cx, choice, number)).unwrap();
            } else if let Some(id) = id.typed::<Flag>() {
                cx.with(id, |it, cx| it.stir(cx, choice, number)).unwrap();
            }
        }
    }
}

fn play(seed: u64) -> Result<(), String> {
    let (mut dice, mut posted) = (Dice(seed), Posted::new());
    let mut sim = Sim::dedicated(Fair::default(), Config::default().seed(seed));
    sim.join(Link::bad());
    sim.join(Link::bad());
    // Some games hide nothing, and the others start to at some point.
    let hides_from = dice.below(STEPS) * (seed % 3) as usize;
    for step in 0..STEPS {
        for _ in 0..dice.below(4) {
            let hides = step >= hides_from;
            (sim.server).with_server(|fair, cx| meddle(fair, cx, &mut dice, hides, &mut posted));
        }
        if step % 200 == 0 {
            sim.connect(Config::default().link(Link::bad()));
        } else if step == 350 {
            sim.clients.remove(0);
        }
        sim.step();
    }

    // Once nothing is hidden, nothing that was frozen may be left behind.
    sim.run(3 * SECOND);
    sim.server.with_server(|_, cx| {
        cx.set_interest(Interest::new());
        // A layer that is off may be a server-only one too.
        let is_secret = |it: &&Layer| **it == Layer::new(it.name()).server_only() || !it.is_on();
        let secret = cx.layers().filter(is_secret).map(|it| it.name().to_owned());
        for name in secret.collect::<Vec<_>>() {
            cx.unload_layer(&name);
        }
    });
    sim.run_until(|sim| {
        let mut statuses = sim.clients.iter().map(Session::status);
        statuses.all(|it| it != Status::Connecting) && sim.server.transfers().count() == 0
    });
    sim.server.with_server(|fair, cx| {
        for &(peer, id) in &fair.overridden {
            cx.set_relevance(peer, id, Relevance::ByRules);
        }
    });
    sim.run(6 * SECOND);
    if let Some(difference) = sim.differences().pop() {
        return Err(difference);
    }
    let server = sim.server.world();
    (sim.clients.iter_mut()).try_for_each(|client| examine(server, client, &posted))
}

fn examine(server: &World, client: &mut Session<Fair>, posted: &Posted) -> Result<(), String> {
    let (Status::Joined, Some(peer)) = (client.status(), client.local_peer()) else {
        return Err(format!("{:?}", client.status()));
    };
    let family = |world: &World| -> BTreeMap<_, _> {
        let ids = ids(world).into_iter();
        ids.map(|id| (id, world.parent_of(id))).collect()
    };
    let (ours, theirs) = (family(server), family(client.world()));
    if let Some(id) = (ours.keys().chain(theirs.keys())).find(|id| ours.get(id) != theirs.get(id)) {
        let (ours, theirs) = (ours.get(id), theirs.get(id));
        return Err(format!("{peer} has {theirs:?} for {ours:?} as {id:?}"));
    }
    if let Some(Held(secret)) = client
        .drain()
        .find(|Held(it)| ![0, peer.get()].contains(it))
    {
        return Err(format!("{peer} held the secret of {secret}"));
    }
    let ran: Vec<Ran> = client.drain().collect();
    let mut newest = BTreeMap::new();
    for &Ran(number, is_side) in &ran {
        if let Some(first) = newest.insert(is_side, number).filter(|&it| it >= number) {
            return Err(format!("{peer} ran {first} before {number}"));
        }
    }
    let ran: BTreeSet<u32> = ran.iter().map(|it| it.0).collect();
    match posted.get(&peer).and_then(|it| it.difference(&ran).next()) {
        Some(number) => Err(format!("{peer} lacks the message {number}")),
        None => Ok(()),
    }
}

#[test]
fn clients_stay_connected_keep_the_order_learn_no_secret_and_converge() {
    let failures: Vec<_> = SEEDS
        .filter_map(|seed| Some(format!("seed {seed}: {}", play(seed).err()?)))
        .collect();
    assert!(failures.is_empty(), "{failures:#?}");
}
