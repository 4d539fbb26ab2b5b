//! How a server says who it is.

use std::{fmt, sync::Arc};

use ring::digest::{SHA256, digest};
use rustls::{
    pki_types::{CertificateDer, PrivateKeyDer, PrivatePkcs8KeyDer, pem::PemObject},
    server::ParsedCertificate,
    sign::CertifiedKey,
};
use tickwire_schema::text::decode_lossy;

use super::config::{SERVER_NAME, provider};
#[cfg(web)]
use crate::transport::tunnel::StaticKey;
use crate::transport::{Fingerprint, KeyError};

/// A server's certificate chain and private key, for
/// [`Config::certificate`](crate::Config::certificate).
#[derive(Clone)]
pub struct Certificate {
    pub(super) key: Arc<CertifiedKey>,
    fingerprint: Fingerprint,
    /// It follows from the private key, so that a page's invite outlasts a restart too.
    #[cfg(web)]
    pub(super) tunnel_key: StaticKey,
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
        Self::self_signed_by(&Self::new_key()?)
    }

    /// A private key, in PKCS #8.
    pub(crate) fn new_key() -> Result<Vec<u8>, KeyError> {
        Ok(rcgen::KeyPair::generate()
            .map_err(KeyError::of("a new key"))?
            .serialize_der())
    }

    pub(crate) fn self_signed_by(key: &[u8]) -> Result<Self, KeyError> {
        let pair = rcgen::KeyPair::try_from(key).map_err(KeyError::of("the private key"))?;
        let made = rcgen::CertificateParams::new([SERVER_NAME.to_owned()])
            .and_then(|it| it.self_signed(&pair));
        let made = made.map_err(KeyError::of("a new certificate"))?;
        Self::new(
            vec![made.der().clone()],
            PrivatePkcs8KeyDer::from(key.to_vec()).into(),
        )
    }

    pub(super) fn new(
        chain: Vec<CertificateDer<'static>>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, KeyError> {
        let fingerprint = Fingerprint::of(&chain[0]).map_err(KeyError::of("the certificate"))?;
        #[cfg(web)]
        let tunnel_key = StaticKey::derive(key.secret_der());
        let key = CertifiedKey::from_der(chain, key, &provider());
        let key = Arc::new(key.map_err(KeyError::of("this key with this certificate"))?);
        Ok(Self {
            key,
            fingerprint,
            #[cfg(web)]
            tunnel_key,
        })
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

impl Fingerprint {
    pub(super) fn of(certificate: &CertificateDer<'_>) -> Result<Self, rustls::Error> {
        let key = ParsedCertificate::try_from(certificate)?.subject_public_key_info();
        let hash = digest(&SHA256, &key);
        Ok(Self(std::array::from_fn(|index| hash.as_ref()[index])))
    }
}
