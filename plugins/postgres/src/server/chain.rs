//! Checks that a server's certificate leads to a trusted root, and that none on the way is revoked.
//!
//! webpki does this for the certificates of the public web. It refuses two kinds that PostgreSQL's
//! own manual has people make: those of version 1, and those that are marked as an authority.

use std::sync::Arc;

use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm, UnixTime};
use rustls::{CertificateError, OtherError};
use webpki::{
    CertRevocationList, EndEntityCert, ExpirationPolicy, KeyUsage, OwnedCertRevocationList,
    RevocationOptionsBuilder, anchor_from_trusted_cert,
};
use x509_cert::Certificate;
use x509_cert::certificate::Version;
use x509_cert::crl::CertificateList;
use x509_cert::der::oid::db::rfc5280;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{self, BasicConstraints, ExtendedKeyUsage};
use x509_cert::time::Time;

pub(super) type Algorithms<'a> = &'a [&'a dyn SignatureVerificationAlgorithm];

/// The most authorities that may stand above a certificate.
const LONGEST_CHAIN: usize = 8;

#[derive(Debug)]
pub(super) struct Trust {
    pub(super) roots: Vec<CertificateDer<'static>>,
    /// If there are any, each authority on the way must have one.
    pub(super) revocations: Vec<RevocationList>,
}

/// A list as each of the two checks reads it.
#[derive(Debug)]
pub(super) struct RevocationList {
    for_webpki: CertRevocationList<'static>,
    fields: CertificateList,
}

impl RevocationList {
    pub(super) fn parse(der: &[u8]) -> Result<Self, Box<dyn std::error::Error>> {
        Ok(Self {
            for_webpki: OwnedCertRevocationList::from_der(der)?.into(),
            fields: CertificateList::from_der(der)?,
        })
    }
}

/// The certificates that are in date, and from which a chain may be built.
struct Chain<'a> {
    anchors: Vec<CertificateDer<'a>>,
    intermediates: Vec<CertificateDer<'a>>,
    revocations: &'a [RevocationList],
    algorithms: Algorithms<'a>,
    now: UnixTime,
}

impl Trust {
    pub(super) fn verify(
        &self,
        der: &CertificateDer<'_>,
        sent: &[CertificateDer<'_>],
        algorithms: Algorithms<'_>,
        now: UnixTime,
    ) -> Result<(), CertificateError> {
        let certificate = parse(der)?;
        if !is_in_date(&certificate, now) {
            return Err(CertificateError::Expired);
        }
        let chain = self.chain(sent, algorithms, now);
        if chain.anchors.contains(der) {
            Ok(())
        } else if is_beyond_webpki(&certificate) {
            chain.verify_by_climbing(certificate)
        } else {
            chain.verify_with_webpki(der).map_err(|error| match error {
                webpki::Error::UnknownIssuer => CertificateError::UnknownIssuer,
                webpki::Error::CertRevoked => CertificateError::Revoked,
                webpki::Error::UnknownRevocationStatus => CertificateError::UnknownRevocationStatus,
                other => CertificateError::Other(OtherError(Arc::new(other))),
            })
        }
    }

    fn chain<'a>(
        &'a self,
        sent: &[CertificateDer<'a>],
        algorithms: Algorithms<'a>,
        now: UnixTime,
    ) -> Chain<'a> {
        let current = |all: &[CertificateDer<'a>]| -> Vec<_> {
            let parsed = all.iter().filter_map(|der| Some((der.clone(), parse(der).ok()?)));
            parsed.filter(|(_, it)| is_in_date(it, now)).collect()
        };
        let roots = current(&self.roots);
        let mut chain = Chain {
            anchors: Vec::new(),
            intermediates: current(sent).into_iter().map(|(der, _)| der).collect(),
            revocations: &self.revocations,
            algorithms,
            now,
        };
        for (der, root) in &roots {
            // The chain must go on past a trusted intermediate, whose issuer may have revoked it.
            let body = &root.tbs_certificate;
            let goes_on = !self.revocations.is_empty()
                && body.issuer != body.subject
                && roots.iter().any(|(_, it)| it.tbs_certificate.subject == body.issuer);
            if goes_on { &mut chain.intermediates } else { &mut chain.anchors }.push(der.clone());
        }
        chain
    }
}

impl Chain<'_> {
    fn verify_with_webpki(&self, der: &CertificateDer<'_>) -> Result<(), webpki::Error> {
        let anchors: Vec<_> = self.anchors.iter().flat_map(anchor_from_trusted_cert).collect();
        let lists: Vec<_> = self.revocations.iter().map(|list| &list.for_webpki).collect();
        let revocation = RevocationOptionsBuilder::new(&lists)
            .map(|options| options.with_expiration_policy(ExpirationPolicy::Enforce).build());
        EndEntityCert::try_from(der)?.verify_for_usage(
            self.algorithms,
            &anchors,
            &self.intermediates,
            self.now,
            KeyUsage::server_auth(),
            revocation.ok(),
            None,
        )?;
        Ok(())
    }

    /// Climbs from issuer to issuer until it reaches an anchor.
    fn verify_by_climbing(&self, mut certificate: Certificate) -> Result<(), CertificateError> {
        if !allows(&certificate, |usage| usage.digital_signature() || usage.key_encipherment()) {
            return Err(CertificateError::InvalidPurpose);
        }
        for below in 0..LONGEST_CHAIN {
            let signed = certificate.tbs_certificate.to_der().map_err(bad_encoding)?;
            let issuer_among = |candidates: &[CertificateDer<'_>], is_anchor| {
                candidates.iter().flat_map(|der| parse(der)).find(|issuer| {
                    issuer.tbs_certificate.subject == certificate.tbs_certificate.issuer
                        && may_issue(issuer, below, is_anchor)
                        && is_signed_by(
                            issuer,
                            self.algorithms,
                            &signed,
                            certificate.signature.raw_bytes(),
                        )
                })
            };
            if let Some(anchor) = issuer_among(&self.anchors, true) {
                return self.check_revocation(&certificate, &anchor);
            }
            let Some(issuer) = issuer_among(&self.intermediates, false) else { break };
            self.check_revocation(&certificate, &issuer)?;
            certificate = issuer;
        }
        Err(CertificateError::UnknownIssuer)
    }

    fn check_revocation(
        &self,
        certificate: &Certificate,
        issuer: &Certificate,
    ) -> Result<(), CertificateError> {
        let mut is_covered = self.revocations.is_empty();
        for RevocationList { fields, .. } in self.revocations {
            let list = &fields.tbs_cert_list;
            if list.issuer != issuer.tbs_certificate.subject {
                continue;
            }
            let signed = list.to_der().map_err(bad_encoding)?;
            if !is_signed_by(issuer, self.algorithms, &signed, fields.signature.raw_bytes()) {
                continue;
            }
            let serial = &certificate.tbs_certificate.serial_number;
            if list.revoked_certificates.iter().flatten().any(|it| it.serial_number == *serial) {
                return Err(CertificateError::Revoked);
            }
            is_covered |= list.next_update.is_none_or(|end| self.now.as_secs() < seconds(end));
        }
        if is_covered { Ok(()) } else { Err(CertificateError::UnknownRevocationStatus) }
    }
}

fn is_beyond_webpki(certificate: &Certificate) -> bool {
    let body = &certificate.tbs_certificate;
    body.version == Version::V1
        || matches!(body.get(), Ok(Some((_, BasicConstraints { ca: true, .. }))))
}

/// Whether an authority may vouch for a server, through `below` other authorities.
fn may_issue(issuer: &Certificate, below: usize, is_anchor: bool) -> bool {
    let body = &issuer.tbs_certificate;
    let is_authority = match body.get::<BasicConstraints>() {
        Ok(Some((_, limits))) => {
            limits.ca && limits.path_len_constraint.is_none_or(|most| below <= most.into())
        }
        _ => is_anchor && body.version == Version::V1 && body.issuer == body.subject,
    };
    is_authority && allows(issuer, pkix::KeyUsage::key_cert_sign)
}

/// Whether a certificate's extensions allow this use of its key, on behalf of a server.
/// Limits on names, and critical extensions that are not checked here, allow nothing.
fn allows(certificate: &Certificate, is_wanted: fn(&pkix::KeyUsage) -> bool) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().all(|extension| {
        let value = extension.extn_value.as_bytes();
        match extension.extn_id {
            rfc5280::ID_CE_BASIC_CONSTRAINTS
            | rfc5280::ID_CE_CERTIFICATE_POLICIES
            | rfc5280::ID_CE_SUBJECT_ALT_NAME => true,
            rfc5280::ID_CE_KEY_USAGE => {
                pkix::KeyUsage::from_der(value).is_ok_and(|it| is_wanted(&it))
            }
            rfc5280::ID_CE_EXT_KEY_USAGE => ExtendedKeyUsage::from_der(value)
                .is_ok_and(|usage| usage.0.contains(&rfc5280::ID_KP_SERVER_AUTH)),
            rfc5280::ID_CE_NAME_CONSTRAINTS => false,
            _ => !extension.critical,
        }
    })
}

pub(super) fn parse(der: &[u8]) -> Result<Certificate, CertificateError> {
    Certificate::from_der(der).map_err(bad_encoding)
}

pub(super) fn bad_encoding(_: x509_cert::der::Error) -> CertificateError {
    CertificateError::BadEncoding
}

pub(super) fn is_signed_by(
    signer: &Certificate,
    algorithms: Algorithms<'_>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = signer.tbs_certificate.subject_public_key_info.subject_public_key.raw_bytes();
    algorithms.iter().any(|algorithm| algorithm.verify_signature(key, message, signature).is_ok())
}

fn is_in_date(certificate: &Certificate, now: UnixTime) -> bool {
    let validity = certificate.tbs_certificate.validity;
    (seconds(validity.not_before)..=seconds(validity.not_after)).contains(&now.as_secs())
}

fn seconds(time: Time) -> u64 {
    time.to_unix_duration().as_secs()
}
