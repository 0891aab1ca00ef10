//! Every option that libpq has, as of PostgreSQL 18.

/// What the connector does with an option.
#[derive(Clone, Copy)]
pub(super) enum Support {
    Honoured,
    /// It can change neither where we connect, nor how safely, nor the rows.
    Harmless,
    /// These values ask for what we do anyway, and any other is refused.
    Only(&'static [&'static str]),
}
use Support::{Harmless, Honoured, Only};

const REFUSED: Support = Only(&[]);

/// Each option's name and environment variable.
pub(super) const KEYWORDS: &[(&str, Option<&str>, Support)] = &[
    ("host", Some("PGHOST"), Honoured),
    ("hostaddr", Some("PGHOSTADDR"), Honoured),
    ("port", Some("PGPORT"), Honoured),
    ("dbname", Some("PGDATABASE"), Honoured),
    ("user", Some("PGUSER"), Honoured),
    ("password", Some("PGPASSWORD"), Honoured),
    ("passfile", Some("PGPASSFILE"), Honoured),
    ("service", Some("PGSERVICE"), Honoured),
    ("servicefile", Some("PGSERVICEFILE"), Honoured),
    ("options", Some("PGOPTIONS"), Honoured),
    ("application_name", Some("PGAPPNAME"), Honoured),
    ("fallback_application_name", None, Honoured),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Honoured),
    ("channel_binding", Some("PGCHANNELBINDING"), Honoured),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Honoured),
    ("keepalives", None, Honoured),
    ("keepalives_idle", None, Honoured),
    ("keepalives_interval", None, Honoured),
    ("keepalives_count", None, Honoured),
    ("tcp_user_timeout", None, Honoured),
    ("sslmode", Some("PGSSLMODE"), Honoured),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Honoured),
    ("sslrootcert", Some("PGSSLROOTCERT"), Honoured),
    ("sslcrl", Some("PGSSLCRL"), Honoured),
    ("sslcrldir", Some("PGSSLCRLDIR"), Honoured),
    ("sslcert", Some("PGSSLCERT"), Honoured),
    ("sslkey", Some("PGSSLKEY"), Honoured),
    ("sslcertmode", Some("PGSSLCERTMODE"), Honoured),
    ("sslsni", Some("PGSSLSNI"), Honoured),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Honoured),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Honoured),
    // It means nothing over TCP, and is refused for a socket.
    ("requirepeer", Some("PGREQUIREPEER"), Harmless),
    // It means nothing for a plain key, and an encrypted key is refused.
    ("sslpassword", None, Harmless),
    // Text always travels as UTF-8, which is how it is stored.
    ("client_encoding", Some("PGCLIENTENCODING"), Harmless),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Harmless),
    ("sslcompression", Some("PGSSLCOMPRESSION"), Harmless),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION"), Harmless),
    ("krbsrvname", Some("PGKRBSRVNAME"), Harmless),
    ("gsslib", Some("PGGSSLIB"), Harmless),
    ("gssdelegation", Some("PGGSSDELEGATION"), Harmless),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"])),
    ("replication", None, Only(&["false", "off", "no", "0"])),
    ("require_auth", Some("PGREQUIREAUTH"), REFUSED),
    ("sslkeylogfile", None, REFUSED),
    ("scram_client_key", None, REFUSED),
    ("scram_server_key", None, REFUSED),
    ("oauth_issuer", None, REFUSED),
    ("oauth_client_id", None, REFUSED),
    ("oauth_client_secret", None, REFUSED),
    ("oauth_scope", None, REFUSED),
];

/// The option and the value that a pair stands for, or `None` if there is no such option.
pub(super) fn resolve<'a>(name: &str, value: &'a str) -> Option<(&'static str, &'a str)> {
    match name {
        "requiressl" if value.starts_with('1') => Some(("sslmode", "require")),
        "requiressl" => Some(("sslmode", "prefer")),
        // This is JDBC's spelling, and the next is tokio-postgres's.
        "ssl" if value == "true" => Some(("sslmode", "require")),
        "keepalives_retries" => Some(("keepalives_count", value)),
        _ => KEYWORDS.iter().find(|(known, ..)| *known == name).map(|(known, ..)| (*known, value)),
    }
}
