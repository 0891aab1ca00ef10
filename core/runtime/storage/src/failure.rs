//! Says why a request failed, whether to try again, and what else to do.
//!
//! A library's message may hold a signed URL, and a store's answer may quote a key. So only the
//! status, the store's code and the deepest cause are passed on.

use std::error::Error as Cause;

use loadline_model::Error;
use loadline_model::storage::{ObjectUrl, Service};

/// `action` is what could not be done to the URL, such as `list`.
pub(crate) fn of_request(action: &str, url: &ObjectUrl, error: &(dyn Cause + 'static)) -> Error {
    // `object_store` keeps a failed request's status and body private, but for its message.
    let text = error.to_string();
    let failure = match status_in(&text) {
        Some(status) => of_answer(url, status, &text),
        None if text.contains("redirect without LOCATION") => of_answer(url, 301, ""),
        None if matches!(error.downcast_ref(), Some(object_store::Error::InvalidPath { .. })) => {
            Error::configuration(deepest(error))
                .hint("a key cannot have `//`, a part that is `.` or `..`, or a control character")
        }
        None => match deepest(error) {
            cause if cause.contains("certificate") => Error::configuration(cause)
                .hint("for an authority of your own, name its certificate in SSL_CERT_FILE"),
            cause => Error::transient(cause).hint("check the network, and any `endpoint_url`"),
        },
    };
    failure.context(format!("cannot {action} `{url}`"))
}

/// What a status means, with the store's own code if the `body` has one.
pub(crate) fn of_answer(url: &ObjectUrl, status: u16, body: &str) -> Error {
    let code = element(body, "Code");
    let answer = format!("the server answered {status} {}", code.unwrap_or_else(|| phrase(status)));
    let refusal = |hint: &str| Error::configuration(&answer).hint(hint);
    let is_misplaced = status == 301 || code == Some("IllegalLocationConstraintException");
    match (status, code) {
        (408 | 429 | 500.., _) | (_, Some("RequestTimeout")) if status != 501 => {
            Error::transient(answer)
        }
        (_, Some("NoSuchBucket" | "ContainerNotFound")) => {
            refusal("there is no such bucket; check its name, or create it")
        }
        _ if is_misplaced || element(body, "Region").is_some() => refusal(&format!(
            "the bucket is in another region; set `region` or AWS_REGION to {}",
            element(body, "Region").unwrap_or("that one")
        )),
        (501, _) => refusal("the store lacks this request; Delta needs one with a conditional put"),
        (_, Some("RequestTimeTooSkewed")) => refusal("set this machine's clock"),
        (_, Some("InvalidObjectState" | "BlobArchived")) => refusal("restore it from the archive"),
        (401 | 403, _) | (_, Some("ExpiredToken" | "InvalidToken")) => {
            refusal(&match url.service() {
                Service::Web => {
                    "the address needs a login, or its signature has expired".to_owned()
                }
                _ => format!("check the credentials and their rights: {}", credentials(url)),
            })
        }
        _ => refusal("check the path, and any `endpoint_url` and `region`"),
    }
}

pub(crate) fn no_credentials(url: &ObjectUrl, error: &(dyn Cause + 'static)) -> Error {
    let cause = match status_in(&error.to_string()) {
        Some(status) => format!("{status} {}", phrase(status)),
        None => deepest(error),
    };
    let message = format!("no credentials for `{}`: asking for them failed: {cause}", url.store());
    Error::configuration(message)
        .hint(format!("set {}; for a public bucket, set `anonymous`", credentials(url)))
}

pub(crate) fn overwritten(url: &ObjectUrl) -> Error {
    Error::transient(format!("`{url}` was overwritten or removed while it was being read"))
}

fn credentials(url: &ObjectUrl) -> &'static str {
    match url.service() {
        Service::Google => "`service_account_key`, or GOOGLE_APPLICATION_CREDENTIALS",
        Service::Azure => "`account_key` or `sas_token`, or AZURE_STORAGE_CONNECTION_STRING",
        _ => {
            "`access_key_id` and `secret_access_key`, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        }
    }
}

fn status_in(text: &str) -> Option<u16> {
    text.split_once("non-2xx status code: ")?.1.get(..3)?.parse().ok()
}

fn phrase(status: u16) -> &'static str {
    reqwest::StatusCode::from_u16(status).ok().and_then(|it| it.canonical_reason()).unwrap_or("")
}

/// The text of an element of an XML answer, if it is one word.
fn element<'a>(body: &'a str, name: &str) -> Option<&'a str> {
    let (text, _) = body.split_once(&format!("<{name}>"))?.1.split_once('<')?;
    let is_word = text.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
    Some(text).filter(|text| is_word && (1..64).contains(&text.len()))
}

fn deepest(error: &(dyn Cause + 'static)) -> String {
    let last = std::iter::successors(Some(error), |it| (*it).source()).last();
    last.unwrap_or(error).to_string()
}
