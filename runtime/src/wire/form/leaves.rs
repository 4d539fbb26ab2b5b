//! Reads the ids and the numbers out of a value's words.

use super::{Form, IdNode, Kind, NodeId, take, take_word};

/// Says what type of entity an id is for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum IdType<'a> {
    /// An `Id<T>`, by the protocol's name for `T`.
    Named(&'a str),
    /// An `AnyId`, which holds its kind.
    Kind(u32),
}

impl Form {
    /// Takes one value from the front of `words`, and shows `visit` each id in it, as
    /// `[index, generation]`.
    pub fn each_id(&self, words: &mut &[u32], mut visit: impl FnMut(IdType<'_>, [u32; 2])) {
        self.walk_value(words, |node, words| match self.ids.get(&node) {
            Some(IdNode::Typed(name)) => visit(IdType::Named(name), [words[0], words[1]]),
            Some(IdNode::Any) => visit(IdType::Kind(words[0]), [words[1], words[2]]),
            None => {}
        });
    }

    /// How far apart two values are, taking their numbers as coordinates.
    pub fn distance(&self, a: &[u32], b: &[u32]) -> f64 {
        let [a, b] = [a, b].map(|mut words| {
            let mut numbers = Vec::new();
            self.walk_value(&mut words, |node, words| {
                if let Kind::Number(number) = self.nodes[node].kind {
                    numbers.push(number.magnitude(words));
                }
            });
            numbers
        });
        let squares = a.iter().zip(b).map(|(a, b)| (a - b).powi(2));
        squares.sum::<f64>().sqrt()
    }

    /// Does nothing if `words` does not start with a value.
    fn walk_value(&self, words: &mut &[u32], mut visit: impl FnMut(NodeId, &[u32])) {
        if self.trim(words).is_some() {
            self.walk(self.root, words, &mut visit);
        }
    }

    /// Shows `visit` each node of a value, with the words from there on.
    fn walk(&self, node: NodeId, words: &mut &[u32], visit: &mut impl FnMut(NodeId, &[u32])) {
        visit(node, words);
        match &self.nodes[node].kind {
            Kind::Number(number) => _ = take(words, number.words()),
            Kind::Group(fields) => fields.iter().for_each(|&it| self.walk(it, words, visit)),
            Kind::Choice(variants) => self.walk(variants[take_word(words)], words, visit),
            Kind::Sequence(sequence) => {
                for _ in 0..sequence.take_length(words) {
                    self.walk(sequence.element, words, visit);
                }
            }
        }
    }
}
