//! Removes a table's whole folder, in an order that leaves something readable if it is cut short.

use loadline_sdk::Result;

use super::manifest::OWN_FOLDER;
use crate::folder::Folder;
use crate::log::commits::LOG_FOLDER;
use crate::parallel;

pub(super) fn table(folder: &Folder) -> Result<()> {
    let names = folder.list_deep()?.into_iter().map(|file| file.key);
    let (mut log, others): (Vec<_>, Vec<_>) = names.partition(|it| it.starts_with(LOG_FOLDER));
    // With its note gone, the host no longer trusts the table.
    let (own, data): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|it| it.starts_with(OWN_FOLDER));
    for names in [own, data] {
        parallel::map(&names, folder.requests_at_once(), |name| folder.remove(name))?;
    }
    // A log opens as long as it has its first commits, and no checkpoint of a later one.
    log.sort_by_key(|name| (!name.ends_with(".json"), name.clone()));
    log.iter().rev().try_for_each(|name| folder.remove(name))?;
    folder.remove_if_empty();
    Ok(())
}
