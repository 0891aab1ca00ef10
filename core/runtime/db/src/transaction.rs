//! A transaction that is rolled back unless it commits.

use loadline_model::{Cancellation, Result};

use crate::interrupt::Interrupter;
use crate::session::Session;

/// While it lives, its session's statements belong to it, and a cancellation interrupts them.
pub struct Transaction<'a> {
    session: &'a Session,
    cancellation: Cancellation,
    interrupter: Option<Interrupter>,
}

impl<'a> Transaction<'a> {
    /// Begins one.
    pub fn begin(session: &'a Session, cancellation: &Cancellation) -> Result<Self> {
        session.run("BEGIN")?;
        let interrupter = Some(session.interrupt_on(cancellation.clone()));
        Ok(Self { session, cancellation: cancellation.clone(), interrupter })
    }

    /// Fails if the user has cancelled, and from here on ignores that.
    /// An interrupt during the commit would leave its outcome unknown.
    pub fn pass_last_cancellation(&mut self) -> Result<()> {
        self.interrupter = None;
        self.cancellation.check()
    }

    /// After an `Err`, the commit may still have reached the disk.
    pub fn commit(self) -> Result<()> {
        self.session.run("COMMIT").map(drop)
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.interrupter = None;
        // After a commit there is nothing to roll back, and this fails.
        let _ = self.session.run("ROLLBACK");
        let _ = self.session.restore_settings();
    }
}
