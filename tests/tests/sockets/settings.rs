mod admission;

use std::{
    fs,
    path::{Path, PathBuf},
};

use proptest::prelude::proptest;
use tickwire::{
    Bare,
    headless::{Error, Options, Setting, Settings},
    prelude::*,
    testing::Sim,
};

use crate::config;

/// Writes a file in a scratch folder.
pub fn file(name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("online");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(name), contents).unwrap();
    folder.join(name)
}

pub fn parse(flags: &[&str], environment: &[(&str, &str)]) -> Result<Settings, Error> {
    Options::new("camp", config().max_clients(12))
        .with(Setting::choice(
            "map",
            &["forest", "desert"],
            "Where to camp",
        ))
        .with(Setting::integer("tents", 3, 1..=9, "How many tents"))
        .with(Setting::number("rain", 0.5, 0.0..=1.0, "How wet it is"))
        .with(Setting::switch("bears", "Whether there are bears"))
        .with(Setting::text("motd", "", "What to tell players"))
        .parse_from(flags, environment.iter().copied())
}

fn from_file(name: &str, contents: impl AsRef<[u8]>) -> Result<Settings, Error> {
    parse(&["--config", file(name, contents).to_str().unwrap()], &[])
}

#[track_caller]
fn assert_fails(outcome: Result<Settings, Error>, parts: &[&str]) {
    let Err(Error::Settings(mistakes)) = outcome else {
        panic!("{outcome:?}");
    };
    let said = mistakes.join("\n");
    assert!(parts.iter().all(|part| said.contains(part)), "{said}");
}

#[test]
fn flags_outrank_the_environment_which_outranks_the_file_and_the_defaults() {
    let path = file(
        "layers.toml",
        "tents = 4\nrain = 0.1\nmap = 'desert'\nbears = true",
    );
    let environment = [
        ("TICKWIRE_CONFIG", path.to_str().unwrap()),
        ("TICKWIRE_TENTS", "5"),
        ("TICKWIRE_RAIN", "0.2"),
    ];
    let settings = parse(&["--tents", "6", "--bears=no"], &environment).unwrap();
    assert_eq!(
        (settings.integer("tents"), settings.number("rain")),
        (6, 0.2)
    );
    assert_eq!(
        (settings.text("map"), settings.switch("bears")),
        ("desert", false)
    );
    assert_eq!(
        (settings.integer("max_clients"), settings.text("motd")),
        (12, "")
    );
}

#[test]
fn files_are_read_as_people_save_them() {
    let flags = [
        "--max-clients=40",
        "--timeout=1.5",
        "--rtt=40",
        "--link-loss=2.5",
        "--deny=a",
        "--deny=7",
        "--bears",
    ];
    let expected = parse(&flags, &[]).unwrap().to_string();
    assert!(expected.contains("link_rtt = 40\n") && expected.contains("deny = a,7\n"));
    let toml = "# Ours\nmax_clients = 40\ntimeout = 1.5\nbears = true\ndeny = ['a', 7]\n[link]\nrtt = 40.0\nloss = 2.5\n";
    let loose = "max-clients = 40.0\ntimeout = '1500ms'\nBears = 'yes'\ndeny = 'a, 7'\nlink.rtt = '40 ms'\nlink_loss = '2.5%'";
    let yaml = "---\nmax_clients: 40.0\ntimeout: 1.5s\nbears: on\nmotd:\ndeny:\n  - a\n  - 7\nlink:\n  rtt: 40 # ms\n  loss: '2.5'\n";
    for (name, text) in [
        ("saved.toml", toml),
        ("saved.TOML", loose),
        ("saved.yml", yaml),
    ] {
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), windows.into_bytes(), wide] {
            assert_eq!(
                from_file(name, bytes).unwrap().to_string(),
                expected,
                "{text}"
            );
        }
    }
    for (name, text) in [
        ("empty.toml", ""),
        ("empty.yaml", "# Nothing yet\n---\n"),
        ("bare.yaml", "link:\n  # rtt: 40\n"),
    ] {
        assert_eq!(from_file(name, text).unwrap().integer("tents"), 3);
    }
}

#[test]
fn a_mistake_in_a_file_names_its_line_and_the_nearest_choice() {
    for (name, text, parts) in [
        (
            "a.toml",
            "\nmax_clinets = 4",
            &["a.toml:2", "`max_clients`?"][..],
        ),
        (
            "b.yaml",
            "link:\n  rtt: 1\n  los: 2",
            &["b.yaml:3", "`link_loss`?"],
        ),
        (
            "c.toml",
            "[link]\nloss = 120",
            &["c.toml:2", "the nearest is 100"],
        ),
        (
            "d.yaml",
            "tents: 2.5\nmap: dessert",
            &["d.yaml:1", "whole", "d.yaml:2", "`desert`?"],
        ),
        (
            "e.toml",
            "[link]\nrtt = 1\ntents = 2",
            &["e.toml:3", "outside any section"],
        ),
        (
            "f.yaml",
            "tents: 1\ntents: 2",
            &["f.yaml:2", "also set on line 1"],
        ),
        ("g.toml", "map = “desert”", &["g.toml:1", "curly"]),
        ("h.yaml", "motd: [a", &["h.yaml:"]),
        ("i.yaml", "tents = 2", &["i.yaml:1", "`name: value`"]),
        (
            "j.toml",
            "rain = nan\ntents = [1]",
            &["j.toml:1", "from 0 to 1", "not a list"],
        ),
        ("k.toml", "rtt = 40", &["`link_rtt`?"]),
        ("l.toml", "listen = 7777", &["l.toml:1", "`[::]:7777`?"]),
        (
            "m.toml",
            "token_key = 'absent.pub'",
            &["m.toml:1", "online", "absent.pub"],
        ),
        ("n.yaml", "timeout: 2,5", &["n.yaml:1", "expected a number"]),
        ("p.yaml", "tents:\u{A0}2", &["p.yaml:1", "no-break space"]),
        ("q.toml", "metrics = 9100", &["q.toml:1", "`[::]:9100`?"]),
        ("r.yaml", "relay: localhost:99999", &["r.yaml:1", "65535"]),
        (
            "s.yaml",
            "relay: relay://localhost/BCDFG",
            &["s.yaml:1", "`host:port`"],
        ),
        ("t.yaml", "link_bandwidth: 2 MB/s", &["t.yaml:1", "kbit/s"]),
        ("o.ini", "", &[".toml, .yaml or .yml"]),
    ] {
        assert_fails(from_file(name, text), parts);
    }
}

#[test]
fn a_mistake_in_a_flag_or_a_variable_names_it() {
    assert_fails(parse(&["--max-client", "4"], &[]), &["--max-clients"]);
    assert_fails(
        parse(&["--rtt", "-1"], &[]),
        &["--link-rtt", "the nearest is 0"],
    );
    assert_fails(
        parse(&["--require", "verified"], &[]),
        &["--require", "token_key"],
    );
    assert_fails(parse(&["--config", "absent.toml"], &[]), &["absent.toml"]);
    assert_fails(
        parse(&[], &[("TICKWIRE_REQUIER", "claimed")]),
        &["`TICKWIRE_REQUIRE`?"],
    );
    assert_fails(
        parse(&[], &[("TICKWIRE_BEARS", "ture")]),
        &["TICKWIRE_BEARS", "`true`?"],
    );
    assert_fails(
        parse(&[], &[("AGONES_SDK_HTTP_PORT", "x")]),
        &["AGONES_SDK_HTTP_PORT"],
    );
    let of_others = [
        ("TICKWIRE_RELAY_SERVICE_HOST", "x"),
        ("TICKWIRE_RELAY_PORT", "x"),
        ("TICKWIRE_XYZZY", "x"),
        ("TICKWIRE_RELAY_LISTEN", "x"),
        ("TICKWIRE_RELAY_CONFIG", "x"),
        ("TICKWIRE_RELAY_LOG_LEVEL", "x"),
    ];
    assert!(parse(&[], &of_others).is_ok());
    assert_fails(
        parse(&[], &[("TICKWIRE_RELAY_KYE", "x")]),
        &["`TICKWIRE_RELAY_KEY`?"],
    );
}

#[test]
fn times_and_bandwidths_take_their_usual_units() {
    for (name, text, expected) in [
        ("timeout", "5 Sec", 5.0),
        ("timeout", "100ms", 0.1),
        ("resume_grace", "2min", 120.0),
        ("max_rewind", "0.7s", 700.0),
        ("link_bandwidth", "1.5 Mbit/s", 1500.0),
    ] {
        let settings = parse(&[&format!("--{}={text}", name.replace('_', "-"))], &[]);
        assert_eq!(settings.unwrap().number(name), expected, "{text}");
    }
}

#[test]
fn what_the_help_shows_as_none_can_be_set_to_none_over_a_lower_layer() {
    let defaults = parse(&[], &[]).unwrap().to_string();
    let lower = [
        ("TICKWIRE_SEED", "7"),
        ("TICKWIRE_RELAY", "localhost"),
        ("TICKWIRE_METRICS", "localhost:9100"),
    ];
    let flags = ["--seed=none", "--relay=none", "--metrics=None"];
    assert_eq!(parse(&flags, &lower).unwrap().to_string(), defaults);
    let settings = from_file("none.yaml", "seed:\ncertificate: none\n");
    assert_eq!(settings.unwrap().to_string(), defaults);
}

pub fn over(config: Config, flags: &[&str]) -> Settings {
    let settings = Options::new("camp", config).parse_from(flags, [("", ""); 0]);
    settings.unwrap()
}

#[test]
fn a_bare_number_that_could_be_in_another_unit_is_refused() {
    for (name, text, choices) in [
        ("timeout", "5000", "`5000s` or `5000ms`"),
        ("join_timeout", "500", "`500s` or `500ms`"),
        ("resume_grace", "30000", "`30000s` or `30000ms`"),
        ("exit_when_empty", "600000", "`600000s` or `600000ms`"),
        ("max_rewind", "0.25", "`0.25ms` or `0.25s`"),
        ("max_rewind", "1", "`1ms` or `1s`"),
        ("link_rtt", "0.15", "`0.15ms` or `0.15s`"),
        ("link_jitter", "0.02", "`0.02ms` or `0.02s`"),
        ("link_bandwidth", "5", "`5kbit` or `5mbit`"),
        ("link_bandwidth", "256000", "`256000kbit` or `256000bit`"),
        ("link_loss", "0.05", "`0.05%` or `5%`"),
    ] {
        let flag = |text: &str| parse(&[&format!("--{}={text}", name.replace('_', "-"))], &[]);
        let variable = format!("TICKWIRE_{}", name.to_uppercase());
        for outcome in [
            flag(text),
            parse(&[], &[(&variable, text)]),
            from_file("bare.toml", format!("{name} = {text}")),
        ] {
            assert_fails(outcome, &[name, "no unit", choices]);
        }
        // What is printed can be typed again.
        let printed = flag(choices.split('`').nth(3).unwrap())
            .unwrap()
            .to_string();
        let mut values = printed.lines().filter_map(|it| it.split_once(" = "));
        let value = values.find(|it| it.0 == name).unwrap().1;
        assert_eq!(flag(value).unwrap().to_string(), printed);
    }
    let text = "timeout = 30\nresume_grace = 300\nmax_rewind = 200\n\
                [link]\nrtt = 150\njitter = 0\nbandwidth = 512\nloss = 0.5";
    let plain = from_file("plain.toml", text).unwrap();
    let names = ["timeout", "resume_grace", "max_rewind", "link_bandwidth"];
    assert_eq!(
        names.map(|it| plain.number(it)),
        [30.0, 300.0, 200.0, 512.0]
    );
}

#[test]
fn a_file_over_its_limit_is_refused_by_name() {
    let padded = |length: usize| format!("tents = 4\n#{}", "-".repeat(length - 11));
    assert_eq!(
        from_file("big.toml", padded(4 << 20))
            .unwrap()
            .integer("tents"),
        4
    );
    assert_fails(
        from_file("big.toml", padded((4 << 20) + 1)),
        &["big.toml", "4 MiB"],
    );
    for (flag, name, mebibytes) in [
        ("--token-key", "big.pem", 1),
        ("--certificate", "big.pem", 1),
        ("--certificate-key", "big.pem", 1),
        ("--link-trace", "big.down", 64),
    ] {
        let path = file(name, "");
        file("big.up", "1");
        let sparse = fs::File::options().write(true).open(&path).unwrap();
        sparse.set_len((mebibytes << 20) + 1).unwrap();
        let given = path.to_str().unwrap().trim_end_matches(".down");
        let outcome = parse(&[flag, given, "--server-name=eu-1"], &[]);
        assert_fails(outcome, &[name, &format!("over {mebibytes} MiB")]);
        fs::remove_file(path).unwrap();
    }
}

#[test]
fn a_file_that_is_all_mistakes_gives_its_first_20() {
    let text: String = (0..10_000).map(|n| format!("key{n} = 1\n")).collect();
    let Err(Error::Settings(mistakes)) = from_file("foreign.toml", text) else {
        panic!("it was accepted");
    };
    assert_eq!(mistakes.len(), 21);
    assert!(mistakes[20].contains("the rest"), "{mistakes:?}");
}

#[test]
fn a_trace_is_read_as_people_save_it_and_counts_from_its_own_start() {
    let load = |bytes: &[u8]| tickwire::Trace::load(file("saved.trace", bytes));
    let wide = "\u{FEFF}4\r\n10\r\n".encode_utf16();
    let wide: Vec<_> = wide.flat_map(u16::to_le_bytes).collect();
    for bytes in [&wide[..], b"4\r10\r"] {
        assert_eq!(load(bytes).unwrap(), load(b"4\n10\n").unwrap());
    }
    for clock in ["1767225600\n1767225601", "1767225600000\n1767225600004"] {
        let error = load(clock.as_bytes()).unwrap_err().to_string();
        assert!(
            error.contains("line 1") && error.contains("from its start"),
            "{error}"
        );
    }
}

#[test]
fn the_games_link_gives_the_defaults_and_its_limit_can_be_lifted() {
    let game = config().link(Link::bad().bandwidth(256_000));
    let shown = over(game.clone(), &[]).to_string();
    let expected = "link_rtt = 150\nlink_jitter = 30\nlink_loss = 10\nlink_duplicates = 2\n\
                    link_reordering = 2\nlink_reordering_delay = 40\nlink_bandwidth = 256\n";
    assert!(shown.contains(expected), "{shown}");
    let lifted = over(game, &["--link-bandwidth=0"]);
    let unlimited = over(config().link(Link::bad()), &[]);
    assert_eq!(
        format!("{:?}", lifted.config()),
        format!("{:?}", unlimited.config())
    );
}

#[test]
fn a_games_setting_cannot_take_a_name_that_is_in_use() {
    for name in ["bears", "config", "help", "print_settings"] {
        let options = || Options::new("camp", config()).with(Setting::switch("bears", ""));
        let declare = || options().with(Setting::switch(name, ""));
        assert!(std::panic::catch_unwind(declare).is_err(), "{name}");
    }
}

#[test]
fn every_setting_of_tickwires_gives_way_to_a_games_of_the_same_name() {
    let defaults = over(config(), &[]);
    let shown: &'static str = defaults.to_string().leak();
    let names = shown.lines().filter_map(|it| it.split(' ').next());
    let names = Vec::from_iter(names.filter(|&it| it != "log_level"));
    assert!(names.contains(&"tick_rate") && names.contains(&"metrics"));
    let options = (names.iter()).fold(Options::new("camp", config()), |options, name| {
        options.with(Setting::switch(name, ""))
    });
    let flags = names.iter().map(|it| format!("--{}", it.replace('_', "-")));
    let quiet = [("TICKWIRE_LOG_LEVEL", "off")];
    let settings = options.parse_from(flags, quiet).unwrap();
    assert!(names.iter().all(|it| settings.switch(it)));
    assert_eq!(
        format!("{:?}", settings.config()),
        format!("{:?}", defaults.config())
    );
    let mut server = tickwire::headless::Server::start(Bare, &settings).unwrap();
    assert!(server.tick());
}

#[test]
fn the_help_lists_every_setting_with_its_default_and_range() {
    let answer = |flags: &[&str]| match parse(flags, &[]) {
        Err(Error::Answered(text)) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        other => panic!("{other:?}"),
    };
    let (help, settings) = (answer(&["--help"]), parse(&[], &[]).unwrap().to_string());
    for line in settings.lines() {
        let (name, default) = line.split_once(" = ").unwrap();
        let (_, after) = help
            .split_once(&format!("--{}", name.replace('_', "-")))
            .unwrap();
        let shown = after.split_once("[default: ").unwrap().1;
        assert!(shown.starts_with(default), "{line}: {shown:.40}");
    }
    assert!(help.contains("[default: 0; 0 to 5000 ms]") && help.contains("one of forest, desert"));
    let printed = answer(&["--print-settings", "--relay-key", "hunter2"]);
    assert!(printed.contains("relay_key = hidden") && !printed.contains("hunter2"));
}

proptest! {
    #![proptest_config(crate::seeded::seeded(256))]

    #[test]
    fn no_file_or_value_causes_a_panic(text in r"(link|rtt|deny|tents|[-:=\[\]{}&*!,.'#e%é 19\n]|  ){0,30}") {
        let _ = (from_file("any.toml", &text), from_file("any.yaml", &text));
        let _ = parse(&[], &[("TICKWIRE_TIMEOUT", &text), ("TICKWIRE_LISTEN", &text)]);
    }
}

#[test]
fn each_direction_of_the_link_has_settings_of_its_own() {
    let text = "[link]\nrtt = 100\nloss = 100\nreordering_delay = '1s'\n[link.up]\nloss = 0\ndelay = '200ms'\n[link.down]\nloss = 0\nreordering = 100\n";
    let mut sim = Sim::dedicated(Bare, from_file("ways.toml", text).unwrap().config().clone());
    sim.join(Link::perfect());
    let peer = sim.peer(0);
    sim.clients[0]
        .send(To::Server, MessageKind::Unreliable, "up")
        .unwrap();
    let up = sim.run_until(|sim| sim.server.messages().next().is_some());
    sim.server
        .send(To::Peer(peer), MessageKind::Unreliable, "down")
        .unwrap();
    let down = sim.run_until(|sim| sim.clients[0].messages().next().is_some());
    assert!(
        (200..260).contains(&up.as_millis()) && (550..1610).contains(&down.as_millis()),
        "{up:?} {down:?}"
    );
}

#[test]
fn a_servers_rates_are_settings() {
    let rates = |flags: &[&str]| {
        let settings = parse(flags, &[("TICKWIRE_TICK_RATE", "128")]).unwrap();
        let sim = Sim::dedicated(Bare, settings.config().clone());
        (
            sim.server.world().tick_rate(),
            sim.server.world().send_rate(),
        )
    };
    assert_eq!(rates(&[]), (128, 32));
    assert_eq!(rates(&["--send-rate", "64"]), (128, 64));
    assert_eq!(rates(&["--tick-rate", "none"]), (60, 30));
    for rate in ["64Hz", "64 hz", "64/s", "64tps"] {
        assert_eq!(rates(&["--tick-rate", rate]), (64, 32));
    }
    for rate in ["0", "241", "59.94", "16ms"] {
        assert_fails(parse(&["--tick-rate", rate], &[]), &["tick-rate", rate]);
    }
}
