//! Which files a path means, and the columns that come from their names.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, StringArray, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::Field;
use loadline_model::storage::{self, ObjectUrl, Store};
use loadline_model::{
    Cancellation, Column, ColumnType, Comparison, Descriptor, Error, Filter, Item, ItemPage, Json,
    Params, Place, Result, ScanPlan, ScanRequest, Split, Value, capability, is_among, same_name,
};

use super::archives::{self, Archives};
use super::listing::Location;
use super::names::os_path;
use super::objects::Objects;
use super::open::OpenFile;
use super::{partitions, stdin};
use crate::values::arrow_type;

/// The parameters that a [`FileSet`] reads, with their summaries.
pub const PARAMETERS: &[(&str, &str)] = &[
    ("path", "A file, a folder, a zip or a glob, local or in a bucket; a file on the web; or -"),
    ("file_column", "A column to hold each row's file, so that a changed file replaces its rows"),
    ("select", "The only columns to load"),
    ("not_null", "Columns in which a NULL is an error"),
];

/// Those of the [`PARAMETERS`] that change the rows which a file gives.
pub const SHAPING_PARAMETERS: &[&str] = &["file_column", "select"];

/// The files that a source reads.
#[derive(Debug, Clone)]
pub struct FileSet {
    /// With no secret, if it is a URL.
    path: String,
    /// `None` for a local path.
    objects: Option<Arc<Objects>>,
    archives: Arc<Archives>,
    prefetched_bytes: u64,
    /// What a file in a folder must end in, less any ending of compression.
    endings: &'static [&'static str],
    file_column: Option<String>,
    select: Vec<String>,
    not_null: Vec<String>,
}

/// What to do with a file that has been loaded before and has since changed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnChange {
    /// Read it, and name it to [`FileSet::complete`]: its rows replace those that it had.
    Replace,
    /// Read it: the key keeps its rows from doubling.
    Merge,
    /// Give this warning, and read it only if there is a cursor.
    Warn(String),
}

impl FileSet {
    /// Adds the capabilities and the parameters that every connector of files has.
    pub fn describe(descriptor: Descriptor) -> Descriptor {
        descriptor
            .capability(capability::SOURCE)
            .capability(capability::ITEMS)
            .capability(capability::STANDARD_INPUT)
            .parameters(PARAMETERS)
            .parameters(storage::PARAMETERS)
            .shaping_values(SHAPING_PARAMETERS)
    }

    /// In a folder, only files with one of these `endings` are read. An empty one stands for none.
    pub fn new(params: &Params, endings: &'static [&'static str]) -> Result<Self> {
        let path = params.required_text("path")?;
        let url = ObjectUrl::parse(&path)?;
        Ok(Self {
            path: url.as_ref().map_or(path, ObjectUrl::to_string),
            objects: url.map(|url| Arc::new(Objects::new(url, params))),
            archives: Arc::default(),
            prefetched_bytes: u64::MAX,
            endings,
            file_column: params.text("file_column")?,
            select: params.texts("select")?,
            not_null: params.texts("not_null")?,
        })
    }

    /// Has [`Self::prefetch`] fetch only so many bytes at the end of each object, as a format
    /// with a footer wants.
    #[must_use]
    pub fn prefetching_last(self, bytes: u64) -> Self {
        Self { prefetched_bytes: bytes, ..self }
    }

    /// Reaches its objects through this store, as a host must, which has no host to ask for one.
    #[must_use]
    pub fn in_store(self, store: Arc<dyn Store>) -> Self {
        if let Some(objects) = &self.objects {
            objects.use_store(store);
        }
        self
    }

    /// Whether the path is [`STANDARD_INPUT`](super::STANDARD_INPUT). That is one file, and another
    /// on every run, so no ledger can keep track of it.
    pub fn is_standard_input(&self) -> bool {
        self.path == stdin::STANDARD_INPUT
    }

    /// Whether the host's ledger has chosen the request's items, for a connector whose
    /// [`Source::has_items`](crate::Source::has_items) is true of all but standard input.
    pub fn is_listed(&self, request: &ScanRequest) -> bool {
        request.incremental && !self.is_standard_input()
    }

    /// The files that such a connector is to read.
    pub fn items_due(&self, request: &ScanRequest) -> Result<Vec<Item>> {
        if self.is_listed(request) { Ok(request.items.clone()) } else { self.list_some() }
    }

    /// Whether the files are objects in a bucket or on the web.
    pub fn has_objects(&self) -> bool {
        self.objects.is_some()
    }

    /// Whether the path names one file, and not a folder, a zip archive or a glob.
    pub fn is_one_file(&self) -> bool {
        !archives::has_ending(&self.path) && self.names_one()
    }

    fn is_one_archive(&self) -> bool {
        archives::has_ending(&self.path) && self.names_one()
    }

    fn names_one(&self) -> bool {
        match &self.objects {
            _ if self.is_standard_input() => true,
            Some(objects) => objects.is_one(),
            None => matches!(Location::of(&self.path), Location::File),
        }
    }

    /// See [`Source::identity`](crate::Source::identity).
    /// Links are resolved, so one that is pointed elsewhere is a new source.
    pub fn identity(&self) -> Result<String> {
        match &self.objects {
            _ if self.is_standard_input() => Ok(stdin::NAME.to_owned()),
            Some(objects) => Ok(objects.identity()),
            None => Location::of(&self.path).identity(&self.path),
        }
    }

    /// The files in the order of their names. An id is a path from the folder on.
    pub fn list(&self) -> Result<Vec<Item>> {
        Ok(self.page()?.items)
    }

    /// The answer to [`Source::list_items`](crate::Source::list_items): the files, and those that
    /// look like data but have another ending.
    pub fn page(&self) -> Result<ItemPage> {
        let page = match &self.objects {
            _ if self.is_standard_input() => return stdin::page(),
            Some(objects) => objects.page(self.endings)?,
            None => Location::of(&self.path).list(&self.path, self.endings)?,
        };
        let is_whole_path = self.names_one();
        self.archives.expand(page, self.endings, is_whole_path, |id| match is_whole_path {
            true => self.open_plain(&self.path),
            false => self.open_plain(&self.path_of(id)),
        })
    }

    /// All the files, of which there must be one.
    pub fn list_some(&self) -> Result<Vec<Item>> {
        let page = self.page()?;
        if !page.items.is_empty() {
            return Ok(page.items);
        }
        let hint = match page.skipped.first() {
            Some(id) => format!("files such as `{id}` are skipped for their ending"),
            None if self.is_one_archive() => "the archive holds no file of this format".to_owned(),
            None if self.has_objects() && self.path.contains('[') => {
                "check the path; write `[[]` for a `[` in a name".to_owned()
            }
            None if self.has_objects() => "check the path".to_owned(),
            None => "check `path`; a relative path starts at the current directory".to_owned(),
        };
        Err(Error::configuration(format!("no file matches `{}`", self.path)).hint(hint))
    }

    /// The path of an item, as the user would write it. See [`Self::open`].
    pub fn path_of(&self, id: &str) -> String {
        if self.is_standard_input() {
            return stdin::NAME.to_owned();
        }
        if self.is_one_archive() {
            return format!("{}/{id}", self.path);
        }
        if let Some(objects) = &self.objects {
            return objects.path_of(id);
        }
        match Location::of(&self.path) {
            Location::File => self.path.clone(),
            Location::Many { root, .. } => root.join(id).to_string_lossy().into_owned(),
        }
    }

    /// Opens what [`Self::path_of`] has named: a file as it is now, an object as it was last listed.
    pub fn open(&self, path: &str) -> Result<OpenFile> {
        match self.archive_of(path) {
            _ if self.is_standard_input() => stdin::open(),
            Some(archive) => self.archives.open(self.open_plain(archive)?, path),
            None => self.open_plain(path),
        }
    }

    fn open_plain(&self, path: &str) -> Result<OpenFile> {
        self.objects.as_ref().map_or_else(|| OpenFile::local(path), |objects| objects.open(path))
    }

    /// The path of the archive that a path lies in. A folder may have such a name too.
    fn archive_of<'a>(&self, path: &'a str) -> Option<&'a str> {
        archives::candidates(path).find(|candidate| match &self.objects {
            Some(objects) => !objects.has_listed(path) && objects.may_hold(candidate),
            None => os_path(candidate).is_file(),
        })
    }

    /// Downloads these items side by side to the temporary folder, if they are objects, and drops
    /// earlier downloads. Call it before a scan opens them, or each read is a request.
    pub fn prefetch(&self, items: &[Item], cancellation: &Cancellation) -> Result<()> {
        self.archives.clear();
        let Some(objects) = &self.objects else { return Ok(()) };
        let mut paths: Vec<_> = items.iter().map(|item| self.path_of(&item.id)).collect();
        paths.retain(|path| self.archive_of(path).is_none());
        objects.prefetch(&paths, self.prefetched_bytes, cancellation)
    }

    /// See [`OnChange`].
    pub fn on_change(&self, id: &str, request: &ScanRequest) -> OnChange {
        let fate = if request.cursor.is_empty() {
            "it was not loaded again"
        } else {
            "only its rows from the watermark on were loaded"
        };
        match &self.file_column {
            Some(_) => OnChange::Replace,
            None if !request.key.is_empty() => OnChange::Merge,
            None => OnChange::Warn(format!(
                "`{}` has changed since it was loaded, and {fate}; to take such changes, set a \
                 `primary_key`, or set `file_column` and use --full-refresh",
                self.path_of(id)
            )),
        }
    }

    /// Tells the host which files replace their rows. Those are loaded whole, whatever the filter.
    pub fn complete(&self, plan: &mut ScanPlan, request: &ScanRequest, replaced: Vec<String>) {
        plan.item_column = self.file_column.clone();
        if let Some(column) = self
            .file_column
            .as_ref()
            .filter(|_| !replaced.is_empty() && !request.filter.is_everything())
        {
            let whole = replaced
                .iter()
                .map(|id| Filter::compare(column, Comparison::Equal, Value::Text(id.clone())));
            plan.effective_filter = Some(Filter::any(whole.chain([request.filter.clone()])));
        }
        plan.replaced_items = replaced;
    }

    /// The split that reads a part of a file. In a folder it names the file, for the host's ledger.
    pub fn split(&self, id: &str, data: Json, bytes: Option<u64>) -> Split {
        let mut split = Split::new(data, bytes);
        split.item = (!self.is_one_file()).then(|| id.to_owned());
        let path = self.path_of(id).to_ascii_lowercase();
        split.is_packed = path.ends_with(".gz") || path.ends_with(".zst") || path.contains(".zip/");
        split
    }

    /// The columns in `select`, which the schema must have whether or not a file does.
    pub fn selected(&self) -> &[String] {
        &self.select
    }

    /// Whether a file's column is to be read.
    pub fn wants(&self, column: &str, request: &ScanRequest) -> bool {
        let is_in = |names: &[String]| is_among(column, names);
        let is_needed = request
            .projection
            .as_ref()
            .is_none_or(|needed| is_in(needed) || is_in(&request.cursor));
        (self.select.is_empty() || is_in(&self.select)) && is_needed
    }

    /// The columns in `not_null`.
    pub fn required(&self) -> &[String] {
        &self.not_null
    }

    /// Whether NULL is an error in a column.
    pub fn is_required(&self, column: &str) -> bool {
        is_among(column, &self.not_null)
    }

    /// The columns that come from these files' paths: Hive partitions, and `file_column`.
    /// `own` are those within the files, which win over a folder's name. `known` types are a floor.
    pub fn path_columns<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        own: &[&str],
        known: &[Column],
    ) -> Result<Vec<Column>> {
        let is_own = |name: &str| own.iter().any(|column| same_name(column, name));
        let mut columns = if self.is_one_file() {
            Vec::new()
        } else {
            partitions::columns(ids.map(|id| self.path_of(id)), known)
        };
        columns.retain(|column| !is_own(&column.name));
        match &self.file_column {
            Some(name) if is_own(name) => {
                Err(Error::configuration(format!("the files have a column `{name}` of their own"))
                    .hint("give `file_column` another name"))
            }
            name => Ok(columns
                .into_iter()
                .chain(name.iter().map(|name| Column::new(name, ColumnType::Text)))
                .collect()),
        }
    }

    /// The fields that follow the files' `own` in a schema: the [`Self::path_columns`], and those
    /// in `select` that no file has. [`Self::fill`] gives their values.
    pub fn other_fields<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        own: &[Field],
        request: &ScanRequest,
    ) -> Result<Vec<Field>> {
        let own: Vec<_> = own.iter().map(|field| field.name().as_str()).collect();
        let mut columns = self.path_columns(ids, &own, &request.known_columns)?;
        for name in self.select.iter().filter(|it| !is_among(it, &own) && self.wants(it, request)) {
            if Column::find(&columns, name).is_none() {
                columns.push(Column::new(name, ColumnType::Null));
            }
        }
        let field = |it: &Column| Ok(Field::new(&it.name, arrow_type(&it.column_type)?, true));
        columns.iter().map(field).collect()
    }

    /// The value that a file's path gives a column, as a folder named `column=value` does. The path
    /// is looked at once, however many columns are asked for.
    pub fn partition_values(&self, id: &str) -> impl Fn(&str) -> Option<String> + use<> {
        let all: Vec<_> = match self.is_one_file() {
            true => Vec::new(),
            false => partitions::of(Path::new(&self.path_of(id))).collect(),
        };
        move |name| all.iter().find(|(key, _)| same_name(key, name))?.1.clone()
    }

    /// The values of a column that a file does not hold: those from its path, or else NULLs.
    pub fn fill(&self, id: &str, field: &Field, rows: usize) -> Result<ArrayRef> {
        let (path, name) = (self.path_of(id), field.name());
        let blame = |message: String| Error::data(message).at(Place::file(&path));
        let of_folder = || self.partition_values(id)(name);
        match (self.file_column.as_ref() == Some(name)).then(|| id.to_owned()).or_else(of_folder) {
            None if rows > 0 && self.is_required(name) => {
                Err(blame(format!("the file has no column `{name}`, which is NOT NULL")))
            }
            None => Ok(new_null_array(field.data_type(), rows)),
            Some(text) => {
                let texts = StringArray::from_iter_values(std::iter::repeat_n(&text, rows));
                cast_with_options(
                    &texts,
                    field.data_type(),
                    &CastOptions { safe: false, ..CastOptions::default() },
                )
                .map_err(|_| {
                    blame(format!(
                        "the folder's value `{text}` for `{name}` is not a {}",
                        ColumnType::of(field.data_type())
                    ))
                })
            }
        }
    }
}
