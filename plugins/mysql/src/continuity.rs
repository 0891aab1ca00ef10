//! Notices that a table is no longer the one that the watermark describes.
//!
//! The server does not tell a table that was made again from one that was only rebuilt, as by
//! `OPTIMIZE`. Reading everything again is right for the one, and harmless for the other.

use loadline_sdk::{Discontinuity, Json, Result, from_json};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::connection::Connection;
use crate::relation::{Table, literal};

/// Notes of any other version are ignored.
const FORMAT_VERSION: u32 = 1;

/// The stream's notes. What the user may not see is `None`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    version: u32,
    created: Option<String>,
    /// InnoDB's own, which `TRUNCATE` changes too. Each partition has one, and this is the greatest.
    table_id: Option<u64>,
    #[serde(skip)]
    least_table_id: Option<u64>,
    next_auto_increment: Option<u64>,
    /// The hash of a view's query.
    view: Option<u64>,
}

impl Notes {
    /// Call it while the snapshot keeps the table from being changed.
    pub(crate) fn take(connection: &mut Connection, table: &Table) -> Result<Self> {
        let (own, mut notes) =
            (table.in_catalog(), Self { version: FORMAT_VERSION, ..Self::default() });
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        if table.engine.is_empty() {
            let views = connection.rows::<1>(&format!(
                "SELECT VIEW_DEFINITION FROM information_schema.VIEWS WHERE {own}"
            ))?;
            notes.view =
                views.concat().pop().and_then(given).map(|query| xxh3_64(query.as_bytes()));
            return Ok(notes);
        }
        let [created, next] = connection.row(&format!(
            "SELECT CREATE_TIME, AUTO_INCREMENT FROM information_schema.TABLES WHERE {own}"
        ))?;
        (notes.created, notes.next_auto_increment) = (given(created), next.parse().ok());
        let list = if connection.is_mariadb { "INNODB_SYS_TABLES" } else { "INNODB_TABLES" };
        // Two tables may differ only in case, unless the server folds their names.
        let [folds] = connection.row("SELECT @@lower_case_table_names")?;
        let collation = if folds == "0" { "utf8mb4_bin" } else { "utf8mb4_general_ci" };
        let name = format!("CONVERT(NAME USING utf8mb4) COLLATE {collation}");
        let pattern =
            format!("^{}/{}(#[pP]#.*)?$", in_innodb(&table.schema), in_innodb(&table.name));
        let ids = connection.rows_if_allowed(&format!(
            "SELECT MIN(TABLE_ID), MAX(TABLE_ID) FROM information_schema.{list} WHERE {name} REGEXP {}",
            literal(&pattern)
        ))?;
        if let Some([least, greatest]) = ids.and_then(|mut ids| ids.pop()) {
            notes.least_table_id = least.parse().ok();
            notes.table_id = greatest.parse().ok();
        }
        Ok(notes)
    }

    pub(crate) fn compare(&self, earlier: Option<&Json>) -> Option<Discontinuity> {
        fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
            one.is_some() && other.is_some() && one != other
        }
        let earlier = from_json::<Self>(earlier?).ok().filter(|it| it.version == FORMAT_VERSION)?;
        // The time of creation moves with every `ALTER`, so it counts only where there is no id.
        let is_another = match (self.least_table_id.zip(self.table_id), earlier.table_id) {
            // Partitions come and go while the table stays the same.
            (Some((least, greatest)), Some(id)) => !(least..=greatest).contains(&id),
            _ => differ(&self.created, &earlier.created),
        };
        if differ(&self.view, &earlier.view) {
            Some(Discontinuity::OtherData("the view's query has changed".to_owned()))
        } else if is_another {
            Some(Discontinuity::Rebuilt(
                "the table was truncated, rebuilt or made again".to_owned(),
            ))
        } else if self.next_auto_increment.is_some()
            && self.next_auto_increment < earlier.next_auto_increment
        {
            Some(Discontinuity::Rebuilt("the table's AUTO_INCREMENT was set back".to_owned()))
        } else {
            None
        }
    }
}

/// A pattern for a name in InnoDB's list, where a character may be escaped as in a file's name: by
/// its code, or by two signs if it is a letter of Europe.
fn in_innodb(name: &str) -> String {
    let spellings = |it: char| match it {
        'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => it.to_string(),
        _ if it.is_ascii() => format!(r"(\{it}|@{:04x})", u32::from(it)),
        _ => format!("({it}|@{:04x}|@..)", u32::from(it)),
    };
    name.chars().map(spellings).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notes_of_format_1_are_read() {
        let stored = r#"{"version":1,"created":"2024-01-31 12:00:00","table_id":7,"next_auto_increment":3,"view":null}"#;
        let now = |id| Notes { table_id: Some(id), least_table_id: Some(id), ..Notes::default() };
        let stored = stored.parse().unwrap();
        assert_eq!([7, 8].map(|id| now(id).compare(Some(&stored)).is_some()), [false, true]);
    }
}
