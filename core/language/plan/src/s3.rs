//! SQLFlow's `TYPE S3`, which stands for a file format and an `s3://` path.

use loadline_model::{Error, Params, Result};

use crate::source::connector_name;

/// What follows `TYPE`. A plugin of this name wins.
pub const NAME: &str = "s3";

/// The parameters that say where the files are and what they are, with their summaries.
pub const PARAMETERS: &[(&str, &str)] = &[
    ("uri", "An s3:// URL of a file, a folder or a glob"),
    ("bucket", "The bucket, in place of `uri`"),
    ("key", "A file, a folder or a glob in the bucket"),
    ("path_prefix", "What the keys to read begin with"),
    ("prefix", "Another name for path_prefix"),
    ("file_format", "csv, tsv, parquet or json (default: by the ending, else csv)"),
    ("format", "Another name for file_format"),
];

/// SQLFlow's own names for parameters, each with the usual one and the format that has it.
pub const ALIASES: &[(&str, &str, Option<&str>)] = &[
    ("access_key", "access_key_id", None),
    ("secret_key", "secret_access_key", None),
    ("csv_delimiter", "delimiter", Some("csv")),
    ("csv_header", "has_header", Some("csv")),
    ("csv_encoding", "encoding", Some("csv")),
    ("json_flatten", "flatten", Some("json")),
];

/// The connector and the parameters that a source's stand for.
pub fn source(params: &Params) -> Result<(String, Params)> {
    let prefix = params.text("path_prefix")?.or(params.text("prefix")?);
    let uri = params.text("uri")?.or(params.text("path")?);
    let path = match (uri, params.text("bucket")?, params.text("key")?, prefix) {
        (Some(uri), _, None, None) if uri.contains("://") => uri,
        (None, Some(bucket), Some(key), None) => format!("s3://{bucket}/{key}"),
        (None, Some(bucket), None, prefix) => {
            format!("s3://{bucket}/{}", pattern_of(&prefix.unwrap_or_default()))
        }
        _ => {
            return Err(Error::configuration("an S3 source must say once where its files are")
                .hint(
                    "set `uri` to an s3:// URL, or `bucket` with either `key` or `path_prefix`",
                ));
        }
    };
    let (format, mut params) = translate(&path, params)?;
    params.set("path", path);
    // A folder gives its `.csv` files too, so the delimiter of each is found from its rows.
    Ok((connector_name(family(format)), params))
}

/// The path, the format and the options that an export's stand for. It has its path as `path`.
pub fn export(options: &Params) -> Result<(String, String, Params)> {
    let mut options = options.clone();
    let to = options.required_text("path")?;
    options.remove("path");
    let places = ["uri", "key", "path_prefix", "prefix"];
    if let Some(name) = places.iter().find(|name| options.get(name).is_some()) {
        return Err(Error::configuration(format!("an S3 export takes no `{name}`"))
            .hint("write the whole s3:// URL after TO"));
    }
    let path = match options.text("bucket")? {
        _ if to.contains("://") => to,
        Some(bucket) => format!("s3://{bucket}/{to}"),
        None => return Err(Error::configuration("an S3 export needs an s3:// URL, or a `bucket`")),
    };
    let (format, own) = translate(&path, &options)?;
    let mut options = Params::default();
    if format == "tsv" {
        options.set("delimiter", "\t");
    }
    if format == "jsonl" {
        options.set("array", false);
    }
    options.extend(own);
    Ok((path, family(format).to_owned(), options))
}

/// The format, and the parameters under their usual names.
fn translate(path: &str, given: &Params) -> Result<(&'static str, Params)> {
    const FORMATS: &[(&str, &str)] = &[
        ("csv", "csv"),
        ("tsv", "tsv"),
        ("parquet", "parquet"),
        ("parq", "parquet"),
        ("pq", "parquet"),
        ("json", "json"),
        ("jsonl", "jsonl"),
        ("ndjson", "jsonl"),
    ];
    let lower = path.to_ascii_lowercase();
    let name = lower.trim_end_matches(['/', '*']).trim_end_matches(".gz").trim_end_matches(".zst");
    let implied = FORMATS.iter().find(|(ending, _)| name.ends_with(&format!(".{ending}")));
    let named = given.choice("file_format", FORMATS)?.or(given.choice("format", FORMATS)?);

    let format = named.or(implied.map(|(_, format)| *format)).unwrap_or("csv");

    let mut params = given.clone();
    for (name, _) in PARAMETERS {
        params.remove(name);
    }
    for (alias, usual, own_format) in ALIASES {
        let value =
            params.remove(alias).filter(|_| own_format.is_none_or(|it| it == family(format)));
        if let Some(value) = value.filter(|_| given.get(usual).is_none()) {
            params.set(*usual, value);
        }
    }
    Ok((format, params))
}

/// The format of which this one is a variant, or else itself.
fn family(format: &str) -> &str {
    match format {
        "tsv" => "csv",
        "jsonl" => "json",
        format => format,
    }
}

/// A prefix has no wildcards, and need not end at a folder.
fn pattern_of(prefix: &str) -> String {
    let literal = prefix.replace('[', "[[]").replace('*', "[*]").replace('?', "[?]");
    let is_folder = prefix.is_empty() || (prefix.ends_with('/') && literal == prefix);
    if is_folder { literal } else { format!("{literal}**") }
}

#[cfg(test)]
mod tests {
    use loadline_model::Json;
    use serde_json::json;

    use super::*;

    fn read(given: Json) -> Result<(String, Json)> {
        let (connector, params) = source(&serde_json::from_value(given).unwrap())?;
        Ok((connector, serde_json::to_value(params).unwrap()))
    }

    #[test]
    fn each_spelling_becomes_a_format_and_a_path() {
        for (given, connector, params) in [
            (
                json!({"uri": "s3://b/a.PARQUET"}),
                "parquet-stream",
                json!({"path": "s3://b/a.PARQUET"}),
            ),
            (json!({"bucket": "b"}), "csv", json!({"path": "s3://b/"})),
            (json!({"bucket": "b", "prefix": "in/"}), "csv", json!({"path": "s3://b/in/"})),
            (
                json!({"bucket": "b", "path_prefix": "a[1"}),
                "csv",
                json!({"path": "s3://b/a[[]1**"}),
            ),
            (
                json!({"bucket": "b", "key": "a.tsv.gz", "csv_header": false, "json_flatten": true}),
                "csv",
                json!({"path": "s3://b/a.tsv.gz", "has_header": false}),
            ),
            (
                json!({"uri": "s3://b/in", "format": "Parquet", "access_key": "k", "csv_header": true}),
                "parquet-stream",
                json!({"path": "s3://b/in", "access_key_id": "k"}),
            ),
        ] {
            assert_eq!(read(given), Ok((connector.to_owned(), params)));
        }
    }

    #[test]
    fn a_place_that_is_missing_or_said_twice_is_refused() {
        for given in [
            json!({}),
            json!({"uri": "a.csv"}),
            json!({"bucket": "b", "key": "k", "prefix": "p"}),
            json!({"uri": "s3://b/a", "key": "k"}),
        ] {
            assert!(read(given).unwrap_err().message.contains("once where"));
        }
    }
}
