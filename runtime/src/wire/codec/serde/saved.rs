//! A serde value in a save. It is CBOR, which names its fields, so that a later version can read it.

use std::cell::RefCell;

use cbor4ii::{core::utils::SliceReader, serde::Deserializer};
use serde::{Serialize, de::DeserializeOwned};

use super::{contain_panic, to_checked_bytes, to_comparable_bytes, unserializable};
use crate::wire::{Malformed, Reading, Violation, varint};

/// The first byte.
pub(crate) const CBOR: u8 = 0;
/// For a value that CBOR cannot hold.
const BITCODE: u8 = 1;
/// For one that it would change, as it does `Some(None)`: the length of its CBOR, that, and its bitcode.
const BOTH: u8 = 2;

thread_local! {
    /// Why the last value did not load, which a [`Malformed`] has no room for.
    static CAUSE: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(super) fn to_bytes<T: Serialize + DeserializeOwned>(value: &T) -> Result<Vec<u8>, Violation> {
    let named = to_cbor(value).and_then(|bytes| Ok((read::<T>(&bytes)?, bytes)));
    let mut bytes = match named {
        Ok((back, bytes)) if is_same(&back, value) => return Ok(bytes),
        Ok((_, named)) => {
            let mut bytes = vec![BOTH];
            varint::write(named.len() as u64, &mut bytes);
            [bytes, named].concat()
        }
        Err(_) => vec![BITCODE],
    };
    bytes.extend(&*to_checked_bytes(value, Reading::SAVED.rules.limits)?.bytes);
    Ok(bytes)
}

fn to_cbor<T: Serialize>(value: &T) -> Result<Vec<u8>, Violation> {
    contain_panic(|| cbor4ii::serde::to_vec(vec![CBOR], value).map_err(unserializable))
}

fn is_same<T: Serialize>(a: &T, b: &T) -> bool {
    to_comparable_bytes(a, true) == to_comparable_bytes(b, true)
}

pub(super) fn from_bytes<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Result<T, Malformed> {
    read(bytes).map_err(|violation| {
        if let Violation::Unserializable(cause) = &violation {
            CAUSE.set(Some(cause.clone()));
        }
        violation.into()
    })
}

/// The words for an error that unpacking a saved value has just given.
pub(crate) fn explain(error: Malformed) -> String {
    CAUSE.take().unwrap_or_else(|| error.to_string())
}

fn read<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Result<T, Violation> {
    let by_position = |bytes| super::from_bytes::<T>(bytes, Reading::SAVED.rules).map(|it| it.0);
    let bytes = match bytes.split_first() {
        Some((&CBOR, bytes)) => bytes,
        Some((&BOTH, mut rest)) => {
            let named =
                varint::take(&mut rest).and_then(|it| rest.split_off(..usize::try_from(it).ok()?));
            let named: T = read(
                named
                    .filter(|it| it.first() == Some(&CBOR))
                    .unwrap_or_default(),
            )?;
            // Positions hold only while the type is as it was, and then they agree with the names.
            let agrees = |exact: &T| {
                to_cbor(exact)
                    .and_then(|it| read(&it))
                    .is_ok_and(|it| is_same(&it, &named))
            };
            return (by_position(rest).ok().filter(agrees)).ok_or_else(|| {
                unserializable("it has a value such as `Some(None)`, which only its old serde type can read whole")
            });
        }
        _ => return by_position(bytes.get(1..).unwrap_or_default()),
    };
    contain_panic(|| {
        let (input, mut dropped) = (&mut Deserializer::new(SliceReader::new(bytes)), None);
        let value = serde_ignored::deserialize(input, |path| {
            _ = dropped.get_or_insert_with(|| path.to_string())
        });
        match dropped {
            Some(path) => Err(unserializable(format!(
                "its serde type no longer has {path:?}"
            ))),
            None => value.map_err(unserializable),
        }
    })
}
