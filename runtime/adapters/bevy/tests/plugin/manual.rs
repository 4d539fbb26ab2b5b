//! What the guide says of the door.

use std::{fs, path::Path};

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn lines_of_code(text: &str) -> usize {
    text.lines()
        .map(str::trim)
        .filter(|it| !it.is_empty() && !it.starts_with("//"))
        .count()
}

#[test]
fn the_door_is_no_longer_than_with_bevy_replicon() {
    let [door, schema, theirs] = [
        "examples/door.rs",
        "examples/door.toml",
        "../../benches/replicon/examples/door.rs",
    ]
    .map(|it| lines_of_code(&read(it)));
    let ours = door + schema;
    assert!(
        ours <= theirs
            && read("../../../docs/guides/bevy.md").contains(&format!("{ours} lines of code"))
    );
}

#[test]
fn the_guide_quotes_the_door() {
    let door = read("examples/door.rs").replace("examples/door.toml", "net.toml");
    assert!(read("../../../docs/guides/bevy.md").contains(door.split_once("\n\n").unwrap().1));
}
