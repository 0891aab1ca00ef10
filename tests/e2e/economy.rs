//! Variables that make thousands of short runs cheaper.

use std::collections::BTreeMap;
use std::thread;

use crate::destination::Kind;

/// DuckDB spins while it waits for its other threads, which is costly beside other tests. So it has
/// them only in these, which race or have sources large enough to share, and only in the first pass.
const ON_ALL_THREADS: [&str; 26] = [
    "buckets::reading::",
    "csv::",
    "csv_edges::",
    "csv_guesses::",
    "csv_quoting::",
    "delta::races::",
    "disks::",
    "files::",
    "first_loads::",
    "follow::",
    "into::races::",
    "into::stages::",
    "json::",
    "keys::",
    "matrix::",
    "model::",
    "mysql::",
    "parquet::",
    "plugins::",
    "postgres::connections::",
    "postgres::export::",
    "postgres::late_commits::",
    "postgres::reading::",
    "recovery::",
    "replication::sets::",
    "sizes::",
];

/// A run that ends at once gains nothing by giving memory back, which is a tenth of its work.
const ALLOCATOR: &str = "glibc.malloc.tcache_count=65535:glibc.malloc.top_pad=8388608:\
                         glibc.malloc.trim_threshold=268435456:glibc.malloc.mmap_threshold=33554432";

/// The variables for the running test. The harness names each thread after its test.
pub(crate) fn variables() -> BTreeMap<String, String> {
    let mut variables = BTreeMap::from([("GLIBC_TUNABLES".into(), ALLOCATOR.into())]);
    let is_listed = |test: &str| ON_ALL_THREADS.iter().any(|module| test.starts_with(module));
    if Kind::under_test() != Kind::DuckDb || !thread::current().name().is_some_and(is_listed) {
        // DuckDB takes its number of threads from this.
        variables.insert("SLURM_CPUS_ON_NODE".into(), "1".into());
    }
    variables
}
