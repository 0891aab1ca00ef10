//! The macro that makes a library a plugin.

/// Exports a [`Connector`](crate::Connector), given an expression that makes one.
/// Call it once in a plugin.
#[macro_export]
macro_rules! export_connector {
    ($connector:expr) => {
        #[cfg(panic = "abort")]
        compile_error!(
            "a plugin must unwind, or its panic would end the host: remove `panic = \"abort\"`"
        );

        #[allow(unsafe_code)]
        const _: () = {
            use $crate::internals::{self, abi};

            extern "C" fn loadline_open(hello: abi::Message) -> abi::Reply {
                internals::open(hello, || ::std::boxed::Box::new($connector))
            }

            extern "C" fn loadline_root_module() -> internals::RootModuleResult {
                internals::call_root_module_loader(|| {
                    internals::PrefixTypeTrait::leak_into_prefix(abi::Plugin {
                        open: loadline_open,
                    })
                })
            }

            // What `abi_stable::export_root_module` expands to. The attribute itself would make
            // every plugin depend on abi_stable by name.
            #[unsafe(export_name = "_1as_0lib_1header_0root_bmodule_bloader")]
            static HEADER: internals::LibHeader =
                // SAFETY: the constructor returns a `PluginRef`.
                unsafe {
                    internals::LibHeader::from_constructor::<abi::PluginRef>(
                        loadline_root_module,
                        internals::CheckTypeLayout::Yes,
                    )
                };
        };
    };
}

/// What the macro expands to. Not part of the API.
pub mod internals {
    pub use abi::abi_stable::library::{
        __call_root_module_loader as call_root_module_loader, CheckTypeLayout, LibHeader,
        RootModuleResult,
    };
    pub use abi::abi_stable::prefix_type::PrefixTypeTrait;
    use loadline_model::Connector;
    pub use loadline_wire::abi;
    use loadline_wire::protocol::Hello;
    use loadline_wire::{Message, Remote, answer, serve};

    use crate::serve::ServedConnector;

    /// Answers the host's greeting with the connector.
    pub fn open(hello: abi::Message, connector: fn() -> Box<dyn Connector>) -> abi::Reply {
        answer(hello, |mut hello| {
            let Hello { log_level } = hello.body()?;
            let host = Remote::take_from(&mut hello)?;
            crate::host::remember(host.clone());
            crate::log::forward_to(host, &log_level);
            Ok(Message::default().with_handle(serve(ServedConnector(connector()))))
        })
    }
}
