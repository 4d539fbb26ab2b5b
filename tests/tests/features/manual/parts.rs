//! The game that the page on parts, and the section on replies, quote.

use tickwire::{Transform, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, spawn, spawn_for};

#[net_game(schema = "parts.toml")]
pub struct Camp;

#[net_part]
#[derive(Default)]
pub struct Health {
    #[replicated]
    pub points: u16,
    #[replicated(to = Owner)]
    pub medkits: u8,
}

#[derive(Wire, Debug)]
pub struct NoMedkit;

#[net_part]
impl Health {
    #[server_only]
    pub fn hurt(&mut self, cx: &mut ServerCx<Self>, amount: u16) {
        self.points = self.points.saturating_sub(amount);
        if self.points == 0 {
            let entity = cx.entity();
            cx.despawn(entity);
        }
    }

    #[rpc(to = Server)]
    pub fn use_medkit(&mut self, _cx: &mut ServerCx<Self>) -> Result<u16, NoMedkit> {
        self.medkits = self.medkits.checked_sub(1).ok_or(NoMedkit)?;
        self.points += 25;
        Ok(self.points)
    }
}

#[net_entity]
#[derive(Default)]
pub struct Player {
    #[part]
    pub body: Transform,
    #[part]
    pub health: Health,
}

#[net_entity]
impl Player {
    #[on(tick)]
    fn drown(&mut self, cx: &mut ServerCx<Self>) {
        if self.body.position.y < 0.0 {
            self.health.hurt(cx, 1);
        }
    }
}

#[net_entity]
#[derive(Default)]
struct Tent {
    #[part]
    health: Health,
}

#[test]
fn the_examples_do_what_the_pages_say() -> Result<(), tickwire::AccessError> {
    let mut sim = Sim::new(Camp, 1, Link::perfect());
    let (peer, mut player, mut sunk) = (sim.peer(0), Player::default(), Player::default());
    (
        player.health.medkits,
        sunk.health.points,
        sunk.body.position.y,
    ) = (1, 9, -1.0);
    let me = spawn_for(&mut sim.server, peer, player);
    spawn(&mut sim.server, sunk);
    let tent = spawn(&mut sim.server, Tent::default());
    sim.run(SECOND);

    let (net, mut bars) = (&mut sim.clients[0], Vec::new());
    let mut draw_bar = |at: Option<Vec3>, points| bars.push((at, points));
    for (id, health) in net.view_parts::<Health>() {
        let body = net.part::<Transform>(id);
        draw_bar(body.map(|it| it.position), health.points);
    }
    assert_eq!(bars, [(Some(Vec3::ZERO), 0), (None, 0)]);

    let mut reply = net.with_part(me, |health: &mut Health, cx| health.use_medkit(cx))?;
    sim.run(SECOND);
    let mut shown = String::new();
    let mut show = |text| shown = text;
    match reply.poll() {
        Some(Ok(Ok(points))) => show(format!("healed to {points}")),
        Some(Ok(Err(NoMedkit))) => show("no medkit".to_owned()),
        Some(Err(why)) => show(why.to_string()),
        None => {}
    }
    assert_eq!(shown, "healed to 25");

    sim.server
        .with_server(|_, cx| cx.with_part(tent, |it: &mut Health, cx| it.hurt(cx, 1)));
    assert!(sim.server.get(tent).is_none());
    Ok(())
}
