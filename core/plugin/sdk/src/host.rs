//! What a plugin may ask of the host.

use std::sync::{Arc, OnceLock};

use loadline_model::storage::{ObjectUrl, Store, parameters_in};
use loadline_model::{Error, Params, Result};
use loadline_wire::protocol::{OpenStore, method};
use loadline_wire::{Message, Remote, RemoteStore, is_unknown_method};

/// A library that is opened twice keeps its first handle, which serves as well.
static HOST: OnceLock<Remote> = OnceLock::new();

pub(crate) fn remember(host: Remote) {
    HOST.get_or_init(|| host);
}

/// The store that a URL lies in, reached by the [`storage::PARAMETERS`](crate::storage::PARAMETERS)
/// among `params`. Finding its credentials may take a request. A format needs only a
/// [`FileSet`](crate::files::FileSet), which calls this.
pub fn open_store(url: &ObjectUrl, params: &Params) -> Result<Arc<dyn Store>> {
    let unserved = || {
        Error::configuration(format!("`{url}` can be read only within a Loadline that has stores"))
            .hint("upgrade Loadline")
    };
    let request = OpenStore { url: url.store().to_owned(), params: parameters_in(params) };
    match HOST.get().ok_or_else(unserved)?.call(method::STORE, Message::new(&request)?) {
        Ok(mut reply) => Ok(Arc::new(RemoteStore(Remote::take_from(&mut reply)?))),
        Err(error) if is_unknown_method(&error, method::STORE) => Err(unserved()),
        Err(error) => Err(error),
    }
}
