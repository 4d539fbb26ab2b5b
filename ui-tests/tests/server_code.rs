//! A package with a `server-code` feature builds a client that lacks its server's code.

use std::{
    env::consts::EXE_SUFFIX,
    fs,
    path::Path,
    process::{Command, Output},
};

/// What only the server's handlers, and their dependency, hold.
const SECRETS: [&str; 6] = [
    "in a check",
    "in a method",
    "in a call",
    "in a hook",
    "in a trait",
    "in the dependency",
];

fn write_project(folder: &Path) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let manifest = include_str!("server_code/vault.toml");
    let runtime = root.join("runtime").display().to_string();
    for (name, text) in [
        ("Cargo.toml", &*manifest.replace("RUNTIME", &runtime)),
        (
            "Cargo.lock",
            &fs::read_to_string(root.join("Cargo.lock")).unwrap(),
        ),
        (
            "net.toml",
            "[protocol]\nname = \"bank\"\nentities = [\"Vault\"]\n",
        ),
        ("src/main.rs", include_str!("server_code/vault.rs")),
        (
            "loot/Cargo.toml",
            "[package]\nname = \"loot\"\nedition = \"2024\"\n",
        ),
        ("loot/src/lib.rs", include_str!("server_code/loot.rs")),
    ] {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
}

fn cargo(folder: &Path, command: &str, features: &str) -> Output {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args([command, "--offline", "--quiet", "--features", features]);
    cargo
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", folder.join("target"));
    cargo.output().unwrap()
}

#[test]
fn a_client_has_the_same_protocol_and_none_of_the_servers_code_and_cannot_host() {
    let folder = &Path::new(env!("CARGO_TARGET_TMPDIR")).join("vault");
    write_project(folder);
    let [(client_lock, client), (server_lock, server)] =
        ["", "server-code,hosts"].map(|features| {
            let run = cargo(folder, "run", features);
            assert!(
                run.status.success(),
                "{}",
                String::from_utf8_lossy(&run.stderr)
            );
            let binary = fs::read(folder.join(format!("target/debug/vault{EXE_SUFFIX}"))).unwrap();
            (run.stdout, String::from_utf8_lossy(&binary).into_owned())
        });
    assert!(
        client_lock == server_lock
            && String::from_utf8_lossy(&client_lock).contains("rpc Vault.open")
    );
    assert!(client.contains("on both sides"));
    for secret in SECRETS.map(|it| format!("SECRET {it}")) {
        assert!(
            server.contains(&secret) && !client.contains(&secret),
            "{secret}"
        );
    }
    let depends = |features| {
        String::from_utf8_lossy(&cargo(folder, "tree", features).stdout).contains("loot v")
    };
    assert!(depends("server-code") && !depends(""));

    let errors = String::from_utf8(cargo(folder, "build", "hosts").stderr).unwrap();
    assert_eq!(errors.matches("error[").count(), 1, "{errors}");
    assert!(
        errors.contains("lacks the server code of `vault`; turn on"),
        "{errors}"
    );
}
