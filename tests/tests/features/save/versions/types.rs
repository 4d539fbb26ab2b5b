//! Entity types, parts and resources that are added, renamed and removed.

use super::*;

#[net_part]
#[derive(Debug, Default)]
pub struct Lid {
    #[replicated]
    pub angle: u8,
}

mod before {
    use super::*;

    #[net_game(schema = "tests/features/save/versions_before.toml")]
    #[save(resources = [Clock, Tax])]
    pub struct Shop {
        #[replicated]
        pub sales: u32,
    }

    #[derive(Wire)]
    pub struct Clock(pub u32);

    #[derive(Wire)]
    pub struct Tax(pub u32);

    #[net_entity]
    #[derive(Default)]
    pub struct Chest {
        #[part]
        pub top: Lid,
        #[replicated]
        pub links: Option<(Id<Coin>, Id<Lid>, Vec<AnyId>)>,
        #[replicated(codec = Serde)]
        pub foreign: Option<(AnyId, Id<Lid>)>,
    }

    #[net_entity]
    pub struct Coin;

    #[net_entity]
    pub struct Rat;
}

macro_rules! after {
    ($name:ident, #[$game:meta], $(#[$token:meta])?) => {
        mod $name {
            use super::*;

            #[net_game(schema = "tests/features/save/versions_after.toml")]
            #[$game]
            pub struct Store {
                #[replicated]
                pub sales: u32,
                #[replicated]
                pub motto: String,
            }

            #[net_game]
            impl Store {
                #[on(spawn)]
                fn stock(&mut self, cx: &mut ServerCx<Self>) {
                    cx.spawn(Ant);
                    cx.spawn(Token);
                }
            }

            #[derive(Debug, PartialEq, Wire)]
            #[save(was = "Clock")]
            pub struct Calendar(pub u64);

            #[net_entity]
            pub struct Chest {
                #[part]
                pub bottom: Lid,
                #[part]
                #[save(was = "top")]
                pub upper: Lid,
                #[replicated]
                pub links: Option<(Id<Token>, Id<Lid>, Vec<AnyId>)>,
                #[replicated(codec = Serde)]
                pub foreign: Option<(AnyId, Id<Lid>)>,
            }

            #[net_entity]
            $(#[$token])?
            pub struct Token;

            #[net_entity]
            pub struct Ant;
        }
    };
}

after!(after, #[save(was = "shop", discard = ["Rat", "Tax"], resources = Calendar)], #[save(was = "Coin")]);
after!(careless, #[save(was = "shop", resources = Calendar)],);
after!(stranger, #[save(resources = Calendar)],);

fn shop() -> Save {
    use before::*;
    let mut net = Session::offline(Shop { sales: 9 }, Config::default());
    net.with_server(|_, cx| {
        let (coin, rat, chest) = (cx.spawn(Coin), cx.spawn(Rat), cx.spawn(Chest::default()));
        let lid = cx.typed::<Lid>(chest).unwrap();
        let links = Some((coin, lid, vec![chest.into(), coin.into(), rat.into()]));
        cx.with(chest, |it, _| {
            *it = Chest {
                top: Lid { angle: 45 },
                links,
                foreign: Some((chest.into(), lid)),
            }
        })
        .unwrap();
        cx.insert_resource(Clock(77));
        cx.insert_resource(Tax(1));
    });
    stored(&mut net)
}

#[test]
fn ids_follow_their_entities_and_parts_to_new_numbers() {
    use after::*;
    let mut net = load(
        &shop(),
        Store {
            sales: 0,
            motto: "given".to_owned(),
        },
    );
    for _ in 0..2 {
        let (world, game) = (net.world(), net.game().unwrap());
        assert_eq!(
            (game.sales, &*game.motto, world.resource()),
            (9, "given", Some(&Calendar(77)))
        );
        assert_eq!(
            (world.ids::<Ant>().len(), world.ids::<Token>().len()),
            (1, 1)
        );
        let (id, chest) = net.view::<Chest>().next().unwrap();
        let (token, lid, others) = chest.links.clone().unwrap();
        assert_eq!(
            (
                world.get(lid).unwrap().angle,
                chest.upper.angle,
                chest.bottom.angle
            ),
            (45, 45, 0)
        );
        assert_eq!(
            (&others[..2], chest.foreign),
            (&[id.into(), token.into()][..], Some((id.into(), lid)))
        );
        assert!(world.contains(token) && !world.contains(others[2]));
        let mut sim = Sim::dedicated(
            Persistent::load(
                &stored(&mut net),
                Store {
                    sales: 0,
                    motto: String::new(),
                },
            )
            .unwrap(),
            Config::default(),
        );
        sim.join(Link::perfect());
        sim.converge();
        net = sim.server;
    }
}

#[test]
fn a_type_or_a_resource_that_has_gone_and_another_game_are_named() {
    let sentences = refusal(
        &shop(),
        careless::Store {
            sales: 0,
            motto: String::new(),
        },
    );
    let places = Vec::from_iter(sentences.iter().map(|it| it.split('`').nth(1).unwrap()));
    assert_eq!(places, ["Chest.links", "Coin", "Rat", "Tax"]);
    let sentences = refusal(
        &shop(),
        stranger::Store {
            sales: 0,
            motto: String::new(),
        },
    );
    assert!(sentences[0].starts_with("it is a save of the game \"shop\""));
}
