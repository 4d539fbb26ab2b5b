//! Each file under `mistakes/` must fail to compile with the errors recorded beside it.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the diff.

use std::fs;
use std::path::{Path, PathBuf};

#[test]
fn each_mistake_gives_its_error() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*/*.rs");
}

/// The cases that give several errors, and how many. Every other gives one.
const SEVERAL: [(&str, usize); 7] = [
    // These hold that many mistakes.
    ("fields/mistakes_after_a_garbled_option", 3),
    ("fields/several_mistakes", 2),
    ("libraries/another_crates_type_under_entities", 2),
    ("rollback/rollback_function", 2),
    ("schema/several_mistakes", 3),
    // No macro runs on the struct, so the compiler has its own say about the field.
    ("fields/struct_is_not_annotated", 2),
    // With no file, nothing says which types are entities.
    ("schema/missing_file_of_a_whole_game", 2),
];

#[test]
fn one_mistake_is_one_error_with_no_warning() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/mistakes");
    let recorded = files(&root, "stderr");
    assert!(recorded.len() >= 60);
    for path in recorded {
        let text = fs::read_to_string(&path).unwrap();
        let count = |word| text.lines().filter(|line| line.starts_with(word)).count();
        let listed = SEVERAL
            .iter()
            .find(|(case, _)| path.with_extension("").ends_with(case));
        let errors = listed.map_or(1, |(_, errors)| *errors);
        assert_eq!((count("error"), count("warning")), (errors, 0), "{path:?}");
        assert!(!text.contains("custom attribute panicked"), "{path:?}");
        assert!(!text.contains("derive panicked"), "{path:?}");
    }
}

/// `wrong_side.rs` in the runtime gives the error for calling such a method on another context.
#[test]
fn every_method_of_one_side_has_its_error_on_the_other() {
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime/src");
    let namesakes = fs::read_to_string(runtime.join("world/codegen/wrong_side.rs")).unwrap();
    let mut found = 0;
    for path in files(&runtime, "rs") {
        let source = fs::read_to_string(&path).unwrap();
        let blocks = source
            .split("\nimpl")
            .skip(1)
            .filter_map(|it| it.split("\n}").next());
        let one_sided = blocks.filter(|block| {
            let header = block.lines().next().unwrap_or_default();
            header.contains("> ServerCx<") || header.contains("> ClientCx<")
        });
        for method in one_sided.flat_map(|block| block.split("pub fn ").skip(1)) {
            let name = method.split(['(', '<']).next().unwrap();
            assert!(
                namesakes.contains(&format!(" {name}(")),
                "add `{name}` to wrong_side.rs"
            );
            found += 1;
        }
    }
    assert!(found > 40, "the search found only {found} methods");
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let (folders, mut found): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
    found.retain(|path| path.extension().is_some_and(|it| it == extension));
    found.extend(folders.iter().flat_map(|it| files(it, extension)));
    found
}
