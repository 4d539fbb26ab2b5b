//! `#[derive(Wire)]`, from the attribute to the bits.

use std::{
    collections::{BTreeMap, HashMap},
    marker::PhantomData,
};

use glam::{Quat, Vec2};
use tickwire_schema::Types;

use super::{
    Malformed, Rules, Violation,
    codec::{Angle, Plain, Rotation, Serde},
    testing::{form, limited, round_trip, through, unpack, verdict, words},
};
use crate::{Button, Wire};

const HEADING: Angle = Angle::with_bits(12);

#[derive(Wire, Clone, Default, PartialEq, Debug)]
struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8)]
    walk: Vec2,
    #[wire(codec = HEADING)]
    yaw: f32,
    jump: Button,
    #[wire(range = 0..=100)]
    r#type: u8,
    #[wire(range = 0.0..=2.0, step = 0.5)]
    zoom: Option<f64>,
    #[wire(skip)]
    local: String,
}

#[derive(Wire, Clone, PartialEq, Debug)]
#[repr(u8)]
enum Order {
    Stop = 7,
    Face(
        #[wire(codec = Rotation::with_bits(10))] Quat,
        #[wire(skip)] u8,
    ) = 3,
    Say {
        packer: String,
        r#in: Button,
    } = 200,
}

#[derive(Wire, PartialEq, Debug)]
struct Unit;

#[derive(Wire, PartialEq, Debug)]
enum Never {}

#[derive(Wire, PartialEq, Debug)]
struct Row<T, const N: usize = 2>([T; N]);

#[derive(Wire, PartialEq, Debug)]
struct Tree<T> {
    value: T,
    branches: Vec<Branch<T>>,
}

#[derive(Wire, PartialEq, Debug)]
struct Branch<T>(Option<Box<Tree<T>>>);

#[derive(Wire, Default)]
struct Chain(Option<Box<Self>>);

impl Chain {
    fn of(links: usize) -> Self {
        (1..links).fold(Self(None), |chain, _| Self(Some(Box::new(chain))))
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(mut link) = next {
            next = link.0.take();
        }
    }
}

fn lines<T: Wire>() -> Vec<String> {
    let mut types = Types::default();
    T::shape(&mut types);
    let lines = types.lines().into_iter();
    lines
        .map(|(key, value)| format!("{key} = {value}"))
        .collect()
}

#[test]
fn fields_use_their_codecs_and_skipped_ones_arrive_as_default() {
    let controls = Controls {
        walk: Vec2::new(-1.0, 1.0),
        yaw: 0.0,
        jump: Button::tapped(),
        r#type: 100,
        zoom: Some(1.5),
        local: String::new(),
    };
    assert_eq!(round_trip(controls.clone()), 16 + 12 + 2 + 7 + 1 + 3);
    let local = "mine".to_owned();
    let with_local = Controls { local, ..controls };
    assert_eq!(through(&Plain, &with_local), controls);
    assert_eq!(words(&Controls::default()), [0; 6]);
}

#[test]
fn variants_are_tagged_by_position() {
    assert_eq!(round_trip(Order::Stop), 2);
    assert_eq!(words(&Order::Face(Quat::IDENTITY, 9)), [1, 0, 0, 0, 0]);
    round_trip(Order::Say {
        packer: "hello".into(),
        r#in: Button::new(true),
    });
    let unknown = unpack::<Order>(&[3], Rules::default());
    assert_eq!(unknown, Err(Malformed::UNKNOWN_VARIANT));
}

#[test]
fn empty_types_work() {
    assert_eq!(round_trip(Unit), 0);
    assert_eq!(round_trip(None::<Never>), 1);
    assert!(unpack::<Never>(&[0], Rules::default()).is_err());
}

#[test]
fn generic_and_recursive_types_work() {
    #[derive(Wire, PartialEq, Debug)]
    struct Awkward<K, I: Iterator, M, S, D>
    where
        S: serde::Serialize + serde::de::DeserializeOwned,
    {
        sorted: BTreeMap<K, I::Item>,
        marker: PhantomData<M>,
        #[wire(codec = Serde)]
        foreign: S,
        #[wire(skip)]
        local: D,
    }
    #[derive(Wire)]
    struct Index<K, V>(HashMap<K, V>);

    round_trip(Awkward::<_, std::ops::Range<u8>, &str, _, _> {
        sorted: BTreeMap::from([('a', 1)]),
        marker: PhantomData,
        foreign: std::net::Ipv4Addr::new(1, 2, 3, 4),
        local: std::path::PathBuf::new(),
    });
    assert_eq!(words(&Index(HashMap::from([(5_u8, true)]))), [1, 5, 1]);
    round_trip(Row([1_u8, 2, 3]));
    let leaf = Tree {
        value: 2_i16,
        branches: Vec::new(),
    };
    round_trip(Tree {
        value: 1,
        branches: vec![Branch(None), Branch(Some(Box::new(leaf)))],
    });
}

#[test]
fn descriptions_name_each_field_and_no_module() {
    mod other {
        #[derive(crate::Wire)]
        pub struct Unit(pub bool);
    }
    assert_eq!(
        lines::<(Order, Row<Unit>, other::Unit, Tree<u8>)>(),
        [
            "type Branch<u8>.0 = 0: option<Tree<u8>>",
            "type Order::Stop = 0: {}",
            "type Order::Face = 1: { 0: rotation(10) }",
            "type Order::Say = 2: { packer: string, in: button }",
            "type Row<Unit, 2>.0 = 0: [Unit; 2]",
            "type Tree<u8>.value = 0: u8",
            "type Tree<u8>.branches = 1: list<Branch<u8>>",
            "type Unit = empty struct",
            "type Unit#2.0 = 0: bool",
        ]
    );
    assert!(
        lines::<Controls>().contains(&"type Controls.type = 3: ranged<u8>(0..=100 step 1)".into())
    );
}

#[test]
fn lanes_mark_angles_and_cover_the_longest_packing() {
    let controls = form::<Controls>();
    let widths: Vec<_> = controls.lanes().unwrap().iter().map(|it| it.bits).collect();
    assert_eq!(widths, [32, 32, 12, 32, 32, 32, 32]);
    assert!(!controls.is_exact());
    let shifted = form::<(Option<u8>, Controls)>();
    assert!(shifted.lanes().unwrap().iter().all(|lane| lane.bits == 32));
    assert!(form::<[u64; 16]>().is_exact());
    assert_eq!(form::<[u8; 33]>().lanes(), None);
    assert_eq!(form::<Order>().lanes(), None);
    assert_eq!(form::<Chain>().lanes(), None);
    assert_eq!(form::<Unit>().lanes(), Some(&[][..]));
}

#[test]
fn buttons_are_found_wherever_they_are() {
    let say = Order::Say {
        packer: "hi".into(),
        r#in: Button::tapped(),
    };
    let value = (vec![Order::Stop, say], Controls::default());
    let mut offsets = Vec::new();
    form::<(Vec<Order>, Controls)>().buttons(&words(&value), &mut offsets);
    form::<Order>().buttons(&[9, 9], &mut offsets);
    assert_eq!(Vec::from_iter(offsets.iter().map(|it| it.offset)), [6, 10]);
}

#[test]
fn sender_and_receiver_agree_on_depth() {
    let rules = Rules::default();
    assert_eq!(verdict(&Plain, &Chain::of(16), rules), Ok(16));
    assert!(unpack::<Chain>(&words(&Chain::of(16)), rules).is_ok());
    assert_eq!(
        verdict(&Plain, &Chain::of(17), rules),
        Err(Violation::TooDeep)
    );
    let too_deep = [[1; 16].as_slice(), &[0]].concat();
    assert_eq!(
        unpack::<Chain>(&too_deep, rules).err(),
        Some(Malformed::TOO_DEEP)
    );
    assert_eq!(
        form::<Chain>().check(&too_deep, rules),
        Err(Violation::TooDeep)
    );
}

#[test]
fn no_depth_overflows_the_stack() {
    let rules = limited(1 << 20, u32::MAX);
    let verdict = verdict(&Plain, &Chain::of(500_000), rules);
    assert_eq!(verdict, Err(Violation::TooDeep));
    assert!(unpack::<Chain>(&vec![1; 500_000], rules).is_err());
    let read = super::testing::read(&form::<Chain>(), &vec![0xff; 60_000], None, rules);
    assert_eq!(read, Err(Malformed::TOO_DEEP));
}
