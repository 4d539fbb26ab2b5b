//! Writes the values that are drawn into an entity's interpolated fields.

use super::row::FieldSource;
use crate::{
    protocol::{Layout, same_lanes},
    wire::{Codec, Malformed, Reading, Unpacker},
};

/// What to make of a field's two values.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Blend {
    /// The field becomes the value this far from the first to the second.
    Mix(f32),
    /// The field is displaced by this share of the way from the first to the second.
    Offset(f32),
    /// The field moves this far from what it holds to the second.
    Toward(f32),
}

/// Hands an entity's interpolated fields their drawn values, one after another.
pub struct Blender<'a> {
    fields: std::slice::Iter<'a, usize>,
    from: FieldSource<'a>,
    to: FieldSource<'a>,
    reading: Reading,
    blend: Blend,
}

impl<'a> Blender<'a> {
    /// A field for which either source has no words is left alone.
    pub(crate) fn new(
        layout: &'a Layout,
        from: FieldSource<'a>,
        to: FieldSource<'a>,
        blend: Blend,
    ) -> Self {
        Self {
            fields: layout.interpolated.iter(),
            from,
            to,
            reading: layout.reading,
            blend,
        }
    }

    /// For a part, whose fields start at this position.
    pub(crate) fn starting_at(&mut self, first: usize) -> &mut Self {
        let fields = self.fields.as_slice();
        self.fields = fields[fields.partition_point(|&it| it < first)..].iter();
        self
    }

    /// Writes the next interpolated field.
    #[inline(always)]
    pub fn field<T>(
        &mut self,
        field: &mut T,
        codec: &(impl Codec<T> + ?Sized),
        mix: impl Fn(&T, &T, f32) -> T,
    ) -> Result<(), Malformed> {
        let words = |&index: &usize| (self.from)(index).zip((self.to)(index));
        let Some((from_words, to_words)) = self.fields.next().and_then(words) else {
            return Ok(());
        };
        let unpack = |words| codec.unpack(&mut Unpacker::for_field(words, self.reading));
        let is_same = same_lanes(from_words, to_words);
        match self.blend {
            Blend::Mix(fraction) if is_same || fraction == 0.0 => *field = unpack(from_words)?,
            Blend::Offset(_) if is_same => {}
            Blend::Toward(fraction) => {
                let mut to = unpack(to_words)?;
                codec.approach(field, &mut to);
                *field = mix(field, &to, fraction);
            }
            Blend::Mix(fraction) | Blend::Offset(fraction) => {
                let (from, mut to) = (unpack(from_words)?, unpack(to_words)?);
                codec.approach(&from, &mut to);
                let mut value = mix(&from, &to, fraction);
                if let Blend::Offset(_) = self.blend {
                    // field + (value - from), by blending alone: reflect `from` in the midpoint.
                    codec.approach(&from, field);
                    value = mix(&from, &mix(field, &value, 0.5), 2.0);
                }
                *field = value;
            }
        }
        Ok(())
    }
}
