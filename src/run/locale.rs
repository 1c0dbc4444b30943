//! The time zone and language that go with an exit's address (RUN-6).

use serde::{Deserialize, Serialize};

const MAX_LEN: usize = 64;

/// A time zone and a language.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Locale {
    /// Such as `Europe/Berlin`.
    pub time_zone: Option<String>,
    /// Such as `de-DE`.
    pub language: Option<String>,
}

impl Locale {
    /// From a lookup's JSON. `None` if it names no time zone, or holds anything odd.
    pub(super) fn of_answer(body: &[u8]) -> Option<Self> {
        let answer: serde_json::Value = serde_json::from_slice(body).ok()?;
        let language = answer["languages"].as_str().and_then(|list| list.split(',').next());
        let locale = Self {
            time_zone: Some(answer["timezone"].as_str()?.to_owned()),
            language: language.filter(|first| !first.is_empty()).map(str::to_owned),
        };
        Some(locale).filter(Self::is_valid)
    }

    /// `TZ` can name a file, so a site must not be able to put a path there.
    pub(super) fn is_valid(&self) -> bool {
        let is_word = |text: &String| {
            text.starts_with(|c: char| c.is_ascii_alphabetic())
                && text.len() <= MAX_LEN
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte))
        };
        self.time_zone.iter().chain(&self.language).all(is_word)
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            time_zone: self.time_zone.or(other.time_zone),
            language: self.language.or(other.language),
        }
    }

    pub(super) fn language(&self) -> Option<&str> {
        self.language.as_deref()
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        let language =
            self.language.iter().map(|language| ("LANGUAGE", language.replace('-', "_")));
        self.time_zone.iter().map(|zone| ("TZ", zone.clone())).chain(language)
    }
}
