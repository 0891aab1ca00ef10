//! A disk whose power can be cut: ext4 on a loop device. Only root may mount one.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::{cargo, install};

/// Where it is mounted, within the folder that has its image.
pub(super) const NAME: &str = "disk";
const SIZE: u64 = 1 << 30;

pub(super) struct Disk {
    image: PathBuf,
    mounted: PathBuf,
}

impl Disk {
    pub(super) fn new(folder: &Path) -> Result<Self> {
        if install::find("xfs_io").and(install::find("mkfs.ext4")).is_none() {
            install::from_debian(&["xfsprogs", "e2fsprogs"]);
        }
        let disk = Self { image: folder.join("disk.ext4"), mounted: folder.join(NAME) };
        File::create_new(&disk.image)?.set_len(SIZE)?;
        fs::create_dir(&disk.mounted)?;
        cargo::output(program("mkfs.ext4")?.arg(&disk.image))?;
        disk.mount().context("a power cut needs root, to mount a loop device")?;
        Ok(disk)
    }

    /// Drops every write that has not been synced, and mounts the disk again.
    pub(super) fn cut_power(&self) -> Result<()> {
        let witness = self.mounted.join("not-synced");
        fs::write(&witness, "kept")?;
        // Without `-f`, it flushes neither the data nor the journal.
        cargo::output(program("xfs_io")?.args(["-x", "-c", "shutdown"]).arg(&self.mounted))?;
        self.unmount()?;
        self.mount()?;
        ensure!(fs::read(witness).unwrap_or_default() != b"kept", "the cut has dropped nothing");
        Ok(())
    }

    /// By default, ext4 would write out a file that is renamed, and so hide a missing sync.
    fn mount(&self) -> Result<()> {
        let options = ["-o", "loop,noauto_da_alloc"];
        cargo::output(program("mount")?.args(options).args([&self.image, &self.mounted])).map(drop)
    }

    fn unmount(&self) -> Result<()> {
        cargo::output(program("umount")?.arg(&self.mounted)).map(drop)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = self.unmount();
    }
}

fn program(name: &str) -> Result<Command> {
    install::find(name).map(Command::new).with_context(|| format!("a power cut needs `{name}`"))
}
