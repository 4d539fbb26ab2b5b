//! Turns the words of a saved value into those of the type that the game has now.
//!
//! Members are matched by name. A value converts if nothing of it is lost, so a `u32` that has become a `u8`
//! loads as long as it fits.

use std::sync::Arc;

use tickwire_schema::{Definition, Evolution, Shape, TypeField, Types};

use super::rows::take;
use crate::{
    protocol::AnyId,
    wire::{Packer, Reading, Unpacker, Wire, is_any_id},
    world::Renumbering,
};

/// Why a value does not convert.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    /// From the value to the place, as `.slots[].count`.
    pub(super) path: String,
    pub(super) cause: String,
}

impl Problem {
    pub(super) fn new(cause: impl Into<String>) -> Self {
        Self {
            path: String::new(),
            cause: cause.into(),
        }
    }

    pub(super) fn dropped(name: &str) -> Self {
        Self::new(format!(
            "would be dropped; if it was renamed write `#[save(was = {name:?})]`, or else `discard` or `migrate` it"
        ))
    }

    pub(super) fn no_default() -> Self {
        Self::new("is not in the save, and has no default; give it `#[save(default = ..)]`")
    }

    pub(super) fn within(mut self, step: &str) -> Self {
        self.path.insert_str(0, step);
        self
    }

    /// The sentence for a user, if the value is that of `item`.
    pub(super) fn of(&self, item: &str) -> String {
        format!("`{item}{}` {}", self.path, self.cause)
    }
}

type Outcome = Result<(), Problem>;

/// What a save's numbers and names of entity types mean now.
#[derive(Default)]
pub(super) struct Ids {
    pub(super) renumbering: Arc<Renumbering>,
    /// By kind.
    pub(super) old_names: Vec<String>,
    pub(super) new_names: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct Converter<'a> {
    pub(super) old: &'a Types,
    pub(super) new: &'a Types,
    pub(super) ids: &'a Ids,
}

impl Converter<'_> {
    /// Takes a value from `words`, which have passed the format's check, and appends it to `out`.
    pub(super) fn convert(
        self,
        from: &Shape,
        to: &Shape,
        words: &mut &[u32],
        out: &mut Packer,
    ) -> Outcome {
        use Shape::{Array, List, Map, Named, Set, Tuple, Vector};
        let changed = || {
            Problem::new(format!(
                "was `{from}` and is `{to}`; `migrate` or `discard` it"
            ))
        };
        if let (Some(old), Some(new)) = (IdForm::of(from, self.old), IdForm::of(to, self.new)) {
            return self.id(old, new, words, out).ok_or_else(changed);
        }
        match (from, to) {
            (Shape::Option(from), Shape::Option(to)) => {
                self.several(&[(from, to)], copy_count(words, out), words, out)
            }
            (Shape::Option(from), _) if next(words) == 1 => self.convert(from, to, words, out),
            (Shape::Option(_), _) => Err(changed()),
            (_, Shape::Option(to)) => {
                out.word(1);
                self.convert(from, to, words, out)
            }
            (Vector(from, a), Vector(to, b)) if a == b => {
                self.several(&[(from, to)], usize::from(*a), words, out)
            }
            (Array(from, a), Array(to, b)) if a == b => self.several(&[(from, to)], *a, words, out),
            (Array(from, count), List(to)) => {
                out.word(*count as u32);
                self.several(&[(from, to)], *count, words, out)
            }
            (List(from) | Set(from), List(to)) | (Set(from), Set(to)) => {
                self.several(&[(from, to)], copy_count(words, out), words, out)
            }
            (Map(a, b), Map(c, d)) => {
                self.several(&[(a, c), (b, d)], copy_count(words, out), words, out)
            }
            (Tuple(from), Tuple(to)) if from.len() == to.len() => from
                .iter()
                .zip(to)
                .try_for_each(|(from, to)| self.convert(from, to, words, out)),
            (Named(from), Named(to)) => self.named(from, to, words, out).ok_or_else(changed)?,
            _ if from == to => {
                out.extend(take(from, self.old, words).ok_or_else(changed)?);
                Ok(())
            }
            _ => {
                let number = Number::read(from, words).ok_or_else(changed)?;
                let does_not_fit = || {
                    Problem::new(format!(
                        "holds {number}, which is no `{to}`; `migrate` or `discard` it"
                    ))
                };
                number
                    .write(to, out)
                    .ok_or_else(changed)?
                    .then_some(())
                    .ok_or_else(does_not_fit)
            }
        }
    }

    fn several(
        self,
        shapes: &[(&Shape, &Shape)],
        count: usize,
        words: &mut &[u32],
        out: &mut Packer,
    ) -> Outcome {
        (0..count).try_for_each(|_| {
            shapes
                .iter()
                .try_for_each(|(from, to)| self.convert(from, to, words, out))
        })
    }

    /// `None` if one is a struct and the other an enum.
    fn named(self, from: &str, to: &str, words: &mut &[u32], out: &mut Packer) -> Option<Outcome> {
        let plain = Evolution::default();
        let rules = self
            .new
            .evolutions
            .as_ref()
            .and_then(|it| it.get(to))
            .unwrap_or(&plain);
        Some(match (self.old.get(from)?, self.new.get(to)?) {
            (Definition::Struct(from), Definition::Struct(to)) => {
                self.fields((from, to), (rules, ""), words, out)
            }
            (Definition::Enum(from), Definition::Enum(to)) => {
                let tag = next(words);
                let former = |it: usize| former_names(rules, &to[it].name);
                let (old, name) = (from.get(tag)?, &from.get(tag)?.name);
                // Pairing them all for each value would be slow for a long enum.
                let found = match (0..to.len()).any(|it| former(it).contains(&name.as_str())) {
                    true => pair(
                        &names(from, |it| &it.name),
                        &names(to, |it| &it.name),
                        former,
                    )
                    .iter()
                    .position(|&it| it == Some(tag)),
                    false => to.iter().position(|it| it.name == *name),
                };
                let Some(new) = found else {
                    let cause = format!(
                        "holds the variant `{name}`, which has gone; if it was renamed write `#[save(was = {name:?})]`, or else `migrate` it"
                    );
                    return Some(Err(Problem::new(cause)));
                };
                out.word(new as u32);
                self.fields(
                    (&old.fields, &to[new].fields),
                    (rules, &format!("{}.", to[new].name)),
                    words,
                    out,
                )
            }
            _ => return None,
        })
    }

    /// `prefix` names their variant, if they are an enum's.
    fn fields(
        self,
        (from, to): (&[TypeField], &[TypeField]),
        (rules, prefix): (&Evolution, &str),
        words: &mut &[u32],
        out: &mut Packer,
    ) -> Outcome {
        let convert = |old: &TypeField, new: &TypeField, words: &mut &[u32], out: &mut Packer| {
            self.convert(&old.shape, &new.shape, words, out)
                .map_err(|it| it.within(&format!(".{}", old.name)))
        };
        if from.len() == to.len()
            && from.iter().zip(to).all(|(a, b)| a.name == b.name)
            && rules.discarded.is_empty()
        {
            return from
                .iter()
                .zip(to)
                .try_for_each(|(old, new)| convert(old, new, words, out));
        }
        let member = |field: &TypeField| format!("{prefix}{}", field.name);
        let values = Vec::from_iter(
            from.iter()
                .map(|it| take(&it.shape, self.old, words).unwrap_or_default()),
        );
        let sources = pair(
            &names(from, |it| &it.name),
            &names(to, |it| &it.name),
            |it| former_names(rules, &member(&to[it])),
        );
        let is_discarded = |field: &TypeField| rules.discarded.contains(&&*member(field));
        if let Some((_, lost)) = from
            .iter()
            .enumerate()
            .find(|(index, it)| !sources.contains(&Some(*index)) && !is_discarded(it))
        {
            return Err(Problem::dropped(&lost.name).within(&format!(".{}", lost.name)));
        }
        let mut whole = rules.default.as_deref().filter(|_| prefix.is_empty());
        for (field, source) in to.iter().zip(sources) {
            let (start, of_whole) = (
                out.len(),
                whole
                    .as_mut()
                    .and_then(|it| take(&field.shape, self.new, it)),
            );
            match source.map(|it| (&from[it], convert(&from[it], field, &mut &*values[it], out))) {
                Some((_, Ok(()))) => continue,
                Some((old, Err(problem))) if !is_discarded(old) => return Err(problem),
                _ => out.splice(start..out.len(), &[]),
            }
            let default = match rules.defaults.get(&member(field)) {
                Some((words, true)) => Some(&**words),
                other => of_whole.or(other.map(|it| &*it.0)),
            };
            out.extend(
                default.ok_or_else(|| Problem::no_default().within(&format!(".{}", field.name)))?,
            );
        }
        Ok(())
    }

    /// `None` if it names an entity of another type than the field now holds.
    fn id(
        self,
        from: IdForm<'_>,
        to: IdForm<'_>,
        words: &mut &[u32],
        out: &mut Packer,
    ) -> Option<()> {
        let kind = match from {
            IdForm::Typed(name) => self.ids.old_names.iter().position(|it| it == name)?,
            _ => next(words),
        };
        let (index, generation) = (next(words) as u32, next(words) as u32);
        let part = if from == IdForm::Part { next(words) } else { 0 };
        let (kind, part) = self.ids.renumbering.apply(kind as u16, part as u16);
        match to {
            IdForm::Typed(name)
                if self.ids.new_names.get(usize::from(kind))? == name && part == 0 =>
            {
                [index, generation].pack(out)
            }
            IdForm::Any if part == 0 => AnyId {
                kind,
                index,
                generation,
            }
            .pack(out),
            IdForm::Part => (
                AnyId {
                    kind,
                    index,
                    generation,
                },
                part,
            )
                .pack(out),
            _ => return None,
        }
        Some(())
    }
}

/// For each of the `new` names, the position among the `old` of the one that it was. A former name goes before
/// a new member that has taken it over.
pub(super) fn pair<F: IntoIterator<Item: AsRef<str>>>(
    old: &[&str],
    new: &[&str],
    former: impl Fn(usize) -> F,
) -> Vec<Option<usize>> {
    let find = |name: &str| old.iter().position(|it| *it == name);
    let mut sources = Vec::from_iter(new.iter().map(|it| find(it)));
    let mut lacking = Vec::from_iter((0..new.len()).filter(|&it| sources[it].is_none()));
    let mut claimed = Vec::new();
    while let Some(index) = lacking.pop() {
        let source = former(index)
            .into_iter()
            .filter_map(|it| find(it.as_ref()))
            .find(|it| !claimed.contains(it));
        if let Some(namesake) = sources.iter().position(|&it| it == source && it.is_some()) {
            sources[namesake] = None;
            lacking.push(namesake);
        }
        claimed.extend(source);
        sources[index] = source;
    }
    sources
}

pub(super) fn names<T>(items: &[T], name: impl Fn(&T) -> &String) -> Vec<&str> {
    items.iter().map(|it| &**name(it)).collect()
}

fn former_names(rules: &Evolution, member: &str) -> &'static [&'static str] {
    rules.former_names.get(member).copied().unwrap_or_default()
}

fn next(words: &mut &[u32]) -> usize {
    words.split_off_first().map_or(0, |&it| it as usize)
}

fn copy_count(words: &mut &[u32], out: &mut Packer) -> usize {
    let count = next(words);
    out.word(count as u32);
    count
}

/// The three layouts of an id.
#[derive(Clone, Copy, PartialEq)]
enum IdForm<'a> {
    /// Of a game's own entity, which leaves out its kind.
    Typed(&'a str),
    Any,
    /// Of a part or a library's entity: an `AnyId`, and the part's number.
    Part,
}

impl<'a> IdForm<'a> {
    fn of(shape: &'a Shape, types: &'a Types) -> Option<Self> {
        let name = match shape {
            Shape::Id(name) => return Some(Self::Typed(name)),
            Shape::Named(name) if name.starts_with("Id<") || name.starts_with("AnyId") => name,
            _ => return None,
        };
        let Definition::Struct(fields) = types.get(name)? else {
            return None;
        };
        match &fields[..] {
            [entity, part]
                if (&*entity.name, &*part.name, &part.shape)
                    == ("entity", "part", &Shape::Unsigned(16)) =>
            {
                matches!(&entity.shape, Shape::Named(it) if it.starts_with("AnyId"))
                    .then_some(Self::Part)
            }
            _ => is_any_id(name, fields).then_some(Self::Any),
        }
    }
}

/// A number of any type but the upper half of `u128`, which only its own type holds.
#[derive(Clone, Copy)]
enum Number {
    Whole(i128),
    Float(f64),
}

impl Number {
    fn read(shape: &Shape, words: &mut &[u32]) -> Option<Self> {
        let input = &mut Unpacker::for_field(words, Reading::SAVED);
        let number = match shape {
            Shape::Unsigned(..=32) => Self::Whole(u32::unpack(input).ok()?.into()),
            Shape::Unsigned(64) => Self::Whole(u64::unpack(input).ok()?.into()),
            Shape::Unsigned(_) => Self::Whole(u128::unpack(input).ok()?.try_into().ok()?),
            Shape::Signed(..=32) => Self::Whole(i32::unpack(input).ok()?.into()),
            Shape::Signed(64) => Self::Whole(i64::unpack(input).ok()?.into()),
            Shape::Signed(_) => Self::Whole(i128::unpack(input).ok()?),
            Shape::F32 => Self::Float(f32::unpack(input).ok()?.into()),
            Shape::F64 => Self::Float(f64::unpack(input).ok()?),
            _ => return None,
        };
        *words = input.take_rest();
        Some(number)
    }

    /// Returns whether that type holds it exactly, or `None` if it is no number's.
    fn write(self, shape: &Shape, out: &mut Packer) -> Option<bool> {
        // Casts saturate, so the largest values would pass for exact.
        let (whole, float) = match self {
            Self::Whole(it) => (
                Some(it),
                Some(it as f64).filter(|&float| float as i128 == it && it != i128::MAX),
            ),
            Self::Float(it) => (
                Some(it as i128).filter(|&whole| whole as f64 == it && whole != i128::MAX),
                Some(it),
            ),
        };
        let written = match *shape {
            Shape::F64 => float.map(|it| it.pack(out)),
            Shape::F32 => float
                .filter(|&it| f64::from(it as f32) == it || it.is_nan())
                .map(|it| (it as f32).pack(out)),
            Shape::Unsigned(bits) | Shape::Signed(bits) => {
                let fits = |it: &i128| match shape {
                    Shape::Unsigned(_) => *it >= 0 && it.unbounded_shr(bits.into()) == 0,
                    _ => matches!(it >> (bits - 1), 0 | -1),
                };
                whole.filter(fits).map(|it| {
                    (0..bits.div_ceil(32)).for_each(|word| out.word((it >> (32 * word)) as u32))
                })
            }
            _ => return None,
        };
        Some(written.is_some())
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Whole(it) => it.fmt(f),
            Self::Float(it) => it.fmt(f),
        }
    }
}
