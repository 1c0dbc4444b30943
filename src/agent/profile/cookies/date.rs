//! A cookie's date as browsers read it: any order, any zone, and any separators (RFC 6265, 5.1.1).

use cookie::time::{Date, Month, Time};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// In seconds since the epoch.
pub(super) fn parse(text: &str) -> Option<i64> {
    let mut time = None;
    let mut day = None;
    let mut month = None;
    let mut year = None;
    for token in text.split(|c: char| !c.is_ascii_alphanumeric() && c != ':') {
        if let (None, Some(found)) = (time, time_of_day(token)) {
            time = Some(found);
        } else if let (None, Some(found)) = (day, leading_number(token, 1..=2)) {
            day = Some(found as u8);
        } else if let (None, Some(found)) = (month, month_named(token)) {
            month = Some(found);
        } else if year.is_none() {
            year = leading_number(token, 2..=4);
        }
    }
    let year = match year? {
        short @ 0..70 => 2000 + short,
        short @ 70..100 => 1900 + short,
        whole => whole,
    };
    let date = Date::from_calendar_date(year.into(), month?, day?).ok()?;
    Some(date.with_time(time?).assume_utc().unix_timestamp())
}

fn time_of_day(token: &str) -> Option<Time> {
    let mut parts = token.split(':').map(|part| leading_number(part, 1..=2).map(|it| it as u8));
    Time::from_hms(parts.next()??, parts.next()??, parts.next()??).ok()
}

fn month_named(token: &str) -> Option<Month> {
    let start = token.get(..3)?;
    let index = MONTHS.iter().position(|name| name.eq_ignore_ascii_case(start))?;
    Month::try_from(index as u8 + 1).ok()
}

fn leading_number(token: &str, digits: std::ops::RangeInclusive<usize>) -> Option<u16> {
    let count = token.bytes().take_while(u8::is_ascii_digit).count();
    if digits.contains(&count) { token[..count].parse().ok() } else { None }
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_that_servers_write_are_read() {
        for text in [
            "Sun, 06 Nov 1994 08:49:37 GMT",
            "Sun, 6 Nov 1994 08:49:37 UTC",
            "Sunday, 06-Nov-94 08:49:37 +0000",
            "Sun Nov  6 8:49:37 1994",
        ] {
            assert_eq!(super::parse(text), Some(784_111_777), "{text}");
        }
        for text in ["", "never", "Sun, 31 Nov 1994 08:49:37 GMT", "06 Nov 1994"] {
            assert_eq!(super::parse(text), None, "{text}");
        }
    }
}
