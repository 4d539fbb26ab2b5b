//! Takes our attributes off a struct's fields.

use quote::{ToTokens, quote};
use syn::{Attribute, Ident, ItemStruct, Lit, Meta, Type, parse_quote};

use super::{Field, Replicated};
use crate::codec::CodecOptions;
use crate::errors::Errors;
use crate::manifest::{self, SERVER_CODE};
use crate::options::{Options, Setting, literal};
use crate::save::Save;
use crate::side::{Only, Side};
use crate::syntax::{cfgs, mentions, peel, refuse, refuse_conditional, take_one};

/// The named fields, in declaration order.
pub(super) fn fields(item: &mut ItemStruct, errors: &mut Errors) -> Vec<Field> {
    let attributes = &item.attrs;
    let has = |word| mentions(quote!(#(#attributes)*), word);
    let (derives_wire, is_match_state) = (has("Wire"), has("rollback") || has("__Rollback"));
    item.fields
        .iter_mut()
        .filter_map(|field| {
            if !derives_wire {
                let message = "an entity's field takes these options in `#[replicated(..)]`";
                refuse(&mut field.attrs, "wire", message, errors);
            }
            if !is_match_state {
                let message = "`#[rollback]` is for a match; an entity's field is local unless it is `#[replicated]`";
                refuse(&mut field.attrs, "rollback", message, errors);
            }
            self::field(field, errors)
        })
        .collect()
}

fn field(field: &mut syn::Field, errors: &mut Errors) -> Option<Field> {
    let attributes = &mut field.attrs;
    refuse_conditional(attributes, errors);
    let message = "`#[rpc]` goes on a method; a field takes `#[replicated]`";
    refuse(attributes, "rpc", message, errors);
    let message = "`#[on]` goes on a method; a field takes `#[replicated(on_change = method)]`";
    refuse(attributes, "on", message, errors);
    for name in ["collider", "rigid_body"] {
        let message = format!("`#[{name}]` goes on a method that takes `&self` and returns one");
        refuse(attributes, name, &message, errors);
    }
    let [predicted, plain] = ["predicted", "replicated"].map(|it| take_one(attributes, it, errors));
    if let (Some(_), Some(plain)) = (&predicted, &plain) {
        let message = "a `#[predicted]` field is replicated already; remove this";
        errors.add(plain, message);
    }
    let is_predicted = predicted.is_some();
    let mut replicated = (predicted.or(plain)).map(|it| replicated(it, is_predicted, errors));
    let (mut only, mut is_refused) = (Only::take(attributes, errors), false);
    let mut part = take_one(attributes, "part", errors);
    if let Some(attribute) = &part {
        let other =
            (replicated.as_ref().map(|it| &it.attribute)).or(only.as_ref().map(|it| &it.attribute));
        if let Some(other) = other {
            errors.add(
                other,
                "each field of a part says for itself how it is sent; keep only `#[part]` here",
            );
        } else if !matches!(attribute.meta, Meta::Path(_)) {
            errors.add(
                attribute,
                "write `#[part]` with no options; the part's own fields have theirs",
            );
        }
        if let Some(what) = container(&field.ty) {
            let message = format!(
                "a part is a fixed piece of its entity, and cannot be in {what}; give each a field, or make it a child entity"
            );
            part = errors.fail(&field.ty, message);
            replicated = None;
            is_refused = true;
        } else {
            (replicated, only) = (None, None);
        }
    }
    let known: &[&str] = match (&part, &replicated) {
        (Some(_), _) => &["was"],
        (_, Some(_)) => &["skip", "was", "default"],
        _ => &["skip", "was", "default", "codec"],
    };
    let mut save = Save::take(attributes, known, errors);
    let is_for_clients = only.as_ref().is_some_and(|it| it.side == Side::Client);
    if let Some(save) = save.take_if(|it| is_for_clients && !it.is_skipped) {
        errors.add(
            save.attribute,
            "a save holds the server's world, which has no use for this field; remove `#[save]`",
        );
    }
    if only.as_ref().is_some_and(|it| it.side == Side::Server)
        && manifest::has_server_code_feature()
    {
        attributes.push(parse_quote!(#[cfg_attr(not(feature = #SERVER_CODE), allow(dead_code))]));
    }
    let lists = field.attrs.iter().filter(|it| it.path().is_ident("cfg"));
    Some(Field {
        conditions: lists
            .filter_map(|it| Some(it.meta.require_list().ok()?.tokens.clone()))
            .collect(),
        part,
        is_refused,
        ident: field.ident.clone()?,
        ty: field.ty.clone(),
        cfgs: cfgs(&field.attrs),
        replicated,
        only,
        save,
    })
}

/// What a type is, if it plainly holds others.
fn container(ty: &Type) -> Option<String> {
    match peel(ty) {
        Type::Array(_) => Some("an array".to_owned()),
        Type::Tuple(_) => Some("a tuple".to_owned()),
        Type::Path(path) => {
            let name = &path.path.segments.last()?.ident;
            let article = if name == "Option" { "an" } else { "a" };
            (["Option", "Vec", "Box"].iter().any(|it| name == it))
                .then(|| format!("{article} `{name}`"))
        }
        _ => None,
    }
}

fn replicated(attribute: Attribute, is_predicted: bool, errors: &mut Errors) -> Replicated {
    let own = [
        "on_change",
        "interval",
        "to",
        "interpolate",
        "position",
        "rotation",
        "visible_if",
        "from",
        "check",
    ];
    let options = Options::of(&attribute, &[&own, CodecOptions::NAMES].concat(), errors);
    if let Some(interval) = options.get("interval").filter(|_| is_predicted) {
        let message = "a prediction is checked against every update; remove `interval`";
        errors.add(interval, message);
    }
    let marker = |name, errors: &mut Errors| options.flag(name, errors).cloned();
    let (position, rotation) = (marker("position", errors), marker("rotation", errors));
    let given = options.get("interpolate");
    let interpolate = match given.and_then(|it| it.value.as_ref()) {
        Some(value) if literal(value).is_none() => given.cloned(),
        Some(value) if !matches!(literal(value), Some(Lit::Bool(_))) => {
            let message = "`interpolate` stands alone or names a function, with no quotes";
            errors.fail(value, message)
        }
        _ => marker("interpolate", errors).map(|it| Setting { value: None, ..it }),
    };
    let codec = CodecOptions::first_given(&options);
    let owner = owner_in(&options, "to", "audience", "Observers", errors);
    if let (Some(codec), Some(_), true) = (codec, &owner, is_predicted) {
        let message = "the owner is sent a predicted field at full precision, \
                       and nobody else is sent this one; remove its codec";
        errors.add(codec, message);
    }
    let method = |name, errors: &mut Errors| options.word(name, "method_name", errors);
    let writer = owner_in(&options, "from", "writer", "Server", errors);
    refuse_clashes(
        &options,
        owner.is_some(),
        writer.as_ref(),
        is_predicted,
        errors,
    );
    Replicated {
        on_change: method("on_change", errors),
        visible_if: method("visible_if", errors).filter(|_| owner.is_none()),
        check: method("check", errors).filter(|_| writer.is_some()),
        writer,
        is_predicted,
        interpolate,
        position,
        rotation,
        owner,
        interval_ms: interval(&options, errors).unwrap_or(0),
        codec: CodecOptions::from_options(&options, errors),
        attribute,
    }
}

/// The word `Owner`, if the option called `name` says that. Its only other value is `usual`, and an
/// error calls any third an unknown `what`.
fn owner_in(
    options: &Options,
    name: &str,
    what: &str,
    usual: &str,
    errors: &mut Errors,
) -> Option<Ident> {
    let word = options.word(name, "Owner", errors)?;
    if word != "Owner" && word != usual {
        errors.unknown(&word, what, &[usual, "Owner"]);
    }
    (word == "Owner").then_some(word)
}

fn refuse_clashes(
    options: &Options,
    is_for_owner: bool,
    writer: Option<&Ident>,
    is_predicted: bool,
    errors: &mut Errors,
) {
    if let Some(visible_if) = options.get("visible_if").filter(|_| is_for_owner) {
        let message =
            "an owner is sent every field, so this would hide nothing; remove `to = Owner`";
        errors.add(visible_if, message);
    }
    let names_server = |from: &Setting| mentions(from.to_token_stream(), "Server");
    let is_from_server = options.lacks("from") || options.get("from").is_some_and(names_server);
    if let Some(check) = options.get("check").filter(|_| is_from_server) {
        let message = "`check` judges what the owner writes; add `from = Owner`";
        errors.add(check, message);
    }
    if let Some(writer) = writer.filter(|_| is_predicted) {
        let message = "the owner either predicts a field or writes it; write `#[replicated]`";
        errors.add(writer, message);
    } else if let (Some(_), Some(interval)) = (writer, options.get("interval")) {
        let message = "the owner resends a write until it hears it back; remove `interval`";
        errors.add(interval, message);
    }
}

fn interval(options: &Options, errors: &mut Errors) -> Option<u32> {
    let value = options.get("interval")?.value("\"500ms\"", errors)?;
    let milliseconds = match literal(value) {
        Some(Lit::Str(text)) => milliseconds(&text.value()),
        _ => None,
    };
    let message = "`interval` takes a time of 1 ms or more, in quotes, such as \"500ms\" or \"2s\"";
    milliseconds.or_else(|| errors.fail(value, message))
}

fn milliseconds(text: &str) -> Option<u32> {
    let (number, unit) = match text.trim().strip_suffix("ms") {
        Some(number) => (number, 1.0),
        None => (text.trim().strip_suffix('s')?, 1000.0),
    };
    let milliseconds = number.trim().parse::<f64>().ok()? * unit;
    (1.0..=f64::from(u32::MAX))
        .contains(&milliseconds)
        .then_some(milliseconds.round() as u32)
}

#[cfg(test)]
mod tests {
    use super::milliseconds;

    #[test]
    fn an_interval_is_a_positive_time_with_a_unit() {
        assert_eq!(milliseconds("500ms"), Some(500));
        assert_eq!(milliseconds("2s"), Some(2000));
        assert_eq!(milliseconds("1.5 s"), Some(1500));
        for text in ["", "s", "500", "0ms", "-1s", "infs", "2min", "1e10s"] {
            assert_eq!(milliseconds(text), None, "{text}");
        }
    }
}
