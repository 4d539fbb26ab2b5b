//! Finds the ends of the values in a save's words.

use tickwire_schema::{Definition, Shape, Types};

use super::SavedTable;

/// The deepest that a value's options, collections and types may nest, all counted.
const MAX_NESTING: u32 = 768;
/// The most elements that a collection may have if they take no words, as `()` takes none.
const MAX_EMPTY_ELEMENTS: usize = 1 << 16;

/// Takes one value from the front of `words`. `None` if they hold none, or it is past a limit.
pub(super) fn take<'a>(shape: &Shape, types: &Types, words: &mut &'a [u32]) -> Option<&'a [u32]> {
    let (all, mut walk) = (
        *words,
        Walk {
            types,
            fuel: usize::MAX,
        },
    );
    walk.skip(shape, words, MAX_NESTING)?;
    Some(&all[..all.len() - words.len()])
}

/// Whether `words` are `count` times a value of each shape, and walking them takes work in step with their length.
pub(super) fn are_whole<'a>(
    shapes: impl Iterator<Item = &'a Shape> + Clone,
    count: usize,
    types: &Types,
    mut words: &[u32],
) -> bool {
    let fuel = words
        .len()
        .saturating_mul(64)
        .saturating_add(16 * MAX_EMPTY_ELEMENTS);
    let mut walk = Walk { types, fuel };
    (0..count).all(|_| {
        shapes
            .clone()
            .all(|it| walk.skip(it, &mut words, MAX_NESTING).is_some())
    }) && words.is_empty()
}

struct Walk<'a> {
    types: &'a Types,
    fuel: usize,
}

impl Walk<'_> {
    fn skip(&mut self, shape: &Shape, words: &mut &[u32], levels: u32) -> Option<()> {
        let levels = levels.checked_sub(1)?;
        self.fuel = self.fuel.checked_sub(1)?;
        let next = |words: &mut &[u32]| words.split_off_first().map(|&it| it as usize);
        let length = match shape {
            Shape::Bool | Shape::Button | Shape::Char | Shape::F32 => 1,
            Shape::F64 | Shape::Id(_) => 2,
            Shape::Unsigned(bits) | Shape::Signed(bits) => usize::from(*bits).div_ceil(32),
            Shape::String | Shape::Serde => next(words)?,
            Shape::Ranged(_) | Shape::RangedAs(..) | Shape::Angle(_) | Shape::Rotation(_) => {
                return None;
            }
            Shape::Option(inner) => {
                let count = next(words).filter(|&it| it < 2)?;
                return self.several(&[inner], count, words, levels);
            }
            Shape::Vector(inner, count) => {
                return self.several(&[inner], usize::from(*count), words, levels);
            }
            Shape::Array(inner, count) => return self.several(&[inner], *count, words, levels),
            Shape::List(inner) | Shape::Set(inner) => {
                return self.several(&[inner], next(words)?, words, levels);
            }
            Shape::Map(key, value) => {
                return self.several(&[key, value], next(words)?, words, levels);
            }
            Shape::Tuple(parts) => {
                return parts.iter().try_for_each(|it| self.skip(it, words, levels));
            }
            Shape::Named(name) => {
                let fields = match self.types.get(name)? {
                    Definition::Struct(fields) => fields,
                    Definition::Enum(variants) => &variants.get(next(words)?)?.fields,
                };
                return fields
                    .iter()
                    .try_for_each(|it| self.skip(&it.shape, words, levels));
            }
        };
        words.split_off(..length).map(drop)
    }

    fn several(
        &mut self,
        shapes: &[&Shape],
        count: usize,
        words: &mut &[u32],
        levels: u32,
    ) -> Option<()> {
        (count <= words.len().max(MAX_EMPTY_ELEMENTS)).then_some(())?;
        (0..count).try_for_each(|_| {
            shapes
                .iter()
                .try_for_each(|it| self.skip(it, words, levels))
        })
    }
}

impl SavedTable {
    /// Each entity's slot, and the words of each of its fields.
    pub(super) fn entities<'a>(
        &'a self,
        types: &'a Types,
    ) -> impl Iterator<Item = (usize, Vec<&'a [u32]>)> {
        let mut words = &*self.rows;
        std::iter::from_fn(move || {
            let slot = *words.split_off_first()? as usize;
            let fields = self.fields.iter().map(|it| take(&it.1, types, &mut words));
            Some((slot, fields.collect::<Option<_>>()?))
        })
    }
}
