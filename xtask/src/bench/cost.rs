//! Measures the time and the memory that one run of a program takes.

use std::fmt;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;

use crate::cargo;

#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub(super) wall: f64,
    pub(super) cpu: f64,
    pub(super) megabytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} s, {:.2} s, {:.0} MB", self.wall, self.cpu, self.megabytes)
    }
}

pub(super) fn measure(command: &mut Command) -> Result<Cost> {
    // Else one tool would pay for the pages that another has left to be written.
    cargo::run(&mut Command::new("sync"))?;
    let started = Instant::now();
    let ended = command.stdout(Stdio::null()).spawn()?.wait4()?;
    ensure!(ended.status.success(), "{command:?} failed");
    Ok(Cost {
        wall: started.elapsed().as_secs_f64(),
        cpu: (ended.rusage.utime + ended.rusage.stime).as_secs_f64(),
        megabytes: ended.rusage.maxrss as f64 / 1e6,
    })
}
