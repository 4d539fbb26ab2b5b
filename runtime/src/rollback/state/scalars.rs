//! The values that a report shows whole: numbers, strings, times and glam's types.

use std::{fmt::Debug, marker::PhantomData, num::Wrapping, time::Duration};

use super::{Loader, Outline, Rollback, Saver, bytes::OUT_OF_RANGE, to_bytes};
use crate::{
    protocol::PeerId,
    rollback::desync::Differ,
    wire::{Button, Malformed, Rules, Unpacker, Wire, glam_types},
};

fn diff_whole<T: Rollback + Debug>(own: &T, other: &T, differ: &mut Differ) {
    if to_bytes(own) != to_bytes(other) {
        differ.report([own, other].map(|value| format!("{value:?}")));
    }
}

/// Implements `Rollback` for a `Copy` type, from the bodies of `save` and `load`.
macro_rules! scalar {
    ($type:ty, $name:expr, |$value:ident, $saver:ident| $save:expr, |$loader:ident| $load:expr) => {
        impl Rollback for $type {
            const IS_FLAT: bool = true;

            fn outline(_: &mut Outline) -> String {
                $name.to_owned()
            }

            #[inline]
            fn snapshot(&self) -> Self {
                *self
            }

            #[inline]
            fn restore_all(to: &mut [Self], from: &[Self]) {
                to.copy_from_slice(from);
            }

            #[inline]
            fn save(&self, $saver: &mut Saver) {
                let $value = *self;
                $save
            }

            #[inline]
            fn load($loader: &mut Loader<'_>) -> Result<Self, Malformed> {
                $load
            }

            fn diff(&self, other: &Self, differ: &mut Differ) {
                diff_whole(self, other, differ);
            }
        }
    };
}

/// Implements it for types that are saved as another. The way back gives an `Option`.
macro_rules! saved_as {
    ($($type:ident as $saved:ty: $to:expr, $from:expr;)*) => {$(
        scalar!(
            $type,
            stringify!($type),
            |value, saver| <$saved>::save(&($to)(value), saver),
            |loader| ($from)(<$saved>::load(loader)?).ok_or(OUT_OF_RANGE)
        );
    )*};
}

macro_rules! integers {
    ($($type:ident)*) => {$(
        scalar!(
            $type,
            stringify!($type),
            |value, saver| saver.bytes.extend_from_slice(&value.to_le_bytes()),
            |loader| loader.take().map(Self::from_le_bytes)
        );
        scalar!(
            Wrapping<$type>,
            stringify!($type),
            |value, saver| value.0.save(saver),
            |loader| $type::load(loader).map(Wrapping)
        );
    )*};
}

integers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);

saved_as! {
    usize as u64: |value| value as u64, |saved| usize::try_from(saved).ok();
    isize as i64: |value| value as i64, |saved| isize::try_from(saved).ok();
    bool as u8: u8::from, |saved| (saved < 2).then_some(saved == 1);
    char as u32: u32::from, char::from_u32;
    // Processors differ in which NaN they make, so all are saved as one.
    f32 as u32:
        |value: f32| if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() },
        |saved| Some(f32::from_bits(saved));
    f64 as u64:
        |value: f64| if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() },
        |saved| Some(f64::from_bits(saved));
    Duration as (u64, u32):
        |value: Duration| (value.as_secs(), value.subsec_nanos()),
        |(seconds, nanos)| (nanos < 1_000_000_000).then(|| Duration::new(seconds, nanos));
    PeerId as u32: PeerId::get, |saved| Some(PeerId(saved));
    Button as u8:
        |value: Button| u8::from(value.is_held()) | u8::from(value.was_pressed()) << 1,
        |saved| Button::unpack(&mut Unpacker::new(&[u32::from(saved)], Rules::default())).ok();
}

macro_rules! components {
    ($to:ident, $from:expr; $($component:ty: $($name:ident $count:literal),*;)*) => {$($(
        scalar!(
            glam::$name,
            stringify!($name),
            |value, saver| value.$to().save(saver),
            |loader| <[$component; $count]>::load(loader).map($from)
        );
    )*)*};
}

glam_types!(components);

scalar!((), "()", |_value, _saver| {}, |_loader| Ok(()));

impl<T: Send + Sync + 'static + ?Sized> Rollback for PhantomData<T> {
    const IS_FLAT: bool = true;

    fn outline(outline: &mut Outline) -> String {
        <()>::outline(outline)
    }

    fn snapshot(&self) -> Self {
        Self
    }

    fn save(&self, _: &mut Saver) {}

    fn load(_: &mut Loader<'_>) -> Result<Self, Malformed> {
        Ok(Self)
    }

    fn diff(&self, _: &Self, _: &mut Differ) {}
}

impl Rollback for String {
    fn outline(_: &mut Outline) -> String {
        "String".to_owned()
    }

    fn snapshot(&self) -> Self {
        self.clone()
    }

    fn restore(&mut self, from: &Self) {
        self.clone_from(from);
    }

    fn save(&self, saver: &mut Saver) {
        saver.slice(self.as_bytes());
    }

    fn load(loader: &mut Loader<'_>) -> Result<Self, Malformed> {
        let text = str::from_utf8(loader.slice()?).map_err(|_| OUT_OF_RANGE)?;
        Ok(text.to_owned())
    }

    fn diff(&self, other: &Self, differ: &mut Differ) {
        diff_whole(self, other, differ);
    }
}
