//! How a source lets a large first load keep its progress.
//!
//! The host asks for a [`Portion::Whole`]. If the plan has a [`Division`], the host leaves that scan
//! unread, and commits each [`Portion::Part`] out of sight, perhaps over several runs. It then reads
//! the [`Portion::Rest`] and a list of all the keys, which bring those rows up to date.

use serde::{Deserialize, Serialize};

use crate::Json;

/// A way to read a source in parts, no two of which have a row with the same key.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Division {
    /// The connector's own description, which the host stores.
    pub data: Json,
    /// How many parts there are.
    pub parts: u64,
}

impl Division {
    /// That many parts, which `data` describes.
    pub fn new(data: Json, parts: u64) -> Self {
        Self { data, parts }
    }
}

/// Which of the source's rows a scan is of. If a division no longer holds, the error is transient.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Portion {
    /// All of them. The plan may offer a division, which is the given one if that still holds.
    Whole(Option<Division>),
    /// Exactly those of one part, counted from 0.
    Part(Division, u64),
    /// At least those that no part has given as they now are.
    Rest(Division),
}
