//! Takes our attributes off a struct's fields.

use quote::ToTokens;
use syn::{Attribute, Ident, ItemStruct, Lit};

use super::{Field, Replicated};
use crate::codec::CodecOptions;
use crate::errors::Errors;
use crate::options::{Options, Setting, literal};
use crate::side::Only;
use crate::syntax::{cfgs, mentions, refuse, refuse_conditional, take_one};

/// The named fields, in declaration order.
pub(super) fn fields(item: &mut ItemStruct, errors: &mut Errors) -> Vec<Field> {
    let has = |word| {
        item.attrs
            .iter()
            .any(|it| mentions(it.to_token_stream(), word))
    };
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
    let replicated =
        match ["predicted", "replicated"].map(|name| take_one(attributes, name, errors)) {
            [Some(predicted), other] => {
                if let Some(other) = other {
                    errors.add(
                        other,
                        "a `#[predicted]` field is replicated already; remove this",
                    );
                }
                Some(replicated(predicted, true, errors))
            }
            [None, other] => other.map(|it| replicated(it, false, errors)),
        };
    let only = Only::take(attributes, errors);
    Some(Field {
        ident: field.ident.clone()?,
        ty: field.ty.clone(),
        cfgs: cfgs(&field.attrs),
        replicated,
        only,
    })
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
    let marker = |name, errors: &mut Errors| {
        options
            .get(name)
            .filter(|it| it.switch(errors) == Some(true))
            .cloned()
    };
    let (position, rotation) = (marker("position", errors), marker("rotation", errors));
    let interpolate = match options.get("interpolate") {
        Some(setting)
            if setting
                .value
                .as_ref()
                .is_some_and(|it| literal(it).is_none()) =>
        {
            Some(setting.clone())
        }
        Some(Setting {
            value: Some(value), ..
        }) if !matches!(literal(value), Some(Lit::Bool(_))) => {
            errors.add(
                value,
                "`interpolate` stands alone or names a function, with no quotes",
            );
            None
        }
        _ => marker("interpolate", errors).map(|it| Setting { value: None, ..it }),
    };
    let codec = CodecOptions::NAMES
        .iter()
        .find_map(|name| options.get(name));
    let owner = options.get("to").and_then(|it| owner(it, errors));
    if let (Some(codec), Some(_), true) = (codec, &owner, is_predicted) {
        let message = "the owner is sent a predicted field at full precision, \
                       and nobody else is sent this one; remove its codec";
        errors.add(codec, message);
    }
    let method = |name, errors: &mut Errors| options.get(name)?.word("method_name", errors);
    let writer = options.get("from").and_then(|it| writer(it, errors));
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
        interval_ms: options
            .get("interval")
            .and_then(|it| interval(it, errors))
            .unwrap_or(0),
        codec: CodecOptions::from_options(&options, errors),
        attribute,
    }
}

fn owner(to: &Setting, errors: &mut Errors) -> Option<Ident> {
    let audience = to.word("Owner", errors)?;
    if audience != "Owner" && audience != "Observers" {
        errors.unknown(&audience, "audience", &["Observers", "Owner"]);
    }
    (audience == "Owner").then_some(audience)
}

fn writer(from: &Setting, errors: &mut Errors) -> Option<Ident> {
    let writer = from.word("Owner", errors)?;
    if writer != "Owner" && writer != "Server" {
        errors.unknown(&writer, "writer", &["Server", "Owner"]);
    }
    (writer == "Owner").then_some(writer)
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
    let is_from_server = options
        .get("from")
        .is_some_and(|from| mentions(from.to_token_stream(), "Server"));
    if let Some(check) = options
        .get("check")
        .filter(|_| options.lacks("from") || is_from_server)
    {
        errors.add(
            check,
            "`check` judges what the owner writes; add `from = Owner`",
        );
    }
    if let Some(writer) = writer.filter(|_| is_predicted) {
        let message = "the owner either predicts a field or writes it; write `#[replicated]`";
        errors.add(writer, message);
    } else if let (Some(_), Some(interval)) = (writer, options.get("interval")) {
        let message = "the owner resends a write until it hears it back; remove `interval`";
        errors.add(interval, message);
    }
}

fn interval(setting: &Setting, errors: &mut Errors) -> Option<u32> {
    let value = setting.value("\"500ms\"", errors)?;
    let milliseconds = match literal(value) {
        Some(Lit::Str(text)) => milliseconds(&text.value()),
        _ => None,
    };
    if milliseconds.is_none() {
        errors.add(
            value,
            "`interval` takes a time of 1 ms or more, in quotes, such as \"500ms\" or \"2s\"",
        );
    }
    milliseconds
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
