//! Each file under `mistakes/` must fail to compile with the errors recorded beside it.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the diff.

#[test]
fn each_mistake_gives_its_error() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*/*.rs");
}
