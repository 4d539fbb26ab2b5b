//! A serializer that writes nothing, and finds what would make bitcode panic or overflow the stack.
//!
//! bitcode puts all the values at one place in a type into one column, and panics if they are not
//! of one kind. The probe keeps the same tree of columns.

use std::{
    fmt::Display,
    hash::{DefaultHasher, Hasher},
};

use serde::ser::{self, Serialize, Serializer};

use super::{NameWriter, unserializable};
use crate::wire::{ValueLimits, Violation};

/// What a value that bitcode can write holds.
#[derive(Default)]
pub struct Findings {
    pub non_finite: bool,
    /// The sum of the hashes of its variants, which no order of a map's entries changes.
    pub variants: u64,
    pub names: NameWriter,
}

pub fn inspect(value: &impl Serialize, limits: ValueLimits) -> Result<Findings, Violation> {
    let mut findings = Findings::default();
    value.serialize(Probe {
        column: &mut Column::default(),
        findings: &mut findings,
        levels: limits.levels(),
        position: 0,
    })?;
    Ok(findings)
}

impl ser::Error for Violation {
    fn custom<T: Display>(message: T) -> Self {
        unserializable(message)
    }
}

type Name = &'static str;
type Outcome<T = ()> = Result<T, Violation>;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Scalar(&'static str),
    Enum,
    List,
    Map,
    Tuple(usize),
}

#[derive(Default)]
struct Column {
    kind: Option<Kind>,
    children: Vec<Column>,
}

struct Probe<'a> {
    column: &'a mut Column,
    findings: &'a mut Findings,
    /// The levels of nesting that are left.
    levels: u32,
    /// The next field, if this is a tuple or struct.
    position: usize,
}

impl Probe<'_> {
    fn of_kind(self, kind: Kind) -> Outcome<Self> {
        if *self.column.kind.get_or_insert(kind) != kind {
            return Err(unserializable(
                "values of one type are written in different forms, as those of an untagged enum are",
            ));
        }
        Ok(self)
    }

    fn deeper(self) -> Outcome<Self> {
        let levels = self.levels.checked_sub(1).ok_or(Violation::TooDeep)?;
        Ok(Self { levels, ..self })
    }

    fn child(&mut self, index: usize) -> Probe<'_> {
        Probe {
            column: self.column.child(index),
            findings: self.findings,
            levels: self.levels,
            position: 0,
        }
    }

    fn variant(self, index: u32) -> Outcome<Self> {
        let index = u8::try_from(index)
            .map_err(|_| unserializable("an enum has more than 256 variants"))?;
        let probe = self.of_kind(Kind::Enum)?.deeper()?;
        let column = probe.column.child(index.into());
        Ok(Self { column, ..probe })
    }

    fn named_variant(self, of: Name, index: u32, name: Name) -> Outcome<Self> {
        self.findings.names.note((of, index), name);
        let mut hasher = DefaultHasher::new();
        hasher.write_u32(index);
        hasher.write(name.as_bytes());
        self.findings.variants = self.findings.variants.wrapping_add(hasher.finish());
        self.variant(index)
    }

    fn collection(self, kind: Kind, len: Option<usize>) -> Outcome<Self> {
        len.ok_or_else(|| {
            unserializable("a list or map does not know its length, as happens with `flatten`")
        })?;
        self.of_kind(kind)?.deeper()
    }

    fn field<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        self.position += 1;
        value.serialize(self.child(self.position - 1))
    }
}

impl Column {
    fn child(&mut self, index: usize) -> &mut Self {
        if self.children.len() <= index {
            self.children.resize_with(index + 1, Self::default);
        }
        &mut self.children[index]
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty))*) => {$(
        fn $method(self, _: $type) -> Outcome {
            self.of_kind(Kind::Scalar(stringify!($type))).map(drop)
        }
    )*};
}

impl Serializer for Probe<'_> {
    type Ok = ();
    type Error = Violation;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    scalars! {
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64)
        serialize_i128(i128) serialize_u128(u128)
    }

    fn serialize_f32(self, value: f32) -> Outcome {
        self.findings.non_finite |= !value.is_finite();
        self.of_kind(Kind::Scalar("f32")).map(drop)
    }

    fn serialize_f64(self, value: f64) -> Outcome {
        self.findings.non_finite |= !value.is_finite();
        self.of_kind(Kind::Scalar("f64")).map(drop)
    }

    fn serialize_none(self) -> Outcome {
        self.of_kind(Kind::Enum).map(drop)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self.variant(1)?)
    }

    fn serialize_unit(self) -> Outcome {
        self.of_kind(Kind::Scalar("()")).map(drop)
    }

    fn serialize_unit_struct(self, _: &str) -> Outcome {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, of: Name, index: u32, name: Name) -> Outcome {
        self.named_variant(of, index, name).map(drop)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        value.serialize(self.deeper()?)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        of: Name,
        index: u32,
        name: Name,
        value: &T,
    ) -> Outcome {
        value.serialize(self.named_variant(of, index, name)?)
    }

    fn serialize_seq(self, len: Option<usize>) -> Outcome<Self> {
        self.collection(Kind::List, len)
    }

    fn serialize_map(self, len: Option<usize>) -> Outcome<Self> {
        self.collection(Kind::Map, len)
    }

    fn serialize_tuple(self, len: usize) -> Outcome<Self> {
        self.of_kind(Kind::Tuple(len))?.deeper()
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Outcome<Self> {
        self.serialize_tuple(len)
    }

    fn serialize_struct(self, _: &str, len: usize) -> Outcome<Self> {
        self.serialize_tuple(len)
    }

    fn serialize_tuple_variant(
        self,
        of: Name,
        index: u32,
        name: Name,
        len: usize,
    ) -> Outcome<Self> {
        self.named_variant(of, index, name)?
            .of_kind(Kind::Tuple(len))
    }

    fn serialize_struct_variant(
        self,
        of: Name,
        index: u32,
        name: Name,
        len: usize,
    ) -> Outcome<Self> {
        self.serialize_tuple_variant(of, index, name, len)
    }

    fn is_human_readable(&self) -> bool {
        false
    }
}

macro_rules! compound {
    ($trait:ident { $($methods:tt)* }) => {
        impl ser::$trait for Probe<'_> {
            type Ok = ();
            type Error = Violation;

            $($methods)*

            fn end(self) -> Outcome {
                Ok(())
            }
        }
    };
    ($trait:ident::$method:ident) => {
        compound!($trait {
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
                self.field(value)
            }
        });
    };
    ($trait:ident with names) => {
        compound!($trait {
            fn serialize_field<T: Serialize + ?Sized>(&mut self, _: &str, value: &T) -> Outcome {
                self.field(value)
            }

            fn skip_field(&mut self, name: &str) -> Outcome {
                Err(unserializable(format_args!("`skip_serializing_if` leaves out `{name}`")))
            }
        });
    };
}

compound!(SerializeTuple::serialize_element);
compound!(SerializeTupleStruct::serialize_field);
compound!(SerializeTupleVariant::serialize_field);
compound!(SerializeStruct with names);
compound!(SerializeStructVariant with names);

compound!(SerializeSeq {
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        value.serialize(self.child(0))
    }
});

compound!(SerializeMap {
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome {
        key.serialize(self.child(0))
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        value.serialize(self.child(1))
    }
});
