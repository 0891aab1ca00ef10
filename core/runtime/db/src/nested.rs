//! Takes DuckDB's names for lists, maps and structs apart, and puts them together again.

use loadline_model::{ColumnType, same_name};

use crate::catalog::storage_type;
use crate::sql::literal;

/// One level of a nested type.
pub struct Nested {
    /// Whether it is a list, a map or a struct.
    pub kind: Kind,
    /// In order.
    pub members: Vec<Member>,
}

/// The kinds of nested type.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    List,
    Map,
    Struct,
}

/// A list's elements, a map's keys or its values, or a struct's field.
pub struct Member {
    role: Role,
    /// As DuckDB spells it, so that a type which has not changed keeps its name.
    type_name: String,
}

enum Role {
    Element,
    Key,
    Value,
    /// The name has its quotes, if it needs them.
    Field(String),
}

impl Nested {
    /// `None` for a type that is not a list, a map or a struct.
    pub fn parse(column_type: &ColumnType) -> Option<Self> {
        let ColumnType::Other(name) = column_type else { return None };
        let member = |role, type_name: &str| Member { role, type_name: type_name.to_owned() };
        if let Some(element) = name.strip_suffix("[]") {
            return Some(Self { kind: Kind::List, members: vec![member(Role::Element, element)] });
        }
        let (keyword, inside) = name.strip_suffix(')')?.split_once('(')?;
        match (keyword, split(inside, ',').as_slice()) {
            ("MAP", [key, value]) => {
                let members = vec![member(Role::Key, key), member(Role::Value, value)];
                Some(Self { kind: Kind::Map, members })
            }
            ("STRUCT", fields) => {
                let field = |text: &&str| {
                    let name = *split(text, ' ').first()?;
                    Some(member(Role::Field(name.to_owned()), text.get(name.len() + 1..)?))
                };
                let members = fields.iter().map(field).collect::<Option<_>>()?;
                Some(Self { kind: Kind::Struct, members })
            }
            _ => None,
        }
    }

    /// The type that has these members.
    pub fn column_type(&self) -> ColumnType {
        let spell = |member: &Member| match &member.role {
            Role::Field(name) => format!("{name} {}", member.type_name),
            _ => member.type_name.clone(),
        };
        let members = self.members.iter().map(spell).collect::<Vec<_>>().join(", ");
        ColumnType::Other(match self.kind {
            Kind::List => format!("{members}[]"),
            Kind::Map => format!("MAP({members})"),
            Kind::Struct => format!("STRUCT({members})"),
        })
    }
}

impl Member {
    /// A field's own name, or else Arrow's for its role.
    pub fn name(&self) -> String {
        match &self.role {
            Role::Element => "item".to_owned(),
            Role::Key => "key".to_owned(),
            Role::Value => "value".to_owned(),
            Role::Field(name) => unquote(name),
        }
    }

    /// Its own type.
    pub fn column_type(&self) -> ColumnType {
        ColumnType::named(&self.type_name)
    }

    /// Gives it another.
    pub fn set_type(&mut self, column_type: &ColumnType) {
        if *column_type != self.column_type() {
            self.type_name = storage_type(column_type);
        }
    }

    /// Whether the two stand in the same place. Fields match by name, as columns do.
    pub fn matches(&self, other: &Self) -> bool {
        match (&self.role, &other.role) {
            (Role::Field(one), Role::Field(other)) => same_name(&unquote(one), &unquote(other)),
            (one, other) => std::mem::discriminant(one) == std::mem::discriminant(other),
        }
    }

    /// An expression with a row for each of this member's values in `parent`.
    pub fn values(&self, parent: &str) -> String {
        match &self.role {
            Role::Element => format!("unnest({parent})"),
            Role::Key => format!("unnest(map_keys({parent}))"),
            Role::Value => format!("unnest(map_values({parent}))"),
            Role::Field(name) => format!("struct_extract({parent}, {})", literal(&unquote(name))),
        }
    }
}

fn unquote(name: &str) -> String {
    let quoted = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.unwrap_or(name).replace("\"\"", "\"")
}

/// Splits at each `separator` that is outside quotes and brackets.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let mut open_quote = None;
    let is_separator = |character| {
        match (open_quote, character) {
            (Some(quote), _) if quote == character => open_quote = None,
            (None, '"' | '\'') => open_quote = Some(character),
            (None, '(') => depth += 1,
            (None, ')') => depth -= 1,
            _ => {}
        }
        character == separator && depth == 0 && open_quote.is_none()
    };
    text.split(is_separator).map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_put_together_as_it_was_taken_apart() {
        for (name, members) in [
            ("STRUCT(a INTEGER)[]", 1),
            ("MAP(DECIMAL(4,1), ENUM('a, (', 'b'))", 2),
            (
                r#"STRUCT("a, ""b" INTEGER[], "time" TIMESTAMP WITH TIME ZONE, s STRUCT(x BLOB, y BLOB))"#,
                3,
            ),
        ] {
            let nested = Nested::parse(&ColumnType::named(name)).unwrap();
            assert_eq!(nested.members.len(), members);
            assert_eq!(nested.column_type().to_string(), name);
        }
    }
}
