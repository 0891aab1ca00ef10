//! A plugin for a version of the ABI that does not exist.

#![allow(missing_docs, unsafe_code, clippy::undocumented_unsafe_blocks)]

use abi_stable::library::RootModule;
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::{StableAbi, declare_root_module_statics, export_root_module};

#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = PluginRef)))]
pub struct Plugin {
    #[sabi(last_prefix_field)]
    pub open: u64,
}

impl RootModule for PluginRef {
    declare_root_module_statics! {PluginRef}
    const BASE_NAME: &'static str = "loadline_plugin";
    const NAME: &'static str = "loadline_plugin";
    const VERSION_STRINGS: VersionStrings = VersionStrings::new("2.0.0");
}

#[export_root_module]
fn root_module() -> PluginRef {
    Plugin { open: 0 }.leak_into_prefix()
}
