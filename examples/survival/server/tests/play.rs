//! The game in virtual time, at a round trip of 150 ms and 10% loss.

use std::time::Duration;

use survival_game::{Action, Bot, Island, Offer, Recipe, Survivor, Tally, items::*};
use survival_parts::{Deposit, Inventory, Item, Refusal, Reply, Stack};
use tickwire::{prelude::*, save::Persistent, testing::Sim};

const OFFER: Offer = Offer {
    goods: WOOD.times(2),
    price: BERRY.times(3),
};

/// One client for each pack, all standing by the fire.
fn island(packs: &[&[Stack]]) -> (Sim<Island>, Vec<Id<Survivor>>) {
    let link = Link::perfect().round_trip(Duration::from_millis(150));
    let mut sim = Sim::new(Island::default(), packs.len(), link.loss(0.1));
    sim.converge();
    let ids: Vec<_> = sim.clients.iter().map(|it| it.mine().unwrap()).collect();
    for (&id, pack) in ids.iter().zip(packs) {
        edit(&mut sim, id, |it| {
            it.spot.body.position = Vec3::X;
            it.pack.exchange(&[], pack).unwrap();
        });
    }
    (sim, ids)
}

fn edit(sim: &mut Sim<Island>, id: Id<Survivor>, change: impl FnOnce(&mut Survivor)) {
    let edited = (sim.server).with_server(|_, cx| cx.with(id, |it, _| change(it)));
    edited.unwrap().unwrap();
}

fn ask(sim: &mut Sim<Island>, client: usize, action: Action) -> Reply {
    let mut reply = action.send(&mut sim.clients[client]).unwrap();
    sim.run_until(|_| reply.is_ready());
    reply.poll().unwrap().unwrap()
}

/// How many of an item each player has, on the server.
fn held(sim: &Sim<Island>, item: Item) -> Vec<u32> {
    let packs = sim.clients.iter().map(|it| it.mine::<Inventory>().unwrap());
    let count = |pack| sim.server.get(pack).map(|it: &Inventory| it.count(item));
    packs.map(|it| count(it).unwrap().into()).collect()
}

#[test]
fn bots_gather_craft_and_trade_and_then_converge() {
    let (mut sim, _) = island(&[&[], &[], &[], &[]]);
    let mut bots: [Bot; 4] = Default::default();
    let play = |bots: &mut [Bot], sim: &mut Sim<Island>| {
        (bots.iter_mut().zip(&mut sim.clients)).for_each(|(bot, net)| bot.play(net));
    };
    sim.run_until(|sim| {
        play(&mut bots, sim);
        bots.iter().all(|it| it.tally.crafted >= 2)
    });
    bots.iter_mut().for_each(|it| it.is_resting = true);
    sim.run_until(|sim| {
        play(&mut bots, sim);
        !bots.iter().any(Bot::is_waiting)
    });
    sim.converge();

    let total = |count: fn(&Tally) -> u32| bots.iter().map(|it| count(&it.tally)).sum::<u32>();
    assert_eq!(total(|it| it.answered), total(|it| it.asked));
    assert!(total(|it| it.bought) >= 4);
    // All that the replies said was gathered is in a pack, or went four at a time into a stew.
    let left: u32 = [WOOD, BERRY].iter().flat_map(|&it| held(&sim, it)).sum();
    assert_eq!(total(|it| it.gathered), left + 4 * total(|it| it.crafted));
}

#[test]
fn an_offer_sells_once_however_many_race_for_it() {
    let (mut sim, ids) = island(&[&[WOOD.times(9)], &[BERRY.times(9)], &[BERRY.times(9)]]);
    assert_eq!(ask(&mut sim, 0, Action::Post(OFFER)), Ok(OFFER.goods));
    let buy = Action::Buy(ids[0], OFFER);
    let mut replies = [1, 2, 1, 2].map(|n| buy.send(&mut sim.clients[n]).unwrap());
    sim.run_until(|_| replies.iter().all(Pending::is_ready));
    let sales = replies
        .iter_mut()
        .flat_map(|it| it.poll().unwrap().unwrap());
    assert_eq!(sales.count(), 1);
    let packs = [held(&sim, WOOD), held(&sim, BERRY)];
    assert!(packs == [[7, 2, 0], [3, 6, 9]] || packs == [[7, 0, 2], [3, 9, 6]]);
}

#[test]
fn a_trade_needs_the_consent_of_both() {
    let (mut sim, ids) = island(&[&[WOOD.times(2), BERRY.times(3)], &[BERRY.times(9)]]);
    let (buy, no) = (Action::Buy(ids[0], OFFER), Err(Refusal::Unavailable));
    assert_eq!(ask(&mut sim, 1, buy), no, "never offered");

    let forged = sim.clients[1].with(ids[0], |it, cx| it.post(cx, OFFER));
    let mut forged = forged.unwrap();
    sim.run_until(|_| forged.is_ready());
    assert_eq!(forged.poll(), Some(Err(NoReply::Refused)));

    let price = BERRY.times(9);
    ask(&mut sim, 0, Action::Post(Offer { price, ..OFFER })).unwrap();
    assert_eq!(ask(&mut sim, 1, buy), no, "the price has changed");
    ask(&mut sim, 0, Action::Post(OFFER)).unwrap();
    assert_eq!(ask(&mut sim, 0, buy), no, "the seller's own offer");
    ask(&mut sim, 0, Action::Withdraw).unwrap();
    assert_eq!(ask(&mut sim, 1, buy), no, "withdrawn");
    assert_eq!([held(&sim, WOOD), held(&sim, BERRY)], [[2, 0], [3, 9]]);
}

#[test]
fn a_trade_that_either_side_cannot_finish_moves_nothing() {
    let (full, berries) = (WOOD.times(255), BERRY.times(3));
    let seller = [WOOD.times(2), STONE.times(3)];
    let (mut sim, ids) = island(&[&seller, &[], &[full, berries], &[berries]]);
    let buy = Action::Buy(ids[0], OFFER);
    ask(&mut sim, 0, Action::Post(OFFER)).unwrap();
    assert_eq!(ask(&mut sim, 1, buy), Err(Refusal::Lacks(OFFER.price)));
    assert_eq!(ask(&mut sim, 2, buy), Err(Refusal::NoRoom(OFFER.goods)));
    edit(&mut sim, ids[3], |it| it.spot.body.position.x = 9.0);
    assert_eq!(ask(&mut sim, 3, buy), Err(Refusal::TooFar));
    assert_eq!(held(&sim, WOOD), [2, 0, 255, 0]);

    // The seller uses up the goods.
    edit(&mut sim, ids[3], |it| it.spot.body.position.x = 1.0);
    ask(&mut sim, 0, Action::Craft(Recipe::Axe)).unwrap();
    assert_eq!(ask(&mut sim, 3, buy), Err(Refusal::Unavailable));
    assert_eq!(held(&sim, WOOD), [0, 0, 255, 0]);
    assert_eq!(held(&sim, BERRY), [0, 0, 3, 3]);
}

#[test]
fn a_tree_yields_what_the_game_says_until_it_wears_out() {
    let (mut sim, ids) = island(&[&[AXE.times(1)]]);
    let mut deposits = sim.server.view::<Deposit>();
    let (tree, it) = deposits.find(|(_, it)| it.item == WOOD).unwrap();
    let (gather, place) = (Action::Gather(tree), it.spot.body.position);
    drop(deposits);
    assert_eq!(ask(&mut sim, 0, gather), Err(Refusal::TooFar));
    edit(&mut sim, ids[0], |it| it.spot.body.position = place);
    for _ in 0..5 {
        assert!([2, 4].contains(&ask(&mut sim, 0, gather).unwrap().count));
        sim.run(Duration::from_millis(400));
    }
    assert_eq!(ask(&mut sim, 0, gather), Err(Refusal::NotReady));
    sim.run(Duration::from_secs(8));
    assert!(ask(&mut sim, 0, gather).is_ok());
}

#[test]
fn a_stew_heals_and_whoever_starves_starts_again() {
    let (mut sim, ids) = island(&[&[STEW.times(2)]]);
    let health = |sim: &Sim<Island>| sim.clients[0].get(ids[0]).unwrap().health.percent();
    sim.run_until(|sim| health(sim) < 60);
    assert_eq!(ask(&mut sim, 0, Action::Eat), Ok(STEW.times(1)));
    assert!(health(&sim) > 80);
    sim.run(Duration::from_secs(60));
    assert_eq!(held(&sim, STEW), [1]);
    sim.run_until(|sim| health(sim) > 90);
    assert_eq!(held(&sim, STEW), [0]);
}

#[test]
fn the_guide_quotes_this_example() {
    let flatten = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let source = flatten(concat!(
        include_str!("../../parts/src/deposit.rs"),
        include_str!("../../game/src/gathering.rs"),
        include_str!("../../game/src/trading.rs"),
        include_str!("../../game/net.toml"),
        include_str!("../../game/Cargo.toml"),
        include_str!("../Cargo.toml"),
    ));
    let blocks = include_str!("../../../../docs/guides/large-games.md").split("```");
    let code = |it: &'static str| it.strip_prefix("rust").or(it.strip_prefix("toml"));
    let quotes: Vec<_> = blocks.filter_map(code).collect();
    assert!(!quotes.is_empty());
    for quote in quotes {
        assert!(source.contains(&flatten(quote)), "{quote}");
    }
}

#[test]
fn a_restarted_server_has_its_island_and_its_players_their_packs() {
    let mut sim = Sim::dedicated(Persistent::new(Island::default()), Config::default());
    sim.join(Link::perfect());
    let (me, deposit) = (
        sim.clients[0].mine().unwrap(),
        sim.server.world().ids::<Deposit>()[0],
    );
    let place = sim.server.get(deposit).unwrap().spot.body.position;
    edit(&mut sim, me, |it| it.spot.body.position = place);
    sim.run(Duration::from_secs(1));
    let found = ask(&mut sim, 0, Action::Gather(deposit)).unwrap();

    let save = sim.server.save().unwrap();
    sim.restart(
        Persistent::load(&save, Island::default()).unwrap(),
        Config::default(),
    );
    sim.converge();
    assert_eq!(
        (sim.clients[0].mine(), held(&sim, found.item)),
        (Some(me), vec![found.count.into()])
    );
    assert_eq!(sim.clients[0].view::<Deposit>().count(), 12);
    assert_eq!(sim.clients[0].get(deposit).unwrap().health.percent(), 80);
}
