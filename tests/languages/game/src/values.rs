//! A value that has every kind of type.

use std::collections::{BTreeMap, BTreeSet};

use tickwire::{
    codec::{Angle, Ranged, Rotation, Serde},
    glam::{DVec2, IVec3, Mat3},
    prelude::*,
};

use crate::Session;

#[derive(Wire, Clone, Debug, PartialEq)]
pub struct Everything {
    pub bool: bool,
    pub button: Button,
    pub small: (u8, i8, u16, i16, u32, i32),
    pub long: i64,
    pub unsigned: u64,
    pub huge: (u128, i128),
    pub float: f32,
    pub double: f64,
    pub char: char,
    pub string: String,
    #[wire(codec = Serde)]
    pub opaque: Vec<String>,
    #[wire(codec = Ranged::with_step(-8.0, 8.0, 0.25))]
    pub ranged: Vec3,
    #[wire(codec = Ranged::with_step(0.0, 1e9, 0.25))]
    pub fine: f64,
    #[wire(codec = Ranged::with_step(-100.0, 100.0, 5.0))]
    pub fives: i16,
    #[wire(codec = Angle::with_bits(8))]
    pub angle: f64,
    #[wire(codec = Rotation::with_bits(10))]
    pub rotation: Quat,
    pub vectors: (Vec2, IVec3, DVec2, Mat3),
    pub maybe: [Option<Option<u8>>; 3],
    pub null: Option<String>,
    pub unit: ((), Nothing, [u8; 0]),
    pub lists: Vec<Vec<u8>>,
    pub set: BTreeSet<i32>,
    pub map: BTreeMap<String, Option<Tree>>,
    pub switch: Switch,
    pub kind: Kind,
    pub orders: Vec<Order>,
    pub result: Result<Score, String>,
    pub tree: Tree,
    pub game: Option<Id<Session>>,
    pub any: Option<AnyId>,
    pub peer: Option<PeerId>,
}

#[derive(Wire, Clone, Debug, PartialEq)]
pub struct Nothing;

#[derive(Wire, Clone, Debug, PartialEq)]
pub struct Score(pub u32);

#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub enum Switch {
    #[default]
    Default,
    Case,
    Switch,
}

/// In C its constants would be those of the entities' kinds.
#[derive(Wire, Clone, Debug, PartialEq)]
pub enum Kind {
    Object,
    Session,
}

#[derive(Wire, Clone, Debug, PartialEq)]
pub enum Order {
    Break,
    Kind(u8),
    Move { to: Vec2, kind: Switch },
    Order(Box<Order>, u8),
}

#[derive(Wire, Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub tree: u8,
    pub next: Option<Box<Tree>>,
    pub rest: Vec<Tree>,
}

impl Default for Everything {
    fn default() -> Self {
        let leaf = |tree| Tree {
            tree,
            ..Tree::default()
        };
        let step = Order::Move {
            to: Vec2::new(1.0, 2.0),
            kind: Switch::Case,
        };
        Self {
            bool: true,
            button: Button::new(true),
            small: (255, -128, 65_535, -32_768, u32::MAX, i32::MIN),
            long: i64::MIN,
            unsigned: u64::MAX,
            huge: (u128::MAX - 1, -2),
            float: 1.5,
            double: 0.1,
            char: '🦀',
            string: "\u{FEFF}é\"🦀".to_owned(),
            opaque: vec!["only Rust reads this".to_owned()],
            ranged: Vec3::new(0.25, -8.0, 8.0),
            fine: 999_999_999.75,
            fives: -35,
            angle: 0.0,
            rotation: Quat::IDENTITY,
            vectors: (
                Vec2::new(1.0, 2.0),
                IVec3::new(-1, 0, 1),
                DVec2::new(0.1, 0.2),
                Mat3::IDENTITY,
            ),
            maybe: [None, Some(None), Some(Some(7))],
            null: None,
            unit: ((), Nothing, []),
            lists: vec![vec![], vec![1, 2]],
            set: [-1, 3].into(),
            map: [("a".to_owned(), None), ("b".to_owned(), Some(leaf(9)))].into(),
            switch: Switch::Switch,
            kind: Kind::Session,
            orders: vec![
                Order::Break,
                Order::Kind(4),
                step.clone(),
                Order::Order(Box::new(step), 5),
            ],
            result: Ok(Score(12)),
            tree: Tree {
                tree: 1,
                next: Some(Box::new(leaf(2))),
                rest: vec![leaf(3)],
            },
            game: None,
            any: None,
            peer: None,
        }
    }
}
