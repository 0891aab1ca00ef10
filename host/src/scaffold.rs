//! Writes the files of a new project or plugin.

use std::path::Path;
use std::{fs, io};

use loadline_api::model::{Error, Result};

/// Writes nothing if any of the files exists.
pub(crate) fn write(folder: &Path, files: &[(&str, impl AsRef<str>)]) -> Result<()> {
    if let Some(taken) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.exists())
    {
        return Err(Error::configuration(format!("`{}` exists", taken.display()))
            .hint("choose a new folder"));
    }
    let written = files.iter().try_for_each(|(name, content)| -> io::Result<()> {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, content.as_ref())
    });
    written.map_err(|error| {
        Error::configuration(format!("cannot write in `{}`: {error}", folder.display()))
    })
}
