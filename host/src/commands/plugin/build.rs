//! Builds the plugins of a git repository.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use loadline_api::model::{Error, Json, Result};
use tempfile::TempDir;

pub(super) struct Built {
    pub(super) libraries: Vec<PathBuf>,
    _checkout: TempDir,
}

/// The plugins are the `cdylib`s among the packages that a plain `cargo build` would build.
pub(super) fn from_git(url: &str) -> Result<Built> {
    let checkout = tempfile::tempdir().map_err(Error::internal)?;
    run(Command::new("git").args(["clone", "--quiet", "--", url]).arg(checkout.path()))?;
    let cargo = |arguments: &[&str]| -> Result<Vec<Json>> {
        let output = run(Command::new("cargo").args(arguments).current_dir(&checkout))?;
        serde_json::Deserializer::from_slice(&output)
            .into_iter()
            .collect::<Result<_, _>>()
            .map_err(Error::internal)
    };
    let members = |list: &Json| list.as_array().cloned().unwrap_or_default();
    let is_library = |target: &Json| members(&target["kind"]).contains(&"cdylib".into());

    let workspace =
        cargo(&["metadata", "--no-deps", "--format-version=1"])?.pop().unwrap_or_default();
    let mut packages = members(&workspace["packages"]);
    packages.retain(|package| {
        members(&workspace["workspace_default_members"]).contains(&package["id"])
            && members(&package["targets"]).iter().any(is_library)
    });
    if packages.is_empty() {
        return Err(Error::configuration("the repository has no plugin")
            .hint(r#"a plugin is a crate with crate-type = ["cdylib"]"#));
    }
    let ids: Vec<_> = packages.iter().filter_map(|package| package["id"].as_str()).collect();
    let mut build = vec!["build", "--release", "--message-format=json-render-diagnostics"];
    build.extend(ids.iter().flat_map(|id| ["--package", id]));
    let artifacts = cargo(&build)?.into_iter().filter(|message| {
        is_library(&message["target"]) && ids.iter().any(|id| message["package_id"] == *id)
    });
    let files = artifacts
        .flat_map(|artifact| members(&artifact["filenames"]))
        .filter_map(|file| file.as_str().map(PathBuf::from));
    let libraries = files
        .filter(|file| file.extension().is_some_and(|it| it == std::env::consts::DLL_EXTENSION))
        .collect();
    Ok(Built { libraries, _checkout: checkout })
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .map_err(|error| Error::configuration(format!("cannot run {program}: {error}")))?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(Error::configuration(format!("{program} failed; its own message is above")))
    }
}
