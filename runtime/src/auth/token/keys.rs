//! Reads an issuer's public keys, from PEM or from a JSON Web Key Set (RFC 7517).

use std::ops::RangeInclusive;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::{Algorithm, DecodingKey};
use pem::Pem;
use serde_json::Value;
use simple_asn1::ASN1Block;

use crate::KeyError;

/// The length of a P-256 public key in a PEM file. The library takes a key on any curve for one.
const P256_BYTES: usize = 91;

/// The moduli that ring verifies with: 2,048 to 8,192 bits. With another, every token would be
/// refused as forged.
const RSA_BYTES: RangeInclusive<usize> = 256..=1024;

/// One key, which serves one algorithm.
#[derive(Clone)]
pub(super) struct Key {
    /// Its `kid`.
    pub(super) id: Option<String>,
    pub(super) algorithm: Algorithm,
    pub(super) key: DecodingKey,
}

impl Key {
    pub(super) fn new(key: DecodingKey, algorithm: Algorithm) -> Self {
        let id = None;
        Self { id, algorithm, key }
    }
}

pub(super) fn read_pem(text: &str) -> Result<Vec<Key>, KeyError> {
    let sections = pem::parse_many(text).map_err(KeyError::of("the public key"))?;
    // The library passes over a section that has lost its end.
    let cause = match text.matches("-----BEGIN").count() {
        0 => "expected a public key, and there is no `-----BEGIN PUBLIC KEY-----` line",
        begun if begun != sections.len() => "a key has no `-----END PUBLIC KEY-----` line",
        _ => return sections.iter().map(read_section).collect(),
    };
    Err(KeyError(cause.into()))
}

fn read_section(section: &Pem) -> Result<Key, KeyError> {
    let tag = section.tag();
    if !tag.ends_with("PUBLIC KEY") {
        let cause = format!("expected a public key, and this is `BEGIN {tag}`");
        return Err(KeyError(cause));
    }
    let (text, der) = (pem::encode(section), section.contents());
    let pem = text.as_bytes();
    if let (Ok(key), P256_BYTES) = (DecodingKey::from_ec_pem(pem), der.len()) {
        Ok(Key::new(key, Algorithm::ES256))
    } else if let Ok(key) = DecodingKey::from_ed_pem(pem) {
        Ok(Key::new(key, Algorithm::EdDSA))
    } else if let (Ok(_), Some([modulus, exponent])) =
        (DecodingKey::from_rsa_pem(pem), rsa_numbers(der))
    {
        let key = rsa(&modulus, &exponent).map_err(KeyError)?;
        Ok(Key::new(key, Algorithm::RS256))
    } else {
        Err(KeyError(
            "expected a P-256, Ed25519 or RSA public key".into(),
        ))
    }
}

/// The modulus and exponent of a key in PKCS #1, bare or inside a `SubjectPublicKeyInfo`.
fn rsa_numbers(der: &[u8]) -> Option<[Vec<u8>; 2]> {
    let fields = |der: &[u8]| match simple_asn1::from_der(der).ok()?.pop()? {
        ASN1Block::Sequence(_, fields) => Some(fields),
        _ => None,
    };
    let mut numbers = fields(der)?;
    if let [_, ASN1Block::BitString(_, _, inner)] = &numbers[..] {
        numbers = fields(inner)?;
    }
    match &numbers[..] {
        [ASN1Block::Integer(_, n), ASN1Block::Integer(_, e)] => {
            Some([n, e].map(|it| it.to_bytes_be().1))
        }
        _ => None,
    }
}

fn rsa(modulus: &[u8], exponent: &[u8]) -> Result<DecodingKey, String> {
    // Some issuers keep the zero that marks a number as positive, which ring refuses.
    let [modulus, exponent] =
        [modulus, exponent].map(|it| &it[it.iter().take_while(|&&byte| byte == 0).count()..]);
    if !RSA_BYTES.contains(&modulus.len()) {
        let unused = modulus.first().map_or(0, |it| it.leading_zeros() as usize);
        let bits = modulus.len() * 8 - unused;
        let flaw = match modulus.len() < *RSA_BYTES.start() {
            true => "short",
            false => "long",
        };
        return Err(format!(
            "an RSA key of {bits} bits is too {flaw}; it needs 2048 to 8192"
        ));
    }
    Ok(DecodingKey::from_rsa_raw_components(modulus, exponent))
}

pub(super) fn read_jwks(text: &str) -> Result<Vec<Key>, KeyError> {
    let json: Value = serde_json::from_str(text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1));
        // These come with text that is pasted from a web page, and are hard to see.
        let hint = match line.unwrap_or_default() {
            line if line.contains(['“', '”']) => "; this line has curly quotes",
            line if line.contains('\u{A0}') => "; this line has a no-break space",
            _ => "",
        };
        KeyError(format!("the JWKS is not JSON: {error}{hint}"))
    })?;
    let listed = match &json["keys"] {
        Value::Array(keys) => &keys[..],
        _ if json["kty"].is_string() => std::slice::from_ref(&json),
        _ if json["jwks_uri"].is_string() => {
            let cause = "this describes an issuer; its keys are the file at its `jwks_uri`";
            return Err(KeyError(cause.into()));
        }
        _ => return Err(KeyError("a JWKS needs a list named `keys`".into())),
    };
    let mut keys = Vec::new();
    for (number, jwk) in (1..).zip(listed) {
        let id = jwk["kid"].as_str();
        let key = read_jwk(jwk).map_err(|cause| match id {
            Some(id) => KeyError(format!("the key {id:?}: {cause}")),
            None => KeyError(format!("key {number}: {cause}")),
        })?;
        let id = id.map(str::to_owned);
        keys.extend(key.map(|key| Key { id, ..key }));
    }
    if keys.is_empty() {
        let cause = "the JWKS has no RSA, P-256, P-384 or Ed25519 key for signatures";
        return Err(KeyError(cause.into()));
    }
    Ok(keys)
}

/// `None` for a key that is for encryption or of an unknown kind. Issuers list those too, and the
/// RFC has a reader pass over them.
fn read_jwk(jwk: &Value) -> Result<Option<Key>, String> {
    use Algorithm::{ES256, ES384, EdDSA, PS256, PS384, PS512, RS256, RS384, RS512};

    if jwk.get("d").or(jwk.get("k")).is_some() {
        return Err("expected a public key, and this one can sign".into());
    }
    let text = |name: &str| jwk[name].as_str();
    let operations = jwk["key_ops"].as_array();
    if text("use").is_some_and(|it| it != "sig")
        || operations.is_some_and(|all| !all.iter().any(|it| it == "verify"))
    {
        return Ok(None);
    }
    let bytes = |name: &str| {
        let digits = text(name).ok_or_else(|| format!("it has no `{name}`"))?;
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(digits.trim_end_matches('='));
        bytes.map_err(|_| format!("its `{name}` is not base64url"))
    };
    let coordinate = |name: &str, length: usize| match bytes(name)? {
        bytes if bytes.len() == length => Ok(bytes),
        _ => Err(format!("its `{name}` is not {length} bytes long")),
    };
    let point = |length| -> Result<_, String> {
        const UNCOMPRESSED: u8 = 4;
        let (x, y) = (coordinate("x", length)?, coordinate("y", length)?);
        Ok(DecodingKey::from_ec_der(
            &[vec![UNCOMPRESSED], x, y].concat(),
        ))
    };
    let (key, algorithm) = match (text("kty").ok_or("it has no `kty`")?, text("crv")) {
        ("RSA", _) => match text("alg").map_or(Ok(RS256), str::parse) {
            Ok(algorithm @ (RS256 | RS384 | RS512 | PS256 | PS384 | PS512)) => {
                (rsa(&bytes("n")?, &bytes("e")?)?, algorithm)
            }
            _ => return Ok(None),
        },
        ("EC", Some("P-256")) => (point(32)?, ES256),
        ("EC", Some("P-384")) => (point(48)?, ES384),
        ("OKP", Some("Ed25519")) => (DecodingKey::from_ed_der(&coordinate("x", 32)?), EdDSA),
        _ => return Ok(None),
    };
    Ok(Some(Key::new(key, algorithm)))
}
