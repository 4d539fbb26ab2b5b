//! A part always acts for the entity that holds it, whatever the context and the order of its fields.

use tickwire::{
    prelude::*,
    testing::{Network, Sim},
};
use tickwire_tests::{SECOND, ms};

use self::kit::*;

mod kit {
    use tickwire::prelude::*;

    #[net_part]
    #[derive(Default)]
    pub struct Health {
        #[replicated]
        pub points: u16,
    }

    #[net_part]
    impl Health {
        pub fn kill(&mut self, cx: &mut ServerCx<Self>) {
            let entity = cx.entity();
            cx.despawn(entity);
        }
    }

    #[net_part]
    #[derive(Default)]
    pub struct Aim {
        #[replicated(from = Owner)]
        pub at: u8,
    }

    #[net_part]
    #[derive(Default)]
    pub struct Gun;

    #[net_part]
    impl Gun {
        #[rpc(to = Server)]
        pub fn fire(&self, cx: &mut ServerCx<Self>) {
            let aim = cx.typed::<Aim>(cx.id()).unwrap();
            cx.later(aim, |aim, cx| cx.emit(aim.at));
        }
    }
}

macro_rules! builds {
    ($($build:ident: $($field:ident: $part:ident),*;)*) => {$(
        #[allow(dead_code, reason = "each test uses some of a build")]
        mod $build {
            use super::*;

            #[net_game(schema = "holders.toml")]
            pub struct Fort;

            #[net_entity]
            #[derive(Default)]
            pub struct Hero {
                $(#[part] pub $field: $part,)*
                #[replicated]
                pub weak_spot: Option<Id<Health>>,
            }
        }
    )*};
}

builds! {
    usual: body: Health, shield: Health, aim: Aim, gun: Gun;
    reordered: gun: Gun, shield: Health, aim: Aim, body: Health;
    two_guns: left: Gun, right: Gun;
}

#[test]
fn a_parts_method_acts_on_its_own_entity_when_it_is_given_anothers_context() {
    let mut sim = Sim::new(usual::Fort, 0, Link::perfect());
    let spawn =
        |_: &mut _, cx: &mut ServerCx<_>| [(); 2].map(|()| cx.spawn(usual::Hero::default()));
    let [hero, other] = sim.server.with_server(spawn).unwrap();
    sim.server.with_server(|_, cx| {
        cx.with(other, |_, cx| Health::default().kill(cx)).unwrap();
        cx.with(hero, |hero, cx| {
            cx.with(other, |_, cx| hero.body.kill(cx)).unwrap()
        })
        .unwrap();
    });
    let world = sim.server.world();
    assert_eq!((world.contains(hero), world.contains(other)), (false, true));
}

#[test]
fn an_id_names_the_same_part_in_a_build_that_declares_them_in_another_order() {
    let network = Network::new(0);
    let mut server = network.server(usual::Fort, Config::default());
    let (mut client, _line) = network.join::<reordered::Fort>(Config::default());
    server.with_server(|_, cx| {
        let hero = cx.spawn(usual::Hero::default());
        cx.with(hero, |hero, cx| {
            (hero.body.points, hero.shield.points) = (100, 5);
            hero.weak_spot = Some(cx.for_part(&hero.body).id());
        })
    });
    for _ in 0..60 {
        let now = network.advance(ms(16));
        server.update_at(now);
        client.update_at(now);
    }
    let (id, hero) = client.view::<reordered::Hero>().next().unwrap();
    assert_eq!(client.get(hero.weak_spot.unwrap()).unwrap().points, 100);
    assert_eq!(
        client.part::<Health>(id).unwrap().points,
        5,
        "the first declared"
    );
}

#[test]
fn a_parts_call_does_not_find_what_a_later_handler_wrote_to_another_part() {
    let mut sim = Sim::new(usual::Fort, 1, Link::perfect());
    let peer = sim.peer(0);
    let spawn = |_: &mut _, cx: &mut ServerCx<_>| cx.spawn_for(peer, usual::Hero::default());
    let hero = sim.server.with_server(spawn).unwrap();
    sim.run(SECOND);
    let shoot = |hero: &mut usual::Hero, cx: &mut Cx<_>| {
        hero.aim.at = 1;
        hero.gun.fire(cx);
    };
    sim.clients[0].with(hero, shoot).unwrap();
    sim.clients[0].with(hero, |it, _| it.aim.at = 2).unwrap();
    sim.run(SECOND);
    assert_eq!(Vec::from_iter(sim.server.drain::<u8>()), [1]);
    assert_eq!(sim.server.get(hero).unwrap().aim.at, 2);
}

#[test]
#[should_panic = "`Hero.left` and `right` cannot be told apart, since `Gun` has no size"]
fn two_parts_of_a_type_with_no_size_are_refused() {
    Sim::new(two_guns::Fort, 0, Link::perfect());
}
