//! Any table, written in any dialect, reads back equal at any split size.

use loadline_sdk::arrow_array::cast::AsArray;
use loadline_sdk::serde_json::json;
use loadline_sdk::{Comparison, Filter, Finish, Step, Value};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

type Table = Vec<(i64, String, String)>;

/// The rows that pass the request's filter, and the position that is left.
fn scan(source: &dyn Source, request: &ScanRequest) -> (Table, Option<Json>) {
    let (plan, mut scan) = source.plan(request).unwrap();
    let (mut rows, mut reports) = (Table::new(), Vec::new());
    for split in &plan.splits {
        let mut reader = source.open_split(split, plan.schema.clone()).unwrap();
        let Step::Batch(batch) = reader.next().unwrap() else { panic!("a bad row or a misfit") };
        let text =
            |column: usize, row| batch.column(column).as_string::<i32>().value(row).to_owned();
        let passing = (0..batch.num_rows())
            .filter(|&row| request.filter.matches(&|_| Value::at(batch.column(0), row)));
        rows.extend(passing.map(|row| {
            (
                Value::at(batch.column(0), row).unwrap().to_string().parse().unwrap(),
                text(1, row),
                text(2, row),
            )
        }));
        let Step::End(report) = reader.next().unwrap() else { panic!("no end") };
        reports.push(report);
    }
    let Finish::Done(outcome) = scan.finish(reports).unwrap() else { panic!("a restart") };
    (rows, outcome.position)
}

fn table() -> impl Strategy<Value = Table> {
    let text = "[a,;\t|\"'\r\n é]{0,6}";
    prop::collection::vec((0..50i64, text, text), 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_table_reads_back_equal_with_or_without_the_index(
        first in table(),
        added in table(),
        edited in any::<prop::sample::Index>(),
        delimiter in prop::sample::select(vec![b',', b';', b'\t', b'|']),
        quote in prop::sample::select(vec![b'"', b'\'']),
        (quotes_all, has_crlf) in any::<(bool, bool)>(),
        split_size in 1..200u64,
    ) {
        let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
        let save = |rows: &Table| {
            let mut writer = csv::WriterBuilder::new()
                .delimiter(delimiter)
                .quote(quote)
                .quote_style(if quotes_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary })
                .terminator(if has_crlf { csv::Terminator::CRLF } else { csv::Terminator::Any(b'\n') })
                .from_path(&file)
                .unwrap();
            writer.write_record(["n", "a", "b"]).unwrap();
            rows.iter().for_each(|row| writer.serialize(row).unwrap());
        };
        let params = json!({
            "path": file.path(),
            "quote_char": char::from(quote),
            "split_size": split_size,
            "columns": {"n": "bigint", "a": "text", "b": "text"},
        });
        let source = Csv.source(&from_json(&params).unwrap()).unwrap();
        let mut request = ScanRequest::default();
        (request.incremental, request.cursor) = (true, vec!["n".to_owned()]);

        save(&first);
        let (rows, index) = scan(source.as_ref(), &request);
        prop_assert_eq!(&rows, &first);

        let mut second = [first, added].concat();
        if !second.is_empty() {
            edited.get_mut(&mut second).0 = 49;
        }
        save(&second);
        second.retain(|row| row.0 >= 40);
        request.filter = Filter::compare("n", Comparison::GreaterOrEqual, Value::Number(40.into()));
        for position in [None, index] {
            request.position = position;
            prop_assert_eq!(&scan(source.as_ref(), &request).0, &second);
        }
    }
}
