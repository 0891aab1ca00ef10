//! Opens one dynamic library, checks its layout, and greets it.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::Read;
use std::path::Path;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use loadline_model::{Error, Result};
use loadline_wire::abi::PluginRef;
use loadline_wire::abi::abi_stable::library::{
    AbiHeaderRef, LibraryError, ROOT_MODULE_LOADER_NAME_WITH_NUL,
};
use loadline_wire::protocol::Hello;
use loadline_wire::{Message, Remote, serve};
use tracing::level_filters::LevelFilter;

use crate::host::Host;

/// The library's connector.
pub(crate) fn open(path: &Path) -> Result<Remote> {
    let open = root_module(path)?.open();
    let host = Host { plugin: path.file_stem().unwrap_or_default().to_string_lossy().into_owned() };
    let hello = Message::new(&Hello { log_level: LevelFilter::current().to_string() })?;
    let mut reply = loadline_wire::call(hello.with_handle(serve(host)), |hello| open(hello))?;
    Remote::take_from(&mut reply)
}

/// abi_stable's own loader caches one module per type, so a second file would give the first plugin.
fn root_module(path: &Path) -> Result<PluginRef> {
    if is_cut_short(path) == Some(true) {
        return Err(Error::configuration("it is cut short, as by a copy that was interrupted"));
    }
    // SAFETY: this runs the library's initialisers. A plugin is native code that the user installed.
    let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map_err(|error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        Error::configuration(format!("it cannot be opened as a library: {cause}"))
    })?;
    // Batches and handles point into the library's code, so it is never unloaded.
    let library = Box::leak(Box::new(library));
    // SAFETY: abi_stable exports its header under this name, and `upgrade` checks its version.
    let header =
        unsafe { library.get::<AbiHeaderRef>(ROOT_MODULE_LOADER_NAME_WITH_NUL.as_bytes()) }
            .map_err(|_| Error::configuration("it is not a Loadline plugin"))?;
    let header = header.upgrade().map_err(incompatible)?;
    if header.layout().is_none() {
        return Err(Error::configuration("it was built without a layout to check"));
    }
    header.init_root_module().map_err(incompatible)
}

/// The system would map such a file, and kill the process on touching what is missing.
/// An ELF file ends with its table of sections.
fn is_cut_short(path: &Path) -> Option<bool> {
    let (mut file, mut header) = (File::open(path).ok()?, [0; 64]);
    file.read_exact(&mut header).ok().filter(|()| header.starts_with(b"\x7fELF\x02\x01"))?;
    let table = u64::from_le_bytes(*header[0x28..].first_chunk()?);
    Some(table > file.metadata().ok()?.len())
}

fn incompatible(error: LibraryError) -> Error {
    tracing::debug!("{error}");
    Error::configuration(match error {
        LibraryError::IncompatibleVersionNumber { expected_version, actual_version, .. } => {
            format!(
                "it was built for ABI {actual_version}, and this Loadline has {expected_version}"
            )
        }
        _ => "its binary layout is not that of a Loadline plugin".to_owned(),
    })
}
