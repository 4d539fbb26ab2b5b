//! How `tests/browser` and `tests/engines` build a page.

use page::{Error, Site};

/// Every build selects all of these. They then have the same features, and share one build of the runtime.
const PACKAGES: [&str; 5] = [
    "--package=awkward",
    "--package=door",
    "--package=everywhere",
    "--package=tickwire-pages",
    "--features=door/web",
];

/// `target` is the argument of `cargo build` that selects it.
pub fn build(name: &str, target: &str) -> Result<Site, Error> {
    Site::build(name, &[&PACKAGES[..], &[target]].concat())
}
