//! Makes the [`Definition`] that a receipt records of a load.

use std::collections::BTreeMap;

use loadline_expr::{Term, Terms};
use loadline_model::{Descriptor, Json, Params, redact};
use loadline_plan::{DeleteMissing, Load, Mask, NullCursor, Rules, Shape, WriteMode};
use loadline_state::{Definition, RecordedMode, RecordedRules};
use serde_json::json;
use sha2::{Digest, Sha256};

/// The only member of the object that is stored in place of a secret.
const FINGERPRINT: &str = "loadline:fingerprint";

/// The definition of a load, with none of its connector's parameters yet.
pub(crate) fn of(load: &Load, salt: String) -> Definition {
    let (settings, system) = (&load.source.settings, &load.system);
    let origin = system.origin.as_ref().map(|(column, _)| column);
    let system_columns =
        [system.key_hash.as_ref(), system.source_hash.as_ref(), origin, system.last_seen.as_ref()];
    let constants = constant_terms(load);
    Definition {
        format: Definition::FORMAT_VERSION,
        mode: match load.mode {
            WriteMode::Append => RecordedMode::Append,
            WriteMode::Merge { .. } => RecordedMode::Merge,
            WriteMode::Historic { .. } => RecordedMode::Historic,
            _ => RecordedMode::Replace,
        },
        key: load.mode.key().to_vec(),
        is_incremental: load.is_incremental(),
        cursor: settings.cursor.clone(),
        constant_terms: (!constants.is_empty()).then(|| fingerprint(&constants.into(), &salt)),
        skips_null_cursor: settings.null_cursor == NullCursor::Skip,
        timezone: settings.timezone.name().to_owned(),
        source_column: settings.source_column.clone(),
        soft_deletes: settings.delete_missing == Some(DeleteMissing::Soft),
        deleted_column: system.deleted.clone(),
        history_columns: system.validity.iter().flatten().cloned().collect(),
        system_columns: system_columns.into_iter().flatten().cloned().collect(),
        shape: (load.shape != Shape::NONE).then(|| fingerprint(&outline(&load.shape), &salt)),
        parameters: BTreeMap::new(),
        rules: recorded_rules(&settings.rules, &salt),
        is_change_log: system.log.is_some(),
        salt,
    }
}

fn recorded_rules(rules: &Rules, salt: &str) -> RecordedRules {
    let lower = |columns: &[String]| columns.iter().map(|it| it.to_ascii_lowercase()).collect();
    let masked = |wanted: Mask| {
        let columns = rules.mask.iter().filter(move |(_, mask)| *mask == wanted);
        columns.map(|(column, _)| column.to_ascii_lowercase())
    };
    let key = || fingerprint(&rules.mask_key.reveal().into(), salt);
    RecordedRules {
        condition: rules.condition.as_ref().map(|it| condition_fingerprint(it, salt)),
        select: (!rules.select.is_empty()).then(|| lower(&rules.select)),
        exclude: lower(&rules.exclude),
        nulled: masked(Mask::Null).collect(),
        hashed: masked(Mask::Hash).map(|column| (column, key())).collect(),
        rename: rules
            .rename
            .iter()
            .map(|(old, new)| (old.to_ascii_lowercase(), new.clone()))
            .collect(),
    }
    .normalised()
}

/// The parameters that the connector says shape values, as a definition stores them.
pub(crate) fn shaping_parameters(
    params: &Params,
    connector: &Descriptor,
    salt: &str,
) -> BTreeMap<String, Json> {
    let stored = |name: &str| {
        let value = normalised(params.get(name)?);
        let is_secret = redact(name, &value) != value;
        Some(if is_secret { json!({FINGERPRINT: fingerprint(&value, salt)}) } else { value })
    };
    let shaping = connector.parameters.iter().filter(|parameter| parameter.shapes_values);
    shaping.filter_map(|it| Some((it.name.clone(), stored(&it.name)?))).collect()
}

/// A fingerprint of a table's version, together with all that says how it is loaded.
pub(crate) fn versioned(load: &Load, version: &str, salt: &str) -> String {
    let (mode, unmet) = (&load.mode, load.listed.as_ref().map(|it| &it.unmet_conditions));
    fingerprint(&json!([version, mode.to_string(), mode.key(), load.source.given, unmet]), salt)
}

pub(crate) fn condition_fingerprint(condition: &str, salt: &str) -> String {
    fingerprint(&condition.trim().into(), salt)
}

/// A stored value as a message shows it.
pub(crate) fn show(value: &Json) -> String {
    match value {
        Json::Null => "nothing".to_owned(),
        Json::String(text) => format!("`{}`", text.escape_debug()),
        _ if value.get(FINGERPRINT).is_some() => "a secret".to_owned(),
        _ => value.to_string(),
    }
}

/// Spells alike what [`Params`] reads alike: `true` and `"true"`, or `"NA"` and `["NA"]`.
fn normalised(value: &Json) -> Json {
    match value {
        Json::Bool(_) | Json::Number(_) => value.to_string().into(),
        Json::Array(members) => match members.as_slice() {
            [only] => normalised(only),
            several => several.iter().map(normalised).collect(),
        },
        _ => value.clone(),
    }
}

fn constant_terms(load: &Load) -> Vec<Json> {
    let terms = load.source.settings.watermark.iter().flat_map(Terms::constants);
    let outline = |it: &Term| {
        let column = it.column_name.to_lowercase();
        json!([column, it.operation, it.operation_group, it.comparison, it.expression.trim()])
    };
    terms.map(outline).collect()
}

/// Spelled out field by field, so that a field which [`Shape`] gains changes no fingerprint.
fn outline(shape: &Shape) -> Json {
    let rules =
        shape.columns.iter().map(|it| json!([it.name, it.new_name, it.cast, it.expression]));
    let query = shape.query.as_ref().map(|(query, _)| query.trim());
    json!([query, shape.transformations, rules.collect::<Vec<_>>()])
}

pub(crate) fn fingerprint(value: &Json, salt: &str) -> String {
    let digest = Sha256::digest(format!("{salt}{value}"));
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}
