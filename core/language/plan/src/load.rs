//! A load: a source, a target, and how the rows are written.

use loadline_expr::Terms;
use loadline_model::{Descriptor, Error, Params, Result, TableName, capability, is_among};
use serde::{Serialize, Serializer};

use crate::settings::distinct_columns;
use crate::{
    DeleteMissing, DeleteScope, ListedTable, Mask, Mode, OnBadRow, Rules, Settings, Shape,
    SourceSpec, SyncMode, SystemColumns, TableSet, WriteMode,
};

/// Moves rows from a source into a table.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Load {
    /// Where they go.
    #[serde(serialize_with = "as_text")]
    pub target: TableName,
    /// How they are written.
    #[serde(flatten)]
    pub mode: WriteMode,
    /// Where they come from.
    pub source: SourceSpec,
    /// What is done to them on the way.
    pub shape: Shape,
    /// The columns that are added to them.
    pub system: SystemColumns,
    /// Names its stream in place of the source's name.
    pub id: Option<String>,
    /// Two rows with one value in these fail the load, unless the cursor tells which is newer.
    pub business_key: Vec<String>,
    /// An append replaces the partitions that it has rows of, and a slice speaks only for those.
    pub partition: Vec<String>,
    /// Whether the source is one of a series of files, each already filtered.
    pub is_slice: bool,
    /// Set if it is one of the loads of a [`TableSet`].
    #[serde(skip)]
    pub listed: Option<ListedTable>,
}

impl Load {
    /// With no `mode`, a full source replaces, and an incremental one merges if it has a key and
    /// appends if not. An empty `key` stands for the source's `primary_key`.
    pub fn new(
        mut source: SourceSpec,
        target: TableName,
        mode: Option<Mode>,
        key: Vec<String>,
    ) -> Result<Self> {
        let key = if key.is_empty() {
            source.settings.primary_key.clone()
        } else {
            distinct_columns(key)?
        };
        if source.settings.cdc && mode == Some(Mode::Replace) {
            (source.settings.sync_mode, source.settings.cdc) = (SyncMode::FullRefresh, false);
        }
        // A change feed tells the key once it is asked.
        let lacks_key = key.is_empty() && !source.settings.cdc;
        let mode = match (mode, source.settings.sync_mode) {
            (Some(Mode::Replace), _) | (None, SyncMode::FullRefresh) => WriteMode::Replace,
            (Some(Mode::Append), _) => WriteMode::Append,
            (None, SyncMode::Incremental) if lacks_key => WriteMode::Append,
            (Some(Mode::Merge | Mode::Historic), _) if lacks_key => {
                return Err(Error::configuration(format!("a merge into `{target}` needs a key"))
                    .hint("add KEY (column), give the source a `primary_key`, or pass --key"));
            }
            (Some(Mode::Historic), _) => WriteMode::Historic { key },
            (Some(Mode::Merge) | None, _) => WriteMode::Merge { key },
        };
        let mut system = SystemColumns::needed(
            "",
            &mode,
            source.settings.delete_missing == Some(DeleteMissing::Soft),
        );
        if source.settings.cdc && mode == WriteMode::Append {
            system.log = Some(SystemColumns::LOG.map(str::to_owned));
        }
        let (id, business_key, partition) = Default::default();
        let load = Self {
            target,
            mode,
            source,
            shape: Shape::NONE,
            system,
            id,
            business_key,
            partition,
            is_slice: false,
            listed: None,
        };
        load.check().map(|()| load)
    }

    /// Takes those of the [`Settings::YIELDING_PARAMETERS`] that the connector does not declare.
    pub fn bind(&mut self, connector: &Descriptor) -> Result<()> {
        let SourceSpec { params, settings, origin, given, .. } = &mut self.source;
        let mut taken = Params::default();
        for &name in Settings::YIELDING_PARAMETERS {
            if connector.parameters.iter().all(|parameter| parameter.name != name) {
                taken.set(name, params.remove(name));
            }
        }
        settings.read_yielding(&taken, origin)?;
        settings.rules.is_narrowed = params.get("select").is_some()
            && given.get("select").is_some()
            && self.shape.query.is_none();
        if self.system.deleted.is_some() && settings.deleted_column.is_some() {
            self.system.deleted.clone_from(&settings.deleted_column);
        }
        self.system.loaded_at.clone_from(&settings.loaded_at_column);
        if taken.get(TableSet::PARAMETER).is_some() {
            return Err(Error::configuration("the source has `tables`, and this loads only one")
                .at(origin.of(TableSet::PARAMETER))
                .hint("write LOAD * FROM the source, or pass --tables"));
        }
        self.take_new_names();
        self.check_capture(connector)?;
        self.check_rules()
    }

    /// Has a connector with a `select` of its own give these columns too, and keeps them from the target.
    pub fn read_too(&mut self, columns: &[String]) -> Result<()> {
        let SourceSpec { params, settings, .. } = &mut self.source;
        let selected = if columns.is_empty() { Vec::new() } else { params.texts("select")? };
        let further: Vec<_> =
            columns.iter().filter(|it| !is_among(it, &selected)).cloned().collect();
        if !selected.is_empty() && !further.is_empty() {
            settings.rules.exclude.extend(further.clone());
            params.set("select", [selected, further].concat());
        }
        Ok(())
    }

    /// Takes the key by which a change feed names the table's rows, in the source's names.
    pub fn take_captured_key(&mut self, key: &[String]) -> Result<()> {
        let SourceSpec { settings, origin, .. } = &mut self.source;
        let renamed: Vec<_> = key.iter().map(|it| settings.rules.new_name(it).to_owned()).collect();
        settings.primary_key = key.to_vec();
        if let WriteMode::Merge { key: given } | WriteMode::Historic { key: given } = &mut self.mode
        {
            let is_same = given.len() == key.len() && given.iter().all(|it| is_among(it, &renamed));
            if !given.is_empty() && !is_same {
                let own =
                    if key.is_empty() { "all its columns".to_owned() } else { key.join(", ") };
                return Err(Error::configuration(format!(
                    "the key is ({}), but the table's changes name a row by ({own})",
                    given.join(", ")
                ))
                .at(origin.of("primary_key"))
                .hint("give no key, since change capture takes the source's"));
            }
            *given = renamed;
        }
        self.check_rules()
    }

    /// Fails if the load captures changes, and has a setting that cannot go with that.
    fn check_capture(&self, connector: &Descriptor) -> Result<()> {
        let SourceSpec { settings, origin, .. } = &self.source;
        if !self.is_captured() {
            return Ok(());
        }
        let is_entity = self.id.is_some() || self.shape != Shape::NONE;
        let (parameter, fault) = if !connector.can(capability::CHANGES) {
            ("sync_mode", format!("the `{}` connector has no log of changes", connector.name))
        } else if is_entity {
            ("sync_mode", "an entity or a query cannot shape a change that has only a key".into())
        } else if !settings.cursor.is_empty() {
            ("cursor_field", "the log says what is new, so remove the cursor".into())
        } else if settings.source_column.is_some() {
            ("source_column", "its target has no other source, so remove `source_column`".into())
        } else if settings.valid_from.is_some() {
            ("valid_from", "a version begins at its commit, so remove `valid_from`".into())
        } else if settings.on_bad_row == OnBadRow::Reject {
            (
                "on_bad_row",
                "a rejected change would leave a stale row, so remove `on_bad_row`".into(),
            )
        } else {
            return Ok(());
        };
        Err(Error::configuration(format!("`sync_mode` is `cdc`, and {fault}"))
            .at(origin.of(parameter)))
    }

    /// From here on a column goes by the name that `rename` gives it, as if the source had that one.
    fn take_new_names(&mut self) {
        let settings = &mut self.source.settings;
        let key = match &mut self.mode {
            WriteMode::Merge { key } | WriteMode::Historic { key } => key.as_mut_slice(),
            WriteMode::Replace | WriteMode::Append => &mut [],
        };
        let columns = (key.iter_mut())
            .chain(&mut self.business_key)
            .chain(&mut self.partition)
            .chain(&mut settings.cursor)
            .chain(settings.watermark.iter_mut().flat_map(Terms::columns_mut))
            .chain(&mut settings.partition_by)
            .chain(&mut settings.history_ignore)
            .chain(&mut settings.valid_from);
        for column in columns {
            *column = settings.rules.new_name(column).to_owned();
        }
    }

    /// Fails if a rule hides what the load goes by, or cannot apply to it.
    fn check_rules(&self) -> Result<()> {
        let SourceSpec { settings, origin, .. } = &self.source;
        let refuse = |parameter: &str, message: &str| {
            Err(Error::configuration(message).at(origin.of(parameter)))
        };
        let (rules, key) = (&settings.rules, self.source_key());
        let key = key.iter().filter(|column| !is_among(column, settings.source_column.as_slice()));
        let needed = (settings.cursor.iter().map(|column| (column, "the cursor", false)))
            .chain(settings.valid_from.iter().map(|column| (column, "`valid_from`", false)))
            .chain(key.map(|column| (column, "in the key", true)));
        for (column, role, may_be_hashed) in needed {
            let column = rules.source_name(column);
            let is_hashed = rules.mask_of(column) == Some(Mask::Hash);
            if let Some(rule) = rules.hiding(column).filter(|_| !(may_be_hashed && is_hashed)) {
                return refuse(rule, &format!("`{rule}` hides `{column}`, which is {role}"));
            }
        }
        let is_history = matches!(self.mode, WriteMode::Historic { .. });
        if !is_history && !settings.history_ignore.is_empty() {
            refuse("history_ignore", "`history_ignore` needs the mode HISTORIC")
        } else if !is_history && settings.valid_from.is_some() {
            refuse("valid_from", "`valid_from` needs the mode HISTORIC")
        } else if self.shape.query.is_some() && *rules != Rules::NONE {
            refuse(
                "where",
                "a query reads the table as it is, so write the column rules in its SQL",
            )
        } else if !rules.rename.is_empty() && self.shape != Shape::NONE {
            refuse("rename", "an entity renames with its own `columns`, and not with `rename`")
        } else if rules.condition.is_some() && !self.shape.transformations.is_empty() {
            refuse("where", "`where` cannot go with an entity's transformations")
        } else {
            Ok(())
        }
    }

    /// Fails if its parts contradict each other.
    pub fn check(&self) -> Result<()> {
        let settings = &self.source.settings;
        let infers_deletes = settings.delete_missing.is_some();
        let has_constant = settings
            .watermark
            .as_ref()
            .is_some_and(|terms| !terms.columns(|term| term.is_constant()).is_empty());
        let fault = match self.mode {
            WriteMode::Replace if settings.unbounded => {
                "the source is unbounded, and REPLACE needs the end of its input"
            }
            _ if infers_deletes && settings.unbounded => {
                "the source is unbounded, and `delete_missing` needs the end of its input"
            }
            WriteMode::Append if infers_deletes => {
                "`delete_missing` needs a key, with MERGE or HISTORIC"
            }
            _ if infers_deletes
                && self.is_slice
                && (settings.cursor.is_empty()
                    || has_constant
                    || settings.delete_scope == DeleteScope::Table) =>
            {
                "to infer deletes, a slice needs a watermark with no constant term, and no \
                 `delete_scope`"
            }
            _ => return Ok(()),
        };
        Err(Error::configuration(fault))
    }

    /// Whether it carries on from the last run. A replace never does.
    pub fn is_incremental(&self) -> bool {
        self.source.settings.sync_mode == SyncMode::Incremental && self.mode != WriteMode::Replace
    }

    /// Whether its rows come from a change feed.
    pub fn is_captured(&self) -> bool {
        self.source.settings.cdc && self.is_incremental()
    }

    /// The key's columns, by the names that they have before shaping.
    pub fn source_key(&self) -> Vec<String> {
        self.mode.key().iter().map(|name| self.shape.source_name(name).to_owned()).collect()
    }
}

pub(crate) fn as_text<S: Serializer>(table: &TableName, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(table)
}
