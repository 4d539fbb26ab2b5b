//! Signed, expiring tokens that say who a player is, to one server.
//!
//! A token is a JWT with the claims `sub` (the player's id), `aud` (the server's name) and `exp`, so
//! a login service in any language can make one. The server needs only the public key: see
//! [`Admission::tokens`](crate::Admission::tokens). Tokens expire by the calendar, even in a
//! session that runs in virtual time.

mod keys;

use std::{fmt, path::Path, time::SystemTime};

use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, errors::ErrorKind};
use pem::{EncodeConfig, LineEnding, Pem};
use rcgen::{KeyPair, PublicKeyData};
use serde_json::{Value, json};
use tickwire_schema::text::{self, FileKind};

use self::keys::Key;
use crate::{Denial, Identity, KeyError};

const MAX_TOKEN_BYTES: usize = 8 * 1024;

/// The seconds by which the clocks of a token's issuer and of the server may differ.
const LEEWAY: u64 = 5;

/// In seconds this is the year 5138, and in milliseconds 1973. So a later time is in milliseconds,
/// and a token with it would never expire.
const LATEST_TIME: u64 = 100_000_000_000;

/// A shorter secret could be guessed from one token.
const MIN_SECRET_BYTES: usize = 32;

/// Checks tokens, with one of an issuer's keys or with several, so that they can rotate.
///
/// A token whose header has a `kid` is tried with the keys that have that id, or none. Any other is
/// tried with all. Each key accepts only its own algorithm, whatever a token's header says.
///
/// ```
/// # use std::time::{Duration, SystemTime};
/// # use tickwire::token::SigningKey;
/// let (old, new) = (SigningKey::generate()?, SigningKey::generate()?);
/// let both = old.verifying_key().or(new.verifying_key());
/// let token = new.sign("ada", "eu-1", SystemTime::now() + Duration::from_secs(60))?;
/// assert_eq!(both.verify(&token, "eu-1")?, "ada");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct VerifyingKey {
    keys: Vec<Key>,
    pub(crate) issuer: Option<String>,
}

impl VerifyingKey {
    fn new(keys: Vec<Key>) -> Self {
        Self { keys, issuer: None }
    }

    /// Reads the contents of a PEM file of public keys: P-256 for ES256, Ed25519 for EdDSA, or RSA
    /// of 2,048 to 8,192 bits for RS256.
    ///
    /// # Errors
    ///
    /// If it has no key, or one that is none of those.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        keys::read_pem(&text::decode_lossy(pem.as_ref())).map(Self::new)
    }

    /// Reads a JSON Web Key Set, as an issuer serves it at its `jwks_uri`. It takes the RSA, P-256,
    /// P-384 and Ed25519 keys that are for signatures, and passes over the rest. An RSA key is for
    /// RS256 unless its `alg` says otherwise.
    ///
    /// # Errors
    ///
    /// If it has no such key, or one that is damaged, too short or private.
    pub fn from_jwks(json: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let text = text::decode(json.as_ref()).map_err(KeyError::of("the JWKS"))?;
        keys::read_jwks(&text).map(Self::new)
    }

    /// Reads a file of up to 1 MiB, in [PEM](Self::from_pem) or as a [JWKS](Self::from_jwks).
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is neither. The message names the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, KeyError> {
        let name = path.as_ref().display();
        let bytes = FileKind::KEYS.read(&path);
        let bytes = bytes.map_err(|cause| KeyError(format!("cannot read {name}: {cause}")))?;
        let keys = match text::decode(&bytes) {
            Ok(text) if text.contains("-----BEGIN") => keys::read_pem(&text),
            Ok(text) if text.contains('{') => keys::read_jwks(&text),
            Ok(_) => Err(KeyError(
                "expected `-----BEGIN PUBLIC KEY-----` or a JWKS".into(),
            )),
            Err(flaw) => Err(KeyError(format!("expected PEM or a JWKS; {flaw}"))),
        };
        keys.map(Self::new)
            .map_err(|cause| KeyError(format!("{name}: {cause}")))
    }

    /// Accepts the tokens of `other`'s keys too. There is one [`issuer`](Self::issuer) for all: this
    /// one's, or else `other`'s.
    #[must_use]
    pub fn or(mut self, other: Self) -> Self {
        self.keys.extend(other.keys);
        self.issuer = self.issuer.or(other.issuer);
        self
    }

    /// Accepts only tokens whose `iss` is exactly this. A service that signs for many customers with
    /// the same keys tells them apart by it.
    #[must_use]
    pub fn issuer(mut self, issuer: impl Into<String>) -> Self {
        self.issuer = Some(issuer.into());
        self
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
        let key = Key::new(DecodingKey::from_secret(secret), Algorithm::HS256);
        Ok(Self::new(vec![key]))
    }

    /// Gives the id of the player that a token is for.
    ///
    /// # Errors
    ///
    /// If it is unreadable, forged, expired, from another issuer, or not for `server`.
    pub fn verify(&self, token: &str, server: &str) -> Result<String, Denial> {
        if token.len() > MAX_TOKEN_BYTES {
            return Err(Denial::TokenMalformed);
        }
        let claims = self.decode(token.trim(), server)?;
        if (self.issuer.as_ref()).is_some_and(|issuer| claims["iss"] != **issuer) {
            return Err(Denial::TokenFromOtherIssuer);
        }
        let time = |name: &str| match claims.get(name).map_or(Some(0.0), Value::as_f64) {
            Some(time) if time > LATEST_TIME as f64 => Err(Denial::TokenInMilliseconds),
            Some(time) if time >= 0.0 => Ok(time as u64),
            _ => Err(Denial::TokenMalformed),
        };
        time("exp")?;
        // The library would pass over an `nbf` that it cannot read.
        if time("nbf")? > jsonwebtoken::get_current_timestamp() + LEEWAY {
            return Err(Denial::TokenEarly);
        }
        let id = claims["sub"].as_str().ok_or(Denial::TokenMalformed)?;
        Ok(Identity::check(id)?.to_owned())
    }

    /// The claims of a token that one of the keys signed, for `server`, and that has not expired.
    fn decode(&self, token: &str, server: &str) -> Result<Value, Denial> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| Denial::TokenMalformed)?;
        let may_have_signed =
            |key: &&Key| key.id.is_none() || header.kid.is_none() || key.id == header.kid;
        let mut denial = Denial::TokenKeyUnknown;
        for Key { key, algorithm, .. } in self.keys.iter().filter(may_have_signed) {
            let mut rules = Validation::new(*algorithm);
            rules.set_required_spec_claims(&["sub", "aud", "exp"]);
            rules.set_audience(&[server]);
            rules.leeway = LEEWAY;
            match jsonwebtoken::decode(token, key, &rules).map_err(|it| it.into_kind()) {
                Ok(decoded) => return Ok(decoded.claims),
                Err(ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm) => {
                    denial = Denial::TokenForged;
                }
                Err(ErrorKind::ExpiredSignature) => return Err(Denial::TokenExpired),
                Err(ErrorKind::InvalidAudience) => return Err(Denial::TokenForOtherServer),
                Err(_) => return Err(Denial::TokenMalformed),
            }
        }
        Err(denial)
    }
}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let algorithms: Vec<_> = self.keys.iter().map(|it| it.algorithm).collect();
        f.debug_struct("VerifyingKey")
            .field("algorithms", &algorithms)
            .field("issuer", &self.issuer)
            .finish()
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
        let section = pem::parse(text::decode_lossy(pem.as_ref())).ok();
        let pair = section.and_then(|it| KeyPair::try_from(it.contents()).ok());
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
        let key = DecodingKey::from_ec_der(self.0.public_key_raw());
        VerifyingKey::new(vec![Key::new(key, Algorithm::ES256)])
    }

    /// A token that lets `player` into the server named `server`, until `expiry`.
    ///
    /// # Errors
    ///
    /// If no server would take the player's id or the expiry, or the system gives no random numbers.
    pub fn sign(&self, player: &str, server: &str, expiry: SystemTime) -> Result<String, KeyError> {
        Identity::check(player).map_err(KeyError::of("this player"))?;
        let expiry = expiry
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default();
        if expiry.as_secs() > LATEST_TIME {
            return Err(KeyError("a token cannot last beyond the year 5138".into()));
        }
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
