//! The settings for browsers, which a server and a relay share.

use super::{
    Error, Setting, Settings,
    setting::{Kind, Value},
};
use crate::{TransportKind, transport::Origins};

pub(super) fn declare_origins(default: Option<&[String]>) -> Setting {
    let help = "The only pages that may connect, as https://example.com or *";
    Setting::new("origins", Kind::List, help)
        .or(Value::List(default.unwrap_or_default().to_vec()))
        .never_blank()
}

/// `None` if the list is empty.
pub(super) fn origins(settings: &Settings) -> Result<Origins, Error> {
    let origins = Origins(Some(settings.list("origins").to_vec()).filter(|it| !it.is_empty()));
    origins
        .check()
        .map_err(|cause| settings.mistake("origins", cause))?;
    Ok(origins)
}

pub(super) fn declare_transports(default: &[TransportKind]) -> Setting {
    let help = "The ways in, of quic, webtransport and websocket";
    Setting::new("transports", Kind::List, help).or(Value::List(
        default.iter().map(ToString::to_string).collect(),
    ))
}

pub(super) fn transports(settings: &Settings) -> Result<Vec<TransportKind>, Error> {
    let mistake = |cause| {
        settings.mistake(
            "transports",
            format!("{cause}; list any of `quic`, `webtransport` and `websocket`"),
        )
    };
    let read = |name: &String| {
        let found = (TransportKind::CHOICES.into_iter())
            .find(|it| it.to_string().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| mistake(format!("`{name}` is no transport")))
    };
    match settings.list("transports") {
        [] => Err(mistake("nobody could join".to_owned())),
        names => names.iter().map(read).collect(),
    }
}
