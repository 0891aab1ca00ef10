//! Checks a server's certificate as libpq does.
//!
//! rustls applies the rules of the public web. They refuse the certificates that PostgreSQL's own
//! manual has people make: version 1, self-signed, or with the host only in the common name.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::BasicConstraints;

#[derive(Debug)]
pub(crate) struct Verifier {
    /// `None` to take any certificate.
    roots: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    pub(crate) fn new(
        roots: Option<Vec<CertificateDer<'static>>>,
        checks_name: bool,
        algorithms: WebPkiSupportedAlgorithms,
    ) -> Self {
        Self { roots, checks_name, algorithms }
    }

    /// Whether the certificate is in date, and is a trusted one or was signed by a trusted authority.
    fn is_vouched_for(
        &self,
        certificate: &Certificate,
        roots: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> bool {
        let (body, signature) = (&certificate.tbs_certificate, certificate.signature.raw_bytes());
        let is_in_date = |it: &Certificate| {
            let validity = it.tbs_certificate.validity;
            (validity.not_before.to_unix_duration().as_secs()
                ..=validity.not_after.to_unix_duration().as_secs())
                .contains(&now.as_secs())
        };
        let has_signed = |root: &Certificate| {
            matches!(root.tbs_certificate.get(), Ok(Some((_, BasicConstraints { ca: true, .. }))))
                && !has_extension(root, rfc5280::ID_CE_NAME_CONSTRAINTS)
                && root.tbs_certificate.subject == body.issuer
                && body
                    .to_der()
                    .is_ok_and(|signed| is_signed_by(root, self.algorithms.all, &signed, signature))
        };
        let mut roots = roots.iter().filter_map(|root| parse(root).ok()).filter(is_in_date);
        is_in_date(certificate)
            && roots.any(|root| {
                root == *certificate || (body.extensions.is_none() && has_signed(&root))
            })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let (certificate, by_web_rules) = (parse(der)?, ParsedCertificate::try_from(der));
        if !self.is_vouched_for(&certificate, roots, now) {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            let parsed = by_web_rules.as_ref().map_err(|_| CertificateError::UnknownIssuer)?;
            verify_server_cert_signed_by_trust_anchor(
                parsed,
                &store,
                intermediates,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checks_name && has_extension(&certificate, rfc5280::ID_CE_SUBJECT_ALT_NAME) {
            verify_server_name(&by_web_rules?, host)?;
        } else if self.checks_name && !has_common_name(&certificate, &host.to_str()) {
            return Err(CertificateError::NotValidForName.into());
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let algorithms =
            self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        match is_signed_by(
            &parse(der)?,
            algorithms.map_or(&[], |(_, algorithms)| algorithms),
            message,
            signed.signature(),
        ) {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = parse(der)?
            .tbs_certificate
            .subject_public_key_info
            .to_der()
            .map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(der: &[u8]) -> Result<Certificate, Error> {
    Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding.into())
}

fn is_signed_by(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = signer.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
    algorithms.iter().any(|algorithm| algorithm.verify_signature(key, message, signature).is_ok())
}

fn has_extension(certificate: &Certificate, id: x509_cert::der::oid::ObjectIdentifier) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().any(|extension| extension.extn_id == id)
}

fn has_common_name(certificate: &Certificate, host: &str) -> bool {
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let attributes = certificate.tbs_certificate.subject.0.iter().flat_map(|name| name.0.iter());
    let mut names = attributes
        .filter(|attribute| attribute.oid == rfc4519::CN)
        .map(|attribute| attribute.value.value());
    names.any(|name| {
        [Some(host), wildcard.as_deref()]
            .iter()
            .flatten()
            .any(|wanted| name.eq_ignore_ascii_case(wanted.as_bytes()))
    })
}
