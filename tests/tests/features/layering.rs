//! The runtime's modules name each other only as the table in `docs/contributing/architecture.md` allows.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};

/// The types to which features add methods. A call of one needs no `use`, so it is looked for too.
const SHARED_TYPES: [&str; 5] = ["World", "Cx", "ServerCx", "ClientCx", "Session"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// What each folder may import, by the manual's table: the lower levels, and what its row lists.
fn allowed() -> BTreeMap<String, Vec<String>> {
    let page = fs::read_to_string(root().join("docs/contributing/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|it| it.starts_with("Layers"));
    let names = |cell: &str| Vec::from_iter(cell.split('`').skip(1).step_by(2).map(str::to_owned));
    let (mut earlier, mut allowed) = (Vec::<(u8, String)>::new(), BTreeMap::new());
    for row in section.unwrap().lines() {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let Some(Ok(level)) = cells.get(1).map(|it| it.parse::<u8>()) else {
            continue;
        };
        let (folder, mut imports) = (names(cells[2]).remove(0), names(cells[4]));
        for other in &imports {
            // With this, no table can allow a circle.
            let is_earlier = earlier.contains(&(level, other.clone()));
            assert!(
                is_earlier,
                "`{folder}` lists `{other}`, which is not above it on its level"
            );
        }
        imports.extend(
            earlier
                .iter()
                .filter(|it| it.0 < level)
                .map(|it| it.1.clone()),
        );
        earlier.push((level, folder.clone()));
        allowed.insert(folder, imports);
    }
    allowed
}

/// Each file of the library, by its path under `runtime/src`.
fn sources() -> Vec<(PathBuf, String)> {
    let source = root().join("runtime/src");
    let (mut folders, mut files) = (vec![source.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
            let name = path.strip_prefix(&source).unwrap().to_owned();
            if name == Path::new("lib.rs") || name == Path::new("bin") {
                continue;
            } else if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|it| it == "rs") {
                files.push((name, fs::read_to_string(&path).unwrap()));
            }
        }
    }
    files
}

fn folder_of(path: &Path) -> String {
    let top = path.with_extension("");
    top.iter().next().unwrap().to_str().unwrap().to_owned()
}

fn tokens(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

fn is(token: Option<&TokenTree>, text: &str) -> bool {
    token.is_some_and(|it| !matches!(it, TokenTree::Group(_)) && it.to_string() == text)
}

/// Each path that starts at the crate's root, without that start. `code` is `depth` modules down.
fn root_paths(code: &[TokenTree], depth: usize, found: &mut Vec<Vec<TokenTree>>) {
    for (at, token) in code.iter().enumerate() {
        let before = |back| code.get(at.wrapping_sub(back));
        if let TokenTree::Group(group) = token {
            let depth = depth + usize::from(is(before(2), "mod"));
            root_paths(&tokens(group.stream()), depth, found);
        }
        let is_step = |step: usize, word| {
            is(code.get(at + step * 3), word) && is(code.get(at + step * 3 + 1), ":")
        };
        let steps = match is_step(0, "crate") {
            true => 1,
            false if depth > 0 && (0..depth).all(|step| is_step(step, "super")) => depth,
            false => continue,
        };
        let rest = &code[at + steps * 3..];
        let paths = match &rest[0] {
            TokenTree::Group(group) => tokens(group.stream()),
            _ => rest[..rest.len().min(4)].to_vec(),
        };
        let paths = paths.split(|it| is(Some(it), ","));
        found.extend(paths.filter(|it| !it.is_empty()).map(<[_]>::to_vec));
    }
}

fn paths_in(source: &str, depth: usize) -> Vec<Vec<TokenTree>> {
    let mut found = Vec::new();
    root_paths(&tokens(source.parse().unwrap()), depth, &mut found);
    found
}

/// The module that each name in the crate's root comes from.
fn homes() -> BTreeMap<String, String> {
    let source = fs::read_to_string(root().join("runtime/src/lib.rs")).unwrap();
    let exports = source.split("pub mod prelude").next().unwrap();
    let exports = &exports[..exports.rfind(';').unwrap() + 1];
    let mut homes = BTreeMap::new();
    for path in paths_in(exports, 0) {
        let text = TokenStream::from_iter(path.clone()).to_string();
        let names = text.split(|c: char| !c.is_alphanumeric() && c != '_');
        homes.extend(names.map(|name| (name.to_owned(), path[0].to_string())));
    }
    homes
}

/// The blocks of a file that add methods to one of the shared types.
fn shared_blocks(source: &str) -> impl Iterator<Item = &str> {
    let blocks = source.split("\nimpl").skip(1);
    blocks
        .filter_map(|it| it.split("\n}").next())
        .filter(|block| {
            let header = block.lines().next().unwrap_or_default();
            let mut words = header.split([' ', '<']);
            !header.contains(" for ") && words.any(|it| SHARED_TYPES.contains(&it))
        })
}

/// The names of the methods that `code` calls on `receiver`.
fn calls_on(receiver: &str, code: &str) -> Vec<String> {
    let lines = code
        .lines()
        .map(str::trim)
        .filter(|it| !it.starts_with("//"));
    let code: String = lines.collect();
    let start = format!("{receiver}.");
    let calls = code.split(&start).skip(1).map(|rest| {
        let end = rest.find(|c: char| !c.is_alphanumeric() && c != '_')?;
        rest[end..]
            .starts_with(['(', ':'])
            .then(|| rest[..end].to_owned())
    });
    calls.flatten().collect()
}

struct Checker {
    allowed: BTreeMap<String, Vec<String>>,
    homes: BTreeMap<String, String>,
    /// The folders that give a shared type a method of each name.
    methods: BTreeMap<String, Vec<String>>,
}

impl Checker {
    fn new() -> Self {
        let mut methods = BTreeMap::<_, Vec<_>>::new();
        for (path, source) in sources() {
            for rest in shared_blocks(&source).flat_map(|it| it.split(" fn ").skip(1)) {
                let name = rest.split(['(', '<']).next().unwrap().to_owned();
                methods.entry(name).or_default().push(folder_of(&path));
            }
        }
        let (allowed, homes) = (allowed(), homes());
        Self {
            allowed,
            homes,
            methods,
        }
    }

    /// The folders that the file at `path`, under `runtime/src`, uses and may not.
    fn faults(&self, path: &Path, source: &str) -> Vec<String> {
        let own = folder_of(path);
        let allowed =
            (self.allowed.get(&own)).unwrap_or_else(|| panic!("the manual gives `{own}` no layer"));
        let is_barred = |other: &String| {
            *other != own && self.allowed.contains_key(other) && !allowed.contains(other)
        };
        let named = paths_in(source, path.iter().count()).into_iter();
        let named = named.map(|path| path[0].to_string());
        let imported = named.map(|name| self.homes.get(&name).cloned().unwrap_or(name));

        let mut calls = [calls_on("world", source), calls_on("cx", source)].concat();
        calls.extend(shared_blocks(source).flat_map(|block| calls_on("self", block)));
        let called = calls.iter().filter_map(|name| self.methods.get(name));
        let called = called.filter(|folders| folders.iter().all(is_barred));
        imported
            .filter(is_barred)
            .chain(called.map(|folders| folders[0].clone()))
            .collect()
    }
}

#[test]
fn imports_point_down() {
    let (checker, files, mut wrong) = (Checker::new(), sources(), Vec::new());
    for (name, source) in &files {
        let faults = checker.faults(name, source);
        wrong.extend(faults.iter().map(|it| format!("{name:?} uses `{it}`")));
    }
    assert!(files.len() > 200, "only {} files were found", files.len());
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn each_way_of_using_a_folder_is_seen() {
    let checker = Checker::new();
    let faults = |source| checker.faults(Path::new("replication/block.rs"), source);
    assert_eq!(faults("use crate::session::Tag;"), ["session"]);
    assert_eq!(faults("use crate::{wire::A, rpc::{B, C}};"), ["rpc"]);
    assert_eq!(faults("fn f() { crate::Config::default(); }"), ["config"]);
    assert_eq!(faults("use super::super::voice::Router;"), ["voice"]);
    assert_eq!(faults("fn f() { world\n.run_steps(); }"), ["prediction"]);
    assert_eq!(
        faults("\nimpl World {\n fn f() { self.talking(); }\n}"),
        ["voice"]
    );
    assert!(faults("mod tests { use super::super::voice; }").is_empty());
    assert!(faults("/// [`crate::Config`]\nuse crate::{Id, Layer, interest::A};").is_empty());
    assert_eq!(
        checker.faults(Path::new("world.rs"), "use crate::Layer;"),
        ["levels"]
    );
}
