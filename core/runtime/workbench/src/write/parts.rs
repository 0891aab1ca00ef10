//! Adds to a first load that is made in parts. No reader has seen the stored rows yet.

use loadline_engine::{Overlap, Target, Written};
use loadline_model::Result;

use super::{append, dropped, history};
use crate::conditions::same_values;
use crate::scratch::MISSING;
use crate::stage::Stage;

pub(super) fn add(stage: &mut Stage<'_>, target: &Target, written: &mut Written) -> Result<()> {
    dropped::discard(stage)?;
    history::discard_deleted(stage)?;
    append::write(stage, target, &Overlap::Ignore, written)
}

/// First removes the rows that have changed or gone since their part was read.
pub(super) fn complete(
    stage: &mut Stage<'_>,
    target: &Target,
    written: &mut Written,
) -> Result<()> {
    let key = stage.staging.roles.key;
    for keys in [&stage.table, MISSING] {
        stage.need_matching(key, keys)?;
        written.counts.rows_deleted +=
            stage.session.delete_matching(&stage.target, keys, &same_values(key))?;
    }
    add(stage, target, written)
}
