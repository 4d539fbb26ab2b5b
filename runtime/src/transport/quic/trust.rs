//! How a client checks who the server is.

use std::sync::Arc;

use rustls::{
    CertificateError, DigitallySignedStruct, OtherError, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime},
};

use super::{certificate::read_certificates, config::provider};
use crate::transport::{Fingerprint, KeyError};

/// The certificate authorities that a client believes, for [`Config::trust`](crate::Config::trust).
#[derive(Clone, Debug)]
pub struct Authorities {
    verifier: Arc<dyn ServerCertVerifier>,
    pub(super) name: Option<String>,
}

impl Authorities {
    /// Those that the operating system believes. On Windows and macOS the system itself checks each
    /// certificate.
    ///
    /// # Errors
    ///
    /// If the system has no verifier and no authorities.
    pub fn system() -> Result<Self, KeyError> {
        // Reading Windows's store is not enough: it fetches most roots only when they are first needed.
        let verifier = rustls_platform_verifier::Verifier::new(provider());
        Ok(Self {
            verifier: Arc::new(verifier.map_err(KeyError::of("the system's authorities"))?),
            name: None,
        })
    }

    /// Those in the contents of a PEM file.
    ///
    /// # Errors
    ///
    /// If it has none.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self, KeyError> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(read_certificates(pem.as_ref())?);
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider());
        Ok(Self {
            verifier: verifier.build().map_err(KeyError::of("the authorities"))?,
            name: None,
        })
    }

    /// The name that the certificate must be for. By default it is the host in the address. A
    /// server that is joined by a lobby code or a fleet's IP address needs one.
    #[must_use]
    pub fn server_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }
}

/// Which servers a client accepts. Each must also prove that it holds its certificate's key.
#[derive(Clone, Debug)]
pub(crate) enum Trust {
    Anyone,
    /// Anyone on this machine. The dialer sees to that, since TLS knows no addresses.
    Loopback,
    /// The key in the invite.
    Pinned(Fingerprint),
    /// The key that the session's first connection found.
    Remembered(Fingerprint),
    Authorities(Authorities),
}

#[derive(Debug)]
pub(super) struct Verifier(pub(super) Trust, pub(super) WebPkiSupportedAlgorithms);

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match &self.0 {
            Trust::Authorities(Authorities { verifier, .. }) => {
                let verdict =
                    verifier.verify_server_cert(certificate, intermediates, name, ocsp, now);
                // A system's verifier has errors of its own, which also mean that it is not trusted.
                verdict.map_err(|error| match error {
                    rustls::Error::InvalidCertificate(_) => error,
                    other => CertificateError::Other(OtherError(Arc::new(other))).into(),
                })
            }
            Trust::Pinned(pin) | Trust::Remembered(pin)
                if Fingerprint::of(certificate)? != *pin =>
            {
                Err(CertificateError::ApplicationVerificationFailure.into())
            }
            Trust::Pinned(_) | Trust::Remembered(_) | Trust::Anyone | Trust::Loopback => {
                Ok(ServerCertVerified::assertion())
            }
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.1)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.1)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.1.supported_schemes()
    }
}
