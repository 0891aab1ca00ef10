//! libpq's options for TLS, on rustls.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use loadline_sdk::{Error, Result};
use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::chain::{RevocationList, Trust};
use super::settings::Settings;
use super::verify::Verifier;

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
const NEGOTIATIONS: &[(&str, SslNegotiation)] =
    &[("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
/// Each version of TLS 1, with its minor number.
const VERSIONS: &[(&str, u8)] = &[("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
const SYSTEM_ROOTS: &str = "system";

#[derive(Clone)]
pub(crate) struct Tls {
    mode: Mode,
    pub(super) negotiation: SslNegotiation,
    minor_versions: RangeInclusive<u8>,
    sends_host_name: bool,
    roots: Option<PathBuf>,
    revocation_file: Option<PathBuf>,
    revocation_folder: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Tls {
    pub(super) fn read(settings: &Settings) -> Result<Self> {
        // Anyone can get a certificate from a public authority, so only its name means anything.
        let trusts_system = settings.text("sslrootcert") == Some(SYSTEM_ROOTS);
        let usual = if trusts_system { Mode::VerifyFull } else { Mode::Prefer };
        let mode = settings.choice("sslmode", MODES)?.unwrap_or(usual);
        if trusts_system && mode < Mode::VerifyFull {
            return Err(settings.refusal("sslrootcert", "= system needs `sslmode` = verify-full"));
        }
        let negotiation = settings.choice("sslnegotiation", NEGOTIATIONS)?;
        if negotiation == Some(SslNegotiation::Direct) && mode < Mode::Require {
            return Err(settings.refusal("sslnegotiation", "= direct needs `sslmode` = require"));
        }
        let lowest = settings.choice("ssl_min_protocol_version", VERSIONS)?.unwrap_or(2).max(2);
        let highest = settings.choice("ssl_max_protocol_version", VERSIONS)?.unwrap_or(3);
        if highest < lowest {
            let problem = format!("must be at least TLSv1.{lowest}");
            return Err(settings.refusal("ssl_max_protocol_version", &problem));
        }
        let sends_certificate =
            settings.choice("sslcertmode", &[("disable", false), ("allow", true)])?.unwrap_or(true);
        let revocation_folder = settings.text("sslcrldir").map(PathBuf::from);
        Ok(Self {
            mode,
            negotiation: negotiation.unwrap_or(SslNegotiation::Postgres),
            minor_versions: lowest..=highest,
            sends_host_name: settings.text("sslsni").is_none_or(|value| value.starts_with('1')),
            roots: settings.file("sslrootcert", ".postgresql/root.crt"),
            revocation_file: match revocation_folder {
                Some(_) => settings.text("sslcrl").map(PathBuf::from),
                None => settings.file("sslcrl", ".postgresql/root.crl"),
            },
            revocation_folder,
            certificate: settings
                .file("sslcert", ".postgresql/postgresql.crt")
                .filter(|_| sends_certificate),
            key: settings.file("sslkey", ".postgresql/postgresql.key"),
        })
    }

    /// The ways to connect, of which the second is for when the first is refused.
    pub(crate) fn attempts(&self) -> (SslMode, Option<SslMode>) {
        match self.mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Require)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => (SslMode::Require, None),
        }
    }

    /// The driver wants a connector even for plain text, and then no file is read.
    pub(crate) fn connector(&self, way: SslMode) -> Result<MakeRustlsConnect> {
        let is_used = way != SslMode::Disable;
        // The other provider adds post-quantum key exchange, and minutes of C compilation.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier {
            trust: if is_used { self.trust()? } else { None },
            checks_name: self.mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let identity = if is_used { self.identity(&provider)? } else { None };
        let versions: Vec<_> = [(2, &TLS12), (3, &TLS13)]
            .into_iter()
            .filter(|(minor, _)| self.minor_versions.contains(minor))
            .map(|(_, version)| version)
            .collect();
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)
            .map_err(Error::internal)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match identity {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = self.sends_host_name;
        if self.negotiation == SslNegotiation::Direct {
            config.alpn_protocols = vec![b"postgresql".to_vec()];
        }
        Ok(MakeRustlsConnect::new(config))
    }

    /// The client's certificate and key. As in libpq, a certificate that is not there is not sent.
    fn identity(&self, provider: &CryptoProvider) -> Result<Option<CertifiedKey>> {
        let Some(certificate) = self.certificate.as_ref().filter(|file| file.exists()) else {
            return Ok(None);
        };
        let file = self.key.as_ref().ok_or_else(|| {
            Error::configuration("`sslcert` is given without its key").hint("set `sslkey`")
        })?;
        let key = PrivateKeyDer::from_pem_file(file).map_err(|error| {
            unusable("sslkey", file, error)
                .hint("give a PEM key that is not encrypted: `sslpassword` is not supported")
        })?;
        let key = provider.key_provider.load_private_key(key);
        let key = key.map_err(|error| unusable("sslkey", file, error))?;
        // rustls would compare the two, but cannot read a certificate of version 1.
        Ok(Some(CertifiedKey::new(read_all("sslcert", certificate)?, key)))
    }

    /// As in libpq, a file of roots that exists is used under every mode.
    fn trust(&self) -> Result<Option<Trust>> {
        let must_verify = self.mode >= Mode::VerifyCa;
        let roots = match self.roots.as_deref() {
            Some(roots) if roots == Path::new(SYSTEM_ROOTS) => {
                rustls_native_certs::load_native_certs().certs
            }
            Some(roots) if must_verify || roots.exists() => read_all("sslrootcert", roots)?,
            None if must_verify => {
                return Err(Error::configuration(
                    "this `sslmode` verifies the server's certificate, but no root certificate is \
                     given",
                )
                .hint("set `sslrootcert` to the authority's file, or to `system`"));
            }
            _ => return Ok(None),
        };
        Ok(Some(Trust { roots, revocations: self.revocations()? }))
    }

    fn revocations(&self) -> Result<Vec<RevocationList>> {
        let mut files: Vec<_> =
            self.revocation_file.iter().map(|file| ("sslcrl", file.clone())).collect();
        if let Some(folder) = &self.revocation_folder {
            let entries =
                folder.read_dir().map_err(|error| unusable("sslcrldir", folder, error))?;
            let lists = entries.flatten().map(|entry| entry.path()).filter(|it| is_hashed_list(it));
            files.extend(lists.map(|file| ("sslcrldir", file)));
            if files.is_empty() {
                return Err(unusable("sslcrldir", folder, "it holds no revocation list")
                    .hint("run `openssl rehash` on it"));
            }
        }
        let mut lists = Vec::new();
        for (option, file) in files {
            for der in read_all::<CertificateRevocationListDer<'_>>(option, &file)? {
                lists.push(RevocationList::parse(&der).map_err(|error| {
                    unusable(option, &file, error).hint("give a revocation list of version 2")
                })?);
            }
        }
        Ok(lists)
    }
}

/// `openssl rehash` gives revocation lists names such as `9d66eef0.r0`.
fn is_hashed_list(file: &Path) -> bool {
    let number = file.extension().and_then(|ending| ending.to_str()?.strip_prefix('r'));
    number.is_some_and(|number| number.parse::<u32>().is_ok())
}

/// Everything of one kind in a PEM file, of which there must be something.
fn read_all<T: PemObject>(option: &str, file: &Path) -> Result<Vec<T>> {
    match T::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(all) if all.is_empty() => {
            Err(unusable(option, file, "it has no PEM section of its kind"))
        }
        read => read.map_err(|error| unusable(option, file, error)),
    }
}

fn unusable(option: &str, file: &Path, cause: impl Display) -> Error {
    Error::configuration(format!("cannot use `{}` as `{option}`: {cause}", file.display()))
}
