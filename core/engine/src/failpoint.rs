//! Named places at which a test can end the process. Release builds have none.

/// Named in `LOADLINE_FAILPOINT` as they are spelled here.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Failpoint {
    AfterPlan,
    MidScan,
    BeforeCommit,
    AfterCommit,
}

/// Aborts, as a crash would, if the environment names this place.
pub(crate) fn reach(place: Failpoint) {
    if cfg!(debug_assertions) && std::env::var("LOADLINE_FAILPOINT") == Ok(format!("{place:?}")) {
        std::process::abort();
    }
}
