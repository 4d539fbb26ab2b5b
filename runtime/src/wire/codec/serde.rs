//! Any serde type, through bitcode.

mod guard;
mod names;
mod probe;
pub(crate) mod saved;
mod sorted;
#[cfg(test)]
mod tests;

use std::panic::{self, AssertUnwindSafe};

use serde::{Serialize, de::DeserializeOwned};
use tickwire_schema::{Shape, Types};

use self::{names::NameWriter, sorted::Sorted};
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
        if packer.is_for_save() {
            return match saved::to_bytes(value) {
                Ok(bytes) => packer.bytes(&bytes),
                Err(violation) => packer.refuse(violation),
            };
        }
        match to_checked_bytes(value, packer.limits()) {
            Ok(checked) => {
                packer.flags.non_finite |= checked.non_finite;
                packer.allocate(1, checked.memory);
                packer.bytes(&checked.bytes);
            }
            Err(violation) => packer.refuse(violation),
        }
    }

    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<T, Malformed> {
        let bytes = unpacker.bytes()?;
        if unpacker.is_for_save() {
            return saved::from_bytes(&bytes);
        }
        let rules = unpacker.rules();
        let (value, memory) = from_bytes(&bytes, rules)?;
        unpacker.allocate(1, memory)?;
        Ok(value)
    }
}

/// The bytes of a value that travels alone. Its type need not be one that can be read back, so its
/// variants always go by name.
pub(crate) fn to_bytes<T: Serialize>(value: &T, limits: ValueLimits) -> Result<Vec<u8>, Violation> {
    contain_panic(|| {
        let names = probe::inspect(value, limits)?.names;
        Ok(names.attach(bitcode::serialize(value).map_err(unserializable)?))
    })
}

/// The value in bytes that may come from anyone, and the memory that it holds.
pub(crate) fn from_bytes<T: DeserializeOwned>(
    bytes: &[u8],
    rules: Rules,
) -> Result<(T, usize), Violation> {
    contain_panic(|| guard::deserialize(bytes, rules))
}

/// Bytes that are only for comparing: equal values have the same. They are empty if it has none.
///
/// Without `sorts`, hash maps and hash sets are left in the order that they have.
pub(crate) fn to_comparable_bytes(value: &impl Serialize, sorts: bool) -> Vec<u8> {
    let bytes = contain_panic(|| {
        let bytes = match sorts {
            true => bitcode::serialize(&Sorted(value)),
            false => bitcode::serialize(value),
        };
        bytes.map_err(unserializable)
    });
    bytes.unwrap_or_default()
}

/// Bytes that have been read back as their receiver will read them.
pub(crate) struct Checked {
    pub bytes: Vec<u8>,
    memory: usize,
    non_finite: bool,
}

/// The bytes of `value`. Equal values have the same, and variants go by name only where they must.
pub(crate) fn to_checked_bytes<T: Serialize + DeserializeOwned>(
    value: &T,
    limits: ValueLimits,
) -> Result<Checked, Violation> {
    let sent = contain_panic(|| probe::inspect(value, limits))?;
    let check = |bytes: Vec<u8>| {
        if bytes.len() > limits.bytes {
            return Err(Violation::TooLarge { bytes: bytes.len() });
        }
        let finite = false;
        let (read, memory) = guard::deserialize::<T>(&bytes, Rules { limits, finite })?;
        if sent.variants != 0 && probe::inspect(&read, limits)?.variants != sent.variants {
            return Err(unserializable("a variant would arrive as another"));
        }
        Ok(Checked {
            bytes,
            memory,
            non_finite: sent.non_finite,
        })
    };
    let value = &Sorted(value);
    let write =
        |names: NameWriter| check(names.attach(bitcode::serialize(value).map_err(unserializable)?));
    match contain_panic(|| write(NameWriter::default())) {
        Err(_) if sent.variants != 0 => {
            contain_panic(|| write(probe::inspect(value, limits)?.names))
        }
        unnamed => unnamed,
    }
}

/// Runs the serde code of a foreign type, which may panic on data that it does not expect.
fn contain_panic<T>(run: impl FnOnce() -> Result<T, Violation>) -> Result<T, Violation> {
    panic::catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|_| Err(unserializable("its serde implementation panicked")))
}

fn unserializable(reason: impl ToString) -> Violation {
    Violation::Unserializable(reason.to_string())
}
