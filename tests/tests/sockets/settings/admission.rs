//! The settings that say who may join.

use tickwire::{Admission, Requirement, token::SigningKey};

use super::*;

#[test]
fn a_list_replaces_the_games_own_which_is_its_default() {
    let game = config().admission(Admission::default().allow(["ada", "eve"]).deny(["eve"]));
    let admitted = |flags: &[&str]| {
        let mut sim = Sim::dedicated(Bare, over(game.clone(), flags).config().clone());
        ["ada", "bob", "eve"].map(|id| {
            let client = sim.connect(Config::default().claim(id));
            sim.run_until(|sim| sim.clients[client].status() != Status::Connecting);
            sim.clients[client].status() == Status::Joined
        })
    };
    assert_eq!(admitted(&[]), [true, false, false]);
    assert_eq!(admitted(&["--allow=bob"]), [false, true, false]);
    assert_eq!(admitted(&["--allow=*", "--deny=bob"]), [true, false, true]);
    let shown = over(game, &[]).to_string();
    assert!(shown.contains("allow = ada,eve\ndeny = eve\n"), "{shown}");
}

fn admits(settings: &Settings, client: Config) -> bool {
    let mut sim = Sim::dedicated(Bare, settings.config().clone());
    sim.connect(client);
    sim.run_until(|sim| sim.clients[0].status() != Status::Connecting);
    sim.clients[0].status() == Status::Joined
}

#[test]
fn an_empty_allow_list_admits_nobody_however_it_is_written() {
    let flags = ["--allow=", "--allow= , ", "--allow=none"].map(|it| parse(&[it], &[]));
    let files = [
        ("nobody.toml", "allow = []"),
        ("nobody.toml", "allow = ''"),
        ("nobody.toml", "allow = ['']"),
        ("nobody.toml", "allow = {}"),
        ("nobody.toml", "[allow]"),
        ("nobody.yaml", "allow: []"),
        ("nobody.yaml", "allow: {}"),
        ("nobody.yaml", "allow: [null]"),
        ("nobody.yaml", "allow:\n  # - ada\n"),
    ];
    let all = (flags.into_iter())
        .chain(files.map(|(name, text)| from_file(name, text)))
        .chain([parse(&[], &[("TICKWIRE_ALLOW", "")])]);
    for (case, settings) in all.map(Result::unwrap).enumerate() {
        assert!(!admits(&settings, Config::default()), "{case}");
        for id in ["ada", "none", "null"] {
            assert!(!admits(&settings, Config::default().claim(id)), "{case}");
        }
        assert!(settings.to_string().contains("allow = none\n"), "{case}");
    }
    let unset = parse(&[], &[]).unwrap();
    assert!(admits(&unset, Config::default()) && unset.to_string().contains("allow = *\n"));
}

#[test]
fn a_guard_is_never_dropped_for_how_it_was_written() {
    let lines = parse(&[], &[("TICKWIRE_DENY", "eve\nmallory\n")]).unwrap();
    assert!(!admits(&lines, Config::default().claim("mallory")));
    for (variable, text, cause) in [
        ("TICKWIRE_DENY", "*", "`allow`"),
        ("TICKWIRE_ALLOW", "ada,*", "alone"),
        ("TICKWIRE_ALLOW", "[]", "commas"),
        ("TICKWIRE_DENY", r#"["eve", "mallory"]"#, "commas"),
        ("TICKWIRE_DENY", r#""eve,mallory""#, "commas"),
        ("TICKWIRE_DENY", "“eve”", "curly quotes"),
        ("TICKWIRE_DENY", "eve;mallory", "commas"),
        ("TICKWIRE_ALLOWED_PLAYERS", "ada", "`TICKWIRE_ALLOW`?"),
        ("TICKWIRE_TOKEN_KEY", "", "is blank"),
        ("TICKWIRE_DENY", " ", "is blank"),
        ("TICKWIRE_TOKEN_ISSUER", " ", "is blank"),
        ("TICKWIRE_TOKEN_ISSUER", "login", "without `token_key`"),
    ] {
        assert_fails(parse(&[], &[(variable, text)]), &[variable, cause]);
    }
    assert_fails(from_file("keyless.toml", "token_key = []"), &["is blank"]);
}

#[test]
fn none_clears_the_games_own_token_key() {
    let key = SigningKey::generate().unwrap().verifying_key();
    let admission = Admission::default().tokens(key, "camp");
    let game = config().admission(admission.require(Requirement::Verified));
    let parse =
        |flags: &[&str]| Options::new("camp", game.clone()).parse_from(flags, [("", ""); 0]);
    assert!(parse(&[]).is_ok());
    assert_fails(parse(&["--token-key=none"]), &["nobody can be verified"]);
}

#[test]
fn a_ban_on_a_server_that_checks_tokens_needs_one_unless_less_is_required() {
    let key = SigningKey::generate().unwrap().verifying_key();
    let game = config().admission(Admission::default().tokens(key, "camp"));
    let admits_a_guest = |flags: &[&str]| admits(&over(game.clone(), flags), Config::default());
    assert!(admits_a_guest(&[]));
    assert!(!admits_a_guest(&["--deny=eve"]));
    assert!(!admits_a_guest(&["--deny=eve", "--require=auto"]));
    assert!(admits_a_guest(&["--deny=eve", "--require=anyone"]));
}
