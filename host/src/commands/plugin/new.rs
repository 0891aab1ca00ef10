//! `loadline plugin new`: a crate with a working incremental source.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::Path;

use loadline_api::model::{Error, Json};

use crate::output::{self, Outcome};
use crate::scaffold;

const MANIFEST: &str = include_str!("../../../templates/plugin/manifest.toml");
const SOURCE: &str = include_str!("../../../templates/plugin/lib.rs");

pub(super) fn run(folder: &str, sdk: Option<&str>) -> Outcome {
    let name =
        Path::new(folder).file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    if !name.starts_with(|first: char| first.is_ascii_alphabetic())
        || !name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-' || it == '_')
    {
        return Err(Error::configuration(format!("`{name}` cannot name a plugin"))
            .hint("use a letter, then letters, digits, `-` and `_`")
            .into());
    }
    let mut files =
        vec![("src/lib.rs", SOURCE.replace("NAME", &name)), (".gitignore", "/target\n".to_owned())];
    // A JSON string is a TOML string too.
    let dependency = match sdk.unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/..")) {
        url if url.contains("://") => format!("git = {}", Json::from(url)),
        path => {
            let found = [Path::new(path).join("core/plugin/sdk"), path.into()]
                .into_iter()
                .find(|folder| folder.join("src/export.rs").is_file());
            let missing = || {
                Error::configuration("Loadline's SDK was not found")
                    .hint("pass --sdk with a checkout of Loadline, or its git URL")
            };
            let folder = found.and_then(|folder| folder.canonicalize().ok()).ok_or_else(missing)?;
            // The versions that the SDK was tested with.
            files.extend(
                fs::read_to_string(folder.join("../../../Cargo.lock"))
                    .ok()
                    .map(|lock| ("Cargo.lock", lock)),
            );
            format!("path = {}", Json::from(folder.to_string_lossy()))
        }
    };
    files.push(("Cargo.toml", MANIFEST.replace("NAME", &name).replace("SDK", &dependency)));
    scaffold::write(Path::new(folder), &files)?;
    let library =
        format!("target/debug/{DLL_PREFIX}loadline_{}{DLL_SUFFIX}", name.replace('-', "_"));
    output::line(format!(
        "Created {folder}. Try it:\n  cd {folder}\n  cargo test\n  cargo build\n  loadline plugin \
         check {library}\n  loadline plugin install {library}"
    ))
}
