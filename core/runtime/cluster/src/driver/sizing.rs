//! How much each task gets.

use loadline_model::Split;
use loadline_model::destination::Fragment;

use crate::messages::{SpooledSplit, Task};

/// Less is not worth the start of a task, or a file of its own.
const MIN_TASK_BYTES: u64 = 8 << 20;
/// More makes a task spill, and costs more when it fails.
const MAX_TASK_BYTES: u64 = 256 << 20;
/// The driver holds some 30 kB for each split, so a cluster's are larger than one machine's.
const SPLIT_BYTES: u64 = 16 << 20;
/// Each task of a job may send a frame to every share.
const MAX_SHARES: u64 = 4096;
/// About how many times larger stored rows are once they are read.
const EXPANSION: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Sizing {
    pub(super) slots: u64,
    pub(super) asked: Option<u64>,
}

impl Sizing {
    /// For a source that lets its user choose.
    pub(super) fn split_bytes(self) -> u64 {
        self.asked.unwrap_or(SPLIT_BYTES).clamp(1, SPLIT_BYTES)
    }

    /// Gives each slot a task, within those limits.
    fn task_bytes(self, total: u64) -> u64 {
        let even = total.div_ceil(self.slots).clamp(MIN_TASK_BYTES, MAX_TASK_BYTES);
        self.asked.unwrap_or(even).max(1)
    }

    /// Each task gets some consecutive splits. There is one even if there are none.
    pub(super) fn tasks_of_splits(self, splits: &[Split]) -> Vec<Task> {
        let size = self.task_bytes(splits.iter().filter_map(|split| split.bytes).sum());
        let is_spooled = splits.first().and_then(SpooledSplit::of).is_some();
        let go_together = |a: &Split, b: &Split| is_spooled || (a.is_packed && a.item == b.item);
        let runs = runs(splits, size, |split| split.bytes.unwrap_or(size), go_together);
        let task = |(number, splits): (u32, &[Split])| Task {
            number,
            splits: splits.to_vec(),
            ..Task::default()
        };
        (0..).zip(runs).map(task).collect()
    }

    /// Adds tasks for the fragments of one of a job's tables. It adds one even if there are none.
    pub(super) fn add_tasks_of_fragments(
        self,
        tasks: &mut Vec<Task>,
        table: usize,
        fragments: &[Fragment],
    ) {
        let size = self.task_bytes(stored_bytes(fragments));
        for run in runs(fragments, size, |it| it.bytes * EXPANSION, |_, _| false) {
            let number = tasks.len() as u32;
            tasks.push(Task { number, table, fragments: run.to_vec(), ..Task::default() });
        }
    }

    /// Each share writes files of its own, so a few new rows for a large table get no more shares than
    /// can run at once.
    pub(super) fn share_count(self, splits: &[Split], stored: &[Fragment]) -> u32 {
        let read: u64 = splits.iter().filter_map(|split| split.bytes).sum();
        let unsized_splits = splits.iter().filter(|split| split.bytes.is_none()).count() as u64;
        let for_source = read.div_ceil(self.task_bytes(read)) + unsized_splits.min(self.slots);
        let for_target = stored_bytes(stored).div_ceil(self.asked.unwrap_or(MAX_TASK_BYTES).max(1));
        let most = self.slots.max(MAX_SHARES);
        for_source.max(for_target.min(self.slots)).clamp(1, most) as u32
    }
}

fn stored_bytes(fragments: &[Fragment]) -> u64 {
    fragments.iter().map(|fragment| fragment.bytes * EXPANSION).sum()
}

/// Cuts a list after each run that has reached the size, but not between two that go together.
fn runs<T>(
    all: &[T],
    size: u64,
    bytes: impl Fn(&T) -> u64,
    go_together: impl Fn(&T, &T) -> bool,
) -> Vec<&[T]> {
    let (mut runs, mut start, mut sum) = (Vec::new(), 0, 0);
    for next in 1..all.len() {
        sum += bytes(&all[next - 1]);
        if sum >= size && !go_together(&all[next - 1], &all[next]) {
            runs.push(&all[start..next]);
            (start, sum) = (next, 0);
        }
    }
    runs.push(&all[start..]);
    runs
}

#[cfg(test)]
mod tests {
    use loadline_model::Json;

    use super::*;

    const MIB: u64 = 1 << 20;

    fn lengths(slots: u64, splits: &[Split]) -> Vec<usize> {
        let tasks = Sizing { slots, asked: None }.tasks_of_splits(splits);
        tasks.iter().map(|task| task.splits.len()).collect()
    }

    #[test]
    fn a_source_is_spread_over_the_slots_within_the_limits_of_a_task() {
        let blocks = |count| vec![Split::new(Json::Null, Some(2 * MIB)); count];
        assert_eq!(lengths(4, &[]), [0]);
        assert_eq!(lengths(4, &blocks(3)), [3]);
        assert_eq!(lengths(4, &blocks(40)), [10, 10, 10, 10]);
        assert_eq!(lengths(2, &blocks(300)), [128, 128, 44]);
        assert_eq!(lengths(2, &vec![Split::new(Json::Null, None); 3]), [1, 1, 1]);
    }

    #[test]
    fn a_packed_file_is_read_by_one_task() {
        let block = |file: &str| {
            let mut split = Split::new(Json::Null, Some(8 * MIB));
            split.item = Some(file.to_owned());
            split.is_packed = true;
            split
        };
        assert_eq!(lengths(8, &["a.gz", "a.gz", "a.gz", "b.gz", "b.gz"].map(block)), [3, 2]);
    }
}
