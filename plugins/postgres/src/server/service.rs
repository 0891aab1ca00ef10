//! libpq's service files: sections such as `[name]`, each with lines of `option=value`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use loadline_sdk::{Error, Result};

use super::keywords::resolve;
use super::syntax::Pairs;

/// Where Debian's and Red Hat's builds of libpq look.
const SYSTEM_FOLDERS: &[&str] = &["/etc/postgresql-common", "/etc/sysconfig/pgsql", "/etc"];

/// The service's options, from the user's file or else the system's. The first of a name counts.
pub(super) fn find(service: &str, user_file: Option<PathBuf>) -> Result<Option<Pairs>> {
    let folders = match env::var_os("PGSYSCONFDIR") {
        Some(folder) => vec![PathBuf::from(folder)],
        None => SYSTEM_FOLDERS.iter().map(PathBuf::from).collect(),
    };
    let system_files = folders.iter().map(|folder| folder.join("pg_service.conf"));
    let mut files = user_file.into_iter().chain(system_files.filter(|file| file.exists()));
    files.find_map(|file| read(&file, service).transpose()).transpose()
}

fn read(file: &Path, service: &str) -> Result<Option<Pairs>> {
    let unusable = |cause: String| {
        Error::configuration(format!("cannot use the service file `{}`: {cause}", file.display()))
    };
    let bytes = fs::read(file).map_err(|error| unusable(error.to_string()))?;
    let text = String::from_utf8_lossy(&bytes);
    let heading = format!("[{service}]");
    let mut lines = text.lines().map(str::trim_ascii).zip(1..);
    if !lines.any(|(line, _)| line.starts_with(&heading)) {
        return Ok(None);
    }
    let mut pairs = Pairs::new();
    for (line, number) in lines.take_while(|(line, _)| !line.starts_with('[')) {
        match line.split_once('=').and_then(|(name, value)| resolve(name, value)) {
            _ if line.is_empty() || line.starts_with('#') => {}
            Some((name, value)) if !name.starts_with("service") => {
                pairs.push((name, value.to_owned()));
            }
            _ => {
                return Err(unusable(format!("line {number} does not set an option"))
                    .hint("write option=value, with no space around the `=`"));
            }
        }
    }
    Ok(Some(pairs))
}
