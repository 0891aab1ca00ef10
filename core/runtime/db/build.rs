//! Finds or fetches DuckDB's prebuilt library, since compiling it is far too slow.
//!
//! Dependents get its folder as `DEP_LOADLINE_DUCKDB_FOLDER`, to put in their rpath.

#[path = "build/archive.rs"]
mod archive;

use std::path::{Path, PathBuf};
use std::{env, fs};

use archive::{Result, run, unpack};

const VERSION: &str = "2.0.0";
const NPM_VERSION: &str = "2.0.0-r.1";

/// How DuckDB's makers name their builds for one platform.
struct Platform {
    rust: (&'static str, &'static str),
    npm: &'static str,
    npm_sha256: &'static str,
    release: &'static str,
    release_sha256: &'static str,
    library: &'static str,
}

const PLATFORMS: &[Platform] = &[
    Platform {
        rust: ("linux", "x86_64"),
        npm: "linux-x64",
        npm_sha256: "2f9b6e86ad150db10be37ba9488840ef80d13e5bc19cc9c38a67f0969ef3e556",
        release: "linux-amd64",
        release_sha256: "993ad89e7dfca66cd6da994c2cad090c2fc160ddf9f550498a098ab4bb13cfb1",
        library: "libduckdb.so",
    },
    Platform {
        rust: ("linux", "aarch64"),
        npm: "linux-arm64",
        npm_sha256: "7beb1a3497a24a5ae4de0fbd530d369ef32c557e64fef2ccf332ae4e1308a2d5",
        release: "linux-arm64",
        release_sha256: "c60eecf91143ca6bbac55c4f4d40dc22520488b0ac257c86e0fe9a2b451cf2b7",
        library: "libduckdb.so",
    },
    Platform {
        rust: ("macos", "x86_64"),
        npm: "darwin-x64",
        npm_sha256: "ecbc922062aaea4150916e35d242553aa5dcfe22f9009867b27b9c7303bdabec",
        release: "osx-universal",
        release_sha256: "14cd63180614cfd961f7959146ecd9087527ff20b67311efdc3fa1c29c18204d",
        library: "libduckdb.dylib",
    },
    Platform {
        rust: ("macos", "aarch64"),
        npm: "darwin-arm64",
        npm_sha256: "8a9423d21189b73bdff0436eebbf42aeaa2ae6b13fc97c0d9ca293e27ba06877",
        release: "osx-universal",
        release_sha256: "14cd63180614cfd961f7959146ecd9087527ff20b67311efdc3fa1c29c18204d",
        library: "libduckdb.dylib",
    },
];

fn main() {
    println!("cargo::rerun-if-env-changed=DUCKDB_LIB_DIR");
    if env::var_os("CARGO_FEATURE_BUNDLED").is_none()
        && let Err(error) = link_prebuilt()
    {
        println!("cargo::error=cannot get DuckDB {VERSION}: {error}");
        println!(
            "cargo::error=install npm or curl, or set DUCKDB_LIB_DIR to a folder that holds its \
             library"
        );
    }
}

fn link_prebuilt() -> Result<()> {
    let (os, arch) = (env::var("CARGO_CFG_TARGET_OS")?, env::var("CARGO_CFG_TARGET_ARCH")?);
    let platform = PLATFORMS.iter().find(|platform| platform.rust == (&os, &arch));
    let platform = platform.ok_or("Loadline builds on Linux and macOS, for x86-64 and ARM64")?;
    let folder = match env::var_os("DUCKDB_LIB_DIR") {
        Some(folder) => fs::canonicalize(folder)?,
        None => cached(platform)?,
    };
    let library = folder.join(platform.library);

    // Cargo puts a search path on the loader's path for `run` and `test` only if it is under `target`.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let link = out.join(platform.library);
    let _ = fs::remove_file(&link);
    std::os::unix::fs::symlink(&library, link)?;
    println!("cargo::rerun-if-changed={}", library.display());
    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::metadata=folder={}", folder.display());
    Ok(())
}

/// The per-user folder of the library, filled if need be.
fn cached(platform: &Platform) -> Result<PathBuf> {
    let data = dirs::data_local_dir().ok_or("there is no home folder to keep it in")?;
    let folder = data.join("loadline").join(format!("duckdb-{VERSION}-{}", platform.npm));
    if !folder.join(platform.library).exists() {
        fs::create_dir_all(&folder)?;
        let scratch = tempfile::tempdir_in(&folder)?;
        let has_npm = run(scratch.path(), "npm", &["--version"]).is_ok();
        let fetch = if has_npm { from_npm } else { from_release };
        // Renamed into place, so that an interrupted build leaves no half of a library.
        fs::rename(fetch(platform, scratch.path())?, folder.join(platform.library))?;
    }
    Ok(folder)
}

fn from_npm(platform: &Platform, scratch: &Path) -> Result<PathBuf> {
    run(
        scratch,
        "npm",
        &["pack", &format!("@duckdb/node-bindings-{}@{NPM_VERSION}", platform.npm)],
    )?;
    let archive = format!("duckdb-node-bindings-{}-{NPM_VERSION}.tgz", platform.npm);
    unpack(scratch, &archive, platform.npm_sha256)?;
    Ok(scratch.join("package").join(platform.library))
}

fn from_release(platform: &Platform, scratch: &Path) -> Result<PathBuf> {
    let archive = format!("duckdb-shared-libs-{}.tar.gz", platform.release);
    let url = format!("https://github.com/duckdb/duckdb/releases/download/v{VERSION}/{archive}");
    run(scratch, "curl", &["-fsSLO", "--proto", "=https", &url])?;
    unpack(scratch, &archive, platform.release_sha256)?;
    Ok(scratch.join(platform.library))
}
