//! Works out one table's parameters from those of its source and of the patterns that match it.
//!
//! A table takes an inherited setting only if it can. What stands under its own name always applies.

use std::collections::BTreeMap;

use loadline_model::{FoundTable, Json, Params, Result, is_among};
use loadline_plan::{Mode, SyncMode};

/// The parameter of a pattern that gives its tables their mode.
pub(super) const MODE: &str = "mode";
/// The one that gives a table its target.
pub(super) const TARGET: &str = "target";
const CAPTURED: &str = "its changes are captured";
/// These make a load incremental.
const OF_A_CURSOR: [&str; 4] = ["sync_mode", "cursor_field", "lookback", "watermark"];

/// The parameters of the source, or of one pattern.
pub(super) struct Layer {
    /// Tells it from the set's other layers.
    pub(super) number: usize,
    pub(super) params: Params,
    /// Whether its pattern is a table's exact name.
    pub(super) is_own: bool,
    /// The columns that a table needs for its `where`.
    pub(super) condition_columns: Vec<String>,
}

/// A layer's setting, or one of the columns that it names.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Offer {
    layer: usize,
    pub(super) setting: String,
    pub(super) column: Option<String>,
}

/// What a table is loaded with.
#[derive(Default)]
pub(super) struct Inherited {
    pub(super) params: Params,
    pub(super) mode: Option<Mode>,
    pub(super) target: Option<String>,
    /// Why it has that mode, for people to read.
    pub(super) reason: String,
    /// Whether it is replaced only for want of a key or of the cursor.
    pub(super) falls_back: bool,
    /// The columns that inherited rules name, and that it need not have.
    pub(super) optional_columns: Vec<String>,
    /// The conditions for which it lacks a column, and that no later one has replaced.
    pub(super) unmet_conditions: Vec<String>,
    /// Whether it could take each.
    pub(super) offers: BTreeMap<Offer, bool>,
    /// The layer of each setting that is not its own.
    inherited_from: BTreeMap<String, usize>,
    /// The cursor that it was offered and lacks.
    lacked_cursor: Option<String>,
}

impl Inherited {
    /// Takes the layers in turn, each over those before it. Unless `has_mode`, a `mode` or a `target`
    /// among them is the connector's.
    pub(super) fn of(table: &FoundTable, layers: &[&Layer], has_mode: bool) -> Result<Self> {
        let mut inherited = Self::default();
        for layer in layers {
            for setting in layer.params.names() {
                inherited.take(table, layer, setting)?;
            }
        }
        if inherited.params.get("primary_key").is_none() && !inherited.is_captured()? {
            inherited.params.set("primary_key", table.primary_key.clone());
        }
        if has_mode {
            inherited.target = inherited.params.text(TARGET)?;
            inherited.mode = inherited.params.text(MODE)?.map(|word| word.parse()).transpose()?;
        }
        Ok(inherited)
    }

    fn take(&mut self, table: &FoundTable, layer: &Layer, setting: &str) -> Result<()> {
        let mut value = layer.params.get(setting).cloned().unwrap_or_default();
        let has = |column: &String| table.columns.is_empty() || is_among(column, &table.columns);
        let named = || match layer.params.get(setting) {
            Some(Json::Object(by_column)) => Ok(by_column.keys().cloned().collect()),
            _ => layer.params.texts(setting),
        };
        let mut offer = |column: Option<&String>, is_taken: bool| {
            let offer =
                Offer { layer: layer.number, setting: setting.to_owned(), column: column.cloned() };
            self.offers.insert(offer, is_taken);
            is_taken
        };
        let fits = match setting {
            "select" | "exclude" | "mask" => {
                for column in named()? {
                    offer(Some(&column), has(&column));
                    // The rule stays, so that a table that gains the column never shows it.
                    self.optional_columns.extend(Some(column).filter(|_| !layer.is_own));
                }
                true
            }
            "rename" | "history_ignore" | "partition_by" => {
                let mut present = named()?;
                present.retain(|column| offer(Some(column), has(column)) || layer.is_own);
                match &mut value {
                    Json::Object(by_column) => by_column.retain(|it, _| present.contains(it)),
                    _ => value = present.clone().into(),
                }
                !present.is_empty()
            }
            "cursor_field" | "valid_from" | "primary_key" => {
                let columns = named()?;
                let fits = columns.iter().all(has);
                if !columns.is_empty() {
                    offer(Some(&columns.join(", ")), fits);
                }
                if setting == "cursor_field" && !fits {
                    self.lacked_cursor = Some(columns.join(", "));
                }
                // The catalog's key is known to be unique, and one meant for other tables is not.
                fits && (setting != "primary_key" || table.primary_key.is_empty())
            }
            "where" => {
                let present = layer.condition_columns.iter().filter(|it| offer(Some(it), has(it)));
                let fits = present.count() == layer.condition_columns.len();
                offer(None, fits);
                match fits || layer.is_own {
                    true => self.unmet_conditions.clear(),
                    false => self.unmet_conditions.extend(layer.params.text(setting)?),
                }
                fits
            }
            _ => true,
        };
        if fits || layer.is_own {
            self.set(layer, setting, value)?;
        }
        Ok(())
    }

    fn set(&mut self, layer: &Layer, setting: &str, value: Json) -> Result<()> {
        // A table's own rules must not bring back what its source's rules hide.
        let value = match (setting, self.params.get(setting), value) {
            ("exclude", Some(_), _) => {
                let mut all = self.params.texts(setting)?;
                let mut further = layer.params.texts(setting)?;
                further.retain(|column| !is_among(column, &all));
                all.extend(further);
                all.into()
            }
            ("mask" | "rename", Some(Json::Object(earlier)), Json::Object(mut all)) => {
                let named: Vec<_> = all.keys().cloned().collect();
                all.extend(earlier.clone().into_iter().filter(|(it, _)| !is_among(it, &named)));
                all.into()
            }
            (.., value) => value,
        };
        self.params.set(setting, value);
        match layer.is_own {
            true => self.inherited_from.remove(setting),
            false => self.inherited_from.insert(setting.to_owned(), layer.number),
        };
        Ok(())
    }

    pub(super) fn inherits(&self, setting: &str) -> bool {
        self.inherited_from.contains_key(setting)
    }

    /// Chooses the mode, and drops the inherited settings that do not go with it.
    pub(super) fn choose_mode(&mut self) -> Result<()> {
        if self.is_captured()? {
            self.choose_captured_mode();
            return Ok(());
        }
        let has_key = !self.params.texts("primary_key")?.is_empty();
        let lacked_cursor = self.lacked_cursor()?;
        let is_incremental = self.sync_mode()? == SyncMode::Incremental;
        let fits = match self.mode {
            Some(Mode::Merge | Mode::Historic) => has_key,
            Some(Mode::Append) => !is_incremental || lacked_cursor.is_none(),
            _ => true,
        };
        self.keep_if(MODE, fits);
        let asked = self.mode.filter(|_| self.params.get(MODE).is_some());
        let (mode, reason) = match (asked, &lacked_cursor) {
            (Some(mode), _) => (mode, "its mode is given".to_owned()),
            (None, Some(cursor)) if is_incremental => {
                (Mode::Replace, format!("it lacks `{cursor}`"))
            }
            (None, _) if !has_key && (is_incremental || self.mode.is_some()) => {
                (Mode::Replace, "it has no key, so an update would double its row".to_owned())
            }
            (None, _) if is_incremental => (Mode::Merge, "it has a key and the cursor".to_owned()),
            (None, _) => (Mode::Replace, "the source is not incremental".to_owned()),
        };
        self.falls_back =
            mode == Mode::Replace && asked.is_none() && (is_incremental || self.mode.is_some());
        if mode == Mode::Replace || lacked_cursor.is_some() {
            self.drop_cursor();
        }
        self.keep_if("delete_missing", matches!(mode, Mode::Merge | Mode::Historic));
        self.keep_if("history_ignore", mode == Mode::Historic);
        self.keep_if("valid_from", mode == Mode::Historic);
        if self.params.get("delete_scope").is_none() && self.params.get("delete_missing").is_some()
        {
            self.params.set("delete_scope", "table");
        }
        (self.mode, self.reason) = (Some(mode), reason);
        Ok(())
    }

    /// Only the change feed knows whether the table has a key.
    fn choose_captured_mode(&mut self) {
        let mode = self.mode.unwrap_or(Mode::Merge);
        self.keep_if("delete_missing", mode != Mode::Append);
        self.keep_if("history_ignore", mode == Mode::Historic);
        (self.mode, self.reason) = (Some(mode), CAPTURED.to_owned());
    }

    fn is_captured(&self) -> Result<bool> {
        let is_replaced = self.params.text(MODE)?.is_some_and(|it| it.parse() == Ok(Mode::Replace));
        Ok(SyncMode::read(&self.params)?.1 && !is_replaced)
    }

    /// The defaults of `--tables`: only a table that lacks the cursor is replaced.
    pub(super) fn choose_as_flag(&mut self, table: &FoundTable, mode: Option<Mode>) -> Result<()> {
        if self.is_captured()? {
            (self.mode, self.reason) = (mode, CAPTURED.to_owned());
            return Ok(());
        }
        self.reason = match (self.lacked_cursor()?, self.sync_mode()?) {
            _ if mode.is_some() => "its mode is given".to_owned(),
            (Some(cursor), _) => format!("it lacks `{cursor}`"),
            (None, SyncMode::FullRefresh) => "the source is not incremental".to_owned(),
            _ if table.primary_key.is_empty() => "it has the cursor, and no key".to_owned(),
            _ => "it has a key and the cursor".to_owned(),
        };
        if self.lacked_cursor()?.is_some() {
            self.drop_cursor();
        }
        self.params.set("primary_key", table.primary_key.clone());
        self.mode = mode;
        Ok(())
    }

    fn sync_mode(&self) -> Result<SyncMode> {
        Ok(SyncMode::read(&self.params)?.0)
    }

    /// The cursor that it was offered, if it is left with none.
    fn lacked_cursor(&self) -> Result<Option<String>> {
        let has_none = self.params.texts("cursor_field")?.is_empty();
        Ok(self.lacked_cursor.clone().filter(|_| has_none))
    }

    fn drop_cursor(&mut self) {
        OF_A_CURSOR.into_iter().for_each(|setting| drop(self.params.remove(setting)));
    }

    fn keep_if(&mut self, setting: &str, fits: bool) {
        let Some(&layer) = self.inherited_from.get(setting) else { return };
        let is_off = self.params.flag(setting).is_ok_and(|it| it == Some(false));
        let offer = Offer { layer, setting: setting.to_owned(), column: None };
        self.offers.insert(offer, fits || is_off);
        if !fits {
            self.params.remove(setting);
        }
    }
}
