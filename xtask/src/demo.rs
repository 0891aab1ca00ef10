//! The demo: load a file, add two rows, load again, and show the state.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::cargo::{self, root};

const COUNT: &str = "SELECT count(*) AS orders, max(updated_at) AS latest FROM orders_table";

pub(crate) fn run() -> Result<()> {
    let binary = cargo::build_for_tests()?.binary;
    let (example, scratch) = (root().join("examples/incremental"), tempfile::tempdir()?);
    let loadline = |arguments: &[&str]| {
        let shown = arguments
            .iter()
            .map(|word| if word.contains(' ') { format!("\"{word}\"") } else { word.to_string() });
        println!("$ loadline {}", shown.collect::<Vec<_>>().join(" "));
        cargo::run(Command::new(&binary).args(arguments).current_dir(scratch.path()))
    };
    let load_and_count =
        || loadline(&["pipeline", "run", "orders.sf"]).and_then(|()| loadline(&["query", COUNT]));
    fs::copy(example.join("orders.sf"), scratch.path().join("orders.sf"))?;
    let (orders, file) =
        (fs::read_to_string(example.join("orders.csv"))?, scratch.path().join("orders.csv"));
    let later = fs::read_to_string(example.join("later.txt"))?;

    println!(
        "\n1. The first run loads the whole file.\n\n{}",
        fs::read_to_string(example.join("orders.sf"))?
    );
    fs::write(&file, &orders)?;
    load_and_count()?;

    println!(
        "\n2. Two orders are added. The next run reads from the watermark on, and inserts only \
         those.\n\n{later}"
    );
    fs::write(&file, orders + &later)?;
    load_and_count()?;

    println!("\n3. The state.\n");
    loadline(&["state", "list"])?;
    loadline(&["state", "history"])
}
