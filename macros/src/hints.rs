//! What to write in place of an option that is no misspelling, but a fair guess.

/// For each attribute, the guesses in lower case and what to do about them.
const HINTS: &[(&[&str], &[&str], &str)] = &[
    (RPC, &["server"], "write `to = Server`"),
    (RPC, &["owner", "client"], "write `to = Owner`"),
    (
        RPC,
        &["observers", "clients", "all", "broadcast", "multicast"],
        "write `to = Observers`",
    ),
    (RPC, &["peers"], "write `to = Peers`"),
    (
        RPC,
        &["target"],
        "the receiver is named with `to`, as in `to = Server`",
    ),
    (
        RPC,
        &["reliable"],
        "an RPC is reliable unless it says `channel = Unreliable`",
    ),
    (RPC, &["unreliable"], "write `channel = Unreliable`"),
    (RPC, &["any_peer"], "write `require_owner = false`"),
    (RPC, CODEC, "put it on an argument, in `#[wire(..)]`"),
    (FIELD, &["owner", "owner_only"], "write `to = Owner`"),
    (
        FIELD,
        &["predicted", "predict"],
        "mark the field `#[predicted]`, which replicates it too",
    ),
    (FIELD, &["skip"], "a field with no attribute is not sent"),
    (
        FIELD,
        &["hook", "notify", "on_rep"],
        "write `on_change = method`",
    ),
    (FIELD, &["lerp", "smooth"], "write `interpolate`"),
    (
        FIELD,
        &["rate"],
        "write the time between updates, as in `interval = \"500ms\"`",
    ),
    (
        FIELD,
        &["channel", "reliable", "unreliable"],
        "a field's last value always arrives, and only an RPC has a channel",
    ),
    (
        FIELD,
        &["always_relevant", "priority"],
        "it is for the whole entity: put it in `#[net_entity(..)]`",
    ),
    (
        &["net_part"],
        &["always_relevant", "priority", "visible_if"],
        "it is for a whole entity: put it in the `#[net_entity(..)]` of the struct that holds this part",
    ),
    (
        &["net_part"],
        &["library"],
        "every part works in any game, with no option",
    ),
    (SENT, &["min", "max"], "write `range = MIN..=MAX`"),
    (SENT, &["serde"], "write `codec = tickwire::codec::Serde`"),
    (
        &["wire"],
        &["on_change", "interval", "to", "interpolate"],
        "it is for a whole field of an entity: put it in `#[replicated(..)]`",
    ),
    (
        &["net_entity"],
        &["schema"],
        "only the game names the schema file, in `#[net_game(..)]`",
    ),
    (
        &["net_game"],
        &["name", "tick_rate", "send_rate", "input", "entities"],
        "it goes in the schema file, under `[protocol]`",
    ),
    (
        &["net_game"],
        &["always_relevant", "visible_if"],
        "every client is always told of the game",
    ),
];

const RPC: &[&str] = &["rpc"];
const FIELD: &[&str] = &["replicated", "predicted"];
const SENT: &[&str] = &["replicated", "predicted", "wire"];
const CODEC: &[&str] = crate::codec::CodecOptions::NAMES;

/// The advice for the unknown `option` of `attribute`, if it is a known guess.
pub fn advice(attribute: &str, option: &str) -> Option<&'static str> {
    let option = option.to_lowercase();
    HINTS
        .iter()
        .find(|(places, guesses, _)| places.contains(&attribute) && guesses.contains(&&*option))
        .map(|(_, _, advice)| *advice)
}
