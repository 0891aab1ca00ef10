//! How far a table has got in the log. This is a stored format: see `docs/architecture.md` before
//! changing it.

use std::fmt;
use std::str::FromStr;

use loadline_sdk::{Error, Json, Result, from_json};
use serde::{Deserialize, Serialize};

const FORMAT_VERSION: u64 = 1;

/// A place in the log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Lsn(pub(super) u64);

/// The target has each transaction whose commit record begins before `lsn`, and each that its
/// `snapshot` saw.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Position {
    format: u64,
    pub(super) slot: String,
    /// A standby that was promoted begins another, and may lack transactions that were loaded.
    pub(super) timeline: String,
    pub(super) lsn: Lsn,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) snapshot: Option<Visibility>,
    pub(super) catalog: Fingerprint,
}

/// Which transactions a snapshot saw.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Visibility {
    /// Every one of them committed before this.
    pub(super) until: Lsn,
    /// The first id that had yet to end, as had all later ones.
    next: u32,
    /// The earlier ones that had not ended.
    running: Vec<u32>,
}

/// What the catalog said of a table. It shows the changes to its rows that the log omits.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub(super) table: u32,
    /// A hash of its columns, their types and its replica identity.
    pub(super) shape: String,
    /// A hash of its partitions and their files.
    pub(super) partitions: String,
    pub(super) file: u32,
    /// A hash of which transactions last altered its columns.
    pub(super) alterations: String,
    /// The newest label of its enums, and a hash of the labels up to that.
    pub(super) labels: (u32, String),
    /// Differs if it has been out of the publication meanwhile.
    pub(super) membership: String,
}

impl Position {
    pub(super) fn new(
        slot: &str,
        timeline: &str,
        lsn: Lsn,
        snapshot: Option<Visibility>,
        catalog: Fingerprint,
    ) -> Self {
        let snapshot = snapshot.filter(|snapshot| lsn < snapshot.until);
        Self {
            format: FORMAT_VERSION,
            slot: slot.into(),
            timeline: timeline.into(),
            lsn,
            snapshot,
            catalog,
        }
    }

    /// `None` if it is of another version, which costs a new snapshot.
    pub(super) fn read(json: &Json) -> Option<Self> {
        from_json(json).ok().filter(|position: &Self| position.format == FORMAT_VERSION)
    }

    pub(super) fn has(&self, commit: Lsn, transaction: u32) -> bool {
        commit < self.lsn || self.snapshot.as_ref().is_some_and(|it| it.saw(commit, transaction))
    }
}

impl Visibility {
    /// Reads the text of `pg_current_snapshot()`, which is `xmin:xmax:xip,xip`.
    pub(super) fn parse(text: &str, until: Lsn) -> Result<Self> {
        // The log has only the low half of an id.
        let id = |text: &str| text.parse::<u64>().map(|id| id as u32).map_err(Error::internal);
        let mut parts = text.split(':').skip(1);
        let next = id(parts.next().unwrap_or_default())?;
        let running = parts.flat_map(|list| list.split_terminator(',')).map(id);
        Ok(Self { until, next, running: running.collect::<Result<_>>()? })
    }

    pub(super) fn saw(&self, commit: Lsn, transaction: u32) -> bool {
        // Ids wrap around, and those that a slot can still give lie within half of the circle.
        let is_earlier = transaction.wrapping_sub(self.next).cast_signed() < 0;
        commit < self.until && is_earlier && !self.running.contains(&transaction)
    }
}

impl FromStr for Lsn {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (high, low) = text.split_once('/').unwrap_or_default();
        let half = |digits| u64::from_str_radix(digits, 16).map_err(Error::internal);
        Ok(Self(half(high)? << 32 | half(low)?))
    }
}

impl fmt::Display for Lsn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:X}/{:X}", self.0 >> 32, self.0 as u32)
    }
}

#[cfg(test)]
mod tests {
    use loadline_sdk::serde_json::json;
    use loadline_sdk::to_json;

    use super::*;

    #[test]
    fn a_snapshot_saw_what_had_ended_even_where_ids_wrap() {
        let snapshot =
            Visibility::parse("4294967290:4294967300:4294967294,4294967297", Lsn(10)).unwrap();
        for (transaction, saw) in
            [(u32::MAX - 9, true), (u32::MAX - 1, false), (1, false), (3, true), (4, false)]
        {
            assert_eq!(snapshot.saw(Lsn(9), transaction), saw, "{transaction}");
        }
        assert!(!snapshot.saw(Lsn(10), 3));
    }

    #[test]
    fn a_place_prints_as_it_reads() {
        assert_eq!("1A/B0".parse(), Ok(Lsn(0x1A_0000_00B0)));
        assert_eq!(Lsn(0x1A_0000_00B0).to_string(), "1A/B0");
    }

    #[test]
    fn format_1_opens_and_another_does_not() {
        let mut stored = json!({
            "format": 1, "slot": "s", "timeline": "00000001", "lsn": 5,
            "snapshot": {"until": 9, "next": 7, "running": [6]},
            "catalog": {
                "table": 1, "shape": "a", "partitions": "b", "file": 2, "alterations": "c",
                "labels": [3, "d"], "membership": "e",
            },
        });
        assert_eq!(to_json(&Position::read(&stored).unwrap()).unwrap(), stored);
        stored["format"] = 2.into();
        assert_eq!(Position::read(&stored), None);
    }
}
