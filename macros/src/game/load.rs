//! Finds and reads the schema file, and reports its mistakes.

use std::path::{self, PathBuf};

use proc_macro2::{Span, TokenStream};
use syn::ext::IdentExt;
use syn::{Ident, Lit, LitStr};
use tickwire_schema::file::{Position, Schema, TypePath};
use tickwire_schema::text::FileKind;

use crate::errors::Errors;
use crate::manifest;
use crate::options::{Options, literal};

const DEFAULT_FILE: &str = "net.toml";

/// A game's schema file. After a mistake, it holds as much as could be read.
pub(super) struct SchemaFile {
    /// The name as the user wrote it. Errors about the file point here.
    pub name: LitStr,
    /// The absolute path, if the file was read.
    pub path: Option<PathBuf>,
    pub schema: Schema,
}

pub(super) fn schema_file(
    arguments: TokenStream,
    game: &Ident,
    folders: &[PathBuf],
    errors: &mut Errors,
) -> SchemaFile {
    let before = errors.count();
    let name = file_name(arguments, errors);
    let found = read(&name, folders);
    // If the options were unclear, the default name is only a guess, and may well be absent.
    let found = if errors.count() == before {
        errors.keep(found)
    } else {
        found.ok()
    };
    let (path, bytes) = found.unzip();
    let (mut schema, mistakes) = bytes.map(|it| Schema::read(&it)).unwrap_or_default();
    for mistake in mistakes {
        errors.add(&name, mistake.render(&name.value()));
    }
    let is_game = |entity: &mut TypePath| game.unraw() == entity.name();
    for entity in schema.entities.extract_if(.., is_game) {
        let (file, Position { line, column }) = (name.value(), entity.position);
        errors.add(
            &name,
            format!(
                "{file}:{line}:{column}: `{game}` is the game, which is always an entity; \
                 remove it from `entities`"
            ),
        );
    }
    for TypePath { path, position } in &schema.entities {
        let is_foreign = path
            .split_once("::")
            .is_some_and(|it| manifest::is_dependency(it.0));
        if is_foreign && !schema.library_entities.contains(path) {
            let (file, Position { line, column }) = (name.value(), position);
            let message = format!(
                "{file}:{line}:{column}: `{path}` is of another crate; move it to `library_entities`, \
                 or write `self::{path}` if it is of a module of that name"
            );
            errors.add(&name, message);
            schema.library_entities.push(path.clone());
        }
    }
    SchemaFile { name, path, schema }
}

fn file_name(arguments: TokenStream, errors: &mut Errors) -> LitStr {
    if let Ok(name) = syn::parse2::<LitStr>(arguments.clone()) {
        errors.add(&name, format!("write `schema = {:?}`", name.value()));
        return name;
    }
    let options = Options::parse("net_game", arguments, &["schema"], errors);
    if let Some(schema) = options.get("schema")
        && let Some(value) = schema.value("\"net.toml\"", errors)
    {
        match literal(value) {
            Some(Lit::Str(name)) => return name.clone(),
            _ => errors.add(
                value,
                "`schema` takes a path in quotes, as in `schema = \"net.toml\"`",
            ),
        }
    }
    LitStr::new(DEFAULT_FILE, Span::call_site())
}

fn read(name: &LitStr, folders: &[PathBuf]) -> syn::Result<(PathBuf, Vec<u8>)> {
    let file = name.value();
    let mut candidates = folders.iter().map(|folder| folder.join(&file));
    let Some(found) = candidates.find(|candidate| candidate.is_file()) else {
        let message = format!(
            "there is no `{file}` beside this source file or beside `Cargo.toml`; \
             create it with the lines `[protocol]` and `name = \"my-game\"`"
        );
        return Err(syn::Error::new(name.span(), message));
    };
    path::absolute(&found)
        .and_then(|path| Ok((path, FileKind::SCHEMA.read(&found)?)))
        .map_err(|error| syn::Error::new(name.span(), format!("cannot read `{file}`: {error}")))
}
