//! Has other tools write workbooks, archives and Arrow streams.

use crate::project::Project;
use crate::python::python;

/// Runs code that has all the names of `files.py`, and gives what it prints.
#[track_caller]
pub(crate) fn make(project: &Project, code: &str) -> Vec<u8> {
    let mut command = python(&project.path(""), &format!("from files import *\n{code}"));
    let output =
        command.env("PYTHONPATH", concat!(env!("CARGO_MANIFEST_DIR"), "/e2e")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}
