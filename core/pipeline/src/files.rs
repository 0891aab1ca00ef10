//! Pipelines on disk.

use std::fs;
use std::path::{Path, PathBuf};

use loadline_model::{Error, Result};
use loadline_plan::Plan;

use crate::Variables;

const FOLDER: &str = "pipelines";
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

/// Reads and parses a pipeline file.
pub fn read(path: &Path, variables: &Variables) -> Result<Plan> {
    let file = path.to_string_lossy();
    let text = fs::read_to_string(path)
        .map_err(|error| Error::configuration(format!("cannot read `{file}`: {error}")))?;
    crate::parse(&file, &text, variables)
}
