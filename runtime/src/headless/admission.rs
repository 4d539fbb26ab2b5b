//! The settings that say who may join.

use std::collections::BTreeSet;

use super::{
    Error, Setting, Settings,
    setting::{Kind, Value},
};
use crate::{Admission, Requirement, auth::token::VerifyingKey};

const REQUIREMENTS: [Option<Requirement>; 4] = [
    None,
    Some(Requirement::Anyone),
    Some(Requirement::Claimed),
    Some(Requirement::Verified),
];
const REQUIREMENT_NAMES: &[&str] = &["auto", "anyone", "claimed", "verified"];

/// An `allow` of only this is no list at all. Nothing that is empty, or reads as empty, may mean that.
const EVERYONE: &str = "*";

pub(super) fn declare(admission: &Admission) -> Vec<Setting> {
    let list = |ids: &BTreeSet<String>| Value::List(ids.iter().cloned().collect());
    let everyone = Value::List(vec![EVERYONE.to_owned()]);
    let required = REQUIREMENTS
        .iter()
        .position(|&it| it == admission.requirement);
    let issuer = (admission.tokens.as_ref()).and_then(|(key, _)| key.issuer.as_deref());
    vec![
        Setting::new(
            "token_key",
            Kind::Paths,
            "PEM or JWKS files of the public keys that check players' tokens",
        )
        .never_blank(),
        Setting::new(
            "token_issuer",
            Kind::Name("NAME"),
            "The issuer that a token must name",
        )
        .or_text(issuer)
        .never_blank(),
        Setting::text("server_name", "", "The audience that a token must name"),
        Setting::choice("require", REQUIREMENT_NAMES, "What identity a player needs; auto is verified with `token_key` and `deny`, and else anyone")
            .or_text(required.map(|index| REQUIREMENT_NAMES[index])),
        Setting::new("allow", Kind::List, "Admit only these ids; * is everyone")
            .or(admission.allowed.as_ref().map_or(everyone, list)),
        Setting::new("deny", Kind::List, "Refuse these ids")
            .or(list(&admission.denied))
            .never_blank(),
    ]
}

pub(super) fn apply(settings: &Settings, mut admission: Admission) -> Result<Admission, Error> {
    admission.tokens = tokens(settings, admission.tokens)?;
    let mut requirements = REQUIREMENT_NAMES.iter().zip(REQUIREMENTS);
    if let Some((_, required)) = requirements.find(|(name, _)| **name == settings.text("require")) {
        admission.requirement = required;
    }
    if admission.requirement == Some(Requirement::Verified) && !admission.checks_tokens() {
        return Err(settings.mistake("require", "nobody can be verified without `token_key`"));
    }
    let ids = |name| -> BTreeSet<_> { settings.list(name).iter().cloned().collect() };
    if settings.is_given("allow") {
        admission.allowed = match ids("allow") {
            ids if !ids.contains(EVERYONE) => Some(ids),
            ids if ids.len() == 1 => None,
            _ => return Err(settings.mistake("allow", "`*` is everyone, so it stands alone")),
        };
    }
    if settings.is_given("deny") {
        admission.denied = ids("deny");
        if admission.denied.contains(EVERYONE) {
            let cause = "it takes no `*`; to refuse all but a few, list those in `allow`";
            return Err(settings.mistake("deny", cause));
        }
    }
    Ok(admission)
}

/// The key and the server's name. Each of the game's own stands unless a setting replaces it.
fn tokens(
    settings: &Settings,
    own: Option<(VerifyingKey, String)>,
) -> Result<Option<(VerifyingKey, String)>, Error> {
    let (mut key, name) = own.unzip();
    if settings.is_given("token_key") {
        let keys = settings.list("token_key").iter().map(VerifyingKey::load);
        let keys: Result<Vec<_>, _> = keys.collect();
        let keys = keys.map_err(|error| settings.mistake("token_key", error))?;
        key = keys.into_iter().reduce(VerifyingKey::or);
    }
    let issuer = settings.some_text("token_issuer").map(str::to_owned);
    let name = settings
        .some_text("server_name")
        .map(str::to_owned)
        .or(name);
    match (key, name) {
        (Some(mut key), Some(name)) => {
            key.issuer = issuer;
            Ok(Some((key, name)))
        }
        (Some(_), None) => Err(settings.mistake("token_key", "set `server_name` too")),
        (None, _) if issuer.is_some() && !settings.is_given("token_key") => {
            Err(settings.mistake("token_issuer", "no token is checked without `token_key`"))
        }
        (None, _) => Ok(None),
    }
}
