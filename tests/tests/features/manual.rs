//! The manual's examples compile and work, and its pages quote them exactly.

mod game;
mod parts;
mod saves;

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use game::{Controls, Player, Rocket, Sound, Yard};
use tickwire::{
    prelude::*,
    testing::{PacketKind, Sim, Verdict},
};

/// The pages whose Rust examples come from this test and its game.
const PAGES: [&str; 5] = [
    "guides/engines",
    "guides/prediction",
    "guides/sessions",
    "guides/testing",
    "reference/attributes",
];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

/// Checks that `page` has examples in `language`, each of which is in `source` but for its indentation.
fn assert_quotes(page: &str, language: &str, source: &str) {
    let flatten = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let source = flatten(source);
    for example in examples(page, language) {
        assert!(source.contains(&flatten(&example)), "{page}:{example}");
    }
}

fn examples(page: &str, language: &str) -> Vec<String> {
    let text = read(page);
    let fenced = text.split("```").skip(1).step_by(2);
    let examples = fenced.filter_map(|it| it.strip_prefix(language));
    let examples: Vec<_> = examples.map(|it| it.trim_start().to_owned()).collect();
    assert!(!examples.is_empty(), "{page} has no {language}");
    examples
}

#[test]
fn the_tutorial_types_out_the_whole_of_its_game() {
    let files = ["game", "main", "tests"].map(|it| read(&format!("examples/tag/src/{it}.rs")));
    let typed = |language| examples("docs/guides/tutorial.md", language).join("\n");
    assert_eq!(typed("rust"), files.join("\n"));
    assert_eq!(typed("toml"), read("examples/tag/net.toml"));
}

/// The pages in `folder` and below it, as paths from the repository's root.
fn pages_in(folder: &str) -> Vec<String> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(root().join(folder)).unwrap() {
        let entry = entry.unwrap();
        let path = format!("{folder}/{}", entry.file_name().to_str().unwrap());
        if entry.path().is_dir() {
            pages.extend(pages_in(&path));
        } else if path.ends_with(".md") {
            pages.push(path);
        }
    }
    pages
}

#[test]
fn the_index_lists_every_page() {
    assert!(read("README.md").contains("(docs/README.md)"));
    let index = read("docs/README.md");
    let pages = pages_in("docs");
    assert!(pages.len() > 20, "{pages:?}");
    for page in &pages {
        let name = page.strip_prefix("docs/").unwrap();
        let is_listed = name == "README.md" || index.contains(&format!("]({name})"));
        assert!(is_listed, "the index does not list {name}");
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        (words.replace(' ', "-")).replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut pages = pages_in("docs");
    pages.extend(["README.md", "CHANGELOG.md"].map(String::from));
    for name in pages {
        let page = root().join(&name);
        let text = read(&name);
        let prose: String = text.split("```").step_by(2).collect();
        for link in prose.split("](").skip(1) {
            // A title may follow, after a space.
            let link = link.split([')', ' ']).next().unwrap();
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            assert!(target.exists(), "{name}: {link}");
            if !section.is_empty() {
                let target = fs::read_to_string(target).unwrap();
                let mut headings = target.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|it| anchor(it) == section), "{name}: {link}");
            }
        }
    }
}

#[test]
fn the_pages_quote_this_code() {
    let source = read("tests/tests/features/manual.rs")
        + &read("tests/tests/features/manual/game.rs")
        + &read("tests/tests/features/session/rates.rs")
        + &read("tests/tests/features/replication/owner_writes.rs");
    for page in PAGES {
        assert_quotes(&format!("docs/{page}.md"), "rust", &source);
    }
    let schema = read("tests/tests/features/manual/net.toml");
    assert_quotes("docs/reference/attributes.md", "toml", &schema);
}

#[test]
fn the_pages_on_saves_and_replays_quote_their_game() {
    let source = read("tests/tests/features/manual/saves.rs");
    assert_quotes("docs/guides/saving.md", "rust", &source);
    assert_quotes("docs/guides/replays.md", "rust", &source);
}

#[test]
fn the_page_on_friends_quotes_its_test() {
    assert_quotes(
        "docs/guides/friends.md",
        "rust",
        &read("tests/tests/sockets/friends.rs"),
    );
}

#[test]
fn the_pages_on_parts_and_replies_quote_their_game() {
    let source = read("tests/tests/features/manual/parts.rs");
    assert_quotes("docs/guides/parts.md", "rust", &source);
    assert_quotes("docs/guides/replies.md", "rust", &source);
}

#[test]
fn the_page_on_the_predicted_set_quotes_the_pitch() {
    let source = ["game", "game/player"].map(|it| read(&format!("examples/pitch/src/{it}.rs")));
    assert_quotes("docs/guides/predicted-set.md", "rust", &source.concat());
}

#[test]
fn the_pages_on_secrets_levels_and_messages_quote_the_examples() {
    let hideout =
        read("examples/hideout/src/game.rs") + &read("examples/hideout/src/game/player.rs");
    assert_quotes("docs/guides/interest.md", "rust", &hideout);
    let levels = hideout + &read("tests/tests/features/levels/local.rs");
    assert_quotes("docs/guides/levels.md", "rust", &levels);
    assert_quotes(
        "docs/guides/messages.md",
        "rust",
        &read("examples/echo/src/main.rs"),
    );
}

#[test]
fn the_readme_shows_the_whole_door() {
    let readme = read("README.md");
    for file in ["examples/door/net.toml", "examples/door/src/main.rs"] {
        assert!(readme.contains(&read(file)), "{file} has changed");
    }
}

/// Stands in for an engine.
#[derive(Default)]
struct Engine {
    target: Option<Id<Player>>,
    drawn: Vec<Vec3>,
    played: Vec<Vec3>,
    shown: Vec<String>,
}

impl Engine {
    fn controls(&self) -> Controls {
        Controls::default()
    }

    fn clicked_player(&mut self) -> Option<Id<Player>> {
        self.target.take()
    }

    fn draw(&mut self, position: Vec3) {
        self.drawn.push(position);
    }

    fn play(&mut self, position: Vec3) {
        self.played.push(position);
    }

    fn show(&mut self, text: String) {
        self.shown.push(text);
    }
}

fn frame(net: &mut Session<Yard>, engine: &mut Engine) {
    net.set_input(engine.controls());
    if let (Some(victim), Some(me)) = (engine.clicked_player(), net.mine::<Player>()) {
        let _ = net.with(me, |player, cx| player.stab(cx, victim));
    }
    net.update();
    for event in net.events() {
        if let Event::Disconnected(reason) = event {
            engine.show(reason.to_string());
        }
    }
    for Sound(position) in net.drain() {
        engine.play(position);
    }
    for (_, player) in net.view::<Player>() {
        engine.draw(player.position);
    }
}

#[test]
fn the_main_loop_calls_plays_draws_and_reports() {
    let mut sim = Sim::hosted(Yard::default(), Config::default());
    sim.run(Duration::from_secs(1));
    let mut engine = Engine {
        target: sim.server.mine(),
        ..Engine::default()
    };
    frame(&mut sim.server, &mut engine);
    sim.run(Duration::from_secs(1));
    frame(&mut sim.server, &mut engine);
    sim.server.leave();
    frame(&mut sim.server, &mut engine);
    assert_eq!(engine.drawn[..2], [Vec3::ZERO; 2]);
    assert_eq!(engine.played, [Vec3::ZERO]);
    assert_eq!(engine.shown, ["the player left"]);
}

#[test]
fn a_stab_hurts_on_a_bad_link() {
    let mut sim = Sim::new(Yard::default(), 2, Link::bad());
    sim.run(Duration::from_secs(2));
    let [me, victim] = [0, 1].map(|n| sim.clients[n].mine::<Player>().unwrap());

    let stab = sim.clients[0].with(me, |player, cx| player.stab(cx, victim));
    assert!(stab.is_ok());
    sim.run_until(|sim| sim.server.get(victim).unwrap().health < 100);
    sim.converge();
    assert_eq!(sim.clients[1].get(victim).unwrap().health, 75);
}

#[test]
fn a_rocket_flies_and_burns_out_with_no_correction() {
    let link = Link::perfect().round_trip(Duration::from_millis(100));
    let mut sim = Sim::new(Yard::default(), 2, link);
    sim.run(Duration::from_secs(2));
    sim.clients[0].set_input(Controls {
        walk: Vec3::X,
        launch: Button::tapped(),
    });
    let rockets = |sim: &Sim<Yard>| [0, 1].map(|n| sim.clients[n].view::<Rocket>().count());
    for expected in [[1, 0], [1, 1], [0, 1], [0, 0]] {
        sim.run_until(|sim| rockets(sim) == expected);
    }
    assert_eq!(sim.clients[0].stats().unwrap().corrections, 0);
}

#[test]
fn a_filter_holds_state_back() {
    let mut sim = Sim::new(Yard::default(), 1, Link::perfect());
    sim.lines[0].filter(|packet| match packet.kind {
        PacketKind::State => Verdict::Drop,
        _ => Verdict::Pass,
    });
    sim.server.with_server(|yard, _| yard.round = 2);
    sim.run(Duration::from_secs(1));
    assert_eq!(sim.clients[0].game().unwrap().round, 0);
    sim.lines[0].unfilter();
    sim.converge();
    assert_eq!(sim.clients[0].game().unwrap().round, 2);
}

#[test]
fn a_link_is_set_for_both_directions_or_for_each() {
    let mut sim = Sim::new(Yard::default(), 1, Link::perfect());
    let net = &mut sim.clients[0];
    let mut link = Link::perfect().round_trip(Duration::from_millis(150));
    link.up = link.up.loss(0.05).bandwidth(256_000);
    net.set_link(link);
    let round_trip = |sim: &mut Sim<Yard>| sim.clients[0].stats().unwrap().round_trip;
    sim.run_until(|sim| round_trip(sim) > Duration::from_millis(140));
    sim.clients[0].set_link(Link::perfect());
    sim.run_until(|sim| round_trip(sim) < Duration::from_millis(40));
}

/// Stands in for an object of an engine's scene.
#[derive(Default)]
struct Node {
    position: [f32; 3],
    is_visible: bool,
}

fn mirror(net: &mut Session<Yard>, scene: &mut HashMap<AnyId, Node>) {
    for event in net.events() {
        match event {
            Event::Spawned(id) if id.typed::<Rocket>().is_some() => {
                scene.insert(id, Node::default());
            }
            Event::Confirmed { provisional, id } => {
                if let Some(node) = scene.remove(&provisional) {
                    scene.insert(id, node);
                }
            }
            Event::Despawned(id) => {
                scene.remove(&id);
            }
            _ => {}
        }
    }
    scene.values_mut().for_each(|node| node.is_visible = false);
    for (id, rocket) in net.view::<Rocket>() {
        if let Some(node) = scene.get_mut(&id.into()) {
            (node.position, node.is_visible) = (rocket.position.into(), true);
        }
    }
}

#[test]
fn a_scene_keeps_one_node_for_a_rocket_from_launch_to_burnout() {
    let link = Link::perfect().round_trip(Duration::from_millis(150));
    let mut sim = Sim::new(Yard::default(), 2, link);
    sim.run(Duration::from_secs(1));
    sim.clients[0].set_input(Controls {
        launch: Button::tapped(),
        ..Controls::default()
    });
    let mut scenes = [HashMap::new(), HashMap::new()];
    let mut flights = [Vec::new(), Vec::new()];
    for _ in 0..180 {
        sim.step();
        sim.clients[0].set_input(Controls::default());
        for (n, scene) in scenes.iter_mut().enumerate() {
            mirror(&mut sim.clients[n], scene);
            assert!(scene.len() <= 1);
            let visible = scene.values().filter(|node| node.is_visible);
            flights[n].extend(visible.map(|node| node.position[2]));
        }
    }
    for (scene, flight) in scenes.iter().zip(flights) {
        assert!(scene.is_empty());
        assert!((55..=65).contains(&flight.len()), "{flight:?}");
        assert!(flight.is_sorted(), "{flight:?}");
    }
}
