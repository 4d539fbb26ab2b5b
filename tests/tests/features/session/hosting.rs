//! One game plays the same offline, hosted and on a dedicated server.

use std::collections::BTreeMap;

use tickwire::{
    prelude::*,
    testing::{Network, Sim},
};
use tickwire_tests::*;

/// A tick on which the player and both fighters are in the game.
const MARKED_TICK: Tick = Tick(100);

#[net_game(schema = "hosting.toml")]
struct Ring;

#[net_game]
impl Ring {
    #[on(peer_joined)]
    fn welcome(&self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Fighter { health: 100 });
    }

    #[on(peer_joined)]
    fn joined(&self, cx: &mut Cx<Self>, _peer: PeerId) {
        cx.emit("peer_joined");
    }

    #[on(peer_left)]
    fn left(&self, cx: &mut Cx<Self>, _peer: PeerId) {
        cx.emit("peer_left");
    }

    #[on(spawn)]
    fn open(&self, cx: &mut Cx<Self>) {
        cx.emit("game spawn");
    }
}

#[net_entity]
struct Fighter {
    #[replicated(on_change = wounded)]
    health: u16,
}

#[net_entity]
impl Fighter {
    #[on(spawn)]
    fn spawned(&self, cx: &mut Cx<Self>) {
        cx.emit("spawn");
    }

    #[on(spawn, despawn)]
    fn on_the_server(&self, cx: &mut ServerCx<Self>) {
        cx.emit("server's spawn or despawn");
    }

    #[on(spawn, despawn)]
    fn on_a_client(&self, cx: &mut ClientCx<Self>) {
        cx.emit("client's spawn or despawn");
    }

    #[on(despawn)]
    fn despawned(&self, cx: &mut Cx<Self>) {
        cx.emit("despawn");
    }

    #[on(authority_gained)]
    fn gained(&self, cx: &mut Cx<Self>) {
        cx.emit("authority_gained");
    }

    #[on(authority_lost)]
    fn lost(&self, cx: &mut Cx<Self>) {
        cx.emit("authority_lost");
    }

    #[on(tick)]
    fn server_tick(&self, cx: &mut ServerCx<Self>) {
        if cx.tick() == MARKED_TICK {
            cx.emit("server's tick");
        }
    }

    #[on(tick)]
    fn client_tick(&self, cx: &mut ClientCx<Self>) {
        if cx.tick() == MARKED_TICK {
            cx.emit("client's tick");
        }
    }

    fn wounded(&self, cx: &mut Cx<Self>, _old: &u16, _new: &u16) {
        cx.emit("on_change");
    }

    #[rpc(to = Server)]
    fn strike(&mut self, cx: &mut Cx<Self>) {
        self.health -= 25;
        cx.emit("to Server");
    }

    #[rpc(to = Server, require_owner = false, channel = Unreliable)]
    fn cheer(&self, cx: &mut Cx<Self>) {
        cx.emit("to Server, open");
    }

    #[rpc(to = Observers)]
    fn all(&self, cx: &mut Cx<Self>) {
        cx.emit("to Observers");
    }

    #[rpc(to = Observers, exclude_owner, channel = Unreliable)]
    fn others(&self, cx: &mut Cx<Self>) {
        cx.emit("to Observers, exclude_owner");
    }

    #[rpc(to = Owner, channel = UnreliableSequenced)]
    fn owner(&self, cx: &mut Cx<Self>) {
        cx.emit("to Owner");
    }

    #[rpc(to = Peers, channel = Maps)]
    fn named(&self, cx: &mut Cx<Self>) {
        cx.emit("to Peers");
    }

    #[rpc(to = Peers, exclude_owner)]
    fn named_others(&self, cx: &mut Cx<Self>) {
        cx.emit("to Peers, exclude_owner");
    }
}

/// How often each handler runs in the server's world and in the player's.
const TABLE: [(&str, [usize; 2]); 19] = [
    ("game spawn", [1, 1]),
    ("peer_joined", [1, 1]),
    ("peer_left", [1, 0]),
    ("spawn", [2, 2]),
    ("despawn", [2, 2]),
    ("server's spawn or despawn", [4, 0]),
    ("client's spawn or despawn", [0, 4]),
    ("authority_gained", [2, 2]),
    ("authority_lost", [2, 2]),
    ("server's tick", [2, 0]),
    ("client's tick", [0, 2]),
    ("on_change", [0, 2]),
    ("to Server", [2, 0]),
    ("to Server, open", [2, 0]),
    ("to Observers", [0, 2]),
    ("to Observers, exclude_owner", [0, 1]),
    ("to Owner", [0, 1]),
    ("to Peers", [0, 2]),
    ("to Peers, exclude_owner", [0, 1]),
];

/// Plays the script. The first machine has the server and the last has the player.
fn assert_plays_by_the_table(network: &Network, machines: &mut [Session<Ring>]) {
    let play = |machines: &mut [Session<Ring>]| {
        for _ in 0..100 {
            let now = network.advance(ms(10));
            machines.iter_mut().for_each(|net| net.update_at(now));
        }
    };
    let (server, player) = (0, machines.len() - 1);
    let bot = spawn(&mut machines[server], Fighter { health: 100 });
    play(machines);
    let peer = machines[player].local_peer().unwrap();
    let avatar = machines[player].mine::<Fighter>().unwrap();

    for id in [avatar, bot] {
        call(&mut machines[player], id, |fighter, cx| {
            fighter.strike(cx);
            fighter.cheer(cx);
        });
        on_server(&mut machines[server], id, |fighter, cx| {
            fighter.all(cx);
            fighter.others(cx);
            fighter.owner(cx);
            fighter.named(cx, [peer]);
            fighter.named_others(cx, [peer]);
        });
    }
    on_server(&mut machines[server], bot, |bot, cx| bot.strike(cx));
    play(machines);
    for id in [avatar, bot] {
        assert_eq!(machines[player].get(id).unwrap().health, 75);
    }

    machines[server].with_server(|_, cx| cx.give_ownership(bot, peer));
    play(machines);
    machines[server].with_server(|_, cx| cx.kick(peer, "time"));
    play(machines);
    machines[server].with_server(|_, cx| cx.despawn(bot));
    let kicked = Status::Disconnected(Reason::Kicked("time".into()));
    assert_eq!(machines[player].status(), kicked);

    let mut counts = BTreeMap::<&str, [usize; 2]>::new();
    for handler in machines[server].drain_server() {
        counts.entry(handler).or_default()[0] += 1;
    }
    for handler in machines[player].drain() {
        counts.entry(handler).or_default()[1] += 1;
    }
    assert_eq!(counts, BTreeMap::from(TABLE));
}

#[test]
fn offline_plays_by_the_table() {
    let offline = Session::offline(Ring, Config::default());
    assert_plays_by_the_table(&Network::new(0), &mut [offline]);
}

#[test]
fn a_host_plays_by_the_table() {
    let network = Network::new(0);
    assert_plays_by_the_table(&network, &mut [network.host(Ring, Config::default())]);
}

#[test]
fn a_dedicated_server_plays_by_the_table() {
    let network = Network::new(0);
    let server = network.server(Ring, Config::default());
    let (client, _) = network.join(Config::default());
    assert_plays_by_the_table(&network, &mut [server, client]);
}

#[test]
fn a_host_hears_each_event_once() {
    let mut sim = Sim::hosted(Ring, Config::default());
    let events = |sim: &mut Sim<Ring>| {
        sim.run(SECOND);
        sim.server.events().collect::<Vec<_>>()
    };
    let joining = events(&mut sim);
    let me = sim.server.local_peer().unwrap();
    let game = sim.server.with_server(|_, cx| cx.id()).unwrap().into();
    let mine = sim.server.mine::<Fighter>().unwrap().into();
    let spawns = [game, mine].map(Event::Spawned);
    let expected = [&[Event::PeerJoined(me)], &spawns[..], &[Event::Joined]];
    assert_eq!(joining, expected.concat());

    sim.join(Link::perfect());
    let peer = sim.peer(0);
    let theirs = sim.clients[0].mine::<Fighter>().unwrap().into();
    let arrival = [Event::PeerJoined(peer), Event::Spawned(theirs)];
    assert_eq!(events(&mut sim), arrival);

    sim.clients[0].leave();
    let reason = Some(Reason::Left);
    let departure = [Event::PeerLeft { peer, reason }, Event::Despawned(theirs)];
    assert_eq!(events(&mut sim), departure);
}

#[test]
fn a_host_keeps_a_place_for_its_own_player() {
    let slow = Link::perfect().round_trip(ms(200));
    let mut sim = Sim::hosted(Ring, Config::default().max_clients(2).link(slow));
    for _ in 0..2 {
        sim.connect(Config::default());
    }
    sim.run(2 * SECOND);
    assert_eq!(sim.server.status(), Status::Joined);
    assert_eq!(sim.clients[0].status(), Status::Joined);
    assert_eq!(sim.clients[1].status(), Status::Refused(Reason::ServerFull));
}

#[test]
fn a_stalled_host_does_not_time_its_own_player_out() {
    let mut sim = Sim::hosted(Ring, Config::default());
    sim.run(SECOND);
    sim.network().advance(60 * SECOND);
    sim.run(SECOND);
    let avatar = sim.server.mine::<Fighter>().unwrap();
    call(&mut sim.server, avatar, |fighter, cx| fighter.strike(cx));
    sim.run(ms(400));
    assert_eq!(sim.server.get(avatar).unwrap().health, 75);
}

const _: () = {
    const fn is_send_and_sync<T: Send + Sync>() {}
    is_send_and_sync::<Session<Ring>>();
};
