//! A deserializer that stands between bitcode and a type, and enforces the rules.

use std::{
    cell::{Cell, RefCell},
    fmt::{self, Formatter},
};

use serde::de::{
    Deserialize, DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess,
    SeqAccess, VariantAccess, Visitor, value,
};

use super::{names::NameReader, unserializable};
use crate::wire::{Rules, Violation};

/// The most elements that a type is told to reserve room for, on the sender's word alone.
const MAX_SIZE_HINT: usize = 1024;

thread_local! {
    /// bitcode's only entry point takes a type and no value, so the rules and names go around it.
    static RULES: Cell<Rules> = Cell::new(Rules::default());
    static NAMES: Cell<NameReader> = Cell::new(NameReader::default());
    /// The memory charged or the rule broken, on its way back around bitcode's own error type.
    static VERDICT: Cell<Result<usize, Violation>> = const { Cell::new(Ok(0)) };
}

/// The value in `bytes`, and a bound on the memory that it takes.
pub fn deserialize<T: DeserializeOwned>(
    bytes: &[u8],
    rules: Rules,
) -> Result<(T, usize), Violation> {
    let (names, bytes) = NameReader::detach(bytes).map_err(unserializable)?;
    RULES.set(rules);
    NAMES.set(names);
    let result = bitcode::deserialize::<Guarded<T>>(bytes);
    let memory = VERDICT.replace(Ok(0))?;
    match result {
        Ok(Guarded(value)) => Ok((value, memory)),
        Err(error) => Err(unserializable(format_args!(
            "bitcode cannot read it back ({error})"
        ))),
    }
}

struct Guarded<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Guarded<T> {
    fn deserialize<D: Deserializer<'de>>(inner: D) -> Result<Self, D::Error> {
        let account = Account {
            rules: RULES.get(),
            names: RefCell::new(NAMES.take()),
            memory: Cell::new(0),
            violation: Cell::new(None),
        };
        let scope = Scope {
            account: &account,
            depth: 0,
            enum_name: "",
        };
        let result = T::deserialize(scope.wrap(inner));
        let violation = account.violation.take();
        VERDICT.set(violation.map_or(Ok(account.memory.get()), Err));
        result.map(Self)
    }
}

/// What the whole value has used.
struct Account {
    rules: Rules,
    names: RefCell<NameReader>,
    memory: Cell<usize>,
    violation: Cell<Option<Violation>>,
}

/// One level of the value.
#[derive(Clone, Copy)]
struct Scope<'a> {
    account: &'a Account,
    depth: u32,
    /// That of the innermost enum.
    enum_name: &'static str,
}

impl<'a> Scope<'a> {
    fn wrap<T>(self, inner: T) -> Guard<'a, T> {
        Guard { inner, scope: self }
    }

    fn deeper<E: Error>(self) -> Result<Self, E> {
        let depth = self.depth + 1;
        if depth > self.account.rules.limits.levels() {
            return Err(self.refuse(Violation::TooDeep));
        }
        Ok(Self { depth, ..self })
    }

    fn charge<E: Error>(self, bytes: usize) -> Result<(), E> {
        let bytes = self.account.memory.get().saturating_add(bytes.max(1));
        self.account.memory.set(bytes);
        if bytes > self.account.rules.limits.memory() {
            return Err(self.refuse(Violation::TooLarge { bytes }));
        }
        Ok(())
    }

    fn refuse<E: Error>(self, violation: Violation) -> E {
        let error = E::custom(&violation);
        self.account.violation.set(Some(violation));
        error
    }
}

/// Any of serde's participants, wrapped so that those it hands on are wrapped too.
struct Guard<'a, T> {
    inner: T,
    scope: Scope<'a>,
}

macro_rules! deserialize {
    ($scope:expr; $($method:ident($($argument:ident: $type:ty),*))*) => {$(
        fn $method<V: Visitor<'de>>(
            self,
            $($argument: $type,)*
            visitor: V,
        ) -> Result<V::Value, D::Error> {
            self.scope.charge(size_of::<V::Value>())?;
            self.inner.$method($($argument,)* $scope(self.scope)?.wrap(visitor))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Guard<'_, D> {
    type Error = D::Error;

    deserialize! {
        Ok::<_, D::Error>;
        deserialize_any() deserialize_ignored_any() deserialize_identifier()
        deserialize_bool() deserialize_char() deserialize_f32() deserialize_f64()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_str() deserialize_string() deserialize_bytes() deserialize_byte_buf()
        deserialize_option() deserialize_unit() deserialize_unit_struct(name: &'static str)
    }

    deserialize! {
        Scope::deeper::<D::Error>;
        deserialize_seq() deserialize_map() deserialize_tuple(len: usize)
        deserialize_newtype_struct(name: &'static str)
        deserialize_tuple_struct(name: &'static str, len: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        enum_name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.scope.charge(size_of::<V::Value>())?;
        let scope = Scope {
            enum_name,
            ..self.scope.deeper()?
        };
        (self.inner).deserialize_enum(enum_name, variants, scope.wrap(visitor))
    }

    fn is_human_readable(&self) -> bool {
        self.inner.is_human_readable()
    }
}

macro_rules! visit {
    ($($method:ident($($value:ident: $type:ty)?))*) => {$(
        fn $method<E: Error>(self, $($value: $type)?) -> Result<V::Value, E> {
            self.inner.$method($($value)?)
        }
    )*};
}

macro_rules! visit_float {
    ($($method:ident($type:ty))*) => {$(
        fn $method<E: Error>(self, value: $type) -> Result<V::Value, E> {
            if self.scope.account.rules.finite && !value.is_finite() {
                return Err(self.scope.refuse(Violation::NonFinite));
            }
            self.inner.$method(value)
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Guard<'_, V> {
    type Value = V::Value;

    fn expecting(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        self.inner.expecting(formatter)
    }

    visit! {
        visit_none() visit_unit() visit_bool(v: bool) visit_char(v: char)
        visit_i8(v: i8) visit_i16(v: i16) visit_i32(v: i32) visit_i64(v: i64) visit_i128(v: i128)
        visit_u8(v: u8) visit_u16(v: u16) visit_u32(v: u32) visit_u64(v: u64) visit_u128(v: u128)
        visit_str(v: &str) visit_borrowed_str(v: &'de str) visit_string(v: String)
        visit_bytes(v: &[u8]) visit_borrowed_bytes(v: &'de [u8]) visit_byte_buf(v: Vec<u8>)
    }

    visit_float!(visit_f32(f32) visit_f64(f64));

    // `Some` counts as a level, because a transparent type can recurse through nothing else.
    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(self.scope.deeper()?.wrap(inner))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<V::Value, D::Error> {
        self.inner.visit_newtype_struct(self.scope.wrap(inner))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.scope.charge(inner.size_hint().unwrap_or(0))?;
        self.inner.visit_seq(self.scope.wrap(inner))
    }

    fn visit_map<A: MapAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.scope.charge(inner.size_hint().unwrap_or(0))?;
        self.inner.visit_map(self.scope.wrap(inner))
    }

    fn visit_enum<A: EnumAccess<'de>>(self, inner: A) -> Result<V::Value, A::Error> {
        self.inner.visit_enum(self.scope.wrap(inner))
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Guard<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, inner: D) -> Result<S::Value, D::Error> {
        // A type may be far larger than the one whose visitor it borrows.
        self.scope.charge(size_of::<S::Value>())?;
        self.inner.deserialize(self.scope.wrap(inner))
    }
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_element_seed(self.scope.wrap(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint().map(|hint| hint.min(MAX_SIZE_HINT))
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, A::Error> {
        self.inner.next_key_seed(self.scope.wrap(seed))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.next_value_seed(self.scope.wrap(seed))
    }

    fn size_hint(&self) -> Option<usize> {
        self.inner.size_hint().map(|hint| hint.min(MAX_SIZE_HINT))
    }
}

impl<'a, 'de, A: EnumAccess<'de>> EnumAccess<'de> for Guard<'a, A> {
    type Error = A::Error;
    type Variant = Guard<'a, A::Variant>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Self::Variant), A::Error> {
        let (scope, (number, variant)) = (self.scope, self.inner.variant()?);
        let mut names = scope.account.names.borrow_mut();
        let identifier = names.next::<value::Error>((scope.enum_name, number));
        let identifier = identifier.map_err(|it| scope.refuse::<A::Error>(unserializable(it)))?;
        let name = identifier.name;
        // bitcode's own error keeps no message in a release build.
        let tag = seed.deserialize(identifier).map_err(|_| {
            let name = name.map_or(number.to_string(), |it| {
                it.escape_debug().take(64).collect()
            });
            let cause = format!("`{}` reads no variant `{name}`", scope.enum_name);
            scope.refuse::<A::Error>(unserializable(cause))
        })?;
        Ok((tag, scope.wrap(variant)))
    }
}

impl<'de, A: VariantAccess<'de>> VariantAccess<'de> for Guard<'_, A> {
    type Error = A::Error;

    fn unit_variant(self) -> Result<(), A::Error> {
        self.inner.unit_variant()
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, A::Error> {
        self.inner.newtype_variant_seed(self.scope.wrap(seed))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, A::Error> {
        self.inner.tuple_variant(len, self.scope.wrap(visitor))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        self.inner.struct_variant(fields, self.scope.wrap(visitor))
    }
}
