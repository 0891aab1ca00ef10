//! Spells the watermark for the server. Any rounding is down, so that it loses no record.

use std::fmt::Write;

use loadline_sdk::chrono::{NaiveTime, SecondsFormat};
use loadline_sdk::iso::Moment;
use loadline_sdk::values::strftime;
use loadline_sdk::{Error, Params, Result, ScanRequest, TimeZone, Value};

pub(crate) struct Since {
    pub(crate) parameter: String,
    format: Format,
}

enum Format {
    Iso,
    Seconds,
    Milliseconds,
    Pattern(String),
}

impl Since {
    pub(crate) fn read(params: &Params) -> Result<Option<Self>> {
        let expected = "iso, unix, unix_ms, or a format such as %Y-%m-%d";
        let format = params.read("incremental_format", expected, |value| {
            Some(match value.as_str()?.to_ascii_lowercase().as_str() {
                "iso" => Format::Iso,
                "unix" | "epoch" => Format::Seconds,
                "unix_ms" | "epoch_ms" => Format::Milliseconds,
                _ => Format::Pattern(strftime(value.as_str()?)?),
            })
        })?;
        match (params.text("incremental_param")?, format) {
            (None, Some(_)) => {
                Err(Error::configuration("`incremental_format` needs an `incremental_param`"))
            }
            (parameter, format) => Ok(parameter
                .map(|parameter| Self { parameter, format: format.unwrap_or(Format::Iso) })),
        }
    }

    /// `None` if the request wants rows of any age.
    pub(crate) fn text(&self, request: &ScanRequest) -> Result<Option<String>> {
        let bound = request.cursor.first().and_then(|cursor| request.filter.lower_bound(cursor));
        bound.map(|value| self.spell(&value, request.timezone)).transpose()
    }

    fn spell(&self, value: &Value, zone: TimeZone) -> Result<String> {
        let local =
            |date, time| Moment { date, time: Some(time), offset: None }.utc(zone).and_utc();
        let instant = match (value, &self.format) {
            (Value::Timestamp(at), Format::Iso) => return Ok(format!("{at:?}")),
            (Value::Instant(at), _) => at.and_utc(),
            (Value::Number(_), Format::Seconds | Format::Milliseconds) | (_, Format::Iso) => {
                return Ok(value.to_string());
            }
            (Value::Timestamp(at), _) => local(at.date(), at.time()),
            (Value::Date(day), _) => local(*day, NaiveTime::MIN),
            _ => {
                return Err(Error::configuration(format!(
                    "`incremental_format` is for times, but the cursor is a {}",
                    value.kind()
                ))
                .hint("remove it, or see `timestamp_format`"));
            }
        };
        Ok(match &self.format {
            Format::Iso => instant.to_rfc3339_opts(SecondsFormat::AutoSi, true),
            Format::Seconds => instant.timestamp().to_string(),
            Format::Milliseconds => instant.timestamp_millis().to_string(),
            Format::Pattern(pattern) => {
                // A `Z` in the pattern says that the time is in UTC.
                let zone =
                    if pattern.replace("%Z", "").contains('Z') { TimeZone::UTC } else { zone };
                let mut text = String::new();
                write!(text, "{}", instant.with_timezone(&zone).format(pattern))
                    .map_err(|_| Error::configuration("`incremental_format` cannot be printed"))?;
                text
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watermark_is_spelled_as_the_format_says() {
        let instant = ("2024-03-01 10:00:00.9Z", "TIMESTAMPTZ");
        for ((text, column_type), format, expected) in [
            (instant, "iso", "2024-03-01T10:00:00.900Z"),
            (instant, "unix", "1709287200"),
            (instant, "unix_ms", "1709287200900"),
            (instant, "%d.%m.%Y %H:%M", "01.03.2024 11:00"),
            (instant, "%Y-%m-%dT%H:%M:%SZ", "2024-03-01T10:00:00Z"),
            (("2024-03-01 10:00", "TIMESTAMP"), "iso", "2024-03-01T10:00:00"),
            (("2024-03-01 10:00", "TIMESTAMP"), "unix", "1709283600"),
            (("2024-03-01", "DATE"), "iso", "2024-03-01"),
            (("1709287200", "BIGINT"), "unix", "1709287200"),
        ] {
            let mut params = Params::default();
            params.set("incremental_param", "since");
            params.set("incremental_format", format);
            let value = Value::parse(text, &column_type.parse().unwrap()).unwrap();
            let since = Since::read(&params).unwrap().unwrap();
            assert_eq!(since.spell(&value, TimeZone::Europe__Berlin).unwrap(), expected);
        }
    }
}
