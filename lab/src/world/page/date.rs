//! The date in a cookie's `Expires`, in any of the orders that browsers read (RFC 6265, 5.1.1).

use std::time::UNIX_EPOCH;

const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";

/// In seconds since the epoch, and at least 1, because less would mean the session.
pub(crate) fn expiry(text: &str) -> Option<f64> {
    let text = text.to_lowercase();
    let words = Vec::from_iter(text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':'));
    let time = words.iter().find(|word| word.contains(':'))?;
    let time =
        Vec::from_iter(time.split(':').take(3).map(|part| format!("{part:0>2.2}"))).join(":");
    let month =
        words.iter().find_map(|word| MONTHS.split(' ').position(|it| word.starts_with(it)))? + 1;
    let mut numbers = Vec::from_iter(words.iter().filter(|word| word.parse::<u16>().is_ok()));
    let day = numbers.remove(numbers.iter().position(|word| word.len() <= 2)?);
    let year = match numbers.first()?.parse().ok()? {
        short @ 0..70 => short + 2000,
        short @ 70..100 => short + 1900,
        whole => u16::max(whole, 1970),
    };
    let date = humantime::parse_rfc3339(&format!("{year}-{month:02}-{day:0>2}T{time}Z")).ok()?;
    Some(date.duration_since(UNIX_EPOCH).ok()?.as_secs_f64().max(1.0))
}
