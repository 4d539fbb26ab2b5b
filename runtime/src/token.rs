//! Signed, expiring tokens that say who a player is, to one server.
//!
//! A token is a JWT with the claims `sub` (the player's id), `aud` (the server's name) and `exp`, so
//! a login service in any language can make one. The server needs only the public key: see
//! [`Admission::tokens`](crate::Admission::tokens). Tokens expire by the calendar, even in a
//! session that runs in virtual time.

use std::{fmt, time::SystemTime};

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use pem::{EncodeConfig, LineEnding, Pem};
use rcgen::{KeyPair, PublicKeyData};
use serde_json::{Value, json};

use crate::{Denial, Identity, KeyError, transport::without_bom};

const MAX_TOKEN_BYTES: usize = 8 * 1024;

/// The seconds by which the clocks of a token's issuer and of the server may differ.
const LEEWAY: u64 = 5;

/// The length of a P-256 public key in a PEM file. The library takes a key on any curve for one.
const P256_BYTES: usize = 91;

/// A shorter secret could be guessed from one token.
const MIN_SECRET_BYTES: usize = 32;

/// Checks tokens. It accepts only the algorithm of its own kind, whatever a token's header says.
#[derive(Clone)]
pub struct VerifyingKey {
    key: DecodingKey,
    algorithm: Algorithm,
}

impl VerifyingKey {
    /// Reads the contents of a PEM public key: P-256 for ES256, Ed25519 for EdDSA, or RSA for RS256.
    ///
    /// # Errors
    ///
    /// If it is none of those.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let pem = without_bom(pem.as_ref());
        let section = pem::parse(pem).map_err(KeyError::of("the public key"))?;
        if !section.tag().ends_with("PUBLIC KEY") {
            let cause = format!(
                "expected a public key, and this is `BEGIN {}`",
                section.tag()
            );
            return Err(KeyError(cause));
        }
        let (key, algorithm) = (DecodingKey::from_ec_pem(pem).map(|key| (key, Algorithm::ES256)))
            .or_else(|_| DecodingKey::from_ed_pem(pem).map(|key| (key, Algorithm::EdDSA)))
            .or_else(|_| DecodingKey::from_rsa_pem(pem).map(|key| (key, Algorithm::RS256)))
            .ok()
            .filter(|(_, kind)| *kind != Algorithm::ES256 || section.contents().len() == P256_BYTES)
            .ok_or_else(|| KeyError("expected a P-256, Ed25519 or RSA public key".into()))?;
        Ok(Self { key, algorithm })
    }

    /// A secret that is shared with the issuer, for HS256. Whoever has it can make tokens, so keep
    /// it out of a game that players host.
    ///
    /// # Errors
    ///
    /// If it is under 32 bytes.
    pub fn from_secret(secret: &[u8]) -> Result<Self, KeyError> {
        if secret.len() < MIN_SECRET_BYTES {
            return Err(KeyError(format!(
                "a secret needs {MIN_SECRET_BYTES} bytes or more"
            )));
        }
        let (key, algorithm) = (DecodingKey::from_secret(secret), Algorithm::HS256);
        Ok(Self { key, algorithm })
    }

    /// Gives the id of the player that a token is for.
    ///
    /// # Errors
    ///
    /// If it is unreadable, forged, expired, or not for `server`.
    pub fn verify(&self, token: &str, server: &str) -> Result<String, Denial> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(Denial::TokenMalformed);
        }
        let mut rules = Validation::new(self.algorithm);
        rules.set_required_spec_claims(&["sub", "aud", "exp"]);
        rules.set_audience(&[server]);
        (rules.leeway, rules.validate_nbf) = (LEEWAY, true);
        let decoded = jsonwebtoken::decode::<Value>(token.trim(), &self.key, &rules);
        let claims = decoded.map_err(|error| match error.kind() {
            ErrorKind::ExpiredSignature => Denial::TokenExpired,
            ErrorKind::ImmatureSignature => Denial::TokenEarly,
            ErrorKind::InvalidAudience => Denial::TokenForOtherServer,
            ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => Denial::TokenForged,
            _ => Denial::TokenMalformed,
        })?;
        // The library passes over an `nbf` that it cannot read.
        let is_readable = |time: &Value| time.as_f64().is_some_and(|time| time >= 0.0);
        let id = claims.claims["sub"].as_str();
        let id = id.filter(|_| claims.claims.get("nbf").is_none_or(is_readable));
        Ok(Identity::check(id.ok_or(Denial::TokenMalformed)?)?.to_owned())
    }
}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "VerifyingKey({:?})", self.algorithm)
    }
}

/// Makes ES256 tokens: in a login service, or for development. It never belongs in a player's game.
pub struct SigningKey(KeyPair);

impl SigningKey {
    /// A new, random key.
    ///
    /// # Errors
    ///
    /// If the system gives no random numbers.
    pub fn generate() -> Result<Self, KeyError> {
        let pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256);
        pair.map(Self).map_err(KeyError::of("a new key"))
    }

    /// Reads the contents of a PEM file with a P-256 private key in PKCS #8.
    ///
    /// # Errors
    ///
    /// If it is not one.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let section =
            pem::parse(without_bom(pem.as_ref())).map_err(KeyError::of("the private key"))?;
        let pair = KeyPair::try_from(section.contents()).ok();
        pair.filter(|pair| pair.is_compatible(&rcgen::PKCS_ECDSA_P256_SHA256))
            .map(Self)
            .ok_or_else(|| KeyError("expected a P-256 key under `BEGIN PRIVATE KEY`".into()))
    }

    /// The private key, for [`from_pem`](Self::from_pem).
    pub fn to_pem(&self) -> String {
        encode("PRIVATE KEY", self.0.serialize_der())
    }

    /// The public key, for [`VerifyingKey::from_pem`].
    pub fn public_pem(&self) -> String {
        encode("PUBLIC KEY", self.0.subject_public_key_info())
    }

    /// The key that checks this one's tokens.
    pub fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey {
            key: DecodingKey::from_ec_der(self.0.public_key_raw()),
            algorithm: Algorithm::ES256,
        }
    }

    /// A token that lets `player` into the server named `server`, until `expiry`.
    ///
    /// # Errors
    ///
    /// If no server would take the player's id, or the system gives no random numbers.
    pub fn sign(&self, player: &str, server: &str, expiry: SystemTime) -> Result<String, KeyError> {
        Identity::check(player).map_err(KeyError::of("this player"))?;
        let expiry = expiry
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default();
        let claims = json!({ "sub": player, "aud": server, "exp": expiry.as_secs() });
        let key = EncodingKey::from_ec_der(self.0.serialized_der());
        let token = jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims, &key);
        token.map_err(KeyError::of("the private key"))
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SigningKey(..)")
    }
}

fn encode(tag: &str, der: Vec<u8>) -> String {
    let config = EncodeConfig::new().set_line_ending(LineEnding::LF);
    pem::encode_config(&Pem::new(tag, der), config)
}
