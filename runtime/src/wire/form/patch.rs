//! Applies the diffs that `diff` writes.
//!
//! A diff moves through its baseline in one direction, so it can copy each word at most once.

use super::{
    Kind, NodeId, Sequence,
    align::Action,
    diff::{COUNT_ORDER, KEEP_ORDER},
    plain::Decoder,
    take_word,
};
use crate::wire::Malformed;

const BAD_EDIT: Malformed = Malformed("an edit does not fit the collection that it changes");

impl Decoder<'_, '_> {
    /// Reads a whole value that was written against `base`, which is valid.
    pub fn against(&mut self, node: NodeId, base: &[u32], levels: u32) -> Result<(), Malformed> {
        if !self.reader.bit()? {
            self.out.extend_from_slice(base);
            Ok(())
        } else if self.reader.bit()? {
            self.patch(node, base, levels)
        } else {
            self.plain(node, levels)
        }
    }

    fn patch(&mut self, node: NodeId, mut base: &[u32], levels: u32) -> Result<(), Malformed> {
        let form = self.form;
        let inner = self.enter(node, levels)?;
        match &form.nodes[node].kind {
            Kind::Number(number) => number.read_diff(base, self.reader, self.out),
            Kind::Group(fields) => fields.iter().try_for_each(|&field| {
                let old = form.take_value(field, &mut base);
                if fields.len() == 1 || self.reader.bit()? {
                    return self.patch(field, old, inner);
                }
                self.out.extend_from_slice(old);
                Ok(())
            }),
            Kind::Choice(_) | Kind::Sequence(_) if !self.reader.bit()? => self.plain(node, levels),
            Kind::Choice(variants) => {
                let tag = take_word(&mut base);
                self.out.push(tag as u32);
                self.patch(variants[tag], base, inner)
            }
            Kind::Sequence(sequence) => self.edit(sequence, base, inner),
        }
    }

    fn edit(
        &mut self,
        sequence: &Sequence,
        mut base: &[u32],
        levels: u32,
    ) -> Result<(), Malformed> {
        let (form, element) = (self.form, sequence.element);
        let mut length = sequence.take_length(&mut base);
        let mut unread = length;
        let start = self.out.len();
        if sequence.length.is_none() {
            self.out.push(0);
        }
        let mut inserted = 0_usize;
        while let Some(action) = Action::from_bits(self.reader.bits(2)?) {
            let keep = self.count(KEEP_ORDER)?;
            let count = self.count(COUNT_ORDER)?.saturating_add(1);
            let replaced = if action == Action::Insert { 0 } else { count };
            unread = (unread.checked_sub(keep.saturating_add(replaced))).ok_or(BAD_EDIT)?;
            self.out
                .extend_from_slice(form.take_values(element, keep, &mut base));
            match action {
                Action::Remove => {
                    form.take_values(element, count, &mut base);
                    length -= count;
                }
                Action::Insert => {
                    inserted = inserted.saturating_add(count);
                    match sequence.length {
                        Some(fixed) if inserted > fixed => return Err(BAD_EDIT),
                        Some(_) => {}
                        None => self.burn(count)?,
                    }
                    self.elements(element, count, levels)?;
                    length += count;
                }
                Action::Change if form.is_empty(element) => return Err(BAD_EDIT),
                Action::Change => {
                    for _ in 0..count {
                        self.patch(element, form.take_value(element, &mut base), levels)?;
                    }
                }
            }
        }
        self.out.extend_from_slice(base);
        match sequence.length {
            Some(fixed) if fixed != length => return Err(BAD_EDIT),
            Some(_) => {}
            None => self.out[start] = u32::try_from(length).map_err(|_| Malformed::TOO_LARGE)?,
        }
        Ok(())
    }
}
