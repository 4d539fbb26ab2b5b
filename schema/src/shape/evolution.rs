//! How a struct or an enum reads what its earlier versions saved.

use std::collections::BTreeMap;

/// What the `#[save]` attributes of one type say. A member is `field`, `Variant` or `Variant.field`.
#[derive(Clone, Debug, Default)]
pub struct Evolution {
    /// The former names of each member that has any. Those of the type itself are under `""`.
    pub former_names: BTreeMap<String, &'static [&'static str]>,
    /// The fields that a save may hold, and the type no longer wants.
    pub discarded: Vec<&'static str>,
    /// The fields that are never sent, and do not say whether they are saved.
    pub unmarked: Vec<&'static str>,
    /// The words of each field's default, and whether an attribute gives it.
    pub defaults: BTreeMap<String, (Vec<u32>, bool)>,
    /// The words of the type's own default.
    pub default: Option<Vec<u32>>,
}
