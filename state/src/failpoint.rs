//! Named places at which a test can end the process. Release builds have none.

/// Named in `LOADLINE_FAILPOINT` as they are spelled here.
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
    /// Aborts, as a crash would, if the environment names this place.
    pub fn reach(self) {
        if cfg!(debug_assertions) && std::env::var("LOADLINE_FAILPOINT") == Ok(format!("{self:?}"))
        {
            std::process::abort();
        }
    }
}
