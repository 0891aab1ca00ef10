//! Uses each item in every way that a later release must still allow, one use to a line.

use serde_json::Value;

use super::api::{Api, list, text, variant};
use super::syntax::{Syntax, angled, joined};

/// The compiler implements these too, but no program can rely on them.
const UNSTABLE_TRAITS: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin", "UnwindSafe"];

pub(super) fn write(api: &Api) -> String {
    let mut program =
        "//! Written by `cargo xtask freeze`. Never edit it to make it compile.\n".to_owned();
    for (definition, paths) in &api.paths {
        program += "\n";
        program.extend(paths.iter().map(|path| format!("use {path} as _;\n")));
        let Some((docs, item)) = api.find(definition) else { continue };
        let (kind, inner) = variant(&item["inner"]);
        let parameters = list(&inner["generics"]["params"]).iter();
        let arguments =
            parameters.map(|it| if text(&it["name"]).starts_with('\'') { "'a" } else { "()" });
        let own_type = paths[0].clone() + &angled(arguments.map(str::to_owned));
        let uses = Uses { syntax: Syntax { api, docs, own_type }, path: &paths[0] };
        let lines = match kind {
            "function" => vec![uses.call(uses.path, inner)],
            "constant" => vec![uses.value(uses.path, &inner["type"])],
            "type_alias" if list(&inner["generics"]["params"]).is_empty() => {
                vec![uses.alias(&inner["type"])]
            }
            "struct" => {
                [vec![uses.fields(item, uses.path, &inner["kind"])], uses.impls(inner)].concat()
            }
            "enum" => [uses.variants(item, inner), uses.impls(inner)].concat(),
            "trait" => uses.implementations(inner),
            _ => Vec::new(),
        };
        program.extend(lines.iter().map(|line| format!("const _: () = {{ {line} }};\n")));
    }
    program
}

struct Uses<'a> {
    syntax: Syntax<'a>,
    path: &'a str,
}

impl Uses<'_> {
    fn items(&self, ids: &Value) -> Vec<&Value> {
        list(ids).iter().map(|id| self.syntax.docs.item(id)).collect()
    }

    fn value(&self, path: &str, given: &Value) -> String {
        format!("fn value<'a>() -> {} {{ {path} }}", self.syntax.of_type(given))
    }

    fn alias(&self, given: &Value) -> String {
        format!("fn alias<'a>(it: {}) -> {} {{ it }}", self.path, self.syntax.of_type(given))
    }

    fn call(&self, path: &str, function: &Value) -> String {
        let inputs = &function["sig"]["inputs"];
        let name = |input: &Value| text(&input[0]).replace("self", "this");
        let generics = ["'a".to_owned()].into_iter();
        format!(
            "fn call{}({}){} {{ {path}({}) }}",
            angled(generics.chain(self.syntax.of_generics(&function["generics"]))),
            joined(inputs, ", ", |it| format!("{}: {}", name(it), self.syntax.of_type(&it[1]))),
            self.syntax.of_output(&function["sig"]["output"]),
            joined(inputs, ", ", name),
        )
    }

    /// Takes a struct or a variant apart. Only where users must write `..` may it gain a field.
    fn fields(&self, item: &Value, path: &str, kind: &Value) -> String {
        let (_, kind) = variant(kind);
        let fields = self.items(kind.get("fields").unwrap_or(kind));
        let is_open = is_non_exhaustive(item)
            || kind["has_stripped_fields"] == true
            || fields.iter().any(|field| field.is_null());
        let (mut pattern, mut types) = (String::new(), String::new());
        for field in fields.iter().filter(|field| !field.is_null()) {
            let name = text(&field["name"]);
            pattern += &format!("{name}: _{name}, ");
            types += &format!(
                "let _: {} = _{name}; ",
                self.syntax.of_type(&field["inner"]["struct_field"])
            );
        }
        let rest = if is_open { ".. " } else { "" };
        let own_type = &self.syntax.own_type;
        format!(
            "fn fields<'a>(it: {own_type}) {{ if let {path} {{ {pattern}{rest}}} = it {{ {types}}} }}"
        )
    }

    fn variants(&self, item: &Value, inner: &Value) -> Vec<String> {
        let (mut lines, mut arms) = (Vec::new(), String::new());
        for variant in self.items(&inner["variants"]) {
            let path = format!("{}::{}", self.path, text(&variant["name"]));
            lines.push(self.fields(variant, &path, &variant["inner"]["variant"]["kind"]));
            arms += &format!("{path} {{ .. }} => {{}} ");
        }
        if !is_non_exhaustive(item) {
            lines.push(format!(
                "fn all<'a>(it: {}) {{ match it {{ {arms}}} }}",
                self.syntax.own_type
            ));
        }
        lines
    }

    fn impls(&self, inner: &Value) -> Vec<String> {
        let (mut lines, mut traits) = (Vec::new(), Vec::new());
        for block in self.items(&inner["impls"]).iter().map(|it| &it["inner"]["impl"]) {
            if block["trait"].is_null() {
                lines.extend(self.items(&block["items"]).iter().map(|member| {
                    let path = format!("{}::{}", self.path, text(&member["name"]));
                    match variant(&member["inner"]) {
                        ("function", function) => self.call(&path, function),
                        (_, constant) => self.value(&path, &constant["type"]),
                    }
                }));
            } else if block["blanket_impl"].is_null()
                && block["is_negative"] == false
                && self.syntax.of_generics(&block["generics"]).is_empty()
                && !UNSTABLE_TRAITS.contains(&text(&block["trait"]["path"]))
            {
                let (own, name) =
                    (self.syntax.of_type(&block["for"]), self.syntax.of_path(&block["trait"]));
                traits.push((own, name));
            }
        }
        for same_type in traits.chunk_by(|a, b| a.0 == b.0) {
            let names: Vec<_> = same_type.iter().map(|(_, name)| name.as_str()).collect();
            // A bound that names no parameter is checked where it stands.
            let line = format!("fn traits() where {}: {} {{}}", same_type[0].0, names.join(" + "));
            lines.push(line.replace("'a", "'static"));
        }
        lines
    }

    /// One implementation gives only what it must, and another every method.
    fn implementations(&self, inner: &Value) -> Vec<String> {
        let syntax = Syntax { own_type: "Self".to_owned(), ..self.syntax };
        let implementation = |with_provided: bool| {
            let mut methods = String::new();
            for member in self.items(&inner["items"]) {
                let function = &member["inner"]["function"];
                if with_provided || function["has_body"] == false {
                    let input =
                        |it: &Value| format!("{}: {}", text(&it[0]), syntax.of_type(&it[1]));
                    methods += &format!(
                        "fn {}({}){} {{ unimplemented!() }} ",
                        text(&member["name"]),
                        joined(&function["sig"]["inputs"], ", ", input),
                        syntax.of_output(&function["sig"]["output"]),
                    );
                }
            }
            // A trait's methods elide their lifetimes, and an implementation must match them.
            let methods = methods.replace("&'a ", "&").replace("'a", "'_");
            format!("struct Own; impl {} for Own {{ {methods}}}", self.path)
        };
        vec![implementation(false), implementation(true)]
    }
}

fn is_non_exhaustive(item: &Value) -> bool {
    list(&item["attrs"]).iter().any(|it| it == "non_exhaustive")
}
