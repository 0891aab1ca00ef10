//! The examples that end each command's `--help`.

use clap::Command;

/// Each says what it does, and then gives the words after `loadline`.
const EXAMPLES: &[(&str, &str)] = &[
    (
        "Load the new and changed rows of a file",
        "load orders.csv orders --cursor updated_at --key order_id",
    ),
    (
        "Copy every table of a database into Delta Lake",
        "load postgres://me@db/shop --tables 'public.*' --into delta:copy",
    ),
    ("Run pipelines/example.sf", "pipeline run example"),
    (
        "See what a run would do, with a variable set",
        "pipeline run orders.sf --dry-run --vars data_dir=.",
    ),
    ("Find the faults of a file", "pipeline validate orders.sf"),
    ("See the names that `run` takes", "pipeline list"),
    ("See the steps, with their variables filled in", "pipeline compile orders.sf"),
    ("Load one entity", "entity run metadata.json customers"),
    ("Find the faults of every entity", "entity validate metadata.json"),
    ("See which rows the next run would read", "entity filter metadata.json customers"),
    (
        "Go back three days from the last value",
        "expr eval 'LocalDate.parse(last_value).minusDays(3)' --last-value 2024-03-02",
    ),
    ("See what CREATE EXTERNAL TABLE has registered", "table list"),
    ("Join the files that many small loads have left", "table compact orders --into delta:lake"),
    ("Keep a month of earlier versions", "table vacuum orders --keep 30d --into delta:lake"),
    ("Count a table's rows", r#"query "SELECT count(*) FROM orders""#),
    ("Save a table as CSV", r#"query "FROM orders" --format csv > copy.csv"#),
    ("Fail unless each target was loaded in the last day", "status --max-age 26h"),
    ("See how far one table has been loaded", "state list --target orders"),
    ("See the last five loads", "state history --limit 5"),
    ("Have the next run read again from a day on", "state reset --target orders --to 2024-01-01"),
    ("See each connector's parameters", "plugin list --json"),
    ("Begin a connector in the folder squares", "plugin new squares"),
    (
        "Check a connector on a source of three rows",
        r#"plugin check csv --params '{"path": "orders.csv"}' --rows 3"#,
    ),
    (
        "Install a connector that you have built",
        "plugin install target/debug/libloadline_squares.so",
    ),
    ("See the connectors of profiles/dev.yml", "connect list"),
    ("Try a server and a login", "connect test postgres://me@db/shop"),
    ("Begin a project in the folder shop", "init shop"),
    ("Write the script for Bash", "completions bash > loadline.bash"),
];

/// The whole program shows only the first few.
const SHOWN_AT_TOP: usize = 3;

/// Gives the program and each of its commands their own.
pub(crate) fn add(program: Command) -> Command {
    let program = program.after_help(section(EXAMPLES.iter().take(SHOWN_AT_TOP)));
    program.mut_subcommands(|command| add_under(&[], command))
}

fn add_under(parents: &[&str], command: Command) -> Command {
    let name = command.get_name().to_owned();
    let path = [parents, &[&name]].concat();
    let own =
        EXAMPLES.iter().filter(|(_, words)| words.split(' ').take(path.len()).eq(path.clone()));
    command.after_help(section(own)).mut_subcommands(|inner| add_under(&path, inner))
}

fn section<'a>(examples: impl Iterator<Item = &'a (&'a str, &'a str)>) -> String {
    let lines = examples.map(|(purpose, words)| format!("\n  # {purpose}\n  loadline {words}"));
    format!("Examples:{}", lines.collect::<String>())
}
