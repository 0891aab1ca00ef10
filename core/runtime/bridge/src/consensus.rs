//! Lets the tasks of a cluster, each with a share of the rows, decide as one process would.
//!
//! Some decisions concern all the rows, such as whether a column must be widened. Tasks cannot talk
//! to each other, so each goes by what it finds in its own rows, and says what that was. If they have
//! differed, their work is thrown away and done again, with all that they found as the answers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The values that a query finds.
pub type Found = BTreeSet<String>;

/// The answers to go by, for each question.
pub type Assumptions = BTreeMap<String, Found>;

/// One task's questions about all the rows.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Consensus {
    #[serde(skip)]
    assumptions: Assumptions,
    asked: Vec<Asked>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Asked {
    question: String,
    /// In the task's own rows.
    found: Found,
    assumed: Found,
}

impl Consensus {
    /// Where there is no assumption, the task goes by its own rows.
    pub fn assuming(assumptions: Assumptions) -> Self {
        Self { assumptions, asked: Vec::new() }
    }

    pub(crate) fn answer(&mut self, query: &str, found: Found) -> Found {
        // The rows may have changed when a query is asked again.
        let earlier = self.asked.iter().filter(|it| it.question.ends_with(query)).count();
        let question = format!("{earlier} {query}");
        let assumed = self.assumptions.get(&question).unwrap_or(&found).clone();
        self.asked.push(Asked { question, found, assumed: assumed.clone() });
        assumed
    }

    /// How many questions the task came to.
    pub fn question_count(&self) -> usize {
        self.asked.len()
    }

    /// `None` if every task went by what they found between them. Else what they are to assume
    /// next, which is right at least for the first question that one of them got wrong.
    pub fn correct<'a>(tasks: impl Iterator<Item = &'a Self> + Clone) -> Option<Assumptions> {
        let mut all = tasks.flat_map(|task| &task.asked);
        let mut found = Assumptions::new();
        for asked in all.clone() {
            found.entry(asked.question.clone()).or_default().extend(asked.found.iter().cloned());
        }
        all.any(|asked| found[&asked.question] != asked.assumed).then_some(found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each task asks whether a value is too wide, and if so for the values that are.
    fn round(shares: &[&[&str]], assumptions: &Assumptions) -> Vec<Consensus> {
        let task = |wide: &&[&str]| {
            let mut task = Consensus::assuming(assumptions.clone());
            let any = wide.iter().map(|_| "1".to_owned()).collect();
            if !task.answer("is any too wide", any).is_empty() {
                task.answer("which", wide.iter().map(ToString::to_string).collect());
            }
            task
        };
        shares.iter().map(task).collect()
    }

    #[test]
    fn tasks_that_agree_need_no_second_round() {
        assert_eq!(Consensus::correct(round(&[&[], &[]], &Assumptions::new()).iter()), None);
        assert_eq!(Consensus::correct(round(&[&["a"], &["a"]], &Assumptions::new()).iter()), None);
    }

    #[test]
    fn tasks_that_differ_go_by_all_that_they_found() {
        let shares: [&[&str]; 3] = [&["a"], &[], &["b"]];
        let corrected = Consensus::correct(round(&shares, &Assumptions::new()).iter()).unwrap();
        let second = round(&shares, &corrected);
        assert_eq!(Consensus::correct(second.iter()), None);
        for task in second {
            assert_eq!(task.asked[1].assumed, Found::from(["a".to_owned(), "b".to_owned()]));
        }
    }
}
