//! libpq's `sslmode`, on rustls.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use loadline_sdk::{Error, Params, Result};
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::verify::Verifier;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: &[(&str, Mode)] = &[
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];
const SYSTEM_ROOTS: &str = "system";

#[derive(Clone)]
pub(crate) struct Tls {
    mode: Mode,
    roots: Option<PathBuf>,
    /// The client's certificate and key.
    identity: Option<(PathBuf, PathBuf)>,
}

impl Tls {
    pub(crate) fn new(
        mode: Option<&str>,
        roots: Option<PathBuf>,
        identity: Option<(PathBuf, PathBuf)>,
    ) -> Result<Self> {
        let mut given = Params::default();
        given.set("sslmode", mode);
        // Anyone can get a certificate from a public authority, so only its name means anything.
        let least = roots
            .as_deref()
            .filter(|roots| *roots == Path::new(SYSTEM_ROOTS))
            .map(|_| Mode::VerifyFull);
        let mode = given.choice("sslmode", MODES)?.or(least).unwrap_or(Mode::Prefer);
        if Some(mode) < least {
            return Err(Error::configuration(
                "`sslrootcert` = system needs `sslmode` = verify-full",
            ));
        }
        Ok(Self { mode, roots, identity })
    }

    /// The ways to connect, of which the second is for when the first is refused.
    pub(crate) fn attempts(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        }
    }

    pub(crate) fn connector(&self) -> Result<MakeRustlsConnect> {
        // The other provider adds post-quantum key exchange, and minutes of C compilation.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier::new(
            self.trusted()?,
            self.mode == Mode::VerifyFull,
            provider.signature_verification_algorithms,
        );
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(Error::internal)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(MakeRustlsConnect::new(match &self.identity {
            Some((certificate, key)) => {
                let private =
                    PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
                builder
                    .with_client_auth_cert(certificates(certificate)?, private)
                    .map_err(|error| unreadable(certificate, error))?
            }
            None => builder.with_no_client_auth(),
        }))
    }

    /// As in libpq, a file of roots that exists is used under every mode.
    fn trusted(&self) -> Result<Option<Vec<CertificateDer<'static>>>> {
        let must_verify = self.mode >= Mode::VerifyCa;
        match self.roots.as_deref() {
            Some(roots) if roots == Path::new(SYSTEM_ROOTS) => {
                Ok(Some(rustls_native_certs::load_native_certs().certs))
            }
            Some(roots) if must_verify || roots.exists() => certificates(roots).map(Some),
            None if must_verify => Err(Error::configuration(
                "this `sslmode` verifies the server's certificate, but no root certificate is \
                 given",
            )
            .hint("set `sslrootcert` to the authority's file, or to `system`")),
            _ => Ok(None),
        }
    }
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    CertificateDer::pem_file_iter(file)
        .and_then(Iterator::collect)
        .map_err(|error| unreadable(file, error))
}

fn unreadable(file: &Path, cause: impl std::fmt::Display) -> Error {
    Error::configuration(format!("cannot use the certificate file `{}`: {cause}", file.display()))
}
