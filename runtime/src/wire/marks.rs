//! Notes that a decoder leaves of what each stretch of bits was, from which a capture's costs come.

/// What the bits from one mark to the next are.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "only the command reads marks")
)]
pub(crate) enum Part {
    /// No field's.
    Framing,
    /// The same, and the marks that follow are about this view of this entity type.
    Rows {
        kind: u16,
        is_owners: bool,
    },
    Lane(usize),
    Blob(usize),
    Field(usize),
    /// A report's acknowledgements.
    Acks,
}

/// Each part, after the count of bits that were left to read where it began.
#[cfg(feature = "cli")]
pub(crate) type Marks = Vec<(usize, Part)>;
