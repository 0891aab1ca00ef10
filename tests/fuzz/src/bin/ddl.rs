//! DDL that is accepted prints as DDL that means the same.

#![no_main]

use loadline_pipeline::Project;
use loadline_plan::Step;

fn printed(ddl: &str) -> Option<String> {
    match Project::default().parse("p.sf", ddl).ok()?.steps.as_slice() {
        [Step::Register(table)] => Some(table.to_string()),
        _ => None,
    }
}

libfuzzer_sys::fuzz_target!(|definition: &str| {
    // With one statement there is no INCLUDE. Printed DDL has its variables expanded, once.
    if !definition.contains(';')
        && let Some(ddl) = printed(&format!("CREATE EXTERNAL TABLE {definition}"))
        && !ddl.contains("${")
    {
        assert_eq!(printed(&ddl), Some(ddl));
    }
});
