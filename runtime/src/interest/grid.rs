//! A spatial index: cubes as wide as the radius, so that a query looks into 27 of them.

use glam::{IVec3, Vec3};
use rustc_hash::FxHashMap;

use super::candidates::Handle;

/// Keeps rounding from putting two points that are within the radius two cubes apart.
const MARGIN: f32 = 1.001;
const MIN_WIDTH: f32 = 0.01;
/// The cell of the candidates that have no position.
const NOWHERE: usize = 0;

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

    #[inline]
    pub(super) fn position(&self, handle: Handle) -> Vec3 {
        let place = self.places[handle];
        self.cells[place.cell as usize].items[place.item as usize].0
    }

    /// Lists the candidates that have no position, and those within the radius of `from`.
    pub(super) fn near(&self, from: Option<Vec3>, out: &mut Vec<(Handle, Vec3)>) {
        let entry = |&(position, handle): &(Vec3, u32)| (handle as Handle, position);
        out.clear();
        out.extend(self.cells[NOWHERE].items.iter().map(entry));
        let Some(from) = from else { return };
        let (middle, reach) = (self.key(from), self.radius.map(|radius| radius * radius));
        for step in 0..27 {
            let step = IVec3::new(step % 3, step / 3 % 3, step / 9) - 1;
            let Some(&cell) = self.occupied.get(&middle.wrapping_add(step)) else {
                continue;
            };
            // Each is written, and then kept or not, since a branch here is often mispredicted.
            let (items, mut end) = (&self.cells[cell].items, out.len());
            out.resize(end + items.len(), (0, from));
            for item in items {
                out[end] = entry(item);
                end += usize::from(reach.is_none_or(|it| item.0.distance_squared(from) <= it));
            }
            out.truncate(end);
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
