//! An external table as a source, and the reverse.

use loadline_dataset::{
    ColumnSpec, ExternalTable, ExternalTableConfig, FileFormat, TableSchemaSpec,
};
use loadline_model::storage::ObjectUrl;
use loadline_model::{ColumnType, Error, Json, Params, Result, holds_login, holds_secret};

use crate::{Origin, SourceSpec, s3};

/// A source's parameters that are no options of its table. A LOAD takes `mask_key` from the source.
const UNSTORED: [&str; 4] = ["path", "unbounded", "sync_mode", "mask_key"];

impl SourceSpec {
    /// The source that reads an external table.
    pub fn of_table(table: &ExternalTable, origin: Origin) -> Result<Self> {
        let ExternalTable { schema, config } = table;
        require_no_secret(config)?;
        let mut params = Params::default();
        for (key, value) in &config.options {
            params.set_from_text(key.strip_prefix("format.").unwrap_or(key), value);
        }
        params.set("path", config.location.as_str());
        params.set("unbounded", config.unbounded);
        if !schema.columns.is_empty() {
            let typed = schema
                .columns
                .iter()
                .filter(|column| !matches!(column.column_type, ColumnType::Other(_)));
            let names = |wanted: fn(&&ColumnSpec) -> bool| {
                schema
                    .columns
                    .iter()
                    .filter(wanted)
                    .map(|column| column.name.as_str())
                    .collect::<Json>()
            };
            params.set(
                "columns",
                typed
                    .map(|column| (column.name.clone(), column.column_type.to_string()))
                    .collect::<Json>(),
            );
            params.set("select", names(|_| true));
            params.set("not_null", names(|column| !column.nullable));
        }
        let mut spec = Self::new(
            &schema.name,
            if config.file_format == FileFormat::Csv { "csv" } else { "parquet" },
            params,
            origin,
        )?;
        // It only lists the table's columns, and is no rule that hides others.
        spec.given.remove("select");
        Ok(spec)
    }
}

/// The unbounded table that a source with these parameters stands for.
pub fn unbounded_table(name: &str, connector: &str, mut params: Params) -> Result<ExternalTable> {
    let mut connector = crate::connector_name(connector);
    if connector == s3::NAME {
        (connector, params) = s3::source(&params)?;
    }
    let mut config = ExternalTableConfig::new(&params.required_text("path")?, connector.parse()?);
    config.unbounded = true;
    let mut columns = Vec::new();
    if let Some(Json::Object(types)) =
        params.get("columns").filter(|_| config.file_format == FileFormat::Parquet)
    {
        columns = types
            .iter()
            .map(|(name, type_name)| ColumnSpec::new(name, type_name.as_str().unwrap_or_default()))
            .collect();
        params.remove("columns");
    }
    let options = params.names().filter(|name| !UNSTORED.contains(name));
    let spell = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    config.options =
        options.filter_map(|name| Some((name.to_owned(), spell(params.get(name)?)))).collect();
    require_no_secret(&config)?;
    Ok(ExternalTable { schema: TableSchemaSpec::new(name, columns), config })
}

/// A table's definition is stored and printed whole.
fn require_no_secret(config: &ExternalTableConfig) -> Result<()> {
    let has_mask_key = config.options.keys().any(|name| name.ends_with("mask_key"));
    if !config.location.contains("://") && !has_mask_key {
        return Ok(());
    }
    let is_signed = ObjectUrl::parse(&config.location)?.is_some_and(|url| url.holds_secret());
    let secret = match config
        .options
        .iter()
        .find(|(name, value)| holds_secret(name) || holds_login(value))
    {
        Some((name, _)) => format!("`{name}`"),
        None if is_signed => "a URL with a secret".to_owned(),
        None => return Ok(()),
    };
    Err(Error::configuration(format!(
        "an external or unbounded table's definition is stored, so it cannot have {secret}"
    ))
    .hint("put the keys in the cloud's usual variables, or use an incremental SOURCE"))
}
