//! Compiled plugins depend on the layout in `layout.txt`.
//! If this fails, undo the change: never the snapshot.

use std::collections::BTreeSet;

use loadline_abi::abi_stable::StableAbi;
use loadline_abi::abi_stable::type_layout::TypeLayout;
use loadline_abi::{PluginRef, Reply};

/// A line for this type, and for every type that it holds or passes.
fn describe(
    layout: &'static TypeLayout,
    seen: &mut Vec<&'static TypeLayout>,
    lines: &mut BTreeSet<String>,
) {
    if seen.iter().any(|other| other.get_utypeid() == layout.get_utypeid()) {
        return;
    }
    seen.push(layout);
    let mut fields = Vec::new();
    for field in layout.get_fields().into_iter().flatten().chain(layout.phantom_fields()) {
        let passed = field
            .function_range()
            .into_iter()
            .flat_map(|function| function.param_type_layouts.iter())
            .map(|layout| layout());
        let types: Vec<_> = [field.layout()].into_iter().chain(passed).collect();
        fields.push(format!(
            "{}: {}",
            field.name(),
            types.iter().map(|it| it.name()).collect::<Vec<_>>().join(" ")
        ));
        types.into_iter().for_each(|inner| describe(inner, seen, lines));
    }
    let (package, version) = layout.package_and_version();
    lines.insert(format!(
        "{package} {version} {}, {} bytes by {}: {}\n",
        layout.name(),
        layout.size(),
        layout.alignment(),
        fields.join(", ")
    ));
}

#[test]
fn the_layout_is_the_released_one() {
    let mut lines = BTreeSet::new();
    // What a function returns is not among its fields.
    for root in [PluginRef::LAYOUT, Reply::LAYOUT] {
        describe(root, &mut Vec::new(), &mut lines);
    }
    let found: String = lines.into_iter().collect();
    assert!(found == include_str!("layout.txt"), "the layout is now:\n{found}");
}
