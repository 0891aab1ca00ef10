//! Which connector reads a path, by the endings of its files.

use std::path::Path;

use loadline_model::storage::{Listing, ObjectUrl, Service, parameters_in};
use loadline_model::{Params, Result};
use loadline_sdk::files::FileSet;

const CSV: &str = "csv";
const PARQUET: &str = "parquet-stream";

/// Goes by the ending of a file or a pattern, or of the files in a folder or a zip archive. An empty
/// folder is taken to await Parquet. A bucket is reached by the storage parameters among `params`.
pub fn connector_for_path(path: &str, params: &Params) -> Result<&'static str> {
    let url = ObjectUrl::parse(path)?;
    let shown = url.as_ref().map_or(path.to_owned(), ObjectUrl::to_string);
    let mut choice = Choice::default();
    match url {
        _ if shown.to_ascii_lowercase().ends_with(".zip") && !Path::new(path).is_dir() => {
            choice.offer_archives(path, url, params)?;
            Ok(choice.best().unwrap_or(CSV))
        }
        None if Path::new(path).is_dir() => {
            choice.offer_local(Path::new(path));
            Ok(choice.best().unwrap_or(PARQUET))
        }
        Some(url) if url.service() != Service::Web && !last_part(&shown).contains('.') => {
            choice.offer_objects(&url, params)?;
            Ok(choice.best().unwrap_or(PARQUET))
        }
        _ => Ok(of_name(&shown).unwrap_or(CSV)),
    }
}

/// A folder of CSV or Parquet often has a manifest in JSON or notes in a workbook, so those count
/// only where there is nothing else.
#[derive(Default)]
struct Choice {
    settled: Option<&'static str>,
    fallback: Option<&'static str>,
    /// Hive and Athena write Parquet with no ending.
    has_bare_name: bool,
}

impl Choice {
    /// Says whether the choice is settled.
    fn offer(&mut self, name: &str) -> bool {
        match of_name(name) {
            found @ Some(CSV | PARQUET) => self.settled = self.settled.or(found),
            Some(_) if is_description(name) => {}
            // The order in which a folder is listed must not choose among them.
            found => self.fallback = self.fallback.max(found),
        }
        self.has_bare_name |= !last_part(name).contains('.');
        self.settled.is_some()
    }

    fn best(&self) -> Option<&'static str> {
        self.settled.or(self.fallback.filter(|_| !self.has_bare_name))
    }

    fn offer_local(&mut self, path: &Path) -> bool {
        let Ok(entries) = path.read_dir() else { return self.offer(&path.to_string_lossy()) };
        let mut shown =
            entries.flatten().filter(|it| !is_hidden(&it.file_name().to_string_lossy()));
        shown.any(|entry| self.offer_local(&entry.path()))
    }

    fn offer_objects(&mut self, url: &ObjectUrl, params: &Params) -> Result<()> {
        let key = url.key();
        let mut listing = Listing::of(match key.split_once(['*', '?', '[']) {
            Some((literal, _)) => literal.to_owned(),
            None if key.is_empty() || key.ends_with('/') => key.to_owned(),
            None => format!("{key}/"),
        });
        let (store, folder) = (loadline_storage::open(url, params)?, listing.prefix.rfind('/'));
        loop {
            let page = store.list(&listing)?;
            // An empty object with no ending stands for a folder.
            let files = page.objects.iter().filter(|it| it.size > 0 || of_name(&it.key).is_some());
            let names = files.filter_map(|it| it.key.get(folder.map_or(0, |at| at + 1)..));
            let is_settled =
                names.filter(|name| !name.split('/').any(is_hidden)).any(|it| self.offer(it));
            if is_settled || page.next.is_none() || page.next == listing.page {
                return Ok(());
            }
            listing.page = page.next;
        }
    }

    fn offer_archives(
        &mut self,
        path: &str,
        url: Option<ObjectUrl>,
        params: &Params,
    ) -> Result<()> {
        let mut own = parameters_in(params);
        own.set("path", path);
        // With no endings of its own, it skips every member that looks like data, and says which.
        let mut files = FileSet::new(&own, &[])?;
        if let Some(url) = url {
            files = files.in_store(loadline_storage::open(&url, params)?);
        }
        for name in files.page()?.skipped {
            self.offer(&name);
        }
        Ok(())
    }
}

fn of_name(name: &str) -> Option<&'static str> {
    let name = last_part(name).to_ascii_lowercase();
    match name.trim_end_matches(".gz").trim_end_matches(".zst").rsplit_once('.')?.1 {
        "parquet" | "parq" | "pq" => Some(PARQUET),
        "csv" | "tsv" => Some(CSV),
        "json" | "jsonl" | "ndjson" => Some("json"),
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Some("excel"),
        "arrow" | "arrows" | "feather" => Some("arrow"),
        _ => None,
    }
}

/// Such a file may stay behind in a folder of CSV or Parquet that has been cleared.
fn is_description(name: &str) -> bool {
    let name = last_part(name).to_ascii_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    ["manifest", "metadata", "schema", "datapackage"].contains(&stem)
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_'])
}
