//! Checks a server's certificate as libpq does.
//!
//! rustls applies the rules of the public web. They refuse the certificates that PostgreSQL's own
//! manual has people make: version 1, self-signed, or with the host only in the common name.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_name;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use x509_cert::Certificate;
use x509_cert::der::Encode;
use x509_cert::der::oid::db::rfc4519;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use super::chain::{Trust, bad_encoding, is_signed_by, parse};

#[derive(Debug)]
pub(super) struct Verifier {
    /// `None` to take any certificate.
    pub(super) trust: Option<Trust>,
    pub(super) checks_name: bool,
    pub(super) algorithms: WebPkiSupportedAlgorithms,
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
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        trust.verify(der, intermediates, self.algorithms.all, now)?;
        let by_web_rules = || verify_server_name(&ParsedCertificate::try_from(der)?, host);
        if self.checks_name && by_web_rules().is_err() && !names_host(&parse(der)?, host)? {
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
        let key =
            parse(der)?.tbs_certificate.subject_public_key_info.to_der().map_err(bad_encoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// libpq's wider rule: an address may be written as a DNS name, and the common name counts unless
/// there is an alternative name of the host's own kind.
fn names_host(certificate: &Certificate, host: &ServerName<'_>) -> Result<bool, CertificateError> {
    let body = &certificate.tbs_certificate;
    let alternatives = body.get::<SubjectAltName>().map_err(bad_encoding)?;
    let alternatives = alternatives.map(|(_, names)| names.0).unwrap_or_default();
    let is_address = matches!(host, ServerName::IpAddress(_));
    let mut has_own_kind = false;
    let mut names = Vec::new();
    for alternative in &alternatives {
        match alternative {
            GeneralName::DnsName(name) => {
                has_own_kind |= !is_address;
                names.push(name.as_bytes());
            }
            GeneralName::IpAddress(_) => has_own_kind |= is_address,
            _ => {}
        }
    }
    if !has_own_kind {
        let attributes = body.subject.0.iter().flat_map(|name| name.0.iter());
        names.extend(attributes.filter(|it| it.oid == rfc4519::CN).map(|it| it.value.value()));
    }
    let host = host.to_str();
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let wanted = [Some(&*host), wildcard.as_deref()];
    let is_wanted =
        |name: &&[u8]| wanted.iter().flatten().any(|it| name.eq_ignore_ascii_case(it.as_bytes()));
    Ok(names.iter().any(is_wanted))
}
