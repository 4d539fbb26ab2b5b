//! Suggestions for misspelt names.

/// The candidate that `name` most likely misspells, if any is close enough.
pub fn nearest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let name = fold(name);
    candidates
        .iter()
        .filter_map(|&candidate| {
            let folded = fold(candidate);
            let distance = strsim::damerau_levenshtein(&name, &folded);
            let close = distance <= (name.len().max(folded.len()) / 3).max(1);
            let shares_a_stem = name.len().min(folded.len()) >= 4
                && (folded.starts_with(&name) || name.starts_with(&folded));
            (close || shares_a_stem).then_some((distance, candidate))
        })
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// What to write in place of `name`: the nearest candidate, or else all of them.
pub fn suggestion(name: &str, candidates: &[&str]) -> String {
    match nearest(name, candidates) {
        Some(candidate) => format!("did you mean `{candidate}`?"),
        None => {
            let quoted: Vec<_> = candidates.iter().map(|name| format!("`{name}`")).collect();
            format!("expected {}", alternatives(&quoted))
        }
    }
}

/// Joins `items` as "a, b or c".
pub(crate) fn alternatives(items: &[String]) -> String {
    match items {
        [] => "nothing".to_owned(),
        [only] => only.clone(),
        [rest @ .., last] => format!("{} or {last}", rest.join(", ")),
    }
}

/// Drops what naming conventions disagree on: case, separators, and the plural of "entity".
fn fold(name: &str) -> String {
    name.to_lowercase()
        .replace(['_', '-', ' '], "")
        .replace("ies", "y")
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: &[&str] = &["tick_rate", "send_rate", "name"];

    #[test]
    fn slips_and_other_conventions_find_their_name() {
        for slip in ["tick_rat", "tikc_rate", "TickRate", "tick-rate", "tick"] {
            assert_eq!(nearest(slip, NAMES), Some("tick_rate"), "{slip}");
        }
    }

    #[test]
    fn an_unrelated_name_gets_the_whole_list() {
        assert_eq!(
            suggestion("port", NAMES),
            "expected `tick_rate`, `send_rate` or `name`"
        );
    }
}
