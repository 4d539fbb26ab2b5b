//! The sizes that a value can have with no baseline.

use super::{Form, Kind, NodeId, plain::LENGTH_ORDER, tag_bits};
use crate::wire::golomb_len;

/// Stands for the size of a value that only the schema's limits bound.
const UNBOUNDED: u64 = u64::MAX;

impl Form {
    /// The fewest bits and, unless it holds a collection or itself, the most.
    pub fn cost(&self) -> (u64, Option<u64>) {
        let (least, most) = self.bounds(self.root, &mut Vec::new());
        (least, (most != UNBOUNDED).then_some(most))
    }

    /// `path` holds the nodes that enclose this one.
    fn bounds(&self, node: NodeId, path: &mut Vec<NodeId>) -> (u64, u64) {
        if path.contains(&node) {
            return (UNBOUNDED, UNBOUNDED);
        }
        let add = |a: (u64, u64), b: (u64, u64)| (a.0.saturating_add(b.0), a.1.saturating_add(b.1));
        path.push(node);
        let bounds = match &self.nodes[node].kind {
            Kind::Number(number) => {
                let (least, most) = number.bounds();
                (least.into(), most.into())
            }
            Kind::Group(fields) => fields
                .iter()
                .map(|&it| self.bounds(it, path))
                .fold((0, 0), add),
            Kind::Choice(variants) => {
                let tag = tag_bits(variants.len()).into();
                let each = variants.iter().map(|&it| self.bounds(it, path));
                let any = each.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
                add((tag, tag), any.unwrap_or_default())
            }
            Kind::Sequence(sequence) => match sequence.length {
                None => (golomb_len(0, LENGTH_ORDER).into(), UNBOUNDED),
                Some(length) => {
                    let (least, most) = self.bounds(sequence.element, path);
                    (
                        least.saturating_mul(length as u64),
                        most.saturating_mul(length as u64),
                    )
                }
            },
        };
        path.pop();
        bounds
    }
}
