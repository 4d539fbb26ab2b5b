//! Saves that one version of a game wrote, and another reads.

#![allow(dead_code, reason = "some fields are read only by printing them")]

mod levels;
mod types;

use std::collections::BTreeMap;

use tickwire::{
    Game,
    codec::Serde,
    prelude::*,
    save::{OldFields, Persistent, Save, SaveError},
    testing::Sim,
};

use super::stored;

/// A version of a game whose one entity is a `Chest`.
macro_rules! version {
    ($name:ident: $($items:tt)*) => {
        mod $name {
            use super::*;

            #[net_game(schema = "tests/features/save/versions.toml")]
            pub struct Shop;

            $($items)*
        }
    };
}

fn save_of<G: Game, T: tickwire::EntityOf<G>>(game: G, entity: T) -> Save {
    let mut net = Session::offline(game, Config::default());
    net.with_server(|_, cx| cx.spawn(entity));
    stored(&mut net)
}

fn load<G: Game>(save: &Save, game: G) -> Session<G> {
    let mut sim = Sim::dedicated(Persistent::load(save, game).unwrap(), Config::default());
    sim.step();
    sim.server
}

/// The one entity of a type, as it is printed.
fn only<G: Game, T: tickwire::EntityOf<G> + std::fmt::Debug>(net: &Session<G>) -> String {
    let all = Vec::from_iter(net.view::<T>());
    assert_eq!(all.len(), 1);
    format!("{:?}", all[0].1)
}

fn refusal<G: Game>(save: &Save, game: G) -> Vec<String> {
    match Persistent::load(save, game) {
        Err(SaveError::Incompatible(sentences)) => sentences,
        other => panic!("{other:?}"),
    }
}

version! { first:
    #[net_entity]
    pub struct Chest {
        #[replicated(range = 0..=1000)]
        pub coins: u16,
        #[replicated(range = 0.0..=1.0, bits = 4)]
        pub wear: f32,
        #[replicated]
        pub items: Vec<Item>,
        #[server_only]
        #[save]
        pub depth: i8,
    }

    #[derive(Wire)]
    pub struct Item {
        pub kind: Kind,
        pub count: u8,
    }

    #[derive(Wire)]
    pub enum Kind {
        Sword { edge: u8 },
        Wand,
        Unused,
    }
}

fn first() -> Save {
    use first::*;
    let items = vec![
        Item {
            kind: Kind::Wand,
            count: 200,
        },
        Item {
            kind: Kind::Sword { edge: 3 },
            count: 1,
        },
    ];
    save_of(
        Shop,
        Chest {
            coins: 300,
            wear: 0.3,
            items,
            depth: -5,
        },
    )
}

version! { evolved:
    #[net_entity]
    #[derive(Debug)]
    pub struct Chest {
        #[replicated]
        pub depth: Option<i64>,
        #[replicated]
        #[save(was = ["money", "coins"])]
        pub gold: u64,
        #[replicated]
        pub coins: u8,
        #[replicated]
        pub wear: f64,
        #[replicated]
        pub items: Vec<Stack>,
        #[replicated]
        pub turn: Quat,
        #[server_only]
        #[save(default = 1234)]
        pub code: u32,
        #[part]
        pub lock: Lock,
    }

    #[net_part]
    #[derive(Debug)]
    pub struct Lock {
        #[replicated]
        pub pins: u8,
    }

    impl Default for Lock {
        fn default() -> Self {
            Self { pins: 5 }
        }
    }

    #[derive(Debug, Wire)]
    pub struct Stack {
        pub count: i16,
        #[save(was = "kind")]
        pub what: Kind,
        #[save(default = "new".to_owned())]
        pub label: String,
    }

    #[derive(Debug, Wire)]
    pub enum Kind {
        Bow,
        #[save(was = "Wand")]
        Staff,
        Sword { is_cursed: bool, edge: f32 },
    }
}

#[test]
fn added_fields_take_defaults_renamed_ones_are_found_and_numbers_widen() {
    let net = load(&first(), evolved::Shop);
    let expected = "Chest { depth: Some(-5), gold: 300, coins: 0, wear: 0.30000001192092896, items: [\
        Stack { count: 200, what: Staff, label: \"new\" }, Stack { count: 1, what: Sword { is_cursed: false, edge: 3.0 }, label: \"new\" }], \
        turn: Quat(0.0, 0.0, 0.0, 1.0), code: 1234, lock: Lock { pins: 5 } }";
    assert_eq!(only::<_, evolved::Chest>(&net), expected);
    // Its own saves have both `gold` and `coins`, and each stays itself.
    assert_eq!(
        only::<_, evolved::Chest>(&load(&stored(&mut { net }), evolved::Shop)),
        expected
    );
}

version! { lossy:
    #[net_entity]
    pub struct Chest {
        #[replicated]
        pub coins: u8,
        #[replicated]
        pub items: Vec<Item>,
        #[replicated]
        pub depth: String,
    }

    #[derive(Wire)]
    pub struct Item {
        pub kind: Kind,
        pub count: u8,
    }

    #[derive(Wire)]
    pub enum Kind {
        Sword { edge: u8 },
    }
}

version! { demanding:
    #[net_entity]
    pub struct Chest {
        #[replicated]
        pub key: Id<Chest>,
    }
}

version! { narrow:
    #[net_entity]
    pub struct Chest {
        #[replicated]
        pub coins: u8,
        #[replicated]
        pub items: Vec<Item>,
        #[replicated]
        pub depth: u64,
    }

    #[derive(Wire)]
    pub struct Item {
        pub kind: first::Kind,
    }
}

#[test]
fn a_save_whose_data_would_be_dropped_is_refused_with_each_place() {
    let starts = |sentences: Vec<String>| {
        Vec::from_iter(
            sentences
                .iter()
                .map(|it| it.split(';').next().unwrap().to_owned()),
        )
    };
    assert_eq!(
        starts(refusal(&first(), narrow::Shop)),
        [
            "`Chest.coins` holds 300, which is no `u8`",
            "`Chest.depth` holds -5, which is no `u64`",
            "`Chest.items.count` would be dropped",
            "`Chest.wear` would be dropped",
        ]
    );
    assert_eq!(
        starts(refusal(&first(), demanding::Shop)),
        ["`Chest.key` is not in the save, and has no default"]
    );
    assert_eq!(
        starts(refusal(&first(), lossy::Shop)),
        [
            "`Chest.coins` holds 300, which is no `u8`",
            "`Chest.depth` was `i8` and is `string`",
            "`Chest.items.kind` holds the variant `Wand`, which has gone",
            "`Chest.wear` would be dropped",
        ]
    );
}

version! { migrated:
    #[net_entity]
    #[save(migrate = upgrade, discard = "wear")]
    #[derive(Debug)]
    pub struct Chest {
        #[replicated]
        pub coins: u8,
        #[replicated]
        pub ingots: u8,
        #[replicated]
        pub items: Vec<Item>,
        #[server_only]
        #[save(skip)]
        pub depth: i8,
    }

    impl Chest {
        fn upgrade(&mut self, old: &mut OldFields) -> Result<(), SaveError> {
            if let Some(coins) = old.take::<u32>("coins")? {
                (self.ingots, self.coins) = ((coins / 256) as u8, coins as u8);
            }
            Ok(())
        }
    }

    #[derive(Debug, Wire)]
    #[save(discard = "kind")]
    pub struct Item {
        pub count: u8,
    }
}

#[test]
fn the_game_may_migrate_or_discard_it() {
    let expected =
        "Chest { coins: 44, ingots: 1, items: [Item { count: 200 }, Item { count: 1 }], depth: 0 }";
    assert_eq!(
        only::<_, migrated::Chest>(&load(&first(), migrated::Shop)),
        expected
    );
}

version! { forgetful:
    #[net_entity]
    pub struct Chest {
        #[replicated]
        pub lock: Lock,
    }

    #[derive(Wire)]
    pub struct Lock {
        #[wire(skip)]
        pub code: u32,
    }
}

version! { careful:
    #[net_entity]
    #[derive(Debug)]
    pub struct Chest {
        #[replicated]
        pub lock: Lock,
        #[replicated]
        #[save(skip)]
        pub is_open: bool,
    }

    #[derive(Debug, Wire)]
    pub struct Lock {
        #[wire(skip)]
        #[save]
        pub code: u32,
        #[wire(skip)]
        #[save(skip)]
        pub attempts: u32,
        pub pins: u8,
    }
}

#[test]
fn a_field_that_a_wire_type_never_sends_is_saved_or_skipped_by_choice() {
    let refused = Session::offline(forgetful::Shop, Config::default())
        .save()
        .unwrap_err();
    assert_eq!(refused, SaveError::Unmarked(vec!["`Lock.code`".to_owned()]));

    use careful::*;
    let save = save_of(
        Shop,
        Chest {
            lock: Lock {
                code: 7,
                attempts: 2,
                pins: 3,
            },
            is_open: true,
        },
    );
    let mut sim = Sim::dedicated(Persistent::load(&save, Shop).unwrap(), Config::default());
    sim.join(Link::perfect());
    assert_eq!(
        only::<_, Chest>(&sim.server),
        "Chest { lock: Lock { code: 7, attempts: 0, pins: 3 }, is_open: false }"
    );
    assert_eq!(
        only::<_, Chest>(&sim.clients[0]),
        "Chest { lock: Lock { code: 0, attempts: 0, pins: 3 }, is_open: false }"
    );
}

/// A version whose chest holds a serde struct of these fields.
macro_rules! serde_version {
    ($name:ident: $($fields:tt)*) => {
        version! { $name:
            #[net_entity]
            #[derive(Debug)]
            pub struct Chest {
                #[replicated(codec = Serde)]
                pub notes: Notes,
                #[server_only]
                #[save(codec = Serde)]
                pub answer: Option<Option<u8>>,
            }

            #[derive(Debug, serde::Serialize, serde::Deserialize)]
            pub struct Notes { $($fields)* }
        }
    };
}

serde_version!(serde_first: pub author: String, pub pages: BTreeMap<u8, u8>);
serde_version!(serde_wider: #[serde(default)] pub year: u16, pub pages: BTreeMap<u32, i64>, #[serde(alias = "author")] pub by: String);
serde_version!(serde_lossy: pub author: String);

#[test]
fn a_serde_value_is_read_by_name_too_and_loses_nothing_unasked() {
    let notes = serde_first::Notes {
        author: "me".to_owned(),
        pages: [(1, 2)].into(),
    };
    let save = save_of(
        serde_first::Shop,
        serde_first::Chest {
            notes,
            answer: Some(None),
        },
    );
    let expected =
        "Chest { notes: Notes { year: 0, pages: {1: 2}, by: \"me\" }, answer: Some(None) }";
    assert_eq!(
        only::<_, serde_wider::Chest>(&load(&save, serde_wider::Shop)),
        expected
    );
    assert!(refusal(&save, serde_lossy::Shop)[0].contains("no longer has \"pages\""));
}

serde_version!(serde_nested: pub width: u32, pub height: u32, pub owner: Option<Option<u8>>);
serde_version!(serde_swapped: pub height: u32, pub width: u32, pub owner: Option<Option<u8>>);

#[test]
fn a_serde_value_that_cbor_would_change_is_exact_or_else_refused() {
    let notes = serde_nested::Notes {
        width: 1,
        height: 2,
        owner: Some(None),
    };
    let save = save_of(
        serde_nested::Shop,
        serde_nested::Chest {
            notes,
            answer: None,
        },
    );
    assert!(
        only::<_, serde_nested::Chest>(&load(&save, serde_nested::Shop))
            .contains("owner: Some(None)")
    );
    assert!(refusal(&save, serde_swapped::Shop)[0].contains("only its old serde type"));
}

version! { nested:
    #[net_entity]
    pub struct Chest {
        #[server_only]
        #[save]
        pub inside: Nest,
    }

    #[derive(Default, Wire)]
    pub struct Nest(pub Option<Box<Nest>>, pub Vec<()>);
}

#[test]
fn a_value_past_a_limit_is_refused_when_it_is_saved_and_not_when_it_is_loaded() {
    use nested::*;
    let outcome = |depth, units| {
        let mut net = Session::offline(Shop, Config::default());
        let inside = (1..depth).fold(Nest(None, vec![(); units]), |it, _| {
            Nest(Some(Box::new(it)), Vec::new())
        });
        net.with_server(|_, cx| cx.spawn(Chest { inside }));
        net.save()?.to_bytes().map(|it| {
            Persistent::load(&Save::from_bytes(&it).unwrap(), Shop)
                .unwrap()
                .is_loaded()
        })
    };
    assert_eq!(outcome(255, 1 << 16), Ok(true));
    for refused in [outcome(256, 0), outcome(1, (1 << 16) + 1)] {
        assert!(matches!(refused, Err(SaveError::Unsavable { item, .. }) if item == "Chest"));
    }
}

macro_rules! wide_version {
    ($($field:ident)*) => {
        version! { wide:
            #[net_entity]
            #[derive(Default)]
            pub struct Chest {
                $(#[replicated] pub $field: u8,)*
            }
        }
    };
}

wide_version!(a b c d e f g h i j k l m n o p q r s t u v w);

version! { empty:
    #[net_entity]
    pub struct Chest;
}

#[test]
fn a_refusal_names_20_problems_and_counts_the_rest() {
    let sentences = refusal(&save_of(wide::Shop, wide::Chest::default()), empty::Shop);
    assert_eq!((sentences.len(), &*sentences[20]), (21, "and 3 more"));
}
