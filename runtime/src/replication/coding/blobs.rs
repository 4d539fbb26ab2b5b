//! Codes the blobs of a row, plain or against those of another.

use rustc_hash::FxHashMap;

use crate::{
    protocol::{Blob, Layout, same_words},
    wire::{BitReader, BitWriter, Malformed, Part},
};

/// The code of a blob with this many words is worth keeping.
const LARGE_BLOB_WORDS: usize = 256;

/// Writes blobs, and keeps the codes of large ones for the rest of a sending. Each client needs the same
/// one, on its stream if that turns out too long for a datagram.
#[derive(Debug, Default)]
pub(crate) struct BlobWriter {
    /// By the addresses of a blob and its base. It holds both, so that no other takes their places.
    codes: FxHashMap<[usize; 2], ([Option<Blob>; 2], BitWriter)>,
}

impl BlobWriter {
    pub(crate) fn clear(&mut self) {
        self.codes.clear();
    }

    pub(super) fn write(
        &mut self,
        layout: &Layout,
        blobs: &[Blob],
        bases: Option<&[Blob]>,
        out: &mut BitWriter,
    ) {
        for (index, (form, blob)) in layout.blobs.iter().zip(blobs).enumerate() {
            let base = bases.map(|bases| &bases[index]);
            let is_same = base.is_some_and(|base| same_words(base, blob));
            if base.is_some() {
                out.bit(is_same);
            }
            let write = |out: &mut BitWriter| form.write(blob, base.map(|it| &**it), out);
            if is_same {
                continue;
            } else if blob.len() < LARGE_BLOB_WORDS {
                write(out);
                continue;
            }
            let pair = [Some(blob), base];
            let addresses = pair.map(|it| it.map_or(0, |it| it.as_ptr().addr()));
            let (_, code) = self.codes.entry(addresses).or_insert_with(|| {
                let mut code = BitWriter::default();
                write(&mut code);
                (pair.map(Option::<&Blob>::cloned), code)
            });
            out.append(code);
        }
    }
}

/// Reads into `blobs`, which hold the base values if `is_delta`.
pub(super) fn read(
    layout: &Layout,
    blobs: &mut [Blob],
    is_delta: bool,
    input: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    for (index, (form, blob)) in layout.blobs.iter().zip(blobs).enumerate() {
        if !(is_delta && input.bit()?) {
            let mut words = Vec::new();
            input.mark(Part::Blob(index));
            let base = is_delta.then_some(&**blob);
            form.read(base, input, layout.reading.rules, &mut words)?;
            input.mark(Part::Framing);
            *blob = words.into();
        }
    }
    Ok(())
}
