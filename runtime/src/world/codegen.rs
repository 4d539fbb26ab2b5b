//! What the macros' output names. None of it is public API, and the compiler's errors quote some of it.

mod checks;
mod field_list;
mod probe;
mod signatures;
mod wrong_side;

pub(crate) use self::{
    checks::Checks,
    signatures::{ChangeHook, InputOf},
};
pub use self::{
    field_list::{Concealment, FieldList},
    probe::{OneAnnotatedBlock, Probe, ProbeFallback},
    signatures::{is_visible, refuses},
};
