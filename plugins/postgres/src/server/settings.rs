//! One map of a connection's options.
//!
//! As in libpq, a parameter wins over the connection string, that over the service file, and that
//! over the `PG*` variables.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;

use loadline_sdk::{Error, Params, Result};

use super::keywords::{KEYWORDS, Support};
use super::{service, syntax};

/// Parameters that stand for an option of another name, and win over it.
const ALIASES: [(&str, &str); 2] = [("database", "dbname"), ("username", "user")];

#[derive(Default)]
pub(super) struct Settings(BTreeMap<&'static str, Setting>);

struct Setting {
    value: String,
    /// The variable or service that gave it, which the user may not have in mind.
    origin: Option<String>,
}

impl Settings {
    pub(super) fn read(params: &Params) -> Result<Self> {
        let mut settings = Self::default();
        let own_names = KEYWORDS.iter().map(|(name, ..)| (*name, *name));
        for (parameter, name) in ALIASES.into_iter().chain(own_names) {
            if let Some(value) = params.text(parameter)?.filter(|value| !value.is_empty()) {
                settings.fill(name, value, None);
            }
        }
        let string = params.text("url")?.or(params.text("connection")?).unwrap_or_default();
        for (name, value) in syntax::parse(&string)?.into_iter().rev() {
            settings.fill(name, value, None);
        }
        settings.fill_from_variables(|name| name.starts_with("service"));
        settings.fill_from_service()?;
        settings.fill_from_variables(|_| true);
        if env::var("PGREQUIRESSL").is_ok_and(|value| value.starts_with('1')) {
            settings.fill("sslmode", "require".to_owned(), Some("PGREQUIRESSL"));
        }
        settings.refuse_unsupported()?;
        Ok(settings)
    }

    /// Sets an option unless it has been set.
    fn fill(&mut self, name: &'static str, value: String, origin: Option<&str>) {
        self.0.entry(name).or_insert(Setting { value, origin: origin.map(str::to_owned) });
    }

    fn fill_from_variables(&mut self, is_wanted: impl Fn(&str) -> bool) {
        for (name, variable, _) in KEYWORDS.iter().filter(|(name, ..)| is_wanted(name)) {
            let value = variable.and_then(|variable| env::var(variable).ok());
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                self.fill(name, value, *variable);
            }
        }
    }

    fn fill_from_service(&mut self) -> Result<()> {
        let Some(name) = self.text("service") else { return Ok(()) };
        let origin = format!("the service `{name}`");
        let pairs = service::find(name, self.file("servicefile", ".pg_service.conf"))?;
        let pairs = pairs.ok_or_else(|| {
            self.refusal("service", &format!("names `{name}`, which no service file defines"))
                .hint("add it to ~/.pg_service.conf, or set PGSERVICEFILE")
        })?;
        for (name, value) in pairs {
            self.fill(name, value, Some(&origin));
        }
        Ok(())
    }

    fn refuse_unsupported(&self) -> Result<()> {
        for (name, _, support) in KEYWORDS {
            let (Some(value), Support::Only(values)) = (self.text(name), support) else { continue };
            if values.is_empty() {
                return Err(self.refusal(name, "is not supported").hint("remove it"));
            }
            if !values.iter().any(|known| known.eq_ignore_ascii_case(value)) {
                let problem = format!("is supported only as `{}`", values.join("` or `"));
                return Err(self.refusal(name, &problem).hint("change or remove it"));
            }
        }
        Ok(())
    }

    /// An empty value in the string hides the layers below it, and so asks for the default.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|setting| setting.value.as_str()).filter(|value| !value.is_empty())
    }

    pub(super) fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: &str| {
            text.trim().parse().map_err(|_| self.refusal(name, "is not one valid whole number"))
        };
        self.text(name).map(parse).transpose()
    }

    /// One of a few words. As in libpq, an empty value is not one of them.
    pub(super) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(Setting { value, .. }) = self.0.get(name) else { return Ok(None) };
        match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
                Err(self.refusal(name, &format!("must be one of `{}`", words.join("`, `"))))
            }
        }
    }

    /// The file that an option names, or else the usual one in the home folder, if that exists.
    pub(super) fn file(&self, name: &str, usual: &str) -> Option<PathBuf> {
        let usual = || env::home_dir().map(|home| home.join(usual)).filter(|path| path.exists());
        self.text(name).map(PathBuf::from).or_else(usual)
    }

    /// An error that names an option and where it was set. A value may be a part of a password.
    pub(super) fn refusal(&self, name: &str, problem: &str) -> Error {
        Error::configuration(match self.0.get(name).and_then(|it| it.origin.as_ref()) {
            Some(origin) => format!("`{name}`, set by {origin}, {problem}"),
            None => format!("`{name}` {problem}"),
        })
    }
}
