//! Runs Cargo and other programs, and learns from Cargo what it built.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap_or(Path::new(".."))
}

/// Where Cargo builds. It holds whatever else is slow to make, too.
pub(crate) fn target_folder() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

pub(crate) fn cargo<const N: usize>(arguments: [&str; N]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(arguments).current_dir(root());
    // Some build scripts watch these, and would rerun on seeing this package's values.
    let own = std::env::vars_os().map(|(name, _)| name).filter(|name| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
    });
    for name in own {
        command.env_remove(name);
    }
    command
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed with {status}");
    Ok(())
}

/// What a program that succeeds has printed.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

pub(crate) fn install_if_missing(subcommand: &str) -> Result<()> {
    output(&mut cargo([subcommand, "--version"]))
        .map(drop)
        .or_else(|_| run(&mut cargo(["install", "--locked", &format!("cargo-{subcommand}")])))
}

/// The files of a working Loadline.
pub(crate) struct Built {
    pub(crate) binary: PathBuf,
    pub(crate) plugins: Vec<PathBuf>,
    pub(crate) duckdb: PathBuf,
}

/// Builds the binary and the plugins as they are shipped.
pub(crate) fn build_release() -> Result<Built> {
    build_with(cargo(["build", "--release"]))
}

/// The build that the tests make. Any other would get other features, and be compiled again.
pub(crate) fn build_for_tests() -> Result<Built> {
    let mut built = build_with(cargo(["build-for-tests"]))?;
    let own = format!("{DLL_PREFIX}loadline_");
    built
        .plugins
        .retain(|it| it.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&own)));
    Ok(built)
}

fn build_with(mut command: Command) -> Result<Built> {
    command.args(["--locked", "--message-format=json-render-diagnostics"]);
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the build failed");
    let messages: Vec<Value> = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter()
        .collect::<Result<_, _>>()?;

    let paths = |message: &Value, key: &str| -> Vec<PathBuf> {
        let texts = message[key].as_array().into_iter().flatten().filter_map(Value::as_str);
        texts.map(|path| path.trim_start_matches("native=").into()).collect()
    };
    let of_kind = |kind: &str| -> Vec<PathBuf> {
        let targets = messages.iter().filter(|message| message["target"]["kind"][0] == kind);
        targets.filter_map(|message| paths(message, "filenames").into_iter().next()).collect()
    };
    let searched = messages.iter().flat_map(|message| paths(message, "linked_paths"));
    let duckdb = searched
        .map(|folder| folder.join(format!("{DLL_PREFIX}duckdb{DLL_SUFFIX}")))
        .find(|path| path.exists());
    Ok(Built {
        binary: of_kind("bin")
            .into_iter()
            .find(|it| it.ends_with("loadline"))
            .context("Cargo built no binary")?,
        plugins: of_kind("cdylib"),
        duckdb: duckdb.context("the build did not link DuckDB's library")?,
    })
}
