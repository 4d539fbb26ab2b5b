//! How a client's match has ended, if not in good order.

use std::fmt;

use tickwire::{Reason, Status};

/// A client was refused, or lost its server.
#[derive(Debug)]
pub struct Parting {
    address: String,
    has_joined: bool,
    reason: Reason,
}

impl Parting {
    /// Gives whether a client's match goes on. A server that closes in good order is no failure.
    pub fn check(status: Status, address: &str) -> Result<bool, Self> {
        let (has_joined, reason) = match status {
            Status::Disconnected(Reason::ServerClosed | Reason::Shutdown(_)) => return Ok(false),
            Status::Disconnected(reason) => (true, reason),
            Status::Refused(reason) => (false, reason),
            _ => return Ok(true),
        };
        let address = address.to_owned();
        Err(Self {
            address,
            has_joined,
            reason,
        })
    }

    #[cfg(not(target_family = "wasm"))]
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({ "joined": self.has_joined, "reason": self.reason.to_string() })
    }
}

impl fmt::Display for Parting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.has_joined {
            "lost"
        } else {
            "cannot join"
        };
        write!(f, "{what} {}: {}", self.address, self.reason)
    }
}

impl std::error::Error for Parting {}
