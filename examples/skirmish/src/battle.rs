//! The match: two keeps, and the soldiers that they train. One frame is one turn.

use std::collections::BTreeMap;

use tickwire::{glam::IVec2, prelude::*};

pub const FIELD: IVec2 = IVec2::new(20, 11);
pub const SOLDIER_COST: u32 = 15;
const MAX_TURNS: u64 = 1500;

#[derive(Wire)]
pub enum Command {
    Train,
    March { soldiers: Vec<u32>, to: IVec2 },
}

#[rollback]
#[derive(Clone, Copy)]
pub struct Unit {
    pub owner: Slot,
    pub is_keep: bool,
    pub health: i32,
    pub tile: IVec2,
    /// Where it was a turn ago, so that it can be drawn on its way.
    pub came_from: IVec2,
    pub goal: IVec2,
}

impl Unit {
    pub fn full_health(&self) -> i32 {
        if self.is_keep { 200 } else { 20 }
    }
}

#[rollback]
#[derive(Default)]
pub struct Battle {
    pub units: BTreeMap<u32, Unit>,
    pub gold: [u32; 2],
    units_made: u32,
}

fn distance(a: IVec2, b: IVec2) -> i32 {
    (a - b).abs().max_element()
}

fn neighbours(tile: IVec2) -> impl Iterator<Item = IVec2> {
    (0..9).map(move |index| tile + IVec2::new(index % 3 - 1, index / 3 - 1))
}

#[rollback]
impl Battle {
    pub fn new() -> Self {
        let mut battle = Self {
            gold: [3 * SOLDIER_COST; 2],
            ..Self::default()
        };
        for owner in [Slot(0), Slot(1)] {
            battle.add(owner, true, Self::home(owner));
        }
        battle
    }

    /// Where a player's keep is.
    pub fn home(owner: Slot) -> IVec2 {
        IVec2::new(if owner.0 == 0 { 1 } else { FIELD.x - 2 }, FIELD.y / 2)
    }

    pub fn soldiers(&self, owner: Slot) -> impl Iterator<Item = (u32, &Unit)> {
        let own = self
            .units
            .iter()
            .filter(move |(_, it)| it.owner == owner && !it.is_keep);
        own.map(|(&id, unit)| (id, unit))
    }

    /// An order is only a wish: the rules decide whether its giver may.
    #[on(frame)]
    fn obey(&mut self, orders: &Orders<Command>) {
        for (slot, order) in orders.iter() {
            match order {
                Command::Train if self.gold[slot.index()] < SOLDIER_COST => {}
                Command::Train => {
                    if let Some(tile) = self.free_tile(Self::home(slot), FIELD / 2) {
                        self.gold[slot.index()] -= SOLDIER_COST;
                        self.add(slot, false, tile);
                    }
                }
                Command::March { soldiers, to } => {
                    for id in soldiers {
                        if let Some(unit) = self.units.get_mut(id).filter(|it| it.owner == slot) {
                            unit.goal = to.clamp(IVec2::ZERO, FIELD - 1);
                        }
                    }
                }
            }
        }
    }

    #[on(frame)]
    fn fight(&mut self, cx: &mut MatchCx) {
        let mut ids = Vec::from_iter(self.units.keys().copied());
        cx.random().shuffle(&mut ids);
        for id in ids {
            let mut unit = self.units[&id];
            unit.came_from = unit.tile;
            let is_in_reach = |other: &&mut Unit| {
                other.owner != unit.owner && distance(other.tile, unit.tile) == 1
            };
            if let Some(enemy) = self
                .units
                .values_mut()
                .filter(is_in_reach)
                .min_by_key(|it| it.health)
            {
                enemy.health -= cx.random().range(1..=3);
            } else if let Some(tile) = self.free_tile(unit.tile, unit.goal)
                && !unit.is_keep
                && tile.distance_squared(unit.goal) < unit.tile.distance_squared(unit.goal)
            {
                unit.tile = tile;
            }
            self.units.insert(id, unit);
        }
        self.units.retain(|_, unit| unit.health > 0);
        self.gold = self.gold.map(|gold| gold + 1);
    }

    #[on(frame)]
    fn judge(&mut self, cx: &mut MatchCx, inputs: &Inputs<()>) {
        let stands = |slot| {
            inputs.is_present(slot) && self.units.values().any(|it| it.is_keep && it.owner == slot)
        };
        match [Slot(0), Slot(1)].map(stands) {
            [true, true] if cx.frame().0 < MAX_TURNS => {}
            [true, false] => cx.finish(Outcome::Winner(Slot(0))),
            [false, true] => cx.finish(Outcome::Winner(Slot(1))),
            _ => cx.finish(Outcome::Draw),
        }
    }

    /// The empty tile beside `tile` that is nearest to `goal`.
    fn free_tile(&self, tile: IVec2, goal: IVec2) -> Option<IVec2> {
        neighbours(tile)
            .filter(|it| it.cmpge(IVec2::ZERO).all() && it.cmplt(FIELD).all())
            .filter(|&it| self.units.values().all(|unit| unit.tile != it))
            .min_by_key(|it| it.distance_squared(goal))
    }

    fn add(&mut self, owner: Slot, is_keep: bool, tile: IVec2) {
        let goal = tile + (FIELD / 2 - tile) / 3;
        let mut unit = Unit {
            owner,
            is_keep,
            health: 0,
            tile,
            came_from: tile,
            goal,
        };
        unit.health = unit.full_health();
        self.units_made += 1;
        self.units.insert(self.units_made, unit);
    }
}
