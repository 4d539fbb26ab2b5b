//! Reduces the many shapes to a graph with four kinds of node.

use std::collections::BTreeMap;

use tickwire_schema::{Definition, Shape, TypeField, Types};

use super::{
    Form, IdNode, Kind, Node, NodeId, Sequence,
    lanes::lanes,
    number::{Number, Sign},
};

impl Form {
    /// Compiles `shape`, which was described with `types`. A recursive type is a cycle of nodes.
    pub fn new(shape: &Shape, types: &Types) -> Self {
        let mut compiler = Compiler {
            types,
            nodes: Vec::new(),
            named: BTreeMap::new(),
            ids: BTreeMap::new(),
        };
        let root = compiler.shape(shape);
        let Compiler { nodes, ids, .. } = compiler;
        let is_button = |node: &Node| matches!(node.kind, Kind::Number(Number::Button));
        Self {
            lanes: lanes(&nodes, root),
            has_buttons: nodes.iter().any(is_button),
            nodes,
            root,
            ids,
        }
    }
}

struct Compiler<'a> {
    types: &'a Types,
    nodes: Vec<Node>,
    named: BTreeMap<&'a str, NodeId>,
    ids: BTreeMap<NodeId, IdNode>,
}

impl<'a> Compiler<'a> {
    fn shape(&mut self, shape: &'a Shape) -> NodeId {
        match shape {
            Shape::Bool => self.bounded(0, 1),
            Shape::Button => self.number(Number::Button),
            Shape::Unsigned(8) => self.bounded(0, 255),
            Shape::Signed(8) => self.bounded(-128, 127),
            &Shape::Unsigned(bits) => self.wide(bits, Sign::Unsigned),
            &Shape::Signed(bits) => self.wide(bits, Sign::Signed),
            Shape::F32 => self.wide(32, Sign::Float),
            Shape::F64 => self.wide(64, Sign::Float),
            Shape::Char => self.wide(32, Sign::Unsigned),
            Shape::Ranged(grid) | Shape::RangedAs(_, grid) => {
                self.bounded(grid.first(), grid.last())
            }
            &Shape::Angle(bits) => self.number(Number::Angle(bits.into())),
            Shape::Id(entity) => {
                let word = self.wide(32, Sign::Unsigned);
                let id = self.add(Kind::Group(vec![word; 2]), 0);
                self.ids.insert(id, IdNode::Typed(entity.clone()));
                id
            }
            Shape::String | Shape::Serde => {
                let byte = self.bounded(0, 255);
                self.add(sequence(byte, None, None), 0)
            }
            Shape::Rotation(bits) => {
                let reach = (1 << (bits - 1)) - 1;
                let (largest, part) = (self.bounded(0, 3), self.bounded(-reach, reach));
                self.add(Kind::Group(vec![largest, part, part, part]), 0)
            }
            Shape::Vector(component, count) => {
                let component = self.shape(component);
                self.add(Kind::Group(vec![component; usize::from(*count)]), 0)
            }
            Shape::Option(inner) => {
                let none = self.add(Kind::Group(Vec::new()), 0);
                let some = self.shape(inner);
                self.add(Kind::Choice(vec![none, some]), 0)
            }
            Shape::Tuple(elements) => {
                let elements: Vec<_> = elements.iter().map(|shape| self.shape(shape)).collect();
                let levels = u32::from(!elements.is_empty());
                self.add(Kind::Group(elements), levels)
            }
            Shape::Array(element, length) => {
                let element = self.shape(element);
                self.add(sequence(element, Some(*length), None), 1)
            }
            Shape::List(element) => {
                let element = self.shape(element);
                self.add(sequence(element, None, None), 1)
            }
            Shape::Set(key) => {
                let key = self.shape(key);
                self.add(sequence(key, None, Some(key)), 1)
            }
            Shape::Map(key, value) => {
                let (key, value) = (self.shape(key), self.shape(value));
                let entry = self.add(Kind::Group(vec![key, value]), 0);
                self.add(sequence(entry, None, Some(key)), 1)
            }
            Shape::Named(name) => self.named(name),
        }
    }

    fn named(&mut self, name: &'a str) -> NodeId {
        if let Some(&known) = self.named.get(name) {
            return known;
        }
        // Until it is replaced, this stands for a type of varying size that no words fit.
        let id = self.add(Kind::Choice(Vec::new()), 1);
        self.named.insert(name, id);
        let kind = match self.types.get(name) {
            Some(Definition::Struct(fields)) => {
                if is_any_id(name, fields) {
                    self.ids.insert(id, IdNode::Any);
                }
                self.fields(fields)
            }
            Some(Definition::Enum(variants)) => {
                let variants = variants.iter().map(|variant| {
                    let fields = self.fields(&variant.fields);
                    self.add(fields, 0)
                });
                Kind::Choice(variants.collect())
            }
            None => return id,
        };
        self.nodes[id] = self.node(kind, 1);
        id
    }

    fn fields(&mut self, fields: &'a [TypeField]) -> Kind {
        Kind::Group(fields.iter().map(|it| self.shape(&it.shape)).collect())
    }

    fn bounded(&mut self, first: i64, last: i64) -> NodeId {
        self.number(Number::Bounded {
            first: first as u32,
            span: (last - first) as u32,
        })
    }

    fn wide(&mut self, bits: u8, sign: Sign) -> NodeId {
        let bits = bits.into();
        self.number(Number::Wide { bits, sign })
    }

    fn number(&mut self, number: Number) -> NodeId {
        self.add(Kind::Number(number), 0)
    }

    fn add(&mut self, kind: Kind, levels: u32) -> NodeId {
        self.nodes.push(self.node(kind, levels));
        self.nodes.len() - 1
    }

    fn node(&self, kind: Kind, levels: u32) -> Node {
        let size = self.size(&kind);
        Node { kind, levels, size }
    }

    fn size(&self, kind: &Kind) -> Option<usize> {
        let size = |&node: &NodeId| self.nodes[node].size;
        match kind {
            Kind::Number(number) => Some(number.words()),
            Kind::Group(fields) => fields.iter().map(size).sum(),
            Kind::Choice(variants) => {
                let first = size(variants.first()?)?;
                let all_agree = variants.iter().all(|variant| size(variant) == Some(first));
                all_agree.then_some(1 + first)
            }
            Kind::Sequence(sequence) => match sequence.length? {
                0 => Some(0),
                length => length.checked_mul(size(&sequence.element)?),
            },
        }
    }
}

/// `AnyId` is described as the struct that it is, which is how lock files and replays know it.
pub(crate) fn is_any_id(name: &str, fields: &[TypeField]) -> bool {
    let field = |(name, bits)| TypeField::new(name, Shape::Unsigned(bits));
    name.split('#').next() == Some("AnyId")
        && fields == [("kind", 16), ("index", 32), ("generation", 32)].map(field)
}

fn sequence(element: NodeId, length: Option<usize>, key: Option<NodeId>) -> Kind {
    Kind::Sequence(Sequence {
        element,
        length,
        key,
    })
}
