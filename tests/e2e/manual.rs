//! Types the commands that the README, the manual and `--help` show.
//!
//! With `LOADLINE_REWRITE_MANUAL=1`, a page gets the output that its commands now give.

mod setting;
mod transcript;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::fs;
use std::path::PathBuf;

use self::setting::Setting;
use crate::mysql;
use crate::project::{BUILT, repository};

/// The Python package's tests run the first two, and the third opens with the benchmark.
const WITHOUT_TRANSCRIPT: [&str; 3] = ["python.md", "spark.md", "performance.md"];

fn pages() -> Vec<PathBuf> {
    let manual = repository().join("docs").read_dir().unwrap().map(|it| it.unwrap().path());
    let mut pages: Vec<_> = manual.chain([repository().join("README.md")]).collect();
    pages.retain(|page| {
        page.extension().is_some_and(|it| it == "md")
            && !WITHOUT_TRANSCRIPT.iter().any(|name| page.ends_with(name))
    });
    pages
}

#[test]
fn each_page_opens_with_a_command_and_shows_what_its_commands_print() {
    let mut outdated = Vec::new();
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        assert!(text.split("\n## ").next().unwrap().contains("```console\n$ "), "{page:?}");
        let mut played = String::new();
        mysql::shared(|| played = transcript::play(&text, &mut Setting::of(&text)));
        if played == text {
            continue;
        } else if std::env::var_os("LOADLINE_REWRITE_MANUAL").is_some() {
            fs::write(&page, played).unwrap();
        } else {
            let new: Vec<_> = played.lines().filter(|line| !text.contains(line)).collect();
            outdated.push(format!("{} does not show:\n{}", page.display(), new.join("\n")));
        }
    }
    assert!(outdated.is_empty(), "{}", outdated.join("\n\n"));
}

#[test]
fn each_command_s_help_has_an_example_that_works() {
    let mut setting = Setting::of("postgres://me@db/shop");
    let library = |name: &str| format!("{DLL_PREFIX}{name}{DLL_SUFFIX}");
    let built = fs::read(BUILT.join(library("scripted"))).unwrap();
    setting.project().write("target/debug/libloadline_squares.so", built);
    for line in [
        "loadline init start && cp -r start/* examples/entities/* .",
        "loadline load orders.csv orders --cursor updated_at",
        "loadline load orders.csv orders --into delta:lake",
    ] {
        setting.succeed(line);
    }

    let mut commands = vec!["loadline".to_owned()];
    while let Some(command) = commands.pop() {
        let help = setting.succeed(&format!("{command} --help"));
        let section = |title| {
            let rest = help.split_once(title).unwrap_or_default().1;
            rest.lines().take_while(|line| !line.is_empty()).map(str::trim)
        };
        let inner = section("\nCommands:\n").filter_map(|line| line.split(' ').next());
        let inner: Vec<_> = inner.filter(|name| *name != "help").collect();
        let examples: Vec<_> = section("\nExamples:\n").filter(|it| !it.starts_with('#')).collect();
        assert!(!examples.is_empty(), "`{command}` has no example");
        // A group shows the examples of its commands.
        for example in examples.iter().filter(|_| inner.is_empty()) {
            assert!(example.starts_with(&command), "{example}");
            setting.succeed(example);
        }
        commands.extend(inner.iter().rev().map(|name| format!("{command} {name}")));
    }
}
