//! Finds out whether a value is small enough for the block coder, and which words are angles.

use std::iter;

use super::{Kind, Lane, Node, NodeId, number::Number};

const MAX_LANES: usize = 32;
const FULL: Lane = Lane { bits: 32 };

pub(super) fn lanes(nodes: &[Node], root: NodeId) -> Option<Vec<Lane>> {
    Search {
        nodes,
        path: Vec::new(),
    }
    .lanes(root)
}

struct Search<'a> {
    nodes: &'a [Node],
    /// The nodes that enclose this one. Meeting one again means that the type is recursive.
    path: Vec<NodeId>,
}

impl Search<'_> {
    fn lanes(&mut self, node: NodeId) -> Option<Vec<Lane>> {
        if self.nodes[node].size == Some(0) {
            return Some(Vec::new());
        }
        if self.path.contains(&node) {
            return None;
        }
        self.path.push(node);
        let lanes = match &self.nodes[node].kind {
            &Kind::Number(Number::Angle(bits)) => vec![Lane { bits: bits as u8 }],
            Kind::Number(number) => vec![FULL; number.words()],
            Kind::Group(fields) => self.in_turn(fields.iter().copied())?,
            Kind::Choice(variants) => self.one_of(variants)?,
            Kind::Sequence(array) => self.in_turn(iter::repeat_n(array.element, array.length?))?,
        };
        self.path.pop();
        (lanes.len() <= MAX_LANES).then_some(lanes)
    }

    fn in_turn(&mut self, parts: impl Iterator<Item = NodeId>) -> Option<Vec<Lane>> {
        let mut lanes = Vec::new();
        // After a part of varying size, a lane no longer always holds the same thing.
        let mut is_aligned = true;
        for part in parts {
            let own = self.lanes(part)?.into_iter();
            lanes.extend(own.map(|lane| if is_aligned { lane } else { FULL }));
            is_aligned &= self.nodes[part].size.is_some();
            if lanes.len() > MAX_LANES {
                return None;
            }
        }
        Some(lanes)
    }

    fn one_of(&mut self, variants: &[NodeId]) -> Option<Vec<Lane>> {
        let variants = variants.iter().map(|&variant| self.lanes(variant));
        let variants: Vec<_> = variants.collect::<Option<_>>()?;
        let longest = variants.iter().map(Vec::len).max().unwrap_or(0);
        let shared = (0..longest).map(|index| {
            let first = variants[0].get(index);
            let all_agree = variants.iter().all(|lanes| lanes.get(index) == first);
            first.copied().filter(|_| all_agree).unwrap_or(FULL)
        });
        Some(iter::once(FULL).chain(shared).collect())
    }
}
