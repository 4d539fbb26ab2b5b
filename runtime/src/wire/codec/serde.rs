//! Any serde type, through bitcode.

mod guard;
mod probe;
#[cfg(test)]
mod tests;

use std::panic::{self, AssertUnwindSafe};

use serde::Serialize;
use serde::de::DeserializeOwned;
use tickwire_schema::{Shape, Types};

use super::Codec;
use crate::wire::{Malformed, Packer, Rules, Unpacker, ValueLimits, Violation};

/// Sends any type that implements serde's `Serialize` and `Deserialize`, in bitcode's format.
///
/// Use it for types from other crates, and for large values that seldom change. The protocol's
/// fingerprint cannot see inside such a value. The format does not describe itself, so a value that
/// relies on `untagged`, `tag`, `flatten` or `skip_serializing_if` is refused when it is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde;

impl<T: Serialize + DeserializeOwned> Codec<T> for Serde {
    fn shape(&self, _: &mut Types) -> Shape {
        Shape::Serde
    }

    fn pack(&self, value: &T, packer: &mut Packer) {
        match contain_panic(|| serialize(value, packer)) {
            Ok(bytes) => packer.bytes(&bytes),
            Err(violation) => packer.refuse(violation),
        }
    }

    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<T, Malformed> {
        let bytes = unpacker.bytes()?;
        let rules = unpacker.rules();
        let (value, memory) = from_bytes(&bytes, rules)?;
        unpacker.allocate(1, memory)?;
        Ok(value)
    }
}

/// The bytes of a value that travels alone.
pub(crate) fn to_bytes<T: Serialize>(value: &T, limits: ValueLimits) -> Result<Vec<u8>, Violation> {
    contain_panic(|| {
        probe::inspect(value, limits)?;
        bitcode::serialize(value).map_err(unserializable)
    })
}

/// The value in bytes that may come from anyone, and the memory that it holds.
pub(crate) fn from_bytes<T: DeserializeOwned>(
    bytes: &[u8],
    rules: Rules,
) -> Result<(T, usize), Violation> {
    contain_panic(|| guard::deserialize(bytes, rules))
}

/// The bytes of `value`, once they have been read back as the receiver will read them.
fn serialize<T: Serialize + DeserializeOwned>(
    value: &T,
    packer: &mut Packer,
) -> Result<Vec<u8>, Violation> {
    let limits = packer.limits();
    let sent = probe::inspect(value, limits)?;
    packer.flags.non_finite |= sent.non_finite;
    let bytes = bitcode::serialize(value).map_err(unserializable)?;
    if bytes.len() > limits.bytes {
        return Err(Violation::TooLarge { bytes: bytes.len() });
    }
    let finite = false;
    let (read, memory) = guard::deserialize::<T>(&bytes, Rules { limits, finite })?;
    if sent.variants != 0 && probe::inspect(&read, limits)?.variants != sent.variants {
        return Err(unserializable(
            "a variant would arrive as another: put the variants with `#[serde(skip)]` last",
        ));
    }
    packer.allocate(1, memory);
    Ok(bytes)
}

/// Runs the serde code of a foreign type, which may panic on data that it does not expect.
fn contain_panic<T>(run: impl FnOnce() -> Result<T, Violation>) -> Result<T, Violation> {
    panic::catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(unserializable("its serde implementation panicked")))
}

fn unserializable(reason: impl ToString) -> Violation {
    Violation::Unserializable(reason.to_string())
}
