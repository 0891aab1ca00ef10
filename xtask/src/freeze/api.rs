//! Everything that a user can name, starting from the public crates.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;

/// rustdoc's account of one crate. An id means something only within it.
pub(super) struct Docs(Value);

impl Docs {
    pub(super) fn item(&self, id: &Value) -> &Value {
        &self.0["index"][id.to_string()]
    }

    /// Where an item is defined, which may be in a private module or in another crate.
    pub(super) fn definition(&self, id: &Value) -> String {
        let names = list(&self.0["paths"][id.to_string()]["path"]).iter().map(text);
        names.collect::<Vec<_>>().join("::")
    }
}

pub(super) struct Api {
    crates: BTreeMap<String, Docs>,
    /// The public paths of each item, by where it is defined.
    pub(super) paths: BTreeMap<String, Vec<String>>,
}

impl Api {
    pub(super) fn read(folder: &Path, roots: &[&str]) -> Result<Self> {
        let mut api = Self { crates: BTreeMap::new(), paths: BTreeMap::new() };
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == "json") {
                let docs = Docs(serde_json::from_slice(&fs::read(path)?)?);
                api.crates.insert(docs.definition(&docs.0["root"]), docs);
            }
        }
        for (definition, path) in
            roots.iter().flat_map(|root| api.members(root, root)).collect::<Vec<_>>()
        {
            api.paths.entry(definition).or_default().push(path);
        }
        Ok(api)
    }

    /// The item that is defined there, unless it is a third party's.
    pub(super) fn find(&self, definition: &str) -> Option<(&Docs, &Value)> {
        let docs = self.crates.get(definition.split("::").next()?)?;
        let mut items = docs.0["index"].as_object()?.values();
        Some((docs, items.find(|item| docs.definition(&item["id"]) == definition)?))
    }

    /// The definition and the public path of everything in a module that is public as `prefix`.
    fn members(&self, module: &str, prefix: &str) -> Vec<(String, String)> {
        let Some((docs, module)) = self.find(module) else { return Vec::new() };
        let mut members = Vec::new();
        for item in list(&module["inner"]["module"]["items"]).iter().map(|id| docs.item(id)) {
            let named = item["inner"].get("use").unwrap_or(item);
            let definition = docs.definition(&named["id"]);
            if named["is_glob"] == true {
                members.extend(self.members(&definition, prefix));
            } else {
                let path = format!("{prefix}::{}", text(&named["name"]));
                members.extend(self.members(&definition, &path));
                members.push((definition, path));
            }
        }
        members
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// rustdoc writes an enum as its variant's name, or as an object with that one key.
pub(super) fn variant(value: &Value) -> (&str, &Value) {
    let entry = value.as_object().and_then(|it| it.iter().next());
    entry.map_or((text(value), value), |(name, content)| (name, content))
}
