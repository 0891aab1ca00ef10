//! What a load asks of its staged rows before it decides their write.

use std::cell::RefCell;

use loadline_model::{Column, Filter, Result};
use serde::{Deserialize, Serialize};

/// Staged rows, as far as they can be questioned. Those that fail `where` are in no answer.
pub trait Surveyed {
    /// How many pass a filter.
    fn count(&self, filter: &Filter) -> Result<u64>;

    /// Drops those that pass a filter, and counts them.
    fn discard(&mut self, filter: &Filter) -> Result<u64>;

    /// The greatest tuple of these columns, as text, among rows that pass and have no NULL in it.
    fn greatest(&self, columns: &[Column], filter: &Filter) -> Result<Option<Vec<String>>>;
}

/// One call of [`Surveyed`], as data.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Question {
    Count(Filter),
    Discard(Filter),
    Greatest(Vec<Column>, Filter),
}

/// What that call gives.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Answer {
    Count(u64),
    Tuple(Option<Vec<String>>),
}

impl Question {
    /// Makes the call.
    pub fn put_to(&self, rows: &mut dyn Surveyed) -> Result<Answer> {
        match self {
            Self::Count(filter) => rows.count(filter).map(Answer::Count),
            Self::Discard(filter) => rows.discard(filter).map(Answer::Count),
            Self::Greatest(columns, filter) => rows.greatest(columns, filter).map(Answer::Tuple),
        }
    }

    /// The columns that it looks at.
    pub fn columns(&self) -> Vec<String> {
        match self {
            Self::Count(filter) | Self::Discard(filter) => filter.columns(),
            Self::Greatest(columns, filter) => {
                columns.iter().map(|column| column.name.clone()).chain(filter.columns()).collect()
            }
        }
    }

    /// The calls that `survey` makes, which must not depend on their answers.
    pub(crate) fn asked_by<T>(
        survey: impl FnOnce(&mut dyn Surveyed) -> Result<T>,
    ) -> Result<Vec<Self>> {
        let mut no_rows = NoRows::default();
        survey(&mut no_rows).map(|_| no_rows.asked.into_inner())
    }
}

#[derive(Default)]
struct NoRows {
    asked: RefCell<Vec<Question>>,
}

impl Surveyed for NoRows {
    fn count(&self, filter: &Filter) -> Result<u64> {
        self.asked.borrow_mut().push(Question::Count(filter.clone()));
        Ok(0)
    }

    fn discard(&mut self, filter: &Filter) -> Result<u64> {
        self.asked.borrow_mut().push(Question::Discard(filter.clone()));
        Ok(0)
    }

    fn greatest(&self, columns: &[Column], filter: &Filter) -> Result<Option<Vec<String>>> {
        self.asked.borrow_mut().push(Question::Greatest(columns.to_vec(), filter.clone()));
        Ok(None)
    }
}
