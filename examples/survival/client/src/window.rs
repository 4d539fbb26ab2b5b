//! Keys and drawing.

use std::{cell::Cell, rc::Rc};

use macroquad::prelude::{self as mq, Color, KeyCode};
use survival_game::{
    Action, Campfire, Controls, Island, Offer, RADIUS, Recipe, Survivor,
    items::{self, BERRY, WOOD},
};
use survival_parts::{Deposit, Health, Interactable, REACH};
use tickwire::prelude::*;

use crate::net::{Bots, Error, Player, amount, score};

/// The width of the text beside the island, in pixels.
const PANEL: f32 = 340.0;

pub fn has_display() -> bool {
    !cfg!(target_os = "linux") || std::env::var_os("DISPLAY").is_some_and(|it| !it.is_empty())
}

/// Plays until the window is closed or the session ends.
pub fn play(mut player: Player, mut bots: Bots) -> Result<(), Error> {
    let conf = mq::Conf {
        window_title: "Tickwire survival".to_owned(),
        window_width: 1060,
        window_height: 720,
        ..mq::Conf::default()
    };
    let failure = Rc::new(Cell::new(None));
    let result = failure.clone();
    macroquad::Window::from_config(conf, async move {
        mq::prevent_quit();
        while !mq::is_quit_requested() && !mq::is_key_pressed(KeyCode::Escape) {
            obey(&mut player);
            if let Err(error) = player.update().and_then(|()| bots.update()) {
                return failure.set(Some(error));
            }
            draw_island(&player.net);
            draw_panel(&player);
            mq::next_frame().await;
        }
    });
    result.take().map_or(Ok(()), Err)
}

fn obey(player: &mut Player) {
    let axis = |less, more| f32::from(mq::is_key_down(more)) - f32::from(mq::is_key_down(less));
    let walk = Vec2::new(axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S));
    player.net.set_input(Controls { walk });
    for key in mq::get_keys_pressed() {
        if let Some(action) = action_for(key, &player.net) {
            player.ask(action);
        }
    }
}

fn action_for(key: KeyCode, net: &Session<Island>) -> Option<Action> {
    let me = net.mine::<Survivor>()?;
    let here = net.get(me)?.spot.place();
    let distance = |spot: &Interactable| (spot.place().distance(here) * 100.0) as u32;
    let post = |goods, price| Action::Post(Offer { goods, price });
    Some(match key {
        KeyCode::Space => {
            let nearest = (net.view::<Deposit>()).min_by_key(|(_, it)| distance(&it.spot));
            Action::Gather(nearest?.0)
        }
        KeyCode::B => {
            let others = net.view::<Survivor>().filter(|&(id, _)| id != me);
            let sellers = others.filter(|(_, it)| it.offer.is_some());
            let (id, seller) = sellers.min_by_key(|(_, it)| distance(&it.spot))?;
            Action::Buy(id, seller.offer?)
        }
        KeyCode::Key1 => Action::Craft(Recipe::Stew),
        KeyCode::Key2 => Action::Craft(Recipe::Axe),
        KeyCode::Key3 => post(WOOD.times(2), BERRY.times(2)),
        KeyCode::Key4 => post(BERRY.times(2), WOOD.times(2)),
        KeyCode::X => Action::Withdraw,
        KeyCode::E => Action::Eat,
        _ => return None,
    })
}

fn draw_island(net: &Session<Island>) {
    let area = Vec2::new(mq::screen_width() - PANEL, mq::screen_height());
    let metre = area.min_element() / (2.0 * RADIUS + 2.0);
    let pixel = |place: Vec2| area / 2.0 + place * metre;
    let disc = |place, radius, colour| {
        let (at, colour) = (pixel(place), Color::from_hex(colour));
        mq::draw_poly(at.x, at.y, 64, radius * metre, 0.0, colour);
    };
    let label = |place, text: &str, colour| {
        let (at, size) = (pixel(place), mq::measure_text(text, None, 16, 1.0));
        mq::draw_text(text, at.x - size.width / 2.0, at.y + 4.0, 16.0, colour);
    };

    mq::clear_background(Color::from_hex(0x16324a));
    disc(Vec2::ZERO, RADIUS + 0.5, 0x33452f);
    for (_, me) in (net.view::<Survivor>()).filter(|&(id, _)| net.mine() == Some(id)) {
        disc(me.spot.place(), REACH, 0x41573b);
    }
    for (_, fire) in net.view::<Campfire>() {
        disc(fire.spot.place(), 0.6, 0xd9661f);
        label(fire.spot.place(), "fire", mq::WHITE);
    }
    for (_, it) in net.view::<Deposit>() {
        let colour = match it.item {
            WOOD => 0x7a5230,
            BERRY => 0x9c3560,
            _ => 0x6b7078,
        };
        disc(it.spot.place(), 0.7, colour);
        label(it.spot.place(), items::name(it.item), mq::WHITE);
    }
    for (id, it) in net.view::<Survivor>() {
        let (place, is_me) = (it.spot.place(), net.mine() == Some(id));
        disc(place, 0.45, if is_me { 0xffe066 } else { 0x8ecae6 });
        let owner = net.world().owner_of(id).map_or(0, PeerId::get);
        label(place, &owner.to_string(), mq::BLACK);
        if let Some(Offer { goods, price }) = it.offer {
            let terms = format!("{} for {}", amount(goods), amount(price));
            label(place + Vec2::Y * 0.8, &terms, mq::YELLOW);
        }
    }
    // One loop draws the bars of survivors and of deposits alike.
    for (id, health) in net.view_parts::<Health>() {
        if let Some(spot) = net.part::<Interactable>(id) {
            let at = pixel(spot.place() - Vec2::new(0.5, 0.95));
            let left = metre * f32::from(health.percent()) / 100.0;
            mq::draw_rectangle(at.x, at.y, metre, 4.0, mq::BLACK);
            mq::draw_rectangle(at.x, at.y, left, 4.0, mq::GREEN);
        }
    }
}

fn draw_panel(Player { net, log, .. }: &Player) {
    let (left, mut y) = (mq::screen_width() - PANEL, 0.0);
    mq::draw_rectangle(
        left,
        y,
        PANEL,
        mq::screen_height(),
        Color::from_hex(0x14161c),
    );
    let mut section = |title: &str, lines: &[String]| {
        y += 30.0;
        mq::draw_text(title, left + 14.0, y, 16.0, mq::GOLD);
        for line in lines {
            y += 18.0;
            mq::draw_text(line, left + 14.0, y, 16.0, mq::WHITE);
        }
    };
    let Some(me) = net.mine::<Survivor>().and_then(|id| net.get(id)) else {
        return section("Connecting...", &[]);
    };
    let craft = |key, recipe: Recipe| {
        let (product, cost) = (amount(recipe.product()), recipe.cost().map(amount));
        format!("{key}      make {product}: {}", cost.join(", "))
    };
    let keys = [
        "WASD   walk",
        "Space  gather",
        &craft(1, Recipe::Stew),
        &craft(2, Recipe::Axe),
        "3, 4   offer wood, or berries",
        "X      withdraw the offer",
        "B      buy the nearest offer",
        "E      eat a stew",
    ];
    section("Keys", &keys.map(String::from));
    let pack = items::ALL.map(|it| amount(it.times(me.pack.count(it))));
    section("Pack", &pack);
    let peers = net.world().peers().into_iter();
    section(
        "Round trips",
        &Vec::from_iter(peers.map(|it| score(net, it))),
    );
    section("Replies", log);
}
