//! Which tables can be written, and which protocol a table needs.

use delta_kernel::table_features::ColumnMappingMode;
use loadline_sdk::{Error, Result};

use super::actions::{Metadata, Protocol};
use super::snapshot::Snapshot;
use crate::schema::TableSchema;

const ZONELESS: &str = "timestampNtz";
/// The version from which a protocol lists its features by name.
const LISTS_FEATURES: i32 = 7;

/// The features that an older protocol has, from each writer version on.
const IMPLIED: [(i32, &str); 7] = [
    (2, "appendOnly"),
    (2, "invariants"),
    (3, "checkConstraints"),
    (4, "changeDataFeed"),
    (4, "generatedColumns"),
    (5, "columnMapping"),
    (6, "identityColumns"),
];

/// These ask nothing of a writer that it does not do here.
const HONOURED: [&str; 5] =
    [ZONELESS, "deletionVectors", "domainMetadata", "vacuumProtocolCheck", "variantType"];

/// Fails unless all that the table asks of its writers is done here.
pub(crate) fn require_writable(snapshot: &Snapshot) -> Result<()> {
    let Snapshot { folder, protocol, metadata, schema, .. } = snapshot;
    let is_known = |name: &str| HONOURED.contains(&name) || IMPLIED.iter().any(|it| it.1 == name);
    let unknown = protocol.writer_features.iter().flatten().find(|name| !is_known(name));
    let lacked = match unknown.map(String::as_str).or(implied_in_use(metadata, schema)) {
        Some(feature) => format!("the feature `{feature}`"),
        None if protocol.min_writer_version <= LISTS_FEATURES => return Ok(()),
        None => format!("writer version {}", protocol.min_writer_version),
    };
    Err(Error::configuration(format!("`{folder}` uses {lacked}, which Loadline cannot write"))
        .hint("load into another table, or drop the feature with the tool that added it"))
}

/// A protocol may allow these features, and they bind a writer only once the table uses them.
fn implied_in_use(metadata: &Metadata, schema: &TableSchema) -> Option<&'static str> {
    let marks_a_column = |key: &str| metadata.schema_string.contains(&format!("\"{key}"));
    let has_constraint =
        metadata.configuration.keys().any(|it| it.starts_with("delta.constraints."));
    let uses = [
        ("invariants", marks_a_column("delta.invariants")),
        ("checkConstraints", has_constraint),
        ("changeDataFeed", is_on(metadata, "delta.enableChangeDataFeed")),
        ("generatedColumns", marks_a_column("delta.generationExpression")),
        ("columnMapping", schema.mapping != ColumnMappingMode::None),
        ("identityColumns", marks_a_column("delta.identity.")),
    ];
    uses.into_iter().find(|(_, is_used)| *is_used).map(|(feature, _)| feature)
}

pub(crate) fn is_append_only(metadata: &Metadata) -> bool {
    is_on(metadata, "delta.appendOnly")
}

pub(crate) fn allows_compaction(metadata: &Metadata) -> bool {
    !is_set_to(metadata, "delta.autoOptimize.autoCompact", "false")
}

fn is_on(metadata: &Metadata, property: &str) -> bool {
    is_set_to(metadata, property, "true")
}

fn is_set_to(metadata: &Metadata, property: &str, wanted: &str) -> bool {
    let value = metadata.configuration.get(property).and_then(Option::as_ref);
    value.is_some_and(|value| value.eq_ignore_ascii_case(wanted))
}

/// The oldest protocol that has all that the `earlier` one had, and a zoneless timestamp if needed.
pub(crate) fn protocol_for(earlier: Option<&Protocol>, has_zoneless: bool) -> Protocol {
    let mut protocol = earlier.cloned().unwrap_or(Protocol {
        min_reader_version: 1,
        min_writer_version: 2,
        reader_features: None,
        writer_features: None,
    });
    if !has_zoneless || protocol.reader_features.iter().flatten().any(|it| it == ZONELESS) {
        return protocol;
    }
    let for_writers = protocol.writer_features.get_or_insert_with(|| {
        let version = earlier.map_or(0, |it| it.min_writer_version);
        IMPLIED.iter().filter(|it| it.0 <= version).map(|it| it.1.to_owned()).collect()
    });
    for_writers.push(ZONELESS.to_owned());
    let maps_columns = for_writers.iter().filter(|it| *it == "columnMapping");
    let for_readers =
        protocol.reader_features.get_or_insert_with(|| maps_columns.cloned().collect());
    for_readers.push(ZONELESS.to_owned());
    Protocol { min_reader_version: 3, min_writer_version: LISTS_FEATURES, ..protocol }
}

#[cfg(test)]
mod tests {
    use loadline_sdk::serde_json::{from_value, json, to_value};

    use super::*;

    #[test]
    fn only_a_zoneless_timestamp_raises_the_protocol_and_no_feature_is_lost() {
        let oldest = json!({"minReaderVersion": 1, "minWriterVersion": 2});
        let listing = |for_writers: &[&str]| {
            json!({"minReaderVersion": 3, "minWriterVersion": 7,
                   "readerFeatures": [ZONELESS], "writerFeatures": for_writers})
        };
        for (earlier, has_zoneless, expected) in [
            (json!(null), false, oldest.clone()),
            (json!(null), true, listing(&[ZONELESS])),
            (oldest, true, listing(&["appendOnly", "invariants", ZONELESS])),
            (listing(&[ZONELESS]), true, listing(&[ZONELESS])),
            (listing(&[ZONELESS]), false, listing(&[ZONELESS])),
        ] {
            let earlier: Option<Protocol> = from_value(earlier).unwrap();
            assert_eq!(to_value(protocol_for(earlier.as_ref(), has_zoneless)).unwrap(), expected);
        }
    }
}
