//! Unpacks a download, if it is the one that was pinned.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::Command;

use sha2::{Digest, Sha256};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Unpacks a gzipped tar in its folder. Nothing is taken from one with another checksum.
pub(crate) fn unpack(folder: &Path, archive: &str, sha256: &str) -> Result<()> {
    let digest = Sha256::digest(fs::read(folder.join(archive))?);
    let found: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    if found != sha256 {
        return Err(format!("{archive} has the checksum {found}, not the pinned {sha256}").into());
    }
    run(folder, "tar", &["xzf", archive])
}

pub(crate) fn run(folder: &Path, program: &str, arguments: &[&str]) -> Result<()> {
    let output = Command::new(program).args(arguments).current_dir(folder).output();
    let output = output.map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!(
            "{program} failed: {}",
            String::from_utf8_lossy(&output.stderr).replace('\n', " ")
        )
        .into());
    }
    Ok(())
}
