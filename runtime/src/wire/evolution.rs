//! How `#[derive(Wire)]` says what its type makes of a save from an earlier version.

use tickwire_schema::{Evolution, Shape, Types};

use super::{Codec, Packer, Plain, Wire};

/// A field, with what its `#[save]` attribute says.
pub struct Member<T> {
    pub(crate) name: &'static str,
    pub(crate) former_names: &'static [&'static str],
    pub(crate) default: Option<fn() -> T>,
    /// Whether the attribute gives the default, which then goes before that of the struct.
    pub(crate) is_explicit: bool,
    pub(crate) is_saved: bool,
}

impl<T> Member<T> {
    /// A field that is saved. `default` is its type's, if that has one.
    #[inline(always)]
    pub fn new(name: &'static str, default: Option<fn() -> T>) -> Self {
        Self {
            name,
            former_names: &[],
            default,
            is_explicit: false,
            is_saved: true,
        }
    }

    /// The option `was`.
    #[inline(always)]
    pub fn was(self, former_names: &'static [&'static str]) -> Self {
        Self {
            former_names,
            ..self
        }
    }

    /// The option `default`.
    #[inline(always)]
    pub fn or(self, default: fn() -> T) -> Self {
        Self {
            default: Some(default),
            is_explicit: true,
            ..self
        }
    }

    /// The option `skip`.
    #[inline(always)]
    pub fn skip(self) -> Self {
        Self {
            is_saved: false,
            ..self
        }
    }
}

/// Collects one type's [`Evolution`].
pub struct Evolver(Evolution);

impl Evolver {
    /// Adds a field that is saved.
    pub fn field<T>(&mut self, member: Member<T>, pack: fn(&T, &mut Packer)) {
        self.renamed(member.name, member.former_names);
        if let Some(default) = member.default {
            let mut packer = Packer::for_saves();
            pack(&default(), &mut packer);
            self.0
                .defaults
                .insert(member.name.to_owned(), (packer.words, member.is_explicit));
        }
    }

    /// Gives the former names of a variant, or of the type if `member` is empty.
    pub fn renamed(&mut self, member: &str, former_names: &'static [&'static str]) {
        self.0.former_names.insert(member.to_owned(), former_names);
    }

    /// The option `discard`.
    pub fn discard(&mut self, fields: &'static [&'static str]) {
        self.0.discarded.extend(fields);
    }

    /// Adds a field that is never sent, and has no `#[save]`.
    pub fn unmarked(&mut self, field: &'static str) {
        self.0.unmarked.push(field);
    }
}

/// Has `list` describe the type that `shape` names, if `types` is for saves. Gives the shape back.
#[inline]
pub fn evolve<T: Wire>(
    types: &mut Types,
    shape: Shape,
    default: Option<fn() -> T>,
    list: fn(&mut Evolver),
) -> Shape {
    if let (Some(evolutions), Shape::Named(name)) = (&mut types.evolutions, &shape)
        && !evolutions.contains_key(name)
    {
        let default = default.map(|it| saved_words(&it(), &Plain));
        let mut evolver = Evolver(Evolution {
            default,
            ..Evolution::default()
        });
        list(&mut evolver);
        evolutions.insert(name.clone(), evolver.0);
    }
    shape
}

/// A value as a save holds it.
pub(crate) fn saved_words<T>(value: &T, codec: &(impl Codec<T> + ?Sized)) -> Vec<u32> {
    let mut packer = Packer::for_saves();
    codec.pack(value, &mut packer);
    packer.words
}

/// A value as bytes, for a reader that has the same type.
#[cfg(quic)]
pub(crate) fn encode<T: super::Wire>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    for word in saved_words(value, &super::Plain) {
        super::varint::write(word.into(), &mut bytes);
    }
    bytes
}

/// Reads what [`encode`] wrote. It is safe on bytes from anyone.
#[cfg(quic)]
pub(crate) fn decode<T: super::Wire>(mut bytes: &[u8]) -> Option<T> {
    let mut words = Vec::new();
    while !bytes.is_empty() {
        words.push(super::varint::take(&mut bytes)?.try_into().ok()?);
    }
    T::unpack(&mut super::Unpacker::for_field(
        &words,
        super::Reading::SAVED,
    ))
    .ok()
}
