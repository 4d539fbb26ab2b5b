//! Generic types in fields and in arguments.

use std::collections::BTreeMap;

use tickwire::prelude::*;
use tickwire::testing::Sim;

trait Unit {
    type Amount;
}

struct Grams;

impl Unit for Grams {
    type Amount = u16;
}

#[derive(Wire, Clone, Debug, PartialEq)]
#[rollback]
struct Rack<T, const N: usize = 2>
where
    T: Clone,
{
    slots: [Option<T>; N],
}

#[derive(Wire, Debug, PartialEq)]
#[rollback]
enum Tree<T> {
    Leaf(T),
    Fork(Vec<Self>),
}

type Shelves = BTreeMap<u8, Rack<(u8, bool), { 1 + 2 }>>;

#[net_game]
#[derive(Default)]
struct Store {
    #[replicated]
    shelves: Shelves,
    #[replicated]
    index: Option<Box<Tree<Rack<String>>>>,
    #[replicated(range = 0..=Self::HEAVIEST)]
    weight: <Grams as Unit>::Amount,
    sorter: Option<fn(&str) -> usize>,
}

#[net_game]
impl Store {
    const HEAVIEST: u16 = 500;

    #[rpc(to = Server, require_owner = false)]
    fn stock(&mut self, _: &mut ServerCx<'_, Store>, shelves: Shelves, index: Tree<Rack<String>>) {
        self.shelves = shelves;
        self.index = Some(Box::new(index));
        self.weigh(400_u16);
    }

    fn weigh<T: Into<u16>>(&mut self, weight: T) {
        self.weight = weight.into();
    }
}

#[test]
fn generic_values_go_there_and_back() {
    let slots = [None, Some((4, true)), None];
    let shelves = Shelves::from([(1, Rack { slots })]);
    let index = || {
        let slots = [Some("tea".to_owned()), None];
        Tree::Fork(vec![Tree::Leaf(Rack { slots })])
    };
    let mut sim = Sim::new(Store::default(), 1, Link::perfect());
    sim.clients[0].with_client(|store, cx| store.stock(cx, shelves.clone(), index()));
    sim.run_until(|sim| sim.clients[0].game().unwrap().weight == 400);
    let store = sim.clients[0].game().unwrap();
    assert_eq!(store.shelves, shelves);
    assert_eq!(store.index, Some(Box::new(index())));
    assert!(store.sorter.is_none());
}
