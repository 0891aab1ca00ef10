//! Publishes the Hive partitions that DuckDB has written, each in place of its earlier files.

use std::collections::HashSet;
use std::path::Path;

use loadline_model::{Cancellation, Error, Result};

use super::place::{Place, partitioned_files};

/// DuckDB numbers a partition's files after this.
const STEM: &str = "data_";

/// `path` is the place as the user wrote it.
pub(super) fn publish(
    written: &Path,
    place: &Place,
    path: &Path,
    cancellation: &Cancellation,
) -> Result<()> {
    let files = partitioned_files(written)?;
    let names: Vec<_> = files.iter().map(|file| unmistakable(file)).collect();
    let Some(columns) = names.first().and_then(|file| columns_of(file)) else { return Ok(()) };
    let mut earlier = place.files()?;
    earlier.retain(|file| columns_of(file).is_some());
    if let Some(other) = earlier.iter().find(|file| columns_of(file).as_ref() != Some(&columns)) {
        return Err(Error::configuration(format!(
            "`{}` is partitioned by other columns, as in `{other}`, so its rows would be there twice",
            path.display()
        ))
        .hint("empty the folder, or export to another"));
    }

    for (file, name) in files.iter().zip(&names) {
        place.put(&written.join(file), name, cancellation)?;
    }
    // An earlier export may have had more files in a partition, or another format.
    let partitions: HashSet<_> = names.iter().map(|name| Path::new(name).parent()).collect();
    let names: HashSet<_> = names.iter().collect();
    let is_stale =
        |it: &&String| partitions.contains(&Path::new(it).parent()) && !names.contains(it);
    earlier.iter().filter(is_stale).try_for_each(|name| place.remove(name))
}

/// Readers take the value `NULL` for no value, and skip a folder that begins with `_` or `.`,
/// unless that character is percent-encoded.
fn unmistakable(file: &str) -> String {
    let file = format!("/{file}").replace("=NULL/", "=%4EULL/");
    file.replace("/_", "/%5F").replace("/.", "/%2E").split_off(1)
}

/// The columns in a file's path, if an export may have written it.
fn columns_of(file: &str) -> Option<Vec<&str>> {
    let mut parts = file.split('/');
    let (number, _) = parts.next_back()?.strip_prefix(STEM)?.split_once('.')?;
    number.parse::<u32>().ok()?;
    parts.map(|folder| Some(folder.split_once('=')?.0)).collect()
}
