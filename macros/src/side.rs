//! `#[server_only]` and `#[client_only]`.

use syn::{Attribute, Meta};

use crate::errors::Errors;
use crate::syntax::take_one;

/// One of the two worlds.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Server,
    Client,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Server, Self::Client];

    pub fn opposite(self) -> Self {
        match self {
            Self::Server => Self::Client,
            Self::Client => Self::Server,
        }
    }

    /// The word that starts the side's attribute and its registration methods.
    pub fn word(self) -> &'static str {
        match self {
            Self::Server => "server",
            Self::Client => "client",
        }
    }

    /// The name of the context type that exists only on this side.
    pub fn context(self) -> &'static str {
        match self {
            Self::Server => "ServerCx",
            Self::Client => "ClientCx",
        }
    }
}

/// A `#[server_only]` or `#[client_only]` attribute.
pub struct Only {
    pub side: Side,
    pub attribute: Attribute,
}

impl Only {
    /// Removes either attribute from `attributes`.
    pub fn take(attributes: &mut Vec<Attribute>, errors: &mut Errors) -> Option<Self> {
        let [server, client] = Side::BOTH.map(|side| {
            let name = format!("{}_only", side.word());
            let attribute = take_one(attributes, &name, errors)?;
            if !matches!(attribute.meta, Meta::Path(_)) {
                errors.add(&attribute, format!("write `#[{name}]` with no options"));
            }
            Some(Self { side, attribute })
        });
        if let (Some(_), Some(client)) = (&server, &client) {
            return errors.fail(
                &client.attribute,
                "`#[server_only]` and `#[client_only]` exclude each other; for both sides, write neither",
            );
        }
        server.or(client)
    }
}
