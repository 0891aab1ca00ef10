//! Chooses the rows to read of a file that may have grown or changed since it was loaded.
//!
//! An offset is in whatever unit its format counts, such as bytes or rows.

use loadline_model::{Item, Outcome, ScanPlan, ScanRequest};

use super::set::{FileSet, OnChange};

/// How a file stands to what was loaded of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Growth {
    /// It is new, or no longer begins with what was loaded.
    Unknown,
    /// All before this offset is as it was loaded.
    From(u64),
    /// The file begins with what was loaded, but its last loaded row has been continued since.
    Continued {
        /// Where that row starts.
        line: u64,
        /// Where the file then ended.
        end: u64,
    },
}

/// Which of a file's rows a scan is to deliver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// Those that can pass the filter.
    Filtered,
    /// Those from this offset on.
    From(u64),
    /// None, since they cannot be told from those that were loaded. The file must keep its position:
    /// it may be half rewritten, and later hold its old rows again.
    Nothing,
}

/// The answer of [`FileSet::rows_due`].
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct RowsDue {
    /// What to read.
    pub wanted: Wanted,
    /// Where the rows that are new since the last run begin, if that is known.
    pub new_from: Option<u64>,
    /// Whether to name the file to [`FileSet::complete`].
    pub is_replaced: bool,
    /// Whether the wanted rows are just those that the file has gained.
    /// Its splits are then marked [`Split::is_new`](crate::Split::is_new).
    pub gives_only_new_rows: bool,
}

impl RowsDue {
    /// Whether the ledger is to keep the file's new position. One that `is_empty` keeps its last,
    /// since it may be filled again with rows that the target still has.
    pub fn moves_position(&self, item: &Item, is_empty: bool) -> bool {
        self.start().is_some() && !(is_empty && item.position.is_some() && !self.is_replaced)
    }

    /// Where to start, for a format that skips no rows by the filter. `None` is for nowhere.
    pub fn start(self) -> Option<u64> {
        match self.wanted {
            Wanted::Filtered => Some(0),
            Wanted::From(offset) => Some(offset),
            Wanted::Nothing => None,
        }
    }
}

impl FileSet {
    /// `is_listed` says that the host's ledger chose the item.
    pub fn rows_due(
        &self,
        item: &Item,
        is_listed: bool,
        growth: Growth,
        request: &ScanRequest,
        warnings: &mut Vec<String>,
    ) -> RowsDue {
        let has_only_grown = matches!(growth, Growth::From(_));
        let on_change = (is_listed && item.position.is_some() && !has_only_grown)
            .then(|| self.on_change(&item.id, request));
        let gives_only_new_rows = is_listed && request.ledger_is_exact && has_only_grown;
        // Under a cursor alone, the host counts the copies of each row at the watermark, unless it
        // can be told which rows are new.
        let has_only_cursor = request.key.is_empty() && !request.cursor.is_empty();
        let wanted = match (growth, &on_change) {
            (_, Some(OnChange::Replace | OnChange::Merge)) => Wanted::From(0),
            (Growth::From(end), _) if gives_only_new_rows => Wanted::From(end),
            _ if !is_listed || has_only_cursor => Wanted::Filtered,
            (Growth::From(start) | Growth::Continued { line: start, .. }, _) => Wanted::From(start),
            (Growth::Unknown, Some(OnChange::Warn(_))) => Wanted::Nothing,
            (Growth::Unknown, _) => Wanted::From(0),
        };
        let is_replaced = on_change == Some(OnChange::Replace);
        // One file that is exported anew is the very thing that a cursor is for.
        let is_news = growth == Growth::Unknown && !(has_only_cursor && self.is_one_file());
        if let Some(OnChange::Warn(warning)) = on_change.filter(|_| is_news) {
            warnings.push(warning);
        }
        let new_from = match growth {
            Growth::From(end) | Growth::Continued { end, .. } => Some(end),
            Growth::Unknown => (is_listed && item.position.is_none()).then_some(0),
        };
        RowsDue { wanted, new_from, is_replaced, gives_only_new_rows }
    }

    /// [Completes](Self::complete) the plan of a format that reads each file from its
    /// [`RowsDue::start`] on, and has the host count the late rows if all are new.
    pub fn conclude<'a>(
        &self,
        plan: &mut ScanPlan,
        outcome: &mut Outcome,
        request: &ScanRequest,
        files: impl Iterator<Item = (&'a Item, RowsDue)> + Clone,
    ) {
        let are_new =
            files.clone().all(|(_, due)| due.start().is_none() || due.start() == due.new_from);
        outcome.new_rows_unread = (are_new && self.is_listed(request)).then_some(0);
        let replaced = files.filter(|(_, due)| due.is_replaced).map(|(item, _)| item.id.clone());
        self.complete(plan, request, replaced.collect());
    }
}
