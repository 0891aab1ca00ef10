//! Python, with the other Delta tools and the writers of workbooks that `cargo xtask test` installs.

use std::path::Path;
use std::process::Command;

/// Runs code that has all the names of `delta/peer.py`. The indentation of its lines is ignored.
pub(crate) fn peer(folder: &Path, code: &str) -> Command {
    let mut command = python(folder, &format!("from peer import *\n{code}"));
    command.env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/delta"));
    command
}

pub(crate) fn python(folder: &Path, code: &str) -> Command {
    let python = std::env::var("LOADLINE_TEST_PYTHON")
        .expect("this test needs Python's tools: run it with `cargo xtask test`");
    let lines: Vec<_> = code.lines().map(str::trim).collect();
    let mut command = Command::new(python);
    command.args(["-B", "-c", &lines.join("\n")]).current_dir(folder).env_clear();
    command
}
