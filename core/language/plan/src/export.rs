//! A step that writes a query's rows to a file or a sink.

use std::fmt;
use std::path::PathBuf;

use loadline_model::storage::{self, ObjectUrl, Service};
use loadline_model::{Error, Params, Place, Result};
use serde::Serialize;

use crate::connector_name;
use crate::source::redacted;

/// Writes a query's rows out of the database.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Export {
    /// SQL, as DuckDB speaks it.
    pub query: String,
    /// Where they go.
    pub to: ExportTo,
    /// Where it was written.
    #[serde(skip)]
    pub place: Option<Place>,
}

/// Where an export's rows go.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum ExportTo {
    /// A file, which the database writes.
    File(ExportFile),
    /// A connector's sink.
    #[allow(missing_docs)]
    Sink {
        connector: String,
        #[serde(serialize_with = "redacted")]
        params: Params,
    },
}

/// A file to write.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ExportFile {
    /// A local path, or a URL in a bucket.
    pub path: PathBuf,
    #[serde(flatten)]
    pub format: FileFormat,
    /// By default, what the path's ending implies.
    pub compression: Option<String>,
    /// Whether a cell that a spreadsheet would take for a formula gets a `'` before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub escape_formulas: bool,
    /// With any, the path is a folder, which gets a Hive partition for each of their values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partition_by: Vec<String>,
    /// How to reach the bucket.
    #[serde(skip)]
    pub storage: Params,
    /// The options that mean nothing for this format.
    #[serde(skip)]
    pub ignored: Vec<String>,
}

/// A file's format, with its options.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "format", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum FileFormat {
    Csv {
        header: bool,
        delimiter: String,
        quote: String,
    },
    Parquet,
    /// One array, or else one object on each line.
    Json {
        array: bool,
    },
}

impl Export {
    /// The option that keeps a spreadsheet from running a cell as a formula.
    pub const ESCAPE_FORMULAS: &str = "escape_formulas";

    /// An export to `to`, with the type and options as the user wrote them.
    pub fn new(query: String, to: &str, type_name: &str, mut options: Params) -> Result<Self> {
        let text = |name, default: &str| {
            Ok::<_, Error>(options.text(name)?.unwrap_or_else(|| default.to_owned()))
        };
        let (format, known): (_, &[&str]) = match type_name.to_ascii_lowercase().as_str() {
            "csv" => {
                let header =
                    options.flag("header")?.or(options.flag("has_header")?).unwrap_or(true);
                let format = FileFormat::Csv {
                    header,
                    delimiter: text("delimiter", ",")?,
                    quote: text("quote_char", "\"")?,
                };
                (format, &["header", "has_header", "delimiter", "quote_char"])
            }
            "parquet" => (FileFormat::Parquet, &[]),
            "json" => {
                let has_lines = to.contains(".jsonl") || to.contains(".ndjson");
                (
                    FileFormat::Json { array: options.flag("array")?.unwrap_or(!has_lines) },
                    &["array"],
                )
            }
            connector => {
                options.set("path", to);
                return Ok(Self {
                    query,
                    to: ExportTo::Sink { connector: connector_name(connector), params: options },
                    place: None,
                });
            }
        };
        let partition_by = match options.get("partition_by").and_then(|it| it.as_str()) {
            Some(list) => list
                .split(',')
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(str::to_owned)
                .collect(),
            None => options.texts("partition_by")?,
        };
        let storage = match ObjectUrl::parse(to)? {
            Some(url) => {
                require_writable(&url, !partition_by.is_empty())?;
                storage::parameters_in(&options)
            }
            None => Params::default(),
        };
        let escape_formulas = options.flag(Self::ESCAPE_FORMULAS)?.unwrap_or(false);
        match &format {
            _ if !escape_formulas => {}
            FileFormat::Csv { quote, .. } if quote.is_empty() => {
                return Err(Error::configuration(
                    "`escape_formulas` needs a `quote_char`, or a delimiter within a cell could \
                     begin a formula",
                )
                .hint("remove the empty `quote_char`"));
            }
            FileFormat::Csv { .. } => {}
            _ => return Err(Self::has_no_formulas(type_name)),
        }
        let ignored = options
            .names()
            .filter(|name| !["compression", "partition_by", Self::ESCAPE_FORMULAS].contains(name))
            .filter(|name| !known.contains(name) && storage.get(name).is_none())
            .map(str::to_owned)
            .collect();
        let file = ExportFile {
            path: to.into(),
            format,
            compression: options.text("compression")?,
            escape_formulas,
            partition_by,
            storage,
            ignored,
        };
        Ok(Self { query, to: ExportTo::File(file), place: None })
    }

    /// The refusal of [`Self::ESCAPE_FORMULAS`] for an export of another type than CSV.
    pub fn has_no_formulas(type_name: &str) -> Error {
        Error::configuration(format!(
            "`escape_formulas` is only for CSV: {type_name} keeps text as text, so it would only \
             change values"
        ))
        .hint("remove the option, or export as CSV")
    }
}

fn require_writable(url: &ObjectUrl, is_partitioned: bool) -> Result<()> {
    if url.service() == Service::Web {
        return Err(Error::configuration(format!("`{url}` can only be read"))
            .hint("export to s3://, gs://, az:// or a local path"));
    }
    if !is_partitioned && (url.key().is_empty() || url.key().ends_with('/')) {
        return Err(Error::configuration(format!("`{url}` is a folder"))
            .hint("add a file's name, or set `partition_by`"));
    }
    Ok(())
}

/// Never a sink's address, which may hold a password.
impl fmt::Display for ExportTo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(file) => file.path.display().fmt(f),
            Self::Sink { connector, .. } => connector.fmt(f),
        }
    }
}
