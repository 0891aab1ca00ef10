//! What the user has said of the columns that records give.

use loadline_model::{Column, Json, Params, Result, same_name};

use crate::values::{self, Formats};

/// The parameters that say how records become columns.
#[derive(Debug, Clone)]
pub struct Typing {
    pub(super) flattens: bool,
    pub(super) declared: Vec<Column>,
    /// The fields that are declared to be `JSON`.
    pub(super) as_json: Vec<String>,
    pub(super) formats: Formats,
}

impl Typing {
    /// The parameter that [`Self::read`] reads besides the [`Formats::PARAMETERS`], with its summary.
    pub const PARAMETERS: &[(&str, &str)] =
        &[("columns", "Types by a field's dotted name, in place of inferred ones; one is `json`")];

    /// If it `flattens`, an object's members become dotted columns, and not a struct.
    pub fn read(params: &Params, flattens: bool) -> Result<Self> {
        let (mut plain, mut as_json) = (params.clone(), Vec::new());
        if let Some(Json::Object(types)) = params.get("columns") {
            let is_json = |it: &Json| it.as_str().is_some_and(|it| same_name(it.trim(), "json"));
            let (json, others): (Vec<_>, Vec<_>) =
                types.clone().into_iter().partition(|(_, name)| is_json(name));
            as_json = json.into_iter().map(|(name, _)| name).collect();
            plain.set("columns", Json::Object(others.into_iter().collect()));
        }
        let declared = plain.typed_columns("columns")?;
        for column in &declared {
            values::arrow_type(&column.column_type)?;
        }
        Ok(Self { flattens, declared, as_json, formats: Formats::read(params)? })
    }

    pub(super) fn declared_names(&self) -> impl Iterator<Item = &String> {
        self.declared.iter().map(|column| &column.name).chain(&self.as_json)
    }
}
