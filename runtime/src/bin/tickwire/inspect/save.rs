//! Prints a save.

use std::io::Write;

use serde_json::Value;
use tickwire::save::Save;

use crate::Error;

/// Everything but the entities, and then unless it `is_summary` a line for each of those. Values are always
/// written as JSON, so that a player's text stays text.
pub fn write(
    save: &Save,
    is_summary: bool,
    is_json: bool,
    out: &mut impl Write,
) -> Result<(), Error> {
    let overview = save.overview();
    if is_json {
        writeln!(out, "{overview}")?;
    } else {
        for (name, section) in overview.as_object().into_iter().flatten() {
            let members = Vec::from_iter(
                section
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|it| !is_blank(it.1)),
            );
            match (section.is_object(), members.is_empty()) {
                (true, false) => writeln!(out, "{name}")?,
                (false, _) if !is_blank(section) => writeln!(out, "{name} = {}", shown(section))?,
                _ => {}
            }
            members
                .into_iter()
                .try_for_each(|(name, value)| writeln!(out, "  {name} = {}", shown(value)))?;
        }
    }
    for entity in save.listing()?.take_while(|_| !is_summary) {
        if is_json {
            writeln!(out, "{entity}")?;
            continue;
        }
        write!(out, "{}", entity["id"].as_str().unwrap_or_default())?;
        for (key, words) in [
            ("owner", "owned by peer"),
            ("kept_for", "kept for peer"),
            ("parent", "a child of"),
        ] {
            match &entity[key] {
                Value::Null => {}
                Value::String(text) => write!(out, ", {words} {text}")?,
                value => write!(out, ", {words} {value}")?,
            }
        }
        writeln!(out)?;
        for (name, value) in entity["fields"].as_object().into_iter().flatten() {
            writeln!(out, "  {name} = {}", shown(value))?;
        }
    }
    Ok(())
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

/// JSON leaves some of a terminal's control characters as they are.
fn shown(value: &Value) -> String {
    value.to_string().replace(char::is_control, "\u{fffd}")
}
