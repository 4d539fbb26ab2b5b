//! How a server says who it is.

use std::{fmt, str::FromStr, sync::Arc};

use ring::digest::{SHA256, digest};
use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, pem::PemObject},
    server::ParsedCertificate,
    sign::CertifiedKey,
};
use thiserror::Error;
use tickwire_schema::text::decode_lossy;

use super::config::{SERVER_NAME, provider};

/// A certificate, key or fingerprint cannot be used. The text says why.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{0}")]
pub struct KeyError(pub(crate) String);

impl KeyError {
    pub(crate) fn of<E: fmt::Display>(what: &'static str) -> impl Fn(E) -> Self {
        move |cause| Self(format!("cannot use {what}: {cause}"))
    }
}

/// A server's certificate chain and private key, for
/// [`Config::certificate`](crate::Config::certificate).
#[derive(Clone)]
pub struct Certificate {
    pub(super) key: Arc<CertifiedKey>,
    fingerprint: Fingerprint,
}

impl Certificate {
    /// Reads the contents of two PEM files: the chain, with the server's own certificate first, and
    /// its key. It may be self-signed, so that invites stay good when the server restarts.
    ///
    /// # Errors
    ///
    /// If either is not PEM of its kind, or the key is not the certificate's.
    pub fn from_pem(chain: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let key = PrivateKeyDer::from_pem_slice(decode_lossy(key.as_ref()).as_bytes());
        let key = key.map_err(KeyError::of("the private key"))?;
        Self::new(read_certificates(chain.as_ref())?, key)
    }

    pub(crate) fn self_signed() -> Result<Self, KeyError> {
        let made = rcgen::generate_simple_self_signed([SERVER_NAME.to_owned()]);
        let made = made.map_err(KeyError::of("a new certificate"))?;
        let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
        Self::new(vec![made.cert.der().clone()], key.into())
    }

    fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, KeyError> {
        let fingerprint = Fingerprint::of(&chain[0]).map_err(KeyError::of("the certificate"))?;
        let key = CertifiedKey::from_der(chain, key, &provider());
        let key = Arc::new(key.map_err(KeyError::of("this key with this certificate"))?);
        Ok(Self { key, fingerprint })
    }

    /// What an invite pins it by.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }
}

impl fmt::Debug for Certificate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Certificate({})", self.fingerprint)
    }
}

/// At least one certificate.
pub(super) fn read_certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, KeyError> {
    let all: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(decode_lossy(pem).as_bytes()).collect();
    let all = all.map_err(KeyError::of("the certificate"))?;
    if all.is_empty() {
        return Err(KeyError("there is no `BEGIN CERTIFICATE` section".into()));
    }
    Ok(all)
}

/// The SHA-256 hash of a server's public key, which prints as 64 hex digits.
///
/// A client that joins `ADDRESS#FINGERPRINT` refuses any server that does not hold that key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 32]);

impl Fingerprint {
    pub(super) fn of(certificate: &CertificateDer<'_>) -> Result<Self, rustls::Error> {
        let key = ParsedCertificate::try_from(certificate)?.subject_public_key_info();
        let hash = digest(&SHA256, &key);
        Ok(Self(std::array::from_fn(|index| hash.as_ref()[index])))
    }
}

impl FromStr for Fingerprint {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let bytes = hex::FromHex::from_hex(text.trim());
        (bytes.map(Self)).map_err(|_| KeyError("a fingerprint is 64 hex digits".into()))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}
