//! Ids for serde. In a format that people read they are text, so that they can be the keys of a map.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{
    protocol::{AnyId, PeerId},
    world::{Id, Networked, Renumbering},
};

impl Serialize for PeerId {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(out)
    }
}

impl<'de> Deserialize<'de> for PeerId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        u32::deserialize(input).map(Self)
    }
}

impl Serialize for AnyId {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        write([self.kind.into(), self.index, self.generation], out)
    }
}

impl<'de> Deserialize<'de> for AnyId {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let [kind, index, generation] = read(input)?;
        let (kind, _) = Renumbering::current(narrow::<D>(kind)?, 0);
        Ok(Self {
            kind,
            index,
            generation,
        })
    }
}

/// A game's own entity leaves out its kind, which changes when the game gains a type.
impl<T: Networked> Serialize for Id<T> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let AnyId {
            kind,
            index,
            generation,
        } = self.entity;
        match T::KIND {
            Some(_) => write([index, generation], out),
            None => write([kind.into(), index, generation, self.part.into()], out),
        }
    }
}

impl<'de, T: Networked> Deserialize<'de> for Id<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let [kind, index, generation, part] = match T::KIND {
            Some(kind) => {
                read(input).map(|[index, generation]| [kind.into(), index, generation, 0])?
            }
            None => read(input)?,
        };
        let (kind, part) = match T::KIND {
            Some(kind) => (kind, 0),
            None => Renumbering::current(narrow::<D>(kind)?, narrow::<D>(part)?),
        };
        Ok(AnyId {
            kind,
            index,
            generation,
        }
        .part(part))
    }
}

fn write<S: Serializer, const N: usize>(numbers: [u32; N], out: S) -> Result<S::Ok, S::Error>
where
    [u32; N]: Serialize,
{
    match out.is_human_readable() {
        true => out.serialize_str(&numbers.map(|it| it.to_string()).join("-")),
        false => numbers.serialize(out),
    }
}

fn read<'de, D: Deserializer<'de>, const N: usize>(input: D) -> Result<[u32; N], D::Error>
where
    [u32; N]: Deserialize<'de>,
{
    if !input.is_human_readable() {
        return Deserialize::deserialize(input);
    }
    let text = String::deserialize(input)?;
    let numbers: Option<Vec<u32>> = text.split('-').map(|it| it.parse().ok()).collect();
    let numbers = numbers.and_then(|it| it.try_into().ok());
    numbers
        .ok_or_else(|| Error::custom(format!("an id of this type is {N} numbers, joined by `-`")))
}

fn narrow<'de, D: Deserializer<'de>>(number: u32) -> Result<u16, D::Error> {
    (number.try_into()).map_err(|_| Error::custom("a number in an id is out of range"))
}
