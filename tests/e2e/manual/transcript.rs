//! Plays a page as a reader would.
//!
//! In a `console` block, a line that begins with `$ ` is typed, and the lines after it are its output.
//! A file comes from a `sql` block that begins with `-- NAME.sf`, or from a `cat` of one that is absent.

use super::setting::Setting;

/// The examples' own dates lie before this year, so a later one in a table is the time of the run.
const FIRST_YEAR_OF_RUNS: u32 = 2025;

/// Gives the page, with the true output of each command that it does not show rightly.
pub(super) fn play(page: &str, setting: &mut Setting) -> String {
    let parts = page.split("```").map(|part| {
        if let Some(block) = part.strip_prefix("console\n$ ") {
            let steps = block.split_inclusive('\n').collect::<Vec<_>>();
            let steps = steps.chunk_by(|_, next| !next.starts_with("$ "));
            return steps.fold("console\n".to_owned(), |all, lines| {
                let typed = lines[0].trim_start_matches("$ ").trim_end();
                format!("{all}$ {typed}\n{}", output(typed, &lines[1..].concat(), setting))
            });
        }
        let file = part.strip_prefix("sql\n-- ").and_then(|rest| rest.split_once(".sf\n"));
        if let Some((name, _)) = file {
            let text = setting.localize(part.trim_start_matches("sql\n"));
            setting.project().write(&format!("{name}.sf"), text);
        }
        part.to_owned()
    });
    parts.collect::<Vec<_>>().join("```")
}

fn output(typed: &str, shown: &str, setting: &mut Setting) -> String {
    let shown_file = typed.strip_prefix("cat ").filter(|name| !name.contains(' '));
    if let Some(name) = shown_file.filter(|name| !setting.project().path(name).exists()) {
        setting.project().write(name, shown);
    }
    let (has_succeeded, printed) = setting.enter(typed);
    assert_eq!(has_succeeded, !printed.contains("error: "), "{typed}\n{printed}");
    if lasting(&printed) == lasting(shown) { shown.to_owned() } else { printed }
}

/// The words that are the same in every run. Tables that load side by side may end in any order.
fn lasting(output: &str) -> Vec<Vec<&str>> {
    let mut lines: Vec<_> = output.lines().map(lasting_words).collect();
    lines.chunk_by_mut(|a, b| a.contains(&"→") && b.contains(&"→")).for_each(<[_]>::sort);
    lines
}

fn lasting_words(line: &str) -> Vec<&str> {
    let (mut kept, mut words) = (Vec::new(), line.split_whitespace().peekable());
    while let Some(word) = words.next() {
        let year = word.split_once('-').and_then(|(year, _)| year.parse::<u32>().ok());
        let is_duration = words.peek().is_some_and(|unit| ["s", "s;"].contains(unit));
        if line.starts_with('│') && year.is_some_and(|year| year >= FIRST_YEAR_OF_RUNS) {
            words.next_if(|time| time.contains(':'));
        } else if !is_duration {
            kept.push(word);
        }
    }
    kept
}
