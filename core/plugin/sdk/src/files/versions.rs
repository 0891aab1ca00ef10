//! Tells from a file's size and times whether it may have changed.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

/// The coarsest step in which a disk keeps times is FAT's two seconds. The rest allows for the
/// kernel's own clock, which lags a little.
const LONGEST_TICK: Duration = Duration::from_millis(2050);

/// Changes whenever a file's content may have, even if its size and its time of modification are put back.
pub fn version(file: &Metadata) -> String {
    format!(
        "{}-{}.{}-{}.{}",
        file.len(),
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec()
    )
}

/// The size of the file that had this [`version`].
pub fn length_in(version: &str) -> Option<u64> {
    version.split_once('-')?.0.parse().ok()
}

/// How long a file could still be rewritten without its version changing. Reading it only after
/// that time makes sure that no such write is missed.
pub(super) fn time_to_settle(file: &Metadata) -> Duration {
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let times = [(file.mtime(), file.mtime_nsec()), (file.ctime(), file.ctime_nsec())];
    rest_of_tick(times, now)
}

fn rest_of_tick(times: [(i64, i64); 2], now: Duration) -> Duration {
    if times.iter().any(|(_, nanoseconds)| *nanoseconds != 0) {
        return Duration::ZERO;
    }
    let ends = times.map(|(seconds, _)| Duration::from_secs(seconds.max(0) as u64) + LONGEST_TICK);
    // A time far ahead was set by hand or by another clock, and is not worth a wait.
    let waits = ends.into_iter().map(|end| end.saturating_sub(now));
    waits.filter(|wait| *wait <= 2 * LONGEST_TICK).max().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fresh_file_with_whole_second_times_is_waited_for() {
        let wait = |times| rest_of_tick(times, Duration::from_millis(100_300)).as_millis();
        assert_eq!(wait([(100, 0), (100, 0)]), 1750);
        assert_eq!(wait([(5, 0), (100, 0)]), 1750);
        assert_eq!(wait([(100, 0), (100, 7)]), 0);
        assert_eq!(wait([(97, 0), (97, 0)]), 0);
        assert_eq!(wait([(9000, 0), (97, 0)]), 0);
    }
}
