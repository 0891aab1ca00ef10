//! The server's and the driver's errors as Loadline's: which are worth a retry, and what to do.

use std::error::Error as _;
use std::io;

use loadline_sdk::Error;
use tokio_postgres::error::DbError;

const CREDENTIALS: &str = "check the user, and the `password`, PGPASSWORD or password file";
pub(crate) const GRANT: &str =
    "grant the role SELECT on the table (to export, INSERT or CREATE) and USAGE on its schema";

pub(crate) fn translate(error: &tokio_postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else { return without_answer(error) };
    let (code, message) = (refusal.code().code(), &with_particulars(refusal));
    // PgBouncer gives one code for everything.
    let is_bouncer_refusal =
        |words: &[&str]| code == "08P01" && words.iter().any(|word| message.contains(word));
    match (&code[..2], code) {
        ("28", _) => Error::configuration(message).hint(CREDENTIALS),
        _ if is_bouncer_refusal(&["authentication", "no such"]) => {
            Error::configuration(message).hint(CREDENTIALS)
        }
        (_, "53100") => Error::configuration(message).hint("free some space on the server's disk"),
        // A lost connection, a shortage, a conflict, a lock not got, a shutdown.
        ("08" | "53" | "40", _)
        | (_, "55P03" | "57P01" | "57P02" | "57P03" | "57P05" | "25P03") => {
            Error::transient(message)
        }
        (_, "42501") => Error::configuration(message).hint(GRANT),
        ("22" | "23", _) => Error::data(message),
        _ => refusal.hint().into_iter().fold(Error::configuration(message), Error::hint),
    }
}

/// The message, with the column of a value that `COPY` refused, or what stands in a write's way.
fn with_particulars(refusal: &DbError) -> String {
    let (code, message) = (refusal.code().code(), refusal.message());
    let copy = refusal.where_().and_then(|place| place.lines().find(|it| it.starts_with("COPY ")));
    let names_obstacle = code.starts_with("23") || ["0A000", "2BP01"].contains(&code);
    match (copy.and_then(|place| place.split_once(", column ")), refusal.detail()) {
        (Some((_, column)), _) => format!("a value does not fit its column `{column}`: {message}"),
        (_, Some(detail)) if names_obstacle => format!("{message}: {}", detail.replace('\n', "; ")),
        _ => message.to_owned(),
    }
}

fn without_answer(error: &tokio_postgres::Error) -> Error {
    let message =
        error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
    let network = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    let is_about_revocation = ["Revo", "Crl"].iter().any(|word| message.contains(word));
    match network.map(io::Error::kind) {
        Some(io::ErrorKind::InvalidData) if is_about_revocation => Error::configuration(message)
            .hint(
                "`sslcrl` needs a current list from each authority, and none may revoke the server",
            ),
        Some(io::ErrorKind::InvalidData) => Error::configuration(message)
            .hint("check `sslmode`, `sslrootcert`, and that the certificate names this host"),
        _ if network.is_some() || error.is_closed() => Error::transient(message)
            .hint("check the host and the port, and that the server is running"),
        _ if message.contains("channel binding") => Error::configuration(message)
            .hint("`channel_binding` = require needs TLS and a SCRAM password"),
        _ if message.contains("does not support TLS") => {
            Error::configuration(message).hint("turn on the server's `ssl`, or lower `sslmode`")
        }
        _ if message.contains("password") => Error::configuration(message).hint(CREDENTIALS),
        _ => Error::configuration(message),
    }
}
