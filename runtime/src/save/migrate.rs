//! Writes saved values into an entity, and lets the game take those that no field has.

use std::{any::Any, fmt};

use tickwire_schema::{Shape, Types};

use super::{
    SaveError,
    convert::{Converter, Ids},
};
use crate::{
    wire::{Codec, Member, Packer, Plain, Reading, Unpacker, Wire, codec::saved::explain},
    world::{Fields, SavedList},
};

/// The method in a struct's `#[save(migrate = ..)]`.
#[derive(Debug)]
pub struct Migration<T>(pub fn(&mut T, &mut OldFields<'_>) -> Result<(), SaveError>);

/// What a save holds of one entity that no field has taken: fields that have gone, or whose values do not convert.
///
/// A `migrate` method gets it for each entity that is loaded, after the other fields. A save is refused if anything is
/// then left that is not in a `discard` list.
///
/// ```
/// # use tickwire::{prelude::*, save::{OldFields, Persistent, SaveError}};
/// # #[net_game(schema = "doc-examples/door.toml")]
/// # struct House;
/// #[net_entity]
/// #[save(migrate = upgrade)]
/// struct Door {
///     #[replicated]
///     angle: f32,
/// }
///
/// impl Door {
///     fn upgrade(&mut self, old: &mut OldFields) -> Result<(), SaveError> {
///         if let Some(true) = old.take("open")? {
///             self.angle = 1.5;
///         }
///         Ok(())
///     }
/// }
/// # fn main() { Session::offline(Persistent::new(House), Config::default()).save().unwrap(); }
/// ```
pub struct OldFields<'a> {
    pub(super) entity: &'a str,
    pub(super) types: &'a Types,
    pub(super) ids: &'a Ids,
    pub(super) fields: &'a [(String, Shape)],
    /// Of each field that is left.
    pub(super) words: Vec<Option<&'a [u32]>>,
    /// The present and former names of each part that encloses the struct which is being migrated.
    pub(super) within: Vec<(&'static str, &'static [&'static str])>,
}

impl OldFields<'_> {
    /// Takes the field of this name as a `T`, converted as any field is. A part's is named as in `"pack.slots"`. `None` if the save
    /// has no such field, as one from this version has not.
    ///
    /// # Errors
    ///
    /// If it does not convert. It is then still there, to be taken as another type.
    pub fn take<T: Wire>(&mut self, name: &str) -> Result<Option<T>, SaveError> {
        self.take_with(name, &Plain)
    }

    /// The same for a field that had the [`Serde`](crate::codec::Serde) codec.
    ///
    /// # Errors
    ///
    /// As for [`take`](Self::take).
    pub fn take_with<T>(
        &mut self,
        name: &str,
        codec: &impl Codec<T>,
    ) -> Result<Option<T>, SaveError> {
        let is_it = |path: &str| {
            let mut steps = path.splitn(self.within.len() + 1, '.');
            self.within.iter().all(|(name, former)| {
                steps
                    .next()
                    .is_some_and(|it| it == *name || former.contains(&it))
            }) && steps.next() == Some(name)
        };
        let Some(((path, shape), left)) = self
            .fields
            .iter()
            .zip(&mut self.words)
            .find(|it| it.1.is_some() && is_it(&it.0.0))
        else {
            return Ok(None);
        };
        let (mut new, mut out) = (Types::for_saves(), Packer::for_saves());
        let (wanted, item) = (codec.shape(&mut new), || format!("{}.{path}", self.entity));
        let converter = Converter {
            old: self.types,
            new: &new,
            ids: self.ids,
        };
        (converter.convert(shape, &wanted, &mut left.unwrap_or_default(), &mut out))
            .map_err(|it| SaveError::Incompatible(vec![it.of(&item())]))?;
        let value = codec.unpack(&mut Unpacker::for_field(out.words(), Reading::SAVED));
        let value = value.map_err(|it| {
            SaveError::Incompatible(vec![format!("`{}` does not load: {}", item(), explain(it))])
        })?;
        *left = None;
        Ok(Some(value))
    }
}

impl fmt::Debug for OldFields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let left = self
            .fields
            .iter()
            .zip(&self.words)
            .filter(|it| it.1.is_some());
        f.debug_list().entries(left.map(|it| &it.0.0)).finish()
    }
}

/// The words of a row, as they are written into an entity.
pub(super) struct Source<'a, 'o> {
    pub(super) words: &'a [u32],
    /// Only a row from an earlier session is migrated.
    pub(super) old: Option<OldFields<'o>>,
    pub(super) scratch: &'a mut Packer,
    /// The first that has failed. Nothing is written after it.
    pub(super) failure: Option<SaveError>,
}

/// Writes the saved fields of an entity or a part.
pub(super) struct Overwrite<'s, 'a, 'o, H>(pub(super) &'s mut H, pub(super) &'s mut Source<'a, 'o>);

impl<H: Fields> SavedList<H> for Overwrite<'_, '_, '_, H> {
    fn field<T>(
        &mut self,
        member: Member<T>,
        codec: &(impl Codec<T> + ?Sized),
        get: impl Fn(&H) -> &T,
        get_mut: impl Fn(&mut H) -> &mut T,
    ) {
        let Self(value, source) = self;
        if !member.is_saved || source.failure.is_some() {
            return;
        }
        // One that is right already keeps what is skipped inside it.
        source.scratch.clear();
        codec.pack(get(value), source.scratch);
        if let Some(rest) = source
            .words
            .strip_prefix(source.scratch.words())
            .filter(|_| !source.scratch.take_flags().any())
        {
            return source.words = rest;
        }
        let mut input = Unpacker::for_field(source.words, Reading::SAVED);
        match codec.unpack(&mut input) {
            Ok(field) => (*get_mut(value), source.words) = (field, input.take_rest()),
            Err(error) => {
                source.failure = Some(SaveError::Incompatible(vec![format!(
                    "`{}.{}` does not load: {}",
                    H::NAME,
                    member.name,
                    explain(error)
                )]))
            }
        }
    }

    fn part<P: Fields>(
        &mut self,
        name: &'static str,
        former_names: &'static [&'static str],
        _: impl Fn(&H) -> &P,
        get_mut: impl Fn(&mut H) -> &mut P,
    ) {
        self.1
            .old
            .iter_mut()
            .for_each(|it| it.within.push((name, former_names)));
        P::__tickwire_saved(&mut Overwrite(get_mut(self.0), self.1));
        self.1.old.iter_mut().for_each(|it| _ = it.within.pop());
    }

    fn attach(&mut self, item: &dyn Any) {
        if let (Some(Migration(method)), Some(old), None) = (
            item.downcast_ref::<Migration<H>>(),
            &mut self.1.old,
            &self.1.failure,
        ) {
            self.1.failure = method(self.0, old).err();
        }
    }
}
