//! The one symbol that a plugin exports.

// abi_stable's derive generates undocumented items.
#![allow(missing_docs)]

use abi_stable::library::RootModule;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::{StableAbi, declare_root_module_statics, package_version_strings};

use crate::{Message, Reply};

/// The root module of a plugin.
#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = PluginRef)))]
#[sabi(missing_field(panic))]
pub struct Plugin {
    /// Takes the host's handle, and answers with the connector's.
    #[sabi(last_prefix_field)]
    pub open: extern "C" fn(Message) -> Reply,
}

impl RootModule for PluginRef {
    declare_root_module_statics! {PluginRef}
    const BASE_NAME: &'static str = "loadline_plugin";
    const NAME: &'static str = "loadline_plugin";
    const VERSION_STRINGS: VersionStrings = package_version_strings!();
}
