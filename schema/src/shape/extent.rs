//! Checks that a shape which was read from a file is small enough to work with.

use super::{Definition, Shape, Types};

/// The most parts that a shape may have, with each named type written out wherever it is used.
const MAX_PARTS: u32 = 1 << 20;
/// The deepest that they may nest.
const MAX_NESTING: u32 = 256;
/// The most values that arrays within arrays may hold.
const MAX_ELEMENTS: u64 = 1 << 32;

impl Types {
    /// Whether every type that `shape` names is defined, and walking it takes bounded work.
    pub(crate) fn check(&self, shape: &Shape) -> Result<(), String> {
        let mut walk = Walk {
            types: self,
            path: Vec::new(),
            parts: 0,
        };
        walk.visit(shape, 0, 1)
    }
}

/// A depth-first walk with a budget.
struct Walk<'a> {
    types: &'a Types,
    /// The named types that enclose the present shape.
    path: Vec<&'a str>,
    parts: u32,
}

impl<'a> Walk<'a> {
    fn visit(&mut self, shape: &'a Shape, depth: u32, copies: u64) -> Result<(), String> {
        self.parts += 1;
        if self.parts > MAX_PARTS || depth > MAX_NESTING || copies > MAX_ELEMENTS {
            return Err("a type in the protocol is too large".to_owned());
        }
        let mut visit =
            |inner, count: u64| self.visit(inner, depth + 1, copies.saturating_mul(count));
        match shape {
            Shape::Option(inner) | Shape::List(inner) | Shape::Set(inner) => visit(inner, 1),
            Shape::Vector(inner, count) => (0..*count).try_for_each(|_| visit(inner, 1)),
            Shape::Array(inner, length) => visit(inner, *length.max(&1) as u64),
            Shape::Map(key, value) => visit(key, 1).and_then(|()| visit(value, 1)),
            Shape::Tuple(parts) => parts.iter().try_for_each(|part| visit(part, 1)),
            Shape::Named(name) if !self.path.contains(&name.as_str()) => {
                let fields: Vec<_> = match self.types.get(name) {
                    Some(Definition::Struct(fields)) => fields.iter().collect(),
                    Some(Definition::Enum(all)) => all.iter().flat_map(|it| &it.fields).collect(),
                    None => return Err(format!("the type `{name}` is not defined")),
                };
                self.path.push(name);
                for field in fields {
                    self.visit(&field.shape, depth + 1, copies)?;
                }
                self.path.pop();
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
