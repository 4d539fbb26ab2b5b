//! A call that returns a value resolves exactly once, after the state that its handler left.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use tickwire::{
    prelude::*,
    testing::{Direction, PacketKind, Sim, Verdict},
};
use tickwire_tests::{SECOND, ms, on_server, spawn, spawn_for};

#[net_game(schema = "replies.toml")]
#[derive(Default)]
struct Market {
    #[replicated(interval = "5s")]
    trades: u32,
}

#[net_game]
impl Market {
    #[rpc(to = Server, require_owner = false)]
    fn who(&self, cx: &mut ServerCx<Self>) -> Option<PeerId> {
        cx.sender()
    }
}

#[net_entity]
#[derive(Default)]
struct Trader {
    #[replicated]
    gold: u32,
    #[server_only]
    partner: Option<Id<Trader>>,
}

#[net_entity]
impl Trader {
    /// Pays a partner whom the call does not name.
    #[rpc(to = Server)]
    fn pay(&mut self, cx: &mut ServerCx<Self>) -> u32 {
        self.gold += 1;
        self.partner.map(|id| cx.with(id, |it, _| it.gold += 1));
        cx.with_game(|market, _| market.trades += 1).unwrap();
        self.gold
    }

    #[rpc(to = Server, channel = Side)]
    fn echo(&self, _: &mut ServerCx<Self>, text: String, times: u16) -> String {
        text.repeat(times.into())
    }

    #[rpc(to = Server, with_input)]
    fn shoot(&self, cx: &mut ServerCx<Self>) -> bool {
        cx.rewind().is_ok()
    }

    #[rpc(to = Server)]
    fn retire(&self, cx: &mut ServerCx<Self>) -> Id<Trader> {
        let id = cx.id();
        cx.despawn(id);
        cx.spawn(Trader {
            gold: 7,
            partner: None,
        })
    }

    #[rpc(to = Server)]
    fn divide(&self, _: &mut ServerCx<Self>, by: u32) -> u32 {
        60 / by
    }

    #[on(despawn)]
    fn ask_again(&self, cx: &mut ClientCx<Self>) {
        let last = cx.with(cx.game_id(), |market, cx| market.who(cx));
        cx.emit(last.unwrap());
    }
}

fn config() -> Config {
    Config::default()
        .timeout(SECOND)
        .resume_grace(60 * SECOND)
        .contain_panics(true)
}

fn clean() -> Link {
    Link::perfect().round_trip(ms(100))
}

/// A host and a client, each with a trader.
fn market(link: Link) -> (Sim<Market>, [Id<Trader>; 2]) {
    let mut sim = Sim::hosted(Market::default(), config());
    sim.connect(config().link(link));
    sim.run(SECOND);
    let peers = [sim.server.local_peer().unwrap(), sim.peer(0)];
    let traders = peers.map(|peer| spawn_for(&mut sim.server, peer, Trader::default()));
    sim.run(2 * SECOND);
    (sim, traders)
}

fn player(sim: &mut Sim<Market>, index: usize) -> &mut Session<Market> {
    if index == 0 {
        &mut sim.server
    } else {
        &mut sim.clients[0]
    }
}

fn ask<R>(
    net: &mut Session<Market>,
    id: Id<Trader>,
    call: impl FnOnce(&mut Trader, &mut Cx<Trader>) -> R,
) -> R {
    net.with(id, call).unwrap()
}

fn wait<T>(sim: &mut Sim<Market>, mut reply: Pending<T>) -> Result<T, NoReply> {
    sim.run_until(|_| reply.is_ready());
    let outcome = reply.poll().unwrap();
    sim.run(ms(200));
    assert!(reply.poll().is_none() && !reply.is_ready());
    outcome
}

#[test]
fn a_client_and_a_hosts_own_player_get_the_value_on_any_route() {
    let (mut sim, traders) = market(clean());
    for (index, id) in traders.into_iter().enumerate() {
        let net = player(&mut sim, index);
        let peer = net.local_peer();
        let who = net.with_client(|it, cx| it.who(cx)).unwrap();
        let (echo, shot) = ask(net, id, |it, cx| {
            (it.echo(cx, "ha".into(), 2), it.shoot(cx))
        });
        assert!(!who.is_ready() && !echo.is_ready());
        assert_eq!(wait(&mut sim, who), Ok(peer));
        assert_eq!(wait(&mut sim, echo), Ok("haha".to_owned()));
        assert_eq!(wait(&mut sim, shot), Ok(true));
    }
}

#[test]
fn the_servers_own_code_gets_the_value_too() {
    let (mut sim, [id, gone]) = market(clean());
    let paid = on_server(&mut sim.server, id, |it, cx| it.pay(cx));
    let unpaid = on_server(&mut sim.server, gone, |it, cx| {
        cx.despawn(gone);
        it.pay(cx)
    });
    assert_eq!(wait(&mut sim, paid), Ok(1));
    assert_eq!(wait(&mut sim, unpaid), Err(NoReply::Gone));
}

#[test]
fn it_comes_after_all_that_the_handler_changed_though_no_datagram_of_state_gets_through() {
    let (mut sim, traders) = market(clean().jitter(ms(20)).loss(0.1));
    let partner = spawn(&mut sim.server, Trader::default());
    sim.run(2 * SECOND);
    sim.lines[0].filter(|packet| match packet.kind {
        PacketKind::State => Verdict::Drop,
        _ => Verdict::Pass,
    });
    for round in 1..=10 {
        let (index, id) = (round as usize % 2, traders[round as usize % 2]);
        on_server(&mut sim.server, id, |it, _| it.partner = Some(partner));
        let mut reply = ask(player(&mut sim, index), id, |it, cx| it.pay(cx));
        sim.run_until(|_| reply.is_ready());
        let net = player(&mut sim, index);
        assert_eq!(reply.poll(), Some(Ok(net.get(id).unwrap().gold)));
        assert_eq!(
            (net.get(partner).unwrap().gold, net.game().unwrap().trades),
            (round, round)
        );
    }
}

#[test]
fn it_comes_after_the_spawns_and_despawns_of_its_handler_and_later_calls_find_the_entity_gone() {
    let (mut sim, traders) = market(clean());
    for (index, id) in traders.into_iter().enumerate() {
        let (mut heir, late) = ask(player(&mut sim, index), id, |it, cx| {
            (it.retire(cx), it.pay(cx))
        });
        sim.run_until(|_| heir.is_ready());
        let net = player(&mut sim, index);
        assert!(net.get(id).is_none());
        assert_eq!(net.get(heir.poll().unwrap().unwrap()).unwrap().gold, 7);
        assert_eq!(wait(&mut sim, late), Err(NoReply::Gone));
    }
}

#[test]
fn a_call_without_ownership_is_refused_here_or_on_the_server_and_reveals_nothing_hidden() {
    for (is_hidden, expected) in [(false, NoReply::Refused), (true, NoReply::Gone)] {
        let (mut sim, [theirs, mine]) = market(clean());
        let mut at_once = ask(&mut sim.clients[0], theirs, |it, cx| it.pay(cx));
        assert_eq!(at_once.poll(), Some(Err(NoReply::Refused)));
        let (peer, overtaken) = (
            sim.peer(0),
            ask(&mut sim.clients[0], mine, |it, cx| it.pay(cx)),
        );
        sim.server.with_server(|_, cx| {
            cx.take_ownership(mine);
            if is_hidden {
                cx.set_relevance(peer, mine, Relevance::Withheld);
            }
        });
        assert_eq!(wait(&mut sim, overtaken), Err(expected));
    }
}

#[test]
fn what_breaks_a_limit_in_either_direction_says_so_and_the_player_plays_on() {
    let (mut sim, [_, id]) = market(clean());
    let too_large = ask(&mut sim.clients[0], id, |it, cx| {
        it.echo(cx, "x".repeat(3000), 1)
    });
    assert_eq!(wait(&mut sim, too_large), Err(NoReply::NotSent));
    let grows = ask(&mut sim.clients[0], id, |it, cx| {
        it.echo(cx, "x".into(), 3000)
    });
    assert_eq!(wait(&mut sim, grows), Err(NoReply::Failed));
    assert!(
        sim.server
            .events()
            .any(|it| matches!(it, Event::Warning(Warning::TooLarge { .. })))
    );
    let fine = ask(&mut sim.clients[0], id, |it, cx| it.pay(cx));
    assert_eq!(wait(&mut sim, fine), Ok(1));
}

#[test]
fn a_handler_that_panics_fails_its_call_and_the_next_is_lost_with_the_player() {
    let (mut sim, [_, id]) = market(clean());
    let (failed, next) = ask(&mut sim.clients[0], id, |it, cx| {
        (it.divide(cx, 0), it.divide(cx, 1))
    });
    assert_eq!(wait(&mut sim, failed), Err(NoReply::Failed));
    assert_eq!(wait(&mut sim, next), Err(NoReply::LinkLost));
}

#[test]
fn only_so_many_wait_at_once_and_room_comes_back() {
    let (mut sim, [_, id]) = market(clean());
    for round in 0..2 {
        let pay = |_| ask(&mut sim.clients[0], id, |it, cx| it.pay(cx));
        let mut replies = Vec::from_iter((0..=Pending::LIMIT).map(pay));
        assert_eq!(replies.pop().unwrap().poll(), Some(Err(NoReply::TooMany)));
        sim.run(2 * SECOND);
        let expected =
            (1..=Pending::LIMIT).map(|it| Some(Ok((round * Pending::LIMIT + it) as u32)));
        assert!(replies.iter_mut().map(Pending::poll).eq(expected));
    }
}

#[test]
fn the_end_of_a_session_resolves_all_that_wait_and_all_that_its_last_hooks_ask() {
    let ends: [fn(&mut Sim<Market>); 4] = [
        |sim| sim.clients[0].leave(),
        |sim| sim.server.leave(),
        |sim| sim.clients.clear(),
        |sim| {
            sim.lines[0].set_link(clean().loss(1.0));
            sim.run(70 * SECOND);
        },
    ];
    for end in ends {
        let (mut sim, [_, id]) = market(clean());
        let reply = ask(&mut sim.clients[0], id, |it, cx| it.pay(cx));
        end(&mut sim);
        assert_eq!(wait(&mut sim, reply), Err(NoReply::LinkLost));
        for client in &mut sim.clients {
            let last = client.drain::<Pending<Option<PeerId>>>();
            assert!(
                last.map(|mut it| it.poll())
                    .eq([Some(Err(NoReply::LinkLost)); 2])
            );
        }
    }
}

#[test]
fn across_a_resume_each_call_runs_once_and_gets_its_own_reply() {
    for lost in [Direction::Up, Direction::Down] {
        let (mut sim, [_, id]) = market(clean());
        sim.lines[0].filter(move |it| {
            if it.direction == lost {
                Verdict::Drop
            } else {
                Verdict::Pass
            }
        });
        let mut replies = Vec::new();
        for _ in 0..30 {
            replies.extend(sim.clients[0].with(id, |it, cx| it.pay(cx)).ok());
            sim.run(ms(100));
        }
        assert_eq!(sim.clients[0].status(), Status::Resuming);
        let (heir, shot) = ask(&mut sim.clients[0], id, |it, cx| {
            (it.retire(cx), it.shoot(cx))
        });
        sim.lines[0].unfilter();
        assert!(wait(&mut sim, heir).is_ok());
        assert!(
            replies
                .iter_mut()
                .map(Pending::poll)
                .eq((1..=30).map(|it| Some(Ok(it))))
        );
        assert_eq!(wait(&mut sim, shot), Err(NoReply::LinkLost));
        sim.run(SECOND);
        assert!(
            sim.clients[0]
                .drain::<Pending<Option<PeerId>>>()
                .all(|it| it.is_ready())
        );
    }
}

#[test]
fn a_with_input_call_that_an_outage_loses_is_given_up() {
    let mut sim = Sim::new(Market::default(), 1, clean());
    let peer = sim.peer(0);
    let id = spawn_for(&mut sim.server, peer, Trader::default());
    sim.run(2 * SECOND);
    sim.lines[0].filter(|it| match it.direction {
        Direction::Up => Verdict::Drop,
        Direction::Down => Verdict::Pass,
    });
    let mut shot = ask(&mut sim.clients[0], id, |it, cx| it.shoot(cx));
    sim.run(4 * SECOND);
    sim.lines[0].unfilter();
    sim.run(7 * SECOND);
    assert_eq!(sim.clients[0].status(), Status::Joined);
    assert_eq!(shot.poll(), Some(Err(NoReply::LinkLost)));
}

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }
}

#[test]
fn a_task_that_awaits_it_is_woken_once() {
    let (mut sim, [_, id]) = market(clean());
    let reply = ask(&mut sim.clients[0], id, |it, cx| it.pay(cx));
    let mut task: Pin<Box<dyn Future<Output = _> + Send>> =
        Box::pin(async { reply.await.map(|it| it * 10) });
    let wakes = Arc::new(Wakes::default());
    let waker = Waker::from(wakes.clone());
    assert_eq!(
        task.as_mut().poll(&mut Context::from_waker(&waker)),
        Poll::Pending
    );
    sim.run(SECOND);
    assert_eq!(wakes.0.load(Ordering::Relaxed), 1);
    assert_eq!(
        task.as_mut().poll(&mut Context::from_waker(&waker)),
        Poll::Ready(Ok(10))
    );
}
