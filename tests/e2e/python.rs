//! Python, with the other Delta tools that `cargo xtask test` installs.

use std::path::Path;
use std::process::Command;

/// Runs code that has all the names of `delta/peer.py`. The indentation of its lines is ignored.
pub(crate) fn peer(folder: &Path, code: &str) -> Command {
    let python = std::env::var("LOADLINE_TEST_PYTHON")
        .expect("this test needs Python's Delta tools: run it with `cargo xtask test`");
    let lines: Vec<_> = code.lines().map(str::trim).collect();
    let mut command = Command::new(python);
    command.args(["-B", "-c", &format!("from peer import *\n{}", lines.join("\n"))]);
    command.current_dir(folder).env_clear();
    command.env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/delta"));
    command
}
