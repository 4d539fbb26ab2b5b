//! The bytes of a save: a version, a signature, a length, the body and its checksum.
//! `docs/reference/file-formats.md` has the layout.

use tickwire_schema::{Shape, Types};
use xxhash_rust::xxh64::xxh64;

use super::{Save, SaveError, SavedTable, Value, rows::are_whole};
use crate::{protocol::MAX_ENTITIES, wire::varint};

/// The first byte.
const VERSION: u8 = 1;
/// What follows it, in every version.
const SIGNATURE: &[u8] = b"tickwire save\n";
const HEAD: usize = 1 + SIGNATURE.len() + 8;
/// The most entity types, sections, and fields or parts of one type.
const MAX_ITEMS: usize = 1 << 15;
/// The most bytes that describe the structs and enums.
const MAX_TYPES_BYTES: usize = 4 << 20;

impl Save {
    /// Whether bytes that start like these claim to be a save, of any version.
    pub fn is_save(start: &[u8]) -> bool {
        start.get(1..).is_some_and(|it| it.starts_with(SIGNATURE))
    }

    /// The bytes that a file would hold. For a large world, call it on another thread.
    ///
    /// # Errors
    ///
    /// If it is past a limit, so that it could not be loaded.
    pub fn to_bytes(&self) -> Result<Vec<u8>, SaveError> {
        let refuse = |item, cause: &str| SaveError::Unsavable {
            item,
            cause: cause.to_owned(),
        };
        self.check()
            .map_err(|item| refuse(item, "it is nested too deeply, or has too many elements"))?;
        let mut out = Writer([&[VERSION], SIGNATURE, &[0; 8]].concat());
        out.text(&String::from_iter(
            self.types
                .lines()
                .iter()
                .flat_map(|(key, value)| [key, " = ", value, "\n"]),
        ));
        out.number(self.sections.len());
        for (name, Value { shape, words }) in &self.sections {
            out.member(name, shape);
            out.words(words);
        }
        out.number(self.tables.len());
        for table in &self.tables {
            out.text(&table.name);
            out.number(table.is_saved.into());
            out.number(table.parts.len());
            table.parts.iter().for_each(|it| out.text(it));
            out.number(table.fields.len());
            table
                .fields
                .iter()
                .for_each(|(name, shape)| out.member(name, shape));
            out.words(&table.generations);
            out.number(table.count);
            out.words(&table.rows);
        }
        let Writer(mut bytes) = out;
        let length = bytes.len() + 8;
        if length > Self::MAX_BYTES {
            return Err(refuse(
                "the world".to_owned(),
                &format!("it takes {length} bytes, over the limit of 1 GiB"),
            ));
        }
        bytes[HEAD - 8..HEAD].copy_from_slice(&(length as u64).to_le_bytes());
        bytes.extend(xxh64(&bytes, 0).to_le_bytes());
        Ok(bytes)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave, in this release or an earlier one. It is safe on bytes from anyone.
    ///
    /// # Errors
    ///
    /// [`SaveError::Damaged`], with the cause.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, SaveError> {
        let mut input = Reader(body(bytes)?);
        let save = input.save().filter(|_| input.0.is_empty());
        let save =
            save.ok_or_else(|| SaveError::damaged("its contents are malformed, or past a limit"))?;
        save.check().map_err(|item| {
            SaveError::damaged(format!("{item:?} in it is malformed, or past a limit"))
        })?;
        Ok(save)
    }

    /// The error names the first table or section whose words are not what it says.
    fn check(&self) -> Result<(), String> {
        for (name, Value { shape, words }) in &self.sections {
            are_whole([shape].into_iter(), 1, &self.types, words)
                .then_some(())
                .ok_or_else(|| name.clone())?;
        }
        for table in &self.tables {
            let (shapes, mut next) = (
                [&Shape::Unsigned(32)]
                    .into_iter()
                    .chain(table.fields.iter().map(|it| &it.1)),
                0,
            );
            let is_in_order = |(slot, _)| {
                slot >= std::mem::replace(&mut next, slot + 1)
                    && table.generations.get(slot).is_some_and(|&it| it > 0)
            };
            let is_sound = table.generations.len() <= MAX_ENTITIES
                && are_whole(shapes, table.count, &self.types, &table.rows)
                && table.entities(&self.types).all(is_in_order);
            is_sound.then_some(()).ok_or_else(|| table.name.clone())?;
        }
        Ok(())
    }
}

/// What lies between the head and the checksum, if those are right.
pub(super) fn body(bytes: &[u8]) -> Result<&[u8], SaveError> {
    let length = bytes
        .get(HEAD - 8..)
        .and_then(<[u8]>::first_chunk)
        .map(|it| u64::from_le_bytes(*it));
    let is_start =
        bytes.get(1..).is_some_and(|it| SIGNATURE.starts_with(it)) && bytes[0] == VERSION;
    let cause = match (length, bytes.len() as u64) {
        (_, 0) => "it is empty".to_owned(),
        _ if !Save::is_save(bytes) && !is_start => "it is not a save".to_owned(),
        _ if bytes[0] > VERSION => "it is from a later version of Tickwire".to_owned(),
        _ if bytes.len() > Save::MAX_BYTES => "it is over the limit of 1 GiB".to_owned(),
        (None, _) => "it is cut short".to_owned(),
        (Some(length), size) if size < length => {
            format!("it is cut short, at {size} of {length} bytes")
        }
        (Some(length), size) if size > length => {
            format!("it has {} bytes after its end", size - length)
        }
        _ => match bytes.split_last_chunk() {
            Some((rest, sum)) if rest.len() >= HEAD && xxh64(rest, 0).to_le_bytes() == *sum => {
                return Ok(&rest[HEAD..]);
            }
            _ => "it is damaged, and fails its checksum".to_owned(),
        },
    };
    Err(SaveError::damaged(cause))
}

struct Writer(Vec<u8>);

impl Writer {
    fn number(&mut self, number: usize) {
        varint::write(number as u64, &mut self.0);
    }

    fn text(&mut self, text: &str) {
        self.number(text.len());
        self.0.extend(text.as_bytes());
    }

    fn member(&mut self, name: &str, shape: &Shape) {
        self.text(name);
        self.text(&shape.to_string());
    }

    fn words(&mut self, words: &[u32]) {
        self.number(words.len());
        words
            .iter()
            .for_each(|&it| varint::write(it.into(), &mut self.0));
    }
}

/// A method that returns `None` found something else.
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn save(&mut self) -> Option<Save> {
        let types = Types::parse(self.text().filter(|it| it.len() <= MAX_TYPES_BYTES)?).ok()?;
        let sections = self.list(|it| {
            let (name, shape) = it.member(&types)?;
            Some((
                name,
                Value {
                    shape,
                    words: it.words()?,
                },
            ))
        })?;
        let tables = self.list(|it| {
            Some(SavedTable {
                name: it.name()?,
                is_saved: it.word()? != 0,
                parts: it.list(Self::name)?,
                fields: it.list(|it| it.member(&types))?,
                generations: it.words()?,
                count: it.word()? as usize,
                rows: it.words()?,
            })
        })?;
        Some(Save {
            types,
            sections,
            tables,
        })
    }

    fn word(&mut self) -> Option<u32> {
        varint::take(&mut self.0)?.try_into().ok()
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = self.word()? as usize;
        str::from_utf8(self.0.split_off(..length)?).ok()
    }

    /// One ends up in errors, and so in logs.
    fn name(&mut self) -> Option<String> {
        self.text()
            .filter(|it| !it.contains(char::is_control))
            .map(str::to_owned)
    }

    fn member(&mut self, types: &Types) -> Option<(String, Shape)> {
        Some((self.name()?, types.parse_shape(self.text()?).ok()?))
    }

    fn words(&mut self) -> Option<Vec<u32>> {
        (0..self.word()?).map(|_| self.word()).collect()
    }

    fn list<T, C: FromIterator<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<C> {
        (0..self.word().filter(|&it| it as usize <= MAX_ITEMS)?)
            .map(|_| item(self))
            .collect()
    }
}
