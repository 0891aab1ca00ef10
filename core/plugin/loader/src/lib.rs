//! Finds and opens plugins, and presents each as a [`Connector`](loadline_model::Connector).
//!
//! This crate is internal, and may change in any release. Programs use `loadline-api`.
//!
//! ```
//! use loadline_loader::{PluginFolder, Plugins};
//!
//! let plugins = Plugins::discover(&[PluginFolder::dedicated("no/such/folder")]);
//! assert!(plugins.get("csv").is_err());
//! ```

mod discover;
mod host;
mod library;
mod proxy;

pub use discover::{Plugin, PluginFolder, Plugins, Refusal};
