//! How the process ends when a command has failed.

use std::process::ExitCode;

use loadline_api::model::ErrorKind;
use serde_json::json;

use super::failure::Failure;
use super::print;

pub(crate) const INTERRUPTED_EXIT_CODE: u8 = 130;

/// Prints the error unless the command has done so, and gives the exit code.
pub(crate) fn report_failure(failure: Failure, as_json: bool) -> ExitCode {
    match failure {
        Failure::Unreported(error) => {
            print::error(&error);
            if as_json {
                let _ = print::json(
                    &json!({"status": "failed", "error": error.to_string(), "loads": []}),
                );
            }
            report_failure(Failure::Reported(error.kind), as_json)
        }
        Failure::Reported(ErrorKind::Cancelled) => ExitCode::from(INTERRUPTED_EXIT_CODE),
        Failure::Reported(_) => ExitCode::FAILURE,
        Failure::OutputClosed => ExitCode::SUCCESS,
    }
}
