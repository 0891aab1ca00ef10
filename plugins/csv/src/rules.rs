//! The generations of guesses. A new one never changes how an older stream is read.

use loadline_sdk::values::Evidence;
use serde::{Deserialize, Serialize};

/// Which generation of guesses a stream was first loaded with. It keeps to that one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rules {
    /// Those of a stream that has no notes.
    First,
    /// These add codes such as `12E3`, other ways of quoting, a space after the delimiter, more
    /// kinds of title, a last column that is filled late, and the refusal of JSON and XML.
    Second,
}

impl Rules {
    pub(crate) const LATEST: Self = Self::Second;

    /// Under the first rules, `12E3` is a number whatever stands beside it.
    pub(crate) fn apply_to(self, evidence: &mut Evidence) {
        if self == Self::First {
            evidence.rule_out_codes();
        }
    }
}
