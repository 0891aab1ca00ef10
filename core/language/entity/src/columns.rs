//! An entity's `columns` and `transformations`.

use loadline_model::{ColumnType, Json};
use loadline_plan::{ColumnRule, Shape};

use crate::node::Node;

/// Key and partition columns go by their new names.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    pub(crate) shape: Shape,
    pub(crate) key: Vec<String>,
    pub(crate) partition: Vec<String>,
}

impl Columns {
    pub(crate) fn read(entity: &Node<'_>) -> Self {
        let mut columns = Self::default();
        columns.shape.transformations =
            entity.get("transformations").members().iter().filter_map(select_list).collect();
        for column in entity.get("columns").members() {
            let roles: Vec<_> = column
                .get("fieldroles")
                .members()
                .iter()
                .filter_map(Node::text)
                .map(|role| role.to_ascii_lowercase())
                .collect();
            let has = |role: &str| roles.iter().any(|given| given == role);
            let Some(rule) = rule(&column, has("calculated")) else { continue };
            columns.key.extend(has("businesskey").then(|| rule.new_name.clone()));
            columns.partition.extend(has("partition").then(|| rule.new_name.clone()));
            if rule.cast.is_some() || rule.expression.is_some() || rule.new_name != rule.name {
                columns.shape.columns.push(rule);
            }
        }
        columns
    }
}

fn rule(column: &Node<'_>, is_calculated: bool) -> Option<ColumnRule> {
    let (datatype, expression) = (column.get("datatype"), column.get("expression"));
    let cast = datatype.text().and_then(|name| datatype.check(name.parse::<ColumnType>()));
    let expression = if is_calculated { expression.required_text() } else { expression.text() };
    let new_name = column.get("newname").text();
    // A calculated column often has only a new name.
    let name = column
        .get("name")
        .text()
        .or(new_name.clone().filter(|_| expression.is_some()))
        .or_else(|| column.get("name").required_text())?;
    Some(ColumnRule {
        new_name: new_name.unwrap_or_else(|| name.clone()),
        name,
        cast,
        expression: expression.as_deref().map(standard_quotes),
    })
}

/// One text, a list of them, or an object with that list as its `expressions`.
fn select_list(transformation: &Node<'_>) -> Option<String> {
    let list = if transformation.value.is_object() {
        transformation.get("expressions")
    } else {
        transformation.clone()
    };
    let text = match list.value {
        Json::Array(_) => {
            list.members().iter().filter_map(Node::required_text).collect::<Vec<_>>().join(", ")
        }
        _ => list.required_text()?,
    };
    Some(standard_quotes(&text))
}

/// Spark quotes names with backticks.
fn standard_quotes(sql: &str) -> String {
    let mut open = None;
    let translate = |character: char| {
        let is_edge = open.map_or(matches!(character, '\'' | '"' | '`'), |open| open == character);
        if is_edge {
            open = open.xor(Some(character));
        }
        if is_edge && character == '`' { '"' } else { character }
    };
    sql.chars().map(translate).collect()
}
