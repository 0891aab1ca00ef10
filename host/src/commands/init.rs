//! `loadline init`: a project that runs as it is.

use std::path::Path;

use crate::output::{self, Outcome};
use crate::scaffold;

const FILES: &[(&str, &str)] = &[
    ("pipelines/example.sf", include_str!("../../templates/project/example.sf")),
    ("profiles/dev.yml", include_str!("../../templates/project/dev.yml")),
    ("data/orders.csv", include_str!("../../templates/project/orders.csv")),
    (".gitignore", ".env\n*.duckdb\n*.duckdb.wal\noutput/\n"),
];

pub(crate) fn run(folder: &Path) -> Outcome {
    scaffold::write(folder, FILES)?;
    output::line(format!(
        "Created {0}. Try it:\n  cd {0}\n  loadline pipeline run example",
        folder.display()
    ))
}
