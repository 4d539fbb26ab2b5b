//! Reading `net.toml`: what it says, however it was saved, and each mistake in it.

use tickwire_schema::file::{Codec, Precision, Scale, Schema};

const ARENA: &str = include_str!("arena.toml");

fn valid(bytes: impl AsRef<[u8]>) -> Schema {
    let (schema, mistakes) = Schema::read(bytes.as_ref());
    assert_eq!(mistakes, []);
    schema
}

/// A file whose third line is the first of `rest`.
fn file(rest: &str) -> String {
    format!("[protocol]\nname = \"game\"\n{rest}")
}

#[track_caller]
fn assert_one_mistake(text: impl AsRef<[u8]>, line: usize, cause: &str) {
    let (_, mistakes) = Schema::read(text.as_ref());
    assert!(
        matches!(&mistakes[..], [only] if only.position.line == line && only.cause.contains(cause)),
        "expected `{cause}` on line {line}, found {mistakes:#?}"
    );
}

#[test]
fn every_key_is_read() {
    let schema = valid(ARENA);
    assert_eq!(
        (&*schema.name, schema.tick_rate, schema.send_rate),
        ("arena", 60, 20)
    );
    assert_eq!(schema.input.unwrap().path, "Controls");
    let entities: Vec<_> = schema.entities.iter().map(|it| &*it.path).collect();
    assert_eq!(entities, ["Door", "Player", "weapons::Rocket"]);
    let scale = Scale {
        min: -512.0,
        max: 512.0,
        precision: Precision::Step(0.005),
    };
    assert_eq!(schema.codecs[0].codec, Some(Codec::Angle { bits: 16 }));
    assert_eq!(
        schema.codecs[1].codec,
        Some(Codec::Vector {
            components: 3,
            scale
        })
    );
    assert_eq!(schema.channels[0].name, "Maps");
    assert_eq!(
        (schema.limits.field_bytes, schema.limits.rpc_bytes),
        (65536, 4096)
    );
}

#[test]
fn the_send_rate_defaults_to_half_of_a_fast_even_tick_rate() {
    for (tick_rate, send_rate) in [(1, 1), (30, 30), (40, 20), (45, 45), (240, 120)] {
        assert_eq!(
            valid(file(&format!("tick_rate = {tick_rate}"))).send_rate,
            send_rate
        );
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let expected = valid(ARENA);
    let marked = format!("\u{FEFF}{ARENA}");
    for text in [ARENA, &marked] {
        assert_eq!(valid(text.replace('\n', "\r\n")), expected);
        assert_eq!(valid(text.replace('\n', "\r")), expected);
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<_> = text.encode_utf16().flat_map(order).collect();
            match text == marked {
                true => assert_eq!(valid(bytes), expected),
                false => assert_one_mistake(bytes, 1, "save the file as UTF-8"),
            }
        }
    }
    for (from, to) in [
        ("60", "60.0"),
        ("4096", "4_096"),
        ("4096", "0x1000"),
        ("0.005", "5e-3"),
    ] {
        assert_eq!(valid(ARENA.replace(from, to)), expected);
    }
}

#[test]
fn a_file_of_another_kind_gives_at_most_100_mistakes() {
    let (_, mistakes) = Schema::read("a b, c d\n".repeat(20_000).as_bytes());
    assert!(matches!(&mistakes[..], [only] if only.position.line == 1));
    let keys: String = (0..1000).map(|n| format!("k{n} = 1\n")).collect();
    assert_eq!(Schema::read(file(&keys).as_bytes()).1.len(), 100);
}

#[test]
fn a_mistake_shows_its_place_and_its_line() {
    let (_, mistakes) = Schema::read(file("\ttick_rat = 30").as_bytes());
    assert_eq!(
        mistakes[0].render("net.toml"),
        "net.toml:3:2: unknown key `tick_rat` in `[protocol]`; did you mean `tick_rate`?\n\
         3 |  tick_rat = 30\n  |  ^^^^^^^^"
    );
}

#[test]
fn mistakes_are_gathered_in_order_and_the_rest_is_kept() {
    let text = ARENA
        .replace("4096", "0")
        .replace("angle", "angel")
        .replace("60", "600");
    let (schema, mistakes) = Schema::read(text.as_bytes());
    let lines: Vec<_> = mistakes.iter().map(|it| it.position.line).collect();
    assert_eq!(lines, [3, 14, 21]);
    assert_eq!((schema.entities.len(), schema.codecs.len()), (3, 2));
}

#[test]
fn a_file_without_its_basics_says_what_to_add() {
    assert_one_mistake("", 1, "needs a `[protocol]` table");
    assert_one_mistake("name = 'a'\ntick_rate = 5", 1, "belongs under");
    assert_one_mistake("[protocl]\nname = 'a'", 1, "did you mean `protocol`");
    assert_one_mistake("[protocol]", 1, "needs `name`");
    assert_one_mistake("[protocol]\nnmae = 'a'", 2, "did you mean `name`");
    assert_one_mistake("[protocol]\nname = ''", 2, "1 to 64 bytes");
    assert_one_mistake("[protocol]\nname = “a”", 2, "curly");
    assert_one_mistake(b"[protocol]\nname = 'caf\xE9'", 2, "save the file as UTF-8");
}

#[test]
fn each_protocol_mistake_gives_one_error() {
    for (line, cause) in [
        ("tick_rate = 0", "from 1 to 240"),
        ("tick_rate = 59.94", "whole number"),
        ("tick_rate = '60'", "no quotes"),
        (
            "send_rate = 25",
            "use 1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30 or 60",
        ),
        ("name = 'again'", "duplicate key"),
        ("input = Controls", "must be quoted"),
        ("input = 'Vec<u8>'", "not the path of a type"),
        ("entities = 'Door'", "takes a list"),
        ("entities = ['Door', 'Door']", "listed twice"),
        ("entities = ['a::Door', 'b::Door']", "share a name"),
        ("library_entities = 'kit::Door'", "takes a list"),
    ] {
        assert_one_mistake(file(line), 3, cause);
    }
}

#[test]
fn each_codec_mistake_gives_one_error() {
    for (body, line, cause) in [
        ("", 3, "needs `kind`"),
        ("kind = 'Vec3'", 4, "did you mean `vec3`"),
        ("kind = 'vec2'", 3, "needs `range`"),
        ("kind = 'vec2'\nrange = [0, 1]", 3, "needs `step`"),
        (
            "kind = 'vec2'\nrange = [0, 1]\nsetp = 1",
            6,
            "did you mean `step`",
        ),
        ("kind = 'number'\nrange = [0]", 5, "two numbers"),
        ("kind = 'number'\nrange = 0..=1", 5, "[MIN, MAX]"),
        ("kind = 'number'\nrange = [1, 1]", 5, "lower end"),
        ("kind = 'number'\nrange = [0, inf]", 5, "finite"),
        ("kind = 'number'\nrange = [0, 0.5]", 5, "whole numbers"),
        ("kind = 'number'\nrange = [0, 4294967296]", 5, "2^32"),
        ("kind = 'number'\nrange = [0, 1]\nstep = 1e-10", 6, "2^32"),
        ("kind = 'number'\nrange = [0, 1]\nstep = 0", 6, "above zero"),
        ("kind = 'number'\nrange = [-1, 1]\nbits = 1", 6, "2 or more"),
        (
            "kind = 'number'\nrange = [0, 1]\nstep = 1\nbits = 8",
            7,
            "`bits` or `step`",
        ),
        ("kind = 'angle'", 3, "needs `bits`"),
        (
            "kind = 'angle'\nbits = 8\nrange = [0, 1]",
            6,
            "remove `range`",
        ),
        ("kind = 'rotation'\nbits = 25", 5, "from 2 to 24"),
    ] {
        assert_one_mistake(file(&format!("[codecs.A]\n{body}")), line, cause);
    }
    valid(file("[codecs.A]\nkind = 'number'\nrange = [0, 4294967295]"));
    assert_one_mistake(
        file("[codecs.my-angle]\nkind = 'angle'\nbits = 8"),
        3,
        "cannot name",
    );
}

#[test]
fn each_channel_and_limit_mistake_gives_one_error() {
    for (rest, line, cause) in [
        ("[channels.A]", 3, "needs `delivery`"),
        (
            "[channels.A]\ndelivery = 'Reliable'",
            4,
            "did you mean `reliable`",
        ),
        ("[channels.Reliable]\ndelivery = 'reliable'", 3, "built-in"),
        ("[channels]\ndelivery = 'reliable'", 4, "[channels.NAME]"),
        ("[limits]\nrpc_bytes = 4194305", 4, "to 4194304"),
        ("[limits]\ndepth = 65", 4, "to 64"),
    ] {
        assert_one_mistake(file(rest), line, cause);
    }
    let channel = |n| format!("[channels.C{n}]\ndelivery = 'reliable'\n");
    let channels: String = (0..33).map(channel).collect();
    assert_one_mistake(file(&channels), 67, "at most 32");
}

#[test]
fn habits_from_other_formats_are_named() {
    for (rest, line, cause) in [
        ("tick_rate: 30", 3, "`key = value`"),
        ("tick_rate = 30;", 3, "has no `;`"),
        ("// note", 3, "starts with `#`"),
        ("input = ['Pad']", 3, "not a list"),
        ("depth = 8", 3, "under a `[limits]` line"),
        ("[limits]\ntick_rate = 30", 4, "under a `[protocol]` line"),
    ] {
        assert_one_mistake(file(rest), line, cause);
    }
}

#[test]
fn a_librarys_entities_are_sorted_among_the_games_own_and_cannot_share_a_name() {
    let text = file("library_entities = ['kit::Chest']\nentities = ['Door', 'Axe']");
    let (schema, mistakes) = Schema::read(text.as_bytes());
    let entities: Vec<_> = schema.entities.iter().map(|it| &*it.path).collect();
    assert_eq!(entities, ["Axe", "kit::Chest", "Door"]);
    assert_eq!(schema.library_entities, ["kit::Chest"]);
    assert_eq!(mistakes.len(), 0);
    let text = file("entities = ['Door']\nlibrary_entities = ['kit::Door']");
    assert_one_mistake(text, 4, "share a name");
}

#[test]
fn entities_that_are_listed_wrongly_are_reported_once_and_still_known() {
    for text in [
        file("entites = ['Door']"),
        file("entity = 'Door'"),
        file("entities = 'Door'"),
        file("[limits]\nentities = ['Door']"),
        file("[channels.A]\ndelivery = 'reliable'\nentities = ['Door']"),
        "name = 'game'\nentities = ['Door']".to_owned(),
        "[protocl]\nname = 'game'\nentities = ['Door']".to_owned(),
    ] {
        let (schema, mistakes) = Schema::read(text.as_bytes());
        assert_eq!((schema.entities.len(), mistakes.len()), (1, 1), "{text}");
    }
}

#[test]
fn a_file_cut_anywhere_is_read_without_a_panic() {
    let text = ARENA.replace("metres", "mètres");
    for end in 0..text.len() {
        for mistake in Schema::read(&text.as_bytes()[..end]).1 {
            assert!(mistake.render("net.toml").starts_with("net.toml:"));
        }
    }
}

#[test]
fn matches_are_read_in_order_of_name() {
    let text =
        "[matches.\"war::Siege\"]\norder = \"war::Command\"\n[matches.Duel]\ninput = \"Pad\"";
    let [duel, siege] = &valid(file(text)).matches[..] else {
        panic!("there are two matches");
    };
    assert_eq!((&*duel.state.path, duel.state.position.line), ("Duel", 5));
    assert_eq!(
        (duel.input.as_ref().unwrap().name(), &duel.order),
        ("Pad", &None)
    );
    assert_eq!(siege.state.path, "war::Siege");
    assert_eq!(siege.order.as_ref().unwrap().path, "war::Command");
}

#[test]
fn mistakes_in_a_match_are_reported() {
    assert_one_mistake(file("[matches.Duel]\ninputs = \"Pad\""), 4, "`input`");
    assert_one_mistake(file("[matches.\"a duel\"]"), 3, "not the path of a type");
    assert_one_mistake(
        file("[matches.Duel]\n[matches.\"a::Duel\"]"),
        4,
        "share a name",
    );
}
