//! The rules for an entity's struct.

use syn::{Fields, ItemStruct};

use super::{Field, Replicated};
use crate::entity::Subject;
use crate::errors::Errors;
use crate::manifest::refuse_gate;
use crate::options::Setting;

/// The runtime keeps a bit for each field that has a `visible_if`.
const MAX_CONDITIONS: usize = 64;

/// Whether the struct has a form that an entity can have.
pub(super) fn form(item: &ItemStruct, subject: Subject, errors: &mut Errors) -> bool {
    let attribute = subject.attribute();
    let before = errors.count();
    if !item.generics.params.is_empty() {
        errors.add(
            &item.generics,
            format!(
                "a {attribute} struct is one type in the protocol; remove its generic parameters"
            ),
        );
    }
    if let Fields::Unnamed(fields) = &item.fields {
        errors.add(
            fields,
            format!("the protocol knows fields by name; give this {attribute} struct named fields"),
        );
    }
    errors.count() == before
}

pub(super) fn fields(fields: &[Field], subject: Subject, errors: &mut Errors) {
    once(fields, |it| it.position.as_ref(), errors);
    once(fields, |it| it.rotation.as_ref(), errors);
    let mut conditions =
        (fields.iter()).filter_map(|it| it.replicated.as_ref()?.visible_if.as_ref());
    if let Some(extra) = conditions.nth(MAX_CONDITIONS) {
        let message =
            format!("at most {MAX_CONDITIONS} fields have a `visible_if`; group some in a struct");
        errors.add(extra, message);
    }
    for field in fields {
        if field.replicated.is_some() || field.part.is_some() {
            refuse_gate(&field.cfgs, ", or make the field `#[server_only]`", errors);
        }
        let Some(replicated) = &field.replicated else {
            continue;
        };
        if let Some(only) = &field.only {
            let side = only.side.word();
            errors.add(
                &replicated.attribute,
                format!("a `#[{side}_only]` field is never sent; remove one of the two attributes"),
            );
        }
        if replicated.is_predicted && subject == Subject::Game {
            let message =
                "no peer owns the game, so nobody would predict this field; write `#[replicated]`";
            errors.add(&replicated.attribute, message);
        }
        if let (Some(writer), Subject::Game) = (&replicated.writer, subject) {
            let message = "no peer owns the game, so nobody would write this field; \
                           remove `from = Owner`, or move the field to an entity";
            errors.add(writer, message);
        }
        if let (Some(owner), Subject::Game) = (&replicated.owner, subject) {
            errors.add(
                owner,
                "no peer owns the game, so nobody would receive this field; \
                 remove `to = Owner`, or move the field to an entity",
            );
        }
    }
}

/// Reports a marker that is on several fields. Fields under a `#[cfg]` are left to the compiler.
fn once(fields: &[Field], marker: fn(&Replicated) -> Option<&Setting>, errors: &mut Errors) {
    let unconditional = fields.iter().filter(|field| field.cfgs.is_empty());
    for setting in unconditional
        .filter_map(|field| marker(field.replicated.as_ref()?))
        .skip(1)
    {
        let name = &setting.name;
        errors.add(
            name,
            format!("an entity has one `{name}`; keep the mark on one field"),
        );
    }
}
