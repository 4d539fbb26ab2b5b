//! Options, boxes, tuples, arrays and lists. The functions serve the codecs too.

use std::{collections::VecDeque, marker::PhantomData};

use tickwire_schema::{Definition, Shape, TypeField, Types, Variant};

use crate::wire::{Malformed, Packer, Unpacker, Wire};

#[inline]
pub fn pack_option<T>(value: Option<&T>, packer: &mut Packer, pack: impl Fn(&T, &mut Packer)) {
    packer.variant(u32::from(value.is_some()));
    if let Some(value) = value {
        pack(value, packer);
    }
}

#[inline]
pub fn unpack_option<T>(
    unpacker: &mut Unpacker<'_>,
    unpack: impl Fn(&mut Unpacker<'_>) -> Result<T, Malformed>,
) -> Result<Option<T>, Malformed> {
    match unpacker.variant()? {
        0 => Ok(None),
        1 => unpack(unpacker).map(Some),
        _ => unpacker.unknown_variant(),
    }
}

#[inline]
pub fn pack_list<'a, T: 'a>(
    elements: impl ExactSizeIterator<Item = &'a T>,
    packer: &mut Packer,
    pack: impl Fn(&T, &mut Packer),
) {
    packer.nested(|packer| {
        if packer.length(elements.len(), size_of::<T>()) {
            elements.for_each(|element| pack(element, packer));
        }
    });
}

#[inline]
pub fn unpack_list<T, C: FromIterator<T>>(
    unpacker: &mut Unpacker<'_>,
    unpack: impl Fn(&mut Unpacker<'_>) -> Result<T, Malformed>,
) -> Result<C, Malformed> {
    unpacker.nested(|unpacker| {
        let count = unpacker.length(size_of::<T>())?;
        (0..count).map(|_| unpack(unpacker)).collect()
    })
}

#[inline]
pub fn unpack_array<T, const N: usize>(
    unpacker: &mut Unpacker<'_>,
    unpack: impl Fn(&mut Unpacker<'_>) -> Result<T, Malformed>,
) -> Result<[T; N], Malformed> {
    let mut slots = [const { None }; N];
    for slot in &mut slots {
        *slot = Some(unpack(unpacker)?);
    }
    Ok(slots.map(|slot| slot.expect("the loop fills every slot")))
}

impl<T: Wire> Wire for Option<T> {
    fn shape(types: &mut Types) -> Shape {
        Shape::Option(Box::new(T::shape(types)))
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        pack_option(self.as_ref(), packer, T::pack);
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        unpack_option(unpacker, T::unpack)
    }
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    fn shape(types: &mut Types) -> Shape {
        let shapes = [T::shape(types), E::shape(types)];
        let arguments = shapes.each_ref().map(Shape::to_string);
        let variants = ["Ok", "Err"].into_iter().zip(shapes);
        let variants =
            variants.map(|(name, shape)| Variant::new(name, [TypeField::new("0", shape)]));
        types.define::<Self>("Result", &arguments, |_| {
            Definition::Enum(variants.collect())
        })
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        packer.nested(|packer| {
            packer.variant(self.is_err().into());
            match self {
                Ok(value) => value.pack(packer),
                Err(error) => error.pack(packer),
            }
        });
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        unpacker.nested(|unpacker| match unpacker.variant()? {
            0 => T::unpack(unpacker).map(Ok),
            1 => E::unpack(unpacker).map(Err),
            _ => unpacker.unknown_variant(),
        })
    }
}

impl<T: Wire> Wire for Box<T> {
    fn shape(types: &mut Types) -> Shape {
        T::shape(types)
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        if packer.allocate(1, size_of::<T>()) {
            T::pack(self, packer);
        }
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        unpacker.allocate(1, size_of::<T>())?;
        T::unpack(unpacker).map(Self::new)
    }
}

impl<T: Wire, const N: usize> Wire for [T; N] {
    fn shape(types: &mut Types) -> Shape {
        Shape::Array(Box::new(T::shape(types)), N)
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        self.iter().for_each(|element| element.pack(packer));
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        unpack_array(unpacker, T::unpack)
    }
}

macro_rules! lists {
    ($($list:ident)*) => {$(
        impl<T: Wire> Wire for $list<T> {
            fn shape(types: &mut Types) -> Shape {
                Shape::List(Box::new(T::shape(types)))
            }

            #[inline]
            fn pack(&self, packer: &mut Packer) {
                pack_list(self.iter(), packer, T::pack);
            }

            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
                unpack_list(unpacker, T::unpack)
            }
        }
    )*};
}

lists!(Vec VecDeque);

macro_rules! empty {
    ($([$($generics:tt)*] $empty:ty = $value:expr;)*) => {$(
        impl<$($generics)*> Wire for $empty {
            fn shape(_: &mut Types) -> Shape {
                Shape::Tuple(Vec::new())
            }

            #[inline]
            fn pack(&self, _: &mut Packer) {}

            #[inline]
            fn unpack(_: &mut Unpacker<'_>) -> Result<Self, Malformed> {
                Ok($value)
            }
        }
    )*};
}

empty! {
    [] () = ();
    [T: ?Sized + 'static] PhantomData<T> = PhantomData;
}

/// Implements the tuple of all the given elements, and each shorter one.
macro_rules! tuples {
    () => {};
    ($first:ident: $First:ident $(, $rest:ident: $Rest:ident)*) => {
        impl<$First: Wire, $($Rest: Wire),*> Wire for ($First, $($Rest),*) {
            fn shape(types: &mut Types) -> Shape {
                Shape::Tuple(vec![$First::shape(types), $($Rest::shape(types)),*])
            }

            #[inline]
            fn pack(&self, packer: &mut Packer) {
                let ($first, $($rest),*) = self;
                $first.pack(packer);
                $($rest.pack(packer);)*
            }

            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
                Ok(($First::unpack(unpacker)?, $($Rest::unpack(unpacker)?),*))
            }
        }

        tuples!($($rest: $Rest),*);
    };
}

tuples!(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K, l: L);
