//! The certificates and revocation lists that the tests of TLS use.

use std::fs;

use anyhow::Result;

use super::Servers;

const CONFIGURATION: &str = "[req]
distinguished_name = names
[names]
[authority]
basicConstraints = critical, CA:true
[limited]
basicConstraints = critical, CA:true, pathlen:0
[named]
subjectAltName = DNS:localhost
[addressed]
subjectAltName = IP:127.0.0.1
[for_clients]
extendedKeyUsage = clientAuth
[ca]
default_ca = lists
[lists]
database = revoked.txt
crlnumber = number.txt
default_md = sha256
default_crl_days = 30
";

/// Each has a name, an issuer, and a section of extensions. Without one it is of version 1.
const AUTHORITIES: &[[&str; 3]] = &[
    ["root", "root", "authority"],
    ["other", "other", "authority"],
    ["old_root", "old_root", ""],
    ["middle", "root", "limited"],
    ["too_deep", "middle", "authority"],
    ["no_authority", "root", ""],
];

/// These share `server.key` and the common name `localhost`. PostgreSQL's manual makes the first.
const SERVERS: &[[&str; 3]] = &[
    ["server", "root", ""],
    ["self_signed", "self_signed", "authority"],
    ["addressed", "root", "addressed"],
    ["for_clients", "root", "for_clients"],
    ["under_old_root", "old_root", ""],
    ["under_middle", "middle", ""],
    ["named_under_middle", "middle", "named"],
    ["authority_under_middle", "middle", "authority"],
    ["under_too_deep", "too_deep", ""],
    ["under_no_authority", "no_authority", ""],
];

/// Each has a name, an issuer, and the certificates that it revokes.
const LISTS: &[(&str, &str, &[&str])] = &[
    ("root", "root", &[]),
    ("middle", "middle", &[]),
    ("root_revokes", "root", &["server", "addressed", "middle"]),
];

impl Servers {
    pub(super) fn make_certificates(&self) -> Result<()> {
        fs::write(self.folder.path().join("openssl.cnf"), CONFIGURATION)?;
        for [name, issuer, extensions] in AUTHORITIES {
            self.make_key(name)?;
            self.issue([name, issuer, extensions], name, name)?;
        }
        self.run("openssl genrsa -out server.key 2048")?;
        for certificate in SERVERS {
            self.issue(*certificate, "localhost", "server")?;
        }
        self.make_key("client")?;
        self.issue(["client", "root", ""], "by_certificate", "client")?;
        LISTS.iter().try_for_each(|(name, issuer, revoked)| self.make_list(name, issuer, revoked))
    }

    fn make_key(&self, name: &str) -> Result<()> {
        self.run(&format!("openssl ecparam -genkey -name prime256v1 -noout -out {name}.key"))
    }

    fn issue(&self, certificate: [&str; 3], common_name: &str, key: &str) -> Result<()> {
        let [name, issuer, extensions] = certificate;
        self.run(&format!(
            "openssl req -new -config openssl.cnf -subj /CN={common_name} -key {key}.key -out \
             {name}.csr"
        ))?;
        let mut command = format!("openssl x509 -req -in {name}.csr -out {name}.crt");
        if issuer == name {
            command += &format!(" -signkey {key}.key");
        } else {
            command += &format!(" -CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial");
        }
        if !extensions.is_empty() {
            command += &format!(" -extfile openssl.cnf -extensions {extensions}");
        }
        self.run(&command)
    }

    fn make_list(&self, name: &str, issuer: &str, revoked: &[&str]) -> Result<()> {
        fs::write(self.folder.path().join("revoked.txt"), "")?;
        fs::write(self.folder.path().join("revoked.txt.attr"), "unique_subject = no\n")?;
        fs::write(self.folder.path().join("number.txt"), "01\n")?;
        let ca = format!("openssl ca -config openssl.cnf -cert {issuer}.crt -keyfile {issuer}.key");
        for certificate in revoked {
            self.run(&format!("{ca} -revoke {certificate}.crt"))?;
        }
        self.run(&format!("{ca} -gencrl -out {name}.crl"))
    }
}
