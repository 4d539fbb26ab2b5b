//! What each channel promises about loss and order, and the one timeline on which calls are shown.

use tickwire::{
    prelude::*,
    testing::{Direction, PacketKind, Sim},
};
use tickwire_tests::*;

#[net_game(schema = "channels.toml")]
struct Air;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Channel {
    Reliable,
    Sequenced,
    Unreliable,
    Maps,
    Aim,
    Sparks,
}

use Channel::*;

const CHANNELS: [Channel; 6] = [Reliable, Sequenced, Unreliable, Maps, Aim, Sparks];

#[net_entity]
#[derive(Default)]
struct Radio {
    #[replicated(on_change = tuned)]
    dial: u32,
}

/// Gives the radio a call up and a call down on each channel.
macro_rules! radio {
    ($($variant:ident: $channel:ident, $up:ident, $down:ident;)*) => {
        #[net_entity]
        impl Radio {
            $(
                #[rpc(to = Server, require_owner = false, channel = $channel)]
                fn $up(&self, cx: &mut ServerCx<Self>, number: u32) {
                    cx.emit(($variant, number));
                }

                #[rpc(to = Observers, channel = $channel)]
                fn $down(&self, cx: &mut ClientCx<Self>, number: u32) {
                    cx.emit(($variant, number));
                    cx.emit(format!("{:?} {number}", $variant));
                }
            )*

            #[on(spawn)]
            fn appear(&self, cx: &mut ClientCx<Self>) {
                cx.emit(format!("spawn {}", self.dial));
            }

            #[on(despawn)]
            fn vanish(&self, cx: &mut ClientCx<Self>) {
                cx.emit(format!("despawn {}", self.dial));
            }

            fn tuned(&self, cx: &mut ClientCx<Self>, _old: &u32, new: &u32) {
                cx.emit(format!("dial {new}"));
            }

            fn up(&self, cx: &mut Cx<Self>, channel: Channel, number: u32) {
                match channel {
                    $($variant => self.$up(cx, number),)*
                }
            }

            fn down(&self, cx: &mut ServerCx<Self>, channel: Channel, number: u32) {
                match channel {
                    $($variant => self.$down(cx, number),)*
                }
            }
        }
    };
}

radio! {
    Reliable: Reliable, reliable_up, reliable_down;
    Sequenced: UnreliableSequenced, sequenced_up, sequenced_down;
    Unreliable: Unreliable, unreliable_up, unreliable_down;
    Maps: Maps, maps_up, maps_down;
    Aim: Aim, aim_up, aim_down;
    Sparks: Sparks, sparks_up, sparks_down;
}

/// One client that has settled in, and a radio of the server's.
fn air(link: Link) -> (Sim<Air>, Id<Radio>) {
    let mut sim = Sim::new(Air, 1, link);
    let radio = spawn(&mut sim.server, Radio::default());
    sim.run(3 * SECOND);
    assert_eq!(notes(&mut sim.clients[0]), ["spawn 0"]);
    (sim, radio)
}

fn send(sim: &mut Sim<Air>, radio: Id<Radio>, way: Direction, channel: Channel, number: u32) {
    match way {
        Direction::Up => call(&mut sim.clients[0], radio, |radio, cx| {
            radio.up(cx, channel, number);
        }),
        Direction::Down => on_server(&mut sim.server, radio, |radio, cx| {
            radio.down(cx, channel, number);
        }),
    }
}

fn received(sim: &mut Sim<Air>, way: Direction) -> Vec<(Channel, u32)> {
    match way {
        Direction::Up => sim.server.drain().collect(),
        Direction::Down => sim.clients[0].drain().collect(),
    }
}

const CALLS: u32 = 600;

/// Makes a numbered call on every channel on every tick. Returns what ran on one, each way.
fn deliveries(link: Link, channel: Channel) -> [Vec<u32>; 2] {
    let (mut sim, radio) = air(link);
    let ways = [Direction::Up, Direction::Down];
    for number in 0..CALLS {
        for (way, channel) in ways.into_iter().flat_map(|w| CHANNELS.map(|c| (w, c))) {
            send(&mut sim, radio, way, channel, number);
        }
        sim.step();
    }
    sim.run(5 * SECOND);
    ways.map(|way| {
        let calls = received(&mut sim, way).into_iter();
        calls.filter(|c| c.0 == channel).map(|c| c.1).collect()
    })
}

fn all_calls() -> Vec<u32> {
    (0..CALLS).collect()
}

#[test]
fn a_clean_link_delivers_everything_in_order_on_every_channel() {
    for channel in CHANNELS {
        let link = Link::perfect().round_trip(ms(80));
        assert_eq!(deliveries(link, channel), [all_calls(), all_calls()]);
    }
}

#[test]
fn reliable_calls_run_once_and_in_order_on_a_bad_link() {
    for channel in [Reliable, Maps] {
        assert_eq!(deliveries(Link::bad(), channel), [all_calls(), all_calls()]);
    }
}

#[test]
fn sequenced_calls_never_go_back() {
    for channel in [Sequenced, Aim] {
        for numbers in deliveries(Link::bad(), channel) {
            assert!(numbers.is_sorted_by(|a, b| a < b), "{numbers:?}");
            // A tenth are lost, and a few more are overtaken.
            assert!((480..570).contains(&numbers.len()), "{}", numbers.len());
        }
    }
}

#[test]
fn unreliable_calls_are_not_resent_and_never_run_twice() {
    for channel in [Unreliable, Sparks] {
        for mut numbers in deliveries(Link::bad(), channel) {
            numbers.sort_unstable();
            assert!(numbers.is_sorted_by(|a, b| a < b), "{numbers:?}");
            assert!((500..580).contains(&numbers.len()), "{}", numbers.len());
        }
    }
}

#[test]
fn an_overtaken_call_is_dropped_only_if_its_own_channel_is_sequenced_and_has_moved_on() {
    for way in [Direction::Up, Direction::Down] {
        let (mut sim, radio) = air(Link::perfect());
        hold(&sim.lines[0], |p| p.kind == PacketKind::Unreliable);
        for channel in [Sequenced, Aim, Unreliable] {
            send(&mut sim, radio, way, channel, 1);
        }
        sim.run(ms(200));
        sim.lines[0].unfilter();
        for channel in [Sequenced, Unreliable] {
            send(&mut sim, radio, way, channel, 2);
        }
        sim.run(ms(200));
        sim.lines[0].release();
        sim.run(ms(200));

        let expected = [(Sequenced, 2), (Unreliable, 2), (Aim, 1), (Unreliable, 1)];
        assert_eq!(received(&mut sim, way), expected);
        let stats = match way {
            Direction::Up => sim.server.peer_stats(sim.peer(0)),
            Direction::Down => sim.clients[0].stats(),
        };
        assert_eq!(stats.unwrap().calls_dropped, 1);
    }
}

/// Holds the stream of one reliable channel, and then calls on all the others.
fn assert_holds_nothing_else_up(held: Channel, way: Direction) {
    let (mut sim, radio) = air(Link::perfect());
    hold(&sim.lines[0], move |packet| {
        (packet.stream).is_some_and(|stream| (stream == 0) == (held == Reliable))
    });
    send(&mut sim, radio, way, held, 1);
    for channel in CHANNELS.into_iter().filter(|&channel| channel != held) {
        send(&mut sim, radio, way, channel, 2);
        on_server(&mut sim.server, radio, |radio, _| radio.dial += 1);
        sim.run(ms(200));
        assert_eq!(received(&mut sim, way), [(channel, 2)]);
        assert_eq!(sim.differences(), NONE);
    }
    sim.lines[0].release();
    sim.run(ms(200));
    assert_eq!(received(&mut sim, way), [(held, 1)]);
}

#[test]
fn a_held_custom_stream_holds_nothing_else_up() {
    assert_holds_nothing_else_up(Maps, Direction::Up);
    assert_holds_nothing_else_up(Maps, Direction::Down);
}

#[test]
fn a_held_reliable_call_to_the_server_holds_no_other_channel_up() {
    assert_holds_nothing_else_up(Reliable, Direction::Up);
}

#[test]
fn a_held_reliable_call_to_a_client_holds_no_other_channel_up() {
    assert_holds_nothing_else_up(Reliable, Direction::Down);
}

#[test]
fn a_call_on_a_custom_stream_waits_for_its_spawn_and_an_unreliable_one_is_counted() {
    for is_own in [false, true] {
        let (mut sim, _) = air(Link::perfect());
        hold(&sim.lines[0], |packet| packet.stream == Some(0));
        let (peer, radio) = (sim.peer(0), Radio { dial: 5 });
        let radio = match is_own {
            true => spawn_for(&mut sim.server, peer, radio),
            false => spawn(&mut sim.server, radio),
        };
        for (channel, number) in [(Maps, 1), (Unreliable, 2), (Maps, 3)] {
            send(&mut sim, radio, Direction::Down, channel, number);
        }
        sim.run(5 * SECOND);
        assert_eq!(notes(&mut sim.clients[0]), NONE);

        sim.lines[0].release();
        sim.run(ms(200));
        assert_eq!(notes(&mut sim.clients[0]), ["spawn 5", "Maps 1", "Maps 3"]);
        assert_eq!(sim.clients[0].stats().unwrap().calls_dropped, 1);
    }
}

#[test]
fn an_owner_and_an_observer_both_act_two_sends_after_arrival() {
    let mut sim = Sim::new(Air, 2, Link::perfect());
    sim.run(3 * SECOND);
    let owner = sim.peer(0);
    let assert_shown = |sim: &mut Sim<Air>, note: &str| {
        let sent = (sim.server.world().tick().0 + 1).next_multiple_of(2);
        let mut shown = Vec::new();
        for _ in 0..10 {
            sim.step();
            let delay = sim.server.world().tick().since(Tick(sent));
            for (index, client) in sim.clients.iter_mut().enumerate() {
                shown.extend(notes(client).into_iter().map(|note| (index, delay, note)));
            }
        }
        assert_eq!(shown, [(0, 4, note.to_owned()), (1, 4, note.to_owned())]);
    };

    let radio = spawn_for(&mut sim.server, owner, Radio::default());
    assert_shown(&mut sim, "spawn 0");
    on_server(&mut sim.server, radio, |radio, _| radio.dial = 3);
    assert_shown(&mut sim, "dial 3");
    for channel in CHANNELS {
        send(&mut sim, radio, Direction::Down, channel, 1);
        assert_shown(&mut sim, &format!("{channel:?} 1"));
    }
    sim.server.with_server(|_, cx| cx.despawn(radio));
    assert_shown(&mut sim, "despawn 3");
}

#[test]
fn spawns_changes_calls_and_despawns_are_shown_in_the_order_sent() {
    let (mut sim, radio) = air(Link::perfect().round_trip(ms(150)).jitter(ms(30)));
    let mut sent = Vec::new();
    for n in 1..=50 {
        let other = spawn(&mut sim.server, Radio { dial: n });
        sim.run(ms(30));
        on_server(&mut sim.server, radio, |radio, _| radio.dial = n);
        sim.run(ms(30));
        send(&mut sim, other, Direction::Down, Maps, n);
        send(&mut sim, radio, Direction::Down, Reliable, n);
        sim.server.with_server(|_, cx| cx.despawn(other));
        let steps = ["spawn", "dial", "Maps", "Reliable", "despawn"];
        sent.extend(steps.map(|step| format!("{step} {n}")));
    }
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.clients[0]), sent);
}

#[test]
fn spawns_reliable_calls_and_despawns_keep_their_order_on_a_bad_link() {
    let (mut sim, radio) = air(Link::bad());
    let mut sent = Vec::new();
    for n in 1..=300 {
        let other = spawn(&mut sim.server, Radio { dial: n });
        send(&mut sim, radio, Direction::Down, Reliable, n);
        sim.step();
        send(&mut sim, other, Direction::Down, Reliable, n);
        sim.server.with_server(|_, cx| cx.despawn(other));
        let steps = ["spawn", "Reliable", "Reliable", "despawn"];
        sent.extend(steps.map(|step| format!("{step} {n}")));
    }
    sim.run(5 * SECOND);
    assert_eq!(notes(&mut sim.clients[0]), sent);
}
