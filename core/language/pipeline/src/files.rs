//! Pipelines on disk.

use std::fs;
use std::path::{Path, PathBuf};

use loadline_model::{Error, Result};

/// For a pipeline with all that it includes.
pub(crate) const MAX_BYTES: usize = 4 << 20;
pub(crate) const FOLDER: &str = "pipelines";
const EXTENSION: &str = "sf";

/// The file that a path, or the name of a pipeline in `pipelines/`, stands for.
pub fn locate(path_or_name: &Path) -> Result<PathBuf> {
    let with_extension = path_or_name.with_added_extension(EXTENSION);
    let folder = Path::new(FOLDER);
    let candidates = [
        path_or_name.to_owned(),
        folder.join(&with_extension),
        folder.join(path_or_name),
        with_extension,
    ];
    candidates.into_iter().find(|path| path.is_file()).ok_or_else(|| {
        Error::configuration(format!("there is no pipeline `{}`", path_or_name.display()))
            .hint(format!("give the path of a .{EXTENSION} file, or the name of one in {FOLDER}/"))
    })
}

/// The files in `pipelines/`, by name.
pub fn list() -> Vec<PathBuf> {
    let entries = fs::read_dir(FOLDER).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> =
        entries.filter(|path| path.extension().is_some_and(|it| it == EXTENSION)).collect();
    paths.sort();
    paths
}

/// A text file, less any byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let failed =
        |cause: String| Error::configuration(format!("cannot read `{}`: {cause}", path.display()));
    if fs::metadata(path).is_ok_and(|file| file.len() > MAX_BYTES as u64) {
        return Err(failed(format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20)));
    }
    let bytes = fs::read(path).map_err(|error| failed(error.to_string()))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(failed("it is not UTF-8".to_owned()).hint("save it with the UTF-8 encoding")),
    }
}
