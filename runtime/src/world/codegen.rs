//! What the macros' output names. None of it is public API, and the compiler's errors quote some of it.

mod blocks;
mod checks;
mod field_list;
mod probe;
mod saved_list;
mod signatures;
mod type_info;
mod wrong_side;

pub use self::{
    blocks::{Block, ImplBlock},
    checks::{is_entity, is_local},
    field_list::{Concealment, FieldList},
    probe::{Probe, ProbeFallback},
    saved_list::SavedList,
    signatures::{is_visible, refuses},
    type_info::TypeInfo,
};
pub(crate) use self::{
    checks::Checks,
    signatures::{ChangeHook, InputOf},
};
