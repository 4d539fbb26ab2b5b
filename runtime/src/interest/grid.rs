//! A spatial index: cubes as wide as the radius, so that a query looks into 27 of them.

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;

use super::candidates::Handle;

/// Keeps rounding from putting two points that are within the radius two cubes apart.
const MARGIN: f32 = 1.001;
const MIN_WIDTH: f32 = 0.01;
/// The cell of the candidates that have no position.
const NOWHERE: usize = 0;

const NEIGHBOURS: [IVec3; 27] = {
    let (mut steps, mut n) = ([IVec3::ZERO; 27], 0);
    while n < 27 {
        steps[n as usize] = IVec3::new(n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1);
        n += 1;
    }
    steps
};

#[derive(Debug, Default)]
struct Cell {
    key: IVec3,
    items: Vec<(Vec3, u32)>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    cell: u32,
    item: u32,
}

/// A spatial hash grid.
#[derive(Debug)]
pub(super) struct Grid {
    radius: Option<f32>,
    /// Zero with no radius, which puts everything in one cube.
    per_unit: f32,
    cells: Vec<Cell>,
    /// The cells that hold something, but for the first.
    occupied: FxHashMap<IVec3, usize>,
    empty: Vec<usize>,
    /// By handle.
    places: Vec<Place>,
}

impl Default for Grid {
    fn default() -> Self {
        Self {
            radius: None,
            per_unit: 0.0,
            cells: vec![Cell::default()],
            occupied: FxHashMap::default(),
            empty: Vec::new(),
            places: Vec::new(),
        }
    }
}

impl Grid {
    pub(super) fn set_radius(&mut self, radius: Option<f32>) {
        if radius == self.radius {
            return;
        }
        let per_unit = radius.map_or(0.0, |radius| (radius * MARGIN).max(MIN_WIDTH).recip());
        let old = std::mem::take(self);
        (self.radius, self.per_unit) = (radius, per_unit);
        for (index, cell) in old.cells.into_iter().enumerate() {
            for (position, handle) in cell.items {
                self.insert(handle as Handle, (index != NOWHERE).then_some(position));
            }
        }
    }

    pub(super) fn insert(&mut self, handle: Handle, position: Option<Vec3>) {
        let cell = position.map_or(NOWHERE, |position| self.cell_at(self.key(position)));
        let items = &mut self.cells[cell].items;
        (self.places).resize(self.places.len().max(handle + 1), Place::default());
        self.places[handle] = Place {
            cell: cell as u32,
            item: items.len() as u32,
        };
        items.push((position.unwrap_or_default(), handle as u32));
    }

    pub(super) fn remove(&mut self, handle: Handle) {
        let place = self.places[handle];
        let Cell { key, items } = &mut self.cells[place.cell as usize];
        items.swap_remove(place.item as usize);
        if let Some(&(_, moved)) = items.get(place.item as usize) {
            self.places[moved as usize] = place;
        } else if items.is_empty() && place.cell as usize != NOWHERE {
            self.occupied.remove(key);
            self.empty.push(place.cell as usize);
        }
    }

    /// Moves a candidate that has a position.
    #[inline]
    pub(super) fn shift(&mut self, handle: Handle, position: Vec3) {
        let (place, key) = (self.places[handle], self.key(position));
        let cell = &mut self.cells[place.cell as usize];
        if cell.key == key {
            cell.items[place.item as usize].0 = position;
        } else {
            self.remove(handle);
            self.insert(handle, Some(position));
        }
    }

    /// Visits those that are wanted of the candidates that have no position, and of those within the radius of `from`.
    #[inline]
    pub(super) fn near(
        &self,
        from: Option<Vec3>,
        is_wanted: impl Fn(Handle) -> bool,
        visit: &mut dyn FnMut(Handle, Vec3),
    ) {
        let mut visit_all = |cell: usize| {
            let items = self.cells[cell]
                .items
                .iter()
                .map(|it| (it.1 as Handle, it.0));
            items
                .filter(|it| is_wanted(it.0))
                .for_each(|it| visit(it.0, it.1));
        };
        visit_all(NOWHERE);
        let Some(from) = from else { return };
        let Some(radius) = self.radius else {
            return self
                .occupied
                .get(&IVec3::ZERO)
                .into_iter()
                .for_each(|&cell| visit_all(cell));
        };
        let middle = self.key(from);
        for step in NEIGHBOURS {
            let Some(&cell) = self.occupied.get(&middle.wrapping_add(step)) else {
                continue;
            };
            for &(to, handle) in &self.cells[cell].items {
                // Few pass both tests, so one branch is seldom mispredicted, where two would be.
                if (to.distance_squared(from) <= radius * radius) & is_wanted(handle as Handle) {
                    visit(handle as Handle, to);
                }
            }
        }
    }

    #[inline]
    fn key(&self, position: Vec3) -> IVec3 {
        let scaled = position * self.per_unit;
        let towards_zero = scaled.as_ivec3();
        let is_above = towards_zero.as_vec3().cmpgt(scaled);
        towards_zero.saturating_sub(IVec3::select(is_above, IVec3::ONE, IVec3::ZERO))
    }

    fn cell_at(&mut self, key: IVec3) -> usize {
        *self.occupied.entry(key).or_insert_with(|| {
            let cell = self.empty.pop().unwrap_or(self.cells.len());
            (self.cells).resize_with(self.cells.len().max(cell + 1), Cell::default);
            self.cells[cell].key = key;
            cell
        })
    }
}
