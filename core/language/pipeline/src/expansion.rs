//! Bounds the text that a few lines can stand for by repeating a variable, a source or a YAML alias.

use std::fmt;

use loadline_model::{Error, Result};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

const MAX_BYTES: usize = 64 << 20;

/// Counts the bytes that references have been replaced with.
#[derive(Clone, Copy, Default)]
pub(crate) struct Expansion {
    bytes: usize,
}

impl Expansion {
    /// Counts one more use of a value, and fails past the limit.
    pub(crate) fn add(&mut self, bytes: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.is_past_limit() {
            return Err(Error::configuration(format!(
                "with each use counted, the values that are filled in pass the limit of {} MiB",
                MAX_BYTES >> 20
            ))
            .hint("use a long value fewer times, or load it into a table"));
        }
        Ok(())
    }

    pub(crate) fn is_past_limit(self) -> bool {
        self.bytes > MAX_BYTES
    }

    /// Fails if the aliases of a YAML text would take it past the limit. It builds no values.
    pub(crate) fn check_yaml(text: &str) -> Result<()> {
        let mut expansion = Self::default();
        // Any other fault is reported when the text is parsed.
        let _ = (&mut expansion).deserialize(serde_norway::Deserializer::from_str(text));
        expansion.add(0)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Expansion {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        self.add(size_of::<serde_norway::Value>()).map_err(de::Error::custom)?;
        deserializer.deserialize_any(self)
    }
}

/// Scalars that are no text take no room of their own.
macro_rules! ignore {
    ($($method:ident: $scalar:ty),*) => {
        $(fn $method<E>(self, _: $scalar) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for &mut Expansion {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    ignore!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);
    ignore!(visit_i128: i128, visit_u128: u128);

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.add(text.len()).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while members.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while members.next_key_seed(&mut *self)?.is_some() {
            members.next_value_seed(&mut *self)?;
        }
        Ok(())
    }

    /// A value with a tag.
    fn visit_enum<A: de::EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        let (de::IgnoredAny, value) = tagged.variant()?;
        de::VariantAccess::newtype_variant_seed(value, self)
    }
}
