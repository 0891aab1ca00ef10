//! Named places at which a test can end the process, or hold it. Release builds have none.

/// Named in `LOADLINE_FAILPOINT` or `LOADLINE_PAUSE` as they are spelled here.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub enum Failpoint {
    AfterPlan,
    MidScan,
    BeforeCommit,
    AfterCommit,
    DuringStateUpdate,
    DuringRecovery,
    BeforeExportRename,
}

impl Failpoint {
    /// Aborts as a crash would, or waits for the end of stdin, if the environment names this place.
    pub fn reach(self) {
        let is_in =
            |variable| cfg!(debug_assertions) && std::env::var(variable) == Ok(format!("{self:?}"));
        if is_in("LOADLINE_FAILPOINT") {
            std::process::abort();
        }
        if is_in("LOADLINE_PAUSE") {
            eprintln!("paused");
            std::io::stdin().lines().for_each(drop);
        }
    }
}
