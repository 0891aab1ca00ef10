//! An external table as a source, and the reverse.

use loadline_dataset::{
    ColumnSpec, ExternalTable, ExternalTableConfig, FileFormat, TableSchemaSpec,
};
use loadline_model::{ColumnType, Json, Params, Result};

use crate::{Origin, SourceSpec};

impl SourceSpec {
    /// The source that reads an external table.
    pub fn of_table(table: &ExternalTable, origin: Origin) -> Result<Self> {
        let ExternalTable { schema, config } = table;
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
        Self::new(
            &schema.name,
            if config.file_format == FileFormat::Csv { "csv" } else { "parquet" },
            params,
            origin,
        )
    }
}

/// The unbounded table that a source with these parameters stands for.
pub fn unbounded_table(name: &str, connector: &str, mut params: Params) -> Result<ExternalTable> {
    let mut config = ExternalTableConfig::new(
        &params.required_text("path")?,
        crate::connector_name(connector).parse()?,
    );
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
    let options = params.names().filter(|name| !["path", "unbounded", "sync_mode"].contains(name));
    let spell = |value: &Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    config.options =
        options.filter_map(|name| Some((name.to_owned(), spell(params.get(name)?)))).collect();
    Ok(ExternalTable { schema: TableSchemaSpec::new(name, columns), config })
}
