//! Waits between batches: for a file to change, or failing that for the next poll.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::thread::sleep;
use std::time::{Duration, Instant};

use loadline_model::Cancellation;
use loadline_plan::SourceSpec;
use notify::{RecommendedWatcher, RecursiveMode, Watcher as _};

use crate::DatabaseLocation;

/// Longer than a waiting process's poll, so that it gets its turn at the database.
const BREATHER: Duration = Duration::from_millis(60);

pub(crate) struct Watcher {
    poll_interval: Duration,
    changes: Receiver<()>,
    /// Notifications only make it quicker. Without them, polling finds the same files.
    _notifications: Option<RecommendedWatcher>,
}

impl Watcher {
    pub(crate) fn new<'a>(
        sources: impl IntoIterator<Item = &'a SourceSpec>,
        database: &DatabaseLocation,
    ) -> Self {
        let sources: Vec<_> = sources.into_iter().collect();
        let roots: Vec<_> =
            sources.iter().filter_map(|source| root(&source.params.text("path").ok()??)).collect();
        // Writing the database must not wake the loop that writes it.
        let own = if let DatabaseLocation::File(path) = database {
            path.file_name().map(|name| name.to_string_lossy().into_owned())
        } else {
            None
        };
        let is_news = {
            let roots = roots.clone();
            move |path: &PathBuf| {
                roots.iter().any(|root| path.starts_with(root))
                    && !own.as_ref().is_some_and(|own| path.to_string_lossy().contains(own))
            }
        };
        let (changed, changes) = mpsc::sync_channel(1);
        let notifications =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if event
                    .is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(&is_news))
                {
                    let _ = changed.try_send(());
                }
            });
        let mut notifications = notifications.ok();
        if let Some(watcher) = &mut notifications {
            for root in &roots {
                let (folder, mode) = if root.is_dir() {
                    (root.as_path(), RecursiveMode::Recursive)
                } else {
                    (root.parent().unwrap_or(root), RecursiveMode::NonRecursive)
                };
                if let Err(error) = watcher.watch(folder, mode) {
                    tracing::info!("polling {}: {error}", folder.display());
                }
            }
        }
        let poll_interval =
            sources.iter().map(|source| source.settings.poll_interval).min().unwrap_or(BREATHER);
        Self { poll_interval, changes, _notifications: notifications }
    }

    /// Returns `false` if it is time to stop.
    pub(crate) fn wait(&self, has_more: bool, cancellation: &Cancellation) -> bool {
        let started = Instant::now();
        sleep(BREATHER);
        while !has_more && started.elapsed() < self.poll_interval && !cancellation.is_cancelled() {
            match self.changes.recv_timeout(BREATHER) {
                Ok(()) => break,
                Err(mpsc::RecvTimeoutError::Disconnected) => sleep(BREATHER),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
            }
        }
        !cancellation.is_cancelled()
    }
}

/// The part of a local path before any wildcard.
fn root(path: &str) -> Option<PathBuf> {
    if path.contains("://") {
        return None;
    }
    let absolute = std::path::absolute(Path::new(path)).ok()?;
    Some(
        absolute
            .components()
            .take_while(|part| !part.as_os_str().to_string_lossy().contains(['*', '?', '[']))
            .collect(),
    )
}
