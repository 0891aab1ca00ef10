//! Which connector reads a path, by the endings of its files.

use std::path::Path;

use loadline_model::storage::{Listing, ObjectUrl, Service};
use loadline_model::{Params, Result};

const CSV: &str = "csv";
const PARQUET: &str = "parquet-stream";

/// Goes by the ending of a file or a pattern, or of any file in a folder. An empty folder is taken
/// to await Parquet. A folder in a bucket is listed, with the storage parameters among `params`.
pub fn connector_for_path(path: &str, params: &Params) -> Result<&'static str> {
    let Some(url) = ObjectUrl::parse(path)? else {
        let path = Path::new(path);
        return Ok(of_local(path).unwrap_or(if path.is_dir() { PARQUET } else { CSV }));
    };
    let key = url.key();
    let is_named = url.to_string().rsplit('/').next().is_some_and(|name| name.contains('.'));
    if is_named || url.service() == Service::Web {
        return Ok(of_name(&url.to_string()).unwrap_or(CSV));
    }
    let mut listing = Listing::of(match key.split_once(['*', '?', '[']) {
        Some((literal, _)) => literal.to_owned(),
        None if key.is_empty() || key.ends_with('/') => key.to_owned(),
        None => format!("{key}/"),
    });
    let (store, folder) = (loadline_storage::open(&url, params)?, listing.prefix.rfind('/'));
    loop {
        let page = store.list(&listing)?;
        let names =
            page.objects.iter().filter_map(|it| it.key.get(folder.map_or(0, |at| at + 1)..));
        let found = names.filter(|name| !name.split('/').any(is_hidden)).find_map(of_name);
        match (found, page.next) {
            (None, next @ Some(_)) if next != listing.page => listing.page = next,
            (found, _) => return Ok(found.unwrap_or(PARQUET)),
        }
    }
}

fn of_local(path: &Path) -> Option<&'static str> {
    let Ok(entries) = path.read_dir() else { return of_name(&path.file_name()?.to_string_lossy()) };
    let mut shown = entries.flatten().filter(|it| !is_hidden(&it.file_name().to_string_lossy()));
    shown.find_map(|entry| of_local(&entry.path()))
}

fn of_name(name: &str) -> Option<&'static str> {
    let name = name.to_ascii_lowercase();
    match name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.')?.1 {
        "parquet" | "parq" | "pq" => Some(PARQUET),
        "csv" | "tsv" => Some(CSV),
        _ => None,
    }
}

fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_'])
}
