//! `tickwire bindings`. `tests/engines --check` compiles and runs what it writes.

use std::{collections::BTreeMap, fs, path::Path};

use crate::{Ran, scratch, stored, tickwire, written};

const LANGUAGES: [&str; 3] = ["c", "csharp", "typescript"];

fn write(language: &str, lock: &Path, out: &Path) -> Ran {
    tickwire(
        &format!("bindings --lang {language} --out"),
        &[out, lock],
        "",
    )
}

/// The files that a lock file gives, in a folder of this name.
fn files(language: &str, lock: &Path, name: &str) -> BTreeMap<String, String> {
    let out = scratch(&format!("bindings-{name}-{language}"));
    let _ = fs::remove_dir_all(&out);
    let ran = write(language, lock, &out);
    assert_eq!(ran.code, 0, "{}", ran.errors);
    let read = |path: &str| {
        (
            Path::new(path).file_name().unwrap().display().to_string(),
            fs::read_to_string(path).unwrap(),
        )
    };
    ran.out.lines().map(read).collect()
}

#[test]
fn a_lock_file_gives_the_same_bindings_however_it_was_saved() {
    let text = fs::read_to_string(stored("net.lock")).unwrap();
    let wide = Vec::from_iter(
        format!("\u{FEFF}{}", text.replace('\n', " \r\n"))
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    let saved = written("bindings-saved.lock", wide);
    for language in LANGUAGES {
        let clean = files(language, &stored("net.lock"), "clean");
        assert!(clean.len() >= 3 && clean == files(language, &saved, "saved"));
        assert!(!files(language, &stored("version_1.lock"), "old").is_empty());
    }
}

#[test]
fn a_games_text_never_leaves_its_comment_or_its_literal() {
    let hostile = r#"x */ #define \" <b> ??/ `${x}` \u{2028} \u{202e} @ts-nocheck \\"#;
    let text = fs::read_to_string(stored("net.lock")).unwrap();
    let name = text
        .lines()
        .find(|it| it.starts_with("protocol.name"))
        .unwrap();
    let text = text.replace(name, &format!("protocol.name = {hostile}"))
        + "rpc Z.a\u{2028}b = () to Server, on Reliable, id 0x00000001\n";
    let kinds = text.lines().filter(|it| it.starts_with("entity ")).count();
    let lock = written(
        "bindings-hostile.lock",
        format!("{text}entity Z = kind {kinds}\n"),
    );
    for language in LANGUAGES {
        let all: String = files(language, &lock, "hostile").into_values().collect();
        assert!(
            !all.contains(['\u{2028}', '\u{202e}']) && all.contains("??/") != (language == "c"),
            "{language}"
        );
        let comment = all
            .lines()
            .find(|it| it.starts_with("// The bindings of the game x"))
            .unwrap();
        assert!(
            !comment[2..].contains(['*', '/', '\\', '<', '@', '?']),
            "{comment}"
        );
        let literal = all.lines().find(|it| it.contains("protocol.name")).unwrap();
        assert!(
            literal.is_ascii() && literal.matches('"').count() == 2,
            "{literal}"
        );
    }
}

#[test]
fn a_file_that_is_not_ours_is_kept_and_nothing_is_written_beside_it() {
    let out = scratch("bindings-taken");
    let _ = fs::remove_dir_all(&out);
    fs::create_dir(&out).unwrap();
    fs::write(out.join("bindings.ts"), "mine").unwrap();
    let ran = write("typescript", &stored("net.lock"), &out);
    assert!(
        ran.code == 1
            && ran
                .errors
                .contains("bindings.ts: a file of yours has that name"),
        "{ran:?}"
    );
    assert_eq!(
        (
            fs::read_dir(&out).unwrap().count(),
            fs::read_to_string(out.join("bindings.ts")).unwrap()
        ),
        (1, "mine".to_owned())
    );

    fs::remove_file(out.join("bindings.ts")).unwrap();
    assert_eq!(
        [stored("version_1.lock"), stored("net.lock")]
            .map(|it| write("typescript", &it, &out).code),
        [0, 0]
    );
}

#[test]
fn anything_but_a_lock_file_is_refused_with_the_way_to_get_one() {
    for lock in [
        stored("net.toml"),
        stored("version_1.capture"),
        scratch("bindings-missing.lock"),
    ] {
        let ran = write("c", &lock, &scratch("bindings-none"));
        assert!(
            ran.code == 1
                && ran.errors.contains("check_lock")
                && !scratch("bindings-none").exists(),
            "{ran:?}"
        );
    }
}
