//! Finds circles among the modules of a crate, so that each can be read before its users.
//!
//! A module depends on the one that defines what it names, whatever re-exports lie between.
//! A module with all that it contains counts as one among its siblings.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use syn::visit::Visit;
use syn::{Item, UseTree, Visibility};

use crate::cargo::{self, cargo};

/// A path from the crate's root, or as it is written.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// What each name that it re-exports stands for.
    exports: BTreeMap<String, Names>,
    /// The paths in its own code and in its private imports.
    mentions: Vec<Names>,
}

#[derive(Default)]
struct Crate {
    modules: BTreeMap<Names, Module>,
}

pub(super) fn check() -> Result<()> {
    let metadata = cargo::output(&mut cargo(["metadata", "--no-deps", "--format-version=1"]))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let mut found = Vec::new();
    for target in packages.flat_map(|package| package["targets"].as_array()).flatten() {
        let root = Path::new(target["src_path"].as_str().context("a target has no source")?);
        let mut code = Crate::default();
        code.read(Vec::new(), root, &root.with_file_name(""))?;
        found.extend(code.circles().iter().map(|circle| format!("{}: {circle}", root.display())));
    }
    ensure!(found.is_empty(), "modules depend on each other:\n{}", found.join("\n"));
    Ok(())
}

impl Crate {
    /// Reads a module's file, and those of its children in `folder`. Unit tests are left out.
    fn read(&mut self, name: Names, file: &Path, folder: &Path) -> Result<()> {
        let text = fs::read_to_string(file).with_context(|| file.display().to_string())?;
        for child in self.add(&name, &text)? {
            let folder = folder.join(&child);
            let file = folder.with_extension("rs");
            if file.exists() {
                self.read([name.as_slice(), &[child]].concat(), &file, &folder)?;
            }
        }
        Ok(())
    }

    /// Gives the names of the module's children.
    fn add(&mut self, name: &[String], text: &str) -> Result<Names> {
        let module = self.modules.entry(name.to_vec()).or_default();
        let mut children = Vec::new();
        for item in syn::parse_file(text)?.items {
            match item {
                Item::Mod(child) if child.ident == "tests" || child.ident == "test_cases" => {}
                Item::Mod(child) => children.push(child.ident.to_string()),
                Item::Use(import) if !matches!(import.vis, Visibility::Inherited) => {
                    module.exports.extend(imported(&import.tree, &[]));
                }
                other => module.visit_item(&other),
            }
        }
        Ok(children)
    }

    /// The module that defines what `path` names in the module `from`, unless another crate does.
    fn definer(&self, from: &[String], path: &[String]) -> Option<Names> {
        let mut at = from.to_vec();
        for (index, name) in path.iter().enumerate() {
            let child = [at.as_slice(), std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => at.clear(),
                "super" => at.truncate(at.len().saturating_sub(1)),
                "self" => {}
                // A lone name is a variable or a function, though a module may share it.
                _ if path.len() > 1 && self.modules.contains_key(&child) => at = child,
                _ => match self.modules.get(&at)?.exports.get(name) {
                    Some(original) if original.len() > 1 => return self.definer(&at, original),
                    _ => return (index > 0).then_some(at),
                },
            }
        }
        Some(at)
    }

    /// For each module that lies on a circle, the shortest such circle.
    fn circles(&self) -> BTreeSet<String> {
        let mut uses: BTreeMap<Names, BTreeSet<Names>> = BTreeMap::new();
        for (user, module) in &self.modules {
            let used = module.mentions.iter().filter_map(|path| self.definer(user, path));
            for used in used.filter(|used| used != user) {
                let shared = user.iter().zip(&used).take_while(|(a, b)| a == b).count();
                let sibling = |name: &Names| name.iter().take(shared + 1).cloned().collect();
                // A module's own code is apart from the whole that its siblings see.
                let node = |name: &Names| match name.len() == shared {
                    true => [name.as_slice(), &["self".to_owned()]].concat(),
                    false => sibling(name),
                };
                uses.entry(node(user)).or_default().insert(node(&used));
            }
        }
        uses.keys().filter_map(|start| shortest_circle(start, &uses)).collect()
    }
}

fn shortest_circle(start: &Names, uses: &BTreeMap<Names, BTreeSet<Names>>) -> Option<String> {
    let mut seen = BTreeSet::new();
    let mut ways = VecDeque::from([vec![start]]);
    while let Some(mut way) = ways.pop_front() {
        for next in uses.get(*way.last()?).into_iter().flatten() {
            if next == start {
                // Each member of a circle finds it, and all must spell it alike.
                let least = (0..way.len()).min_by_key(|index| way[*index])?;
                way.rotate_left(least);
                way.push(way[0]);
                return Some(way.iter().map(|it| it.join("::")).collect::<Vec<_>>().join(" -> "));
            }
            if seen.insert(next) {
                ways.push_back([way.as_slice(), &[next]].concat());
            }
        }
    }
    None
}

/// Each name that a `use` brings in, with its path.
fn imported(tree: &UseTree, prefix: &[String]) -> Vec<(String, Names)> {
    let path = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(step) => imported(&step.tree, &path(&step.ident)),
        UseTree::Name(end) => vec![(end.ident.to_string(), path(&end.ident))],
        UseTree::Rename(end) => vec![(end.rename.to_string(), path(&end.ident))],
        UseTree::Glob(_) => vec![("*".to_owned(), prefix.to_vec())],
        UseTree::Group(group) => group.items.iter().flat_map(|it| imported(it, prefix)).collect(),
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        self.mentions.extend(imported(&import.tree, &[]).into_iter().map(|(_, path)| path));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(path.segments.iter().map(|step| step.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    // `pub(super)` names a module without depending on it.
    fn visit_visibility(&mut self, _: &Visibility) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(files: &[(&str, &str)], circles: &[&str]) {
        let mut code = Crate::default();
        for (name, text) in files {
            let name: Names = name.split_terminator('/').map(str::to_owned).collect();
            code.add(&name, text).unwrap();
        }
        assert_eq!(Vec::from_iter(code.circles()), circles);
    }

    #[test]
    fn a_re_export_hides_no_circle_and_makes_none() {
        let root = ("", "pub use a::A; pub use b::B;");
        check(&[root, ("a", "use crate::B;"), ("b", "fn f(_: crate::A) {}")], &["a -> b -> a"]);
        check(&[root, ("a", "use crate::B;"), ("b", "pub(super) fn f() {}")], &[]);
    }

    #[test]
    fn a_module_must_not_use_the_parent_that_uses_it() {
        let files = [("", ""), ("a", "fn f() { b::g() }"), ("a/b", "use super::Shared;")];
        check(&files, &["a::b -> a::self -> a::b"]);
    }

    #[test]
    fn a_circle_may_pass_through_children() {
        let files = [("", ""), ("a", ""), ("a/x", "use crate::b::B;"), ("b", "use crate::a::A;")];
        check(&files, &["a -> b -> a"]);
    }
}
