//! When a usage limit lifts, from the words of its error.

use std::sync::LazyLock;

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan, ZonedDateTime};
use regex::{Captures, Regex};

/// Longer than a weekly limit. A later time is more likely misread than true.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(8 * 24);
/// A time of day that has only just passed is a clock that runs fast, and not tomorrow's.
const JUST_PASSED: SignedDuration = SignedDuration::from_mins(30);
const SHORTEST_WAIT: SignedDuration = SignedDuration::from_secs(60);

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

fn pattern(source: &str) -> Regex {
    Regex::new(&format!("(?i){source}")).expect("the pattern is fixed")
}

/// In milliseconds since the Unix epoch. `None` unless `error` is a limit that says when it lifts.
pub fn resets_at(error: &str) -> Option<i64> {
    resets_after(error, &ZonedDateTime::now()).map(|at| at.as_millisecond())
}

fn resets_after(error: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    static LIMIT: LazyLock<Regex> = LazyLock::new(|| pattern(r"limit|quota|exhausted|\b429\b"));
    static CLOSED: LazyLock<Regex> = LazyLock::new(|| pattern("disabled|suspended|deactivated"));
    let error = lanework_types::text::head(error, 16_000);
    if !LIMIT.is_match(error) || CLOSED.is_match(error) {
        return None;
    }
    let at = stamp(error).or_else(|| http_date(error)).or_else(|| clock_time(error, now));
    let at = at.map(|at| if at > now.timestamp() { at } else { now.timestamp() + SHORTEST_WAIT });
    let at = at.or_else(|| now.timestamp().checked_add(wait(error)?).ok())?;
    (at.duration_since(now.timestamp()) <= LONGEST_WAIT).then_some(at)
}

/// `limit reached|1767225600`, `"resets_at": 1767225600` or `resets at 2026-01-01T00:00:00Z`.
fn stamp(error: &str) -> Option<Timestamp> {
    static STAMP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?:reached\||resets?[_ ]?(?:at|on)?["':= ]+)(?:([0-9]{10})\b|([0-9]{4}-[0-9-]+T[0-9:.]+(?:Z|[+-][0-9:]+)))"#,
        )
    });
    let found = STAMP.captures(error)?;
    match found.get(1) {
        Some(seconds) => Timestamp::from_second(seconds.as_str().parse().ok()?).ok(),
        None => found[2].parse().ok(),
    }
}

/// `retry-after: Fri, 25 Dec 2026 13:00:00 GMT`.
fn http_date(error: &str) -> Option<Timestamp> {
    static DATE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"retry-after["':= ]+([a-z]{3}, [0-9a-z: ]{20} GMT)"#));
    DateTimeParser::new().parse_timestamp(&DATE.captures(error)?[1]).ok()
}

/// `resets 8:20pm (Europe/Istanbul)`, `resets Mon 9am` or `try again at Jan 3rd, 2027 3:45 PM`.
fn clock_time(error: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        let (days, months) = (DAYS.join("|"), MONTHS.join("|"));
        pattern(&format!(
            r"(?:resets?|try again)(?: at| on)? (?:(?<weekday>{days})[a-z]*,? )?(?:(?<month>{months})[a-z]*\.? (?<day>[0-9]{{1,2}})(?:st|nd|rd|th)?,? (?:(?<year>[0-9]{{4}}),? )?)?(?:at )?(?<hour>[0-9]{{1,2}})(?::(?<minute>[0-9]{{2}}))?\s?(?<half>am|pm)?(?: \(?(?<zone>[a-z_]+/[a-z_/+0-9-]+|utc|gmt)\)?)?"
        ))
    });
    let found = TIME.captures(error)?;
    let word = |name| found.name(name).map(|it| it.as_str().to_lowercase());
    let hour = match (number(&found, "hour")?, word("half")) {
        (hour @ 1..=12, Some(half)) => hour % 12 + if half == "pm" { 12 } else { 0 },
        (hour, None) if found.name("minute").is_some() => hour,
        _ => return None,
    };
    let time = Time::new(hour, number(&found, "minute").unwrap_or(0), 0, 0).ok()?;
    let zone = found
        .name("zone")
        .map_or(Ok(now.time_zone().clone()), |it| TimeZone::get(it.as_str()))
        .ok()?;
    let today = now.with_time_zone(zone.clone()).date();
    let month = word("month").and_then(|name| MONTHS.iter().position(|it| *it == name));
    let weekday = word("weekday").and_then(|name| DAYS.iter().position(|it| *it == name));
    let fits = |date: &Date| match (month, weekday) {
        (Some(month), _) => {
            date.month() as usize == month + 1 && Some(date.day()) == number(&found, "day")
        }
        (_, Some(day)) => {
            Weekday::from_monday_zero_offset(day as i8).is_ok_and(|it| it == date.weekday())
        }
        _ => true,
    };
    let dates = today.yesterday().ok()?.series(1.day()).take(11).filter(fits);
    let mut times = dates.filter_map(|date| {
        Some(date.to_datetime(time).to_zoned_datetime(zone.clone()).ok()?.timestamp())
    });
    times.find(|at| *at + JUST_PASSED > now.timestamp())
}

fn number(found: &Captures, name: &str) -> Option<i8> {
    found.name(name)?.as_str().parse().ok()
}

/// `try again in 2 days 3 hours`, `reset after 2h3m4s` or `retry-after: 7200`.
fn wait(error: &str) -> Option<SignedDuration> {
    const PART: &str = r"([0-9]+(?:\.[0-9]+)?) ?(days?|d|hours?|hrs?|h|milliseconds?|ms|minutes?|mins?|m|seconds?|secs?|s)";
    static ONE: LazyLock<Regex> = LazyLock::new(|| pattern(PART));
    static WAIT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(
            r#"(?:retry-after|resets_in_seconds)["':= ]+(?<seconds>[0-9]+)|(?:resets?|try again|retry) (?:in|after) (?:about )?(?<parts>(?:{PART},? ?(?:and )?)+)"#
        ))
    });
    let found = WAIT.captures(error)?;
    let seconds = |part: Captures| {
        let unit = part[2].to_lowercase();
        let scale = match unit.as_bytes() {
            [b'd', ..] => 86_400.0,
            [b'h', ..] => 3_600.0,
            [b'm', b's'] | [b'm', b'i', b'l', ..] => 0.001,
            [b'm', ..] => 60.0,
            _ => 1.0,
        };
        part[1].parse().map_or(0.0, |amount: f64| amount * scale)
    };
    let total = match found.name("seconds") {
        Some(seconds) => seconds.as_str().parse().ok()?,
        None => ONE.captures_iter(&found["parts"]).map(seconds).sum(),
    };
    SignedDuration::try_from_secs_f64(total).ok()
}

#[cfg(test)]
mod tests {
    use lanework_testkit::{PUNCTUATION, for_each_mutant};

    use super::*;

    fn lifts(error: &str) -> Option<String> {
        // A Friday, and 15:00 in Istanbul.
        let now: ZonedDateTime = "2026-12-25T12:00:00+00:00[UTC]".parse().unwrap();
        resets_after(error, &now).map(|at| at.strftime("%m-%d %H:%M:%S").to_string())
    }

    #[test]
    fn each_way_of_saying_when_gives_the_time() {
        for (error, expected) in [
            ("You've hit your session limit · resets 8:20pm (Europe/Istanbul)", "12-25 17:20:00"),
            ("You’ve hit your limit · resets 3am", "12-26 03:00:00"),
            ("5-hour limit reached · resets 12am (America/New_York)", "12-26 05:00:00"),
            ("Weekly limit reached · resets Mon 9am", "12-28 09:00:00"),
            ("Weekly limit reached · resets Jan 1 at 17:30 (UTC)", "01-01 17:30:00"),
            ("You've hit your usage limit. Try again at Dec 27th, 2026 3:45 PM.", "12-27 15:45:00"),
            ("usage limit; try again in 2 days 3 hours 5 minutes.", "12-27 15:05:00"),
            ("Your quota will reset after 2h3m4s.", "12-25 14:03:04"),
            ("Claude AI usage limit reached|1798203600", "12-25 13:00:00"),
            (r#"{"type":"usage_limit_reached","resets_in_seconds":90}"#, "12-25 12:01:30"),
            ("quota exceeded; resets at 2026-12-26T00:00:00Z", "12-26 00:00:00"),
            ("429 retry-after: 7200", "12-25 14:00:00"),
            ("HTTP 429 (retry-after: Fri, 25 Dec 2026 13:00:00 GMT)", "12-25 13:00:00"),
            ("429 try again in 1500ms", "12-25 12:00:01"),
        ] {
            assert_eq!(lifts(error).as_deref(), Some(expected), "{error}");
        }
    }

    #[test]
    fn a_time_that_has_just_passed_is_not_tomorrows() {
        assert_eq!(lifts("session limit · resets 11:59am").as_deref(), Some("12-25 12:01:00"));
        assert_eq!(lifts("session limit · resets 11am").as_deref(), Some("12-26 11:00:00"));
    }

    #[test]
    fn anything_else_gives_no_time() {
        for error in [
            "Your credit balance is too low",
            "usage limit reached",
            "the connection resets 3am",
            "An administrator disabled this account; your limit resets 3am",
            "limit resets 25:61",
            "limit resets 3 things",
            "limit resets 3am (Nowhere/Land)",
            "limit resets Jun 3 at 9am",
            "limit: try again in 999999999999999999999 days",
        ] {
            assert_eq!(lifts(error), None, "{error}");
        }
    }

    #[test]
    fn a_mangled_error_gives_a_near_time_or_none() {
        const ERRORS: &[&str] = &[
            "session limit · resets 8:20pm (Europe/Istanbul)",
            "usage limit. Try again at Dec 27th, 2026 3:45 PM.",
            "quota: try again in 2 days 3 hours 5.5 minutes",
            "limit reached|1798203600",
            "quota exceeded; resets at 2026-12-26T00:00:00Z",
            "429 retry-after: Fri, 25 Dec 2026 13:00:00 GMT",
        ];
        let now: ZonedDateTime = "2026-12-25T12:00:00+00:00[UTC]".parse().unwrap();
        for_each_mutant(300, PUNCTUATION, |mutator| {
            let clean = mutator.pick(ERRORS);
            let error = mutator.text(clean);
            let Some(at) = resets_after(&error, &now) else { return false };
            let wait = at.duration_since(now.timestamp());
            assert!((SignedDuration::ZERO..=LONGEST_WAIT).contains(&wait), "{error:?}");
            true
        });
    }
}
