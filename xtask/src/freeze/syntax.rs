//! Spells rustdoc's types as a user of the API would. Every lifetime but `'static` becomes `'a`.

use serde_json::Value;

use super::api::{Api, Docs, list, text, variant};

pub(super) struct Syntax<'a> {
    pub(super) api: &'a Api,
    pub(super) docs: &'a Docs,
    /// What `Self` stands for.
    pub(super) own_type: String,
}

impl Syntax<'_> {
    pub(super) fn of_type(&self, given: &Value) -> String {
        match variant(given) {
            ("resolved_path", path) => self.of_path(path),
            ("generic", name) if name == "Self" => self.own_type.clone(),
            ("generic" | "primitive", name) => text(name).to_owned(),
            ("tuple", members) => format!("({})", joined(members, ", ", |it| self.of_type(it))),
            ("slice", member) => format!("[{}]", self.of_type(member)),
            ("array", it) => format!("[{}; {}]", self.of_type(&it["type"]), text(&it["len"])),
            ("impl_trait", bounds) => format!("impl {}", self.of_bounds(bounds)),
            ("dyn_trait", it) => {
                format!("dyn {}", joined(&it["traits"], " + ", |it| self.of_path(&it["trait"])))
            }
            ("borrowed_ref", it) => {
                let mutable = if it["is_mutable"] == true { "mut " } else { "" };
                let target = self.of_type(&it["type"]);
                let target = if target.contains(" + ") { format!("({target})") } else { target };
                format!("&{} {mutable}{target}", lifetime(&it["lifetime"]))
            }
            (kind, _) => format!("compile_error!(\"the type is a {kind}\")"),
        }
    }

    pub(super) fn of_path(&self, path: &Value) -> String {
        let argument = |argument: &Value| match variant(argument) {
            ("lifetime", name) => lifetime(name).to_owned(),
            (_, given) => self.of_type(given),
        };
        let constraint = |it: &Value| {
            format!("{} = {}", text(&it["name"]), self.of_type(&it["binding"]["equality"]["type"]))
        };
        let arguments = match variant(&path["args"]) {
            ("parenthesized", it) => {
                let inputs = joined(&it["inputs"], ", ", |it| self.of_type(it));
                // A closure takes references of any lifetime.
                format!("({}){}", inputs.replace("'a", "'_"), self.of_output(&it["output"]))
            }
            (_, it) => angled(
                list(&it["args"])
                    .iter()
                    .map(argument)
                    .chain(list(&it["constraints"]).iter().map(constraint)),
            ),
        };
        self.public_name(&self.docs.definition(&path["id"])) + &arguments
    }

    pub(super) fn of_output(&self, output: &Value) -> String {
        if output.is_null() { String::new() } else { format!(" -> {}", self.of_type(output)) }
    }

    /// The parameters that a function declares, with their bounds.
    pub(super) fn of_generics(&self, generics: &Value) -> Vec<String> {
        let types = list(&generics["params"]).iter();
        let declared = types.filter(|it| it["kind"]["type"]["is_synthetic"] == false);
        let bounds = |it: &Value| self.of_bounds(&it["kind"]["type"]["bounds"]);
        declared.map(|it| format!("{}: {}", text(&it["name"]), bounds(it))).collect()
    }

    fn of_bounds(&self, bounds: &Value) -> String {
        joined(bounds, " + ", |bound| match variant(bound) {
            ("trait_bound", it) if it["modifier"] == "maybe" => "?Sized".to_owned(),
            ("trait_bound", it) => self.of_path(&it["trait"]),
            (_, name) => lifetime(name).to_owned(),
        })
    }

    fn public_name(&self, definition: &str) -> String {
        if let Some(paths) = self.api.paths.get(definition) {
            return paths[0].clone();
        }
        // Other crates keep their types in private modules too, and re-export them near the root.
        match definition.split("::").collect::<Vec<_>>()[..] {
            ["core" | "alloc" | "std", module, .., name] => format!("std::{module}::{name}"),
            ["serde_core", module, .., name] => format!("serde::{module}::{name}"),
            [other, .., name] => format!("{other}::{name}"),
            _ => definition.to_owned(),
        }
    }
}

fn lifetime(name: &Value) -> &'static str {
    if name == "'static" { "'static" } else { "'a" }
}

pub(super) fn joined(values: &Value, separator: &str, spell: impl Fn(&Value) -> String) -> String {
    list(values).iter().map(spell).collect::<Vec<_>>().join(separator)
}

pub(super) fn angled(arguments: impl IntoIterator<Item = String>) -> String {
    let arguments: Vec<_> = arguments.into_iter().collect();
    if arguments.is_empty() { String::new() } else { format!("<{}>", arguments.join(", ")) }
}
