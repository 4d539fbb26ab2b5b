//! A game's types, fields and calls, as another language sees them.

mod json;

use std::{collections::HashMap, io::Read};

use tickwire_schema::{Lock, Protocol, Shape, TELEPORTS, Target, TypeField};

use super::Error;
use crate::{wire::is_any_id, world::Game};

/// What a game declares. Everything else in this module names a thing by its position here.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Schema {
    /// The schema file's `name`.
    pub name: String,
    /// By [kind](crate::AnyId::kind). The game itself is the first.
    pub entities: Vec<EntityType>,
    /// What a player's controls send each tick.
    pub input: Type,
    /// The structs and enums that [`Type::Named`] refers to.
    pub types: Vec<Definition>,
    /// The protocol as a lock file gives it, for [`check`](Self::check).
    pub description: String,
}

/// A `#[net_entity]` or `#[net_game]` type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EntityType {
    /// As the schema file lists it, without its module.
    pub name: String,
    /// Its replicated fields, and those of its parts.
    pub fields: Vec<Field>,
    /// The path of each part that has a field or a call, such as `shield.health`.
    pub parts: Vec<String>,
    /// Its RPCs, and those of its parts.
    pub calls: Vec<Call>,
}

/// A replicated field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// After the path of its part, if it has one: `health.points`.
    pub name: String,
    /// What it holds.
    pub ty: Type,
    /// Whether the entity's owner may [write it](super::DynSession::set_field).
    pub is_owner_written: bool,
}

/// An RPC.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Call {
    /// After the path of its part, if it has one.
    pub name: String,
    /// Whether a client [makes it](super::DynSession::call). Otherwise it [hears it](super::DynEvent::Call).
    pub is_to_server: bool,
    /// In order.
    pub arguments: Vec<Member>,
    /// What it returns.
    pub reply: Option<Type>,
}

/// An argument, or a field of a struct.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// In a tuple struct, its position.
    pub name: String,
    /// What it holds.
    pub ty: Type,
}

/// A struct or an enum, with its name. That may have generic arguments, and need not be unique.
#[derive(Clone, Debug, PartialEq)]
pub enum Definition {
    /// Its fields.
    Struct(String, Vec<Member>),
    /// Its variants.
    Enum(String, Vec<Variant>),
}

/// A variant of an enum.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// Its one unnamed field, or else a struct of its fields, if it has any.
    pub data: Option<Type>,
}

/// The type of a value, whatever its codec. [`Flat`](super::Flat) gives the bytes of each.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A `bool`.
    Bool,
    /// A [`Button`](crate::Button).
    Button,
    /// An integer of 8, 16, 32, 64 or 128 bits.
    Unsigned(u8),
    /// The same with a sign.
    Signed(u8),
    /// An `f32`, or an angle.
    F32,
    /// An `f64`.
    F64,
    /// A `char`.
    Char,
    /// A `String`.
    Text,
    /// A value under the `Serde` codec, which only Rust can read.
    Bytes,
    /// A [`PeerId`](crate::PeerId).
    Peer,
    /// An entity, of this kind if that is fixed.
    Id(Option<usize>),
    /// A quaternion with a rotation codec. One without is a vector of four.
    Quaternion,
    /// The components of a vector or a matrix.
    Vector(Box<Type>, u8),
    /// A value or none. An option within another is given in a tuple of one, so `null` can stand for none.
    Optional(Box<Type>),
    /// Each in turn.
    Tuple(Vec<Type>),
    /// This many.
    Array(Box<Type>, usize),
    /// A list or a set.
    List(Box<Type>),
    /// Keys and their values.
    Map(Box<Type>, Box<Type>),
    /// The definition at this position in [`Schema::types`].
    Named(usize),
}

impl Schema {
    /// A game's.
    pub fn of<G: Game>() -> Self {
        Self::new(&G::register().protocol)
    }

    /// The schema that a lock file describes.
    ///
    /// # Errors
    ///
    /// A clause that says what is wrong with the file.
    pub fn from_lock(file: impl Read) -> Result<Self, String> {
        Ok(Self::new(&Lock::load(file)?.protocol()?))
    }

    /// Checks that bindings which were made from a [`description`](Self::description) suit this game.
    ///
    /// # Errors
    ///
    /// [`Error::Stale`], with the differences.
    pub fn check(&self, description: &str) -> Result<(), Error> {
        if description == self.description {
            return Ok(());
        }
        let [old, new] = [description, &self.description].map(|it| Lock {
            wire: 0,
            description: it.to_owned(),
        });
        Err(Error::Stale(old.changes(&new)))
    }

    pub(super) fn new(protocol: &Protocol) -> Self {
        let mut lowering = Lowering {
            protocol,
            numbers: HashMap::new(),
            types: Vec::new(),
        };
        Self {
            name: protocol.name.trim().to_owned(),
            input: lowering.ty(&protocol.input),
            entities: protocol
                .entities
                .iter()
                .map(|it| lowering.entity(it))
                .collect(),
            types: lowering.types,
            description: protocol.description(),
        }
    }
}

/// Leaves out of shapes what only the wire needs.
struct Lowering<'a> {
    protocol: &'a Protocol,
    numbers: HashMap<&'a str, usize>,
    types: Vec<Definition>,
}

impl<'a> Lowering<'a> {
    fn entity(&mut self, entity: &'a tickwire_schema::EntityType) -> EntityType {
        let fields: Vec<_> = (entity.fields.iter().filter(|it| it.name != TELEPORTS))
            .map(|it| Field {
                name: it.name.clone(),
                ty: self.ty(&it.shape),
                is_owner_written: it.is_owner_written,
            })
            .collect();
        let calls: Vec<_> = (entity.rpcs.iter())
            .map(|rpc| Call {
                name: rpc.name.clone(),
                is_to_server: rpc.target == Target::Server,
                arguments: rpc
                    .arguments
                    .iter()
                    .map(|(name, shape)| self.member(name, shape))
                    .collect(),
                reply: rpc.reply.as_ref().map(|it| self.ty(it)),
            })
            .collect();
        let mut parts: Vec<String> = Vec::new();
        for name in fields
            .iter()
            .map(|it| &it.name)
            .chain(calls.iter().map(|it| &it.name))
        {
            for (end, _) in name.match_indices('.') {
                if !parts.iter().any(|it| *it == name[..end]) {
                    parts.push(name[..end].to_owned());
                }
            }
        }
        // One that is listed by an alias is `Alias(Struct)`.
        let name = entity
            .name
            .split_once('(')
            .map_or(&*entity.name, |it| it.0)
            .to_owned();
        EntityType {
            name,
            fields,
            parts,
            calls,
        }
    }

    fn member(&mut self, name: &str, shape: &'a Shape) -> Member {
        Member {
            name: name.to_owned(),
            ty: self.ty(shape),
        }
    }

    fn members(&mut self, fields: &'a [TypeField]) -> Vec<Member> {
        fields
            .iter()
            .map(|it| self.member(&it.name, &it.shape))
            .collect()
    }

    fn ty(&mut self, shape: &'a Shape) -> Type {
        let mut boxed = |shape| Box::new(self.ty(shape));
        match shape {
            Shape::Bool => Type::Bool,
            Shape::Button => Type::Button,
            &Shape::Unsigned(bits) => Type::Unsigned(bits),
            &Shape::Signed(bits) => Type::Signed(bits),
            Shape::F32 | Shape::Ranged(_) | Shape::Angle(_) => Type::F32,
            Shape::F64 => Type::F64,
            Shape::RangedAs(number, _) => self.ty(number),
            Shape::Char => Type::Char,
            Shape::String => Type::Text,
            Shape::Serde => Type::Bytes,
            Shape::Rotation(_) => Type::Quaternion,
            Shape::Id(name) => Type::Id(
                self.protocol
                    .entities
                    .iter()
                    .position(|it| it.name == *name),
            ),
            Shape::Vector(component, count) => Type::Vector(boxed(component), *count),
            Shape::Option(inner) if matches!(**inner, Shape::Option(_)) => {
                Type::Optional(Box::new(Type::Tuple(vec![self.ty(inner)])))
            }
            Shape::Option(inner) => Type::Optional(boxed(inner)),
            Shape::Tuple(parts) => Type::Tuple(parts.iter().map(|it| self.ty(it)).collect()),
            Shape::Array(element, count) => Type::Array(boxed(element), *count),
            Shape::List(element) | Shape::Set(element) => Type::List(boxed(element)),
            Shape::Map(key, value) => Type::Map(boxed(key), boxed(value)),
            Shape::Named(name) => self.named(name),
        }
    }

    fn named(&mut self, name: &'a str) -> Type {
        use tickwire_schema::Definition::{Enum, Struct};
        if let Some(&number) = self.numbers.get(name) {
            return Type::Named(number);
        }
        let bare = name
            .rsplit_once('#')
            .filter(|it| !it.1.contains('>'))
            .map_or(name, |it| it.0);
        let definition = self
            .protocol
            .types
            .get(name)
            .expect("a protocol defines what it names");
        match definition {
            Struct(fields) if is_any_id(name, fields) => return Type::Id(None),
            Struct(fields)
                if bare == "PeerId" && *fields == [TypeField::new("0", Shape::Unsigned(32))] =>
            {
                return Type::Peer;
            }
            _ => {}
        }
        // Its number is taken first, since it may hold itself.
        let number = self.types.len();
        self.numbers.insert(name, number);
        self.types
            .push(Definition::Struct(String::new(), Vec::new()));
        self.types[number] = match definition {
            Struct(fields) => Definition::Struct(bare.to_owned(), self.members(fields)),
            Enum(variants) => Definition::Enum(
                bare.to_owned(),
                variants.iter().map(|it| self.variant(bare, it)).collect(),
            ),
        };
        Type::Named(number)
    }

    fn variant(&mut self, owner: &str, variant: &'a tickwire_schema::Variant) -> Variant {
        let name = variant.name.clone();
        let data = match &variant.fields[..] {
            [] => None,
            [only] if only.name == "0" => Some(self.ty(&only.shape)),
            fields => {
                let members = self.members(fields);
                self.types
                    .push(Definition::Struct(format!("{owner}::{name}"), members));
                Some(Type::Named(self.types.len() - 1))
            }
        };
        Variant { name, data }
    }
}
