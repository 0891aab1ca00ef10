//! The build script's check of what it downloads.

#[path = "../build/archive.rs"]
mod archive;

use std::fs;

use sha2::{Digest, Sha256};

#[test]
fn only_the_pinned_archive_is_unpacked() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    let library = folder.join("library");
    let pack = |content: &str| {
        fs::write(&library, content).unwrap();
        archive::run(folder, "tar", &["czf", "a.tar.gz", "library"]).unwrap();
        fs::remove_file(&library).unwrap();
    };
    pack("genuine");
    let digest = Sha256::digest(fs::read(folder.join("a.tar.gz")).unwrap());
    let pinned: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    archive::unpack(folder, "a.tar.gz", &pinned).unwrap();
    assert_eq!(fs::read_to_string(&library).unwrap(), "genuine");

    pack("altered");
    let error = archive::unpack(folder, "a.tar.gz", &pinned).unwrap_err();
    assert!(error.to_string().contains("checksum"), "{error}");
    assert!(!library.exists());
}
