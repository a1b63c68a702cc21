//! The values of keys, for the readers and the lints alike. An error follows the key's name.

use std::path::Path;

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::pattern;
use crate::{PathSet, files};

type Parsed<T> = Result<T, String>;

pub fn one_of(value: &str, choices: &[&str]) -> Parsed<()> {
    let wrong = || format!("is `{value}`; it must be one of {}", choices.join(", "));
    choices.contains(&value).then_some(()).ok_or_else(wrong)
}

pub fn positive(value: &str) -> Parsed<u32> {
    let number = value.parse().ok().filter(|&number| number > 0);
    number.ok_or_else(|| format!("is `{value}`; it must be a whole number above 0"))
}

/// Backticks around a whole command are Markdown. A shell would run what the command printed.
pub fn command(value: &str) -> String {
    let inside = value.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    inside.filter(|inside| !inside.contains('`')).unwrap_or(value).trim().to_owned()
}

pub fn ci_status(value: &str) -> Parsed<String> {
    let wrong = || "must be a command with `{sha}` where the commit goes".to_owned();
    value.contains("{sha}").then(|| command(value)).ok_or_else(wrong)
}

/// Whether the tracker is GitHub, and not Backlog.md.
pub fn is_github(value: &str) -> Parsed<bool> {
    let tracker = value.trim_matches('`').to_lowercase();
    one_of(tracker.trim_end_matches(".md"), &["backlog", "github"]).map(|()| tracker == "github")
}

/// The names in one CSV row, or none for `none`.
pub fn checks(value: &str) -> Parsed<Vec<String>> {
    if value.eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    let (row, mut names) = (format!("{value},"), Vec::new());
    let mut rest = row.as_str();
    while !rest.is_empty() {
        let cell = pattern!(r#"^\s*(?:"((?:[^"]|"")+)"|([^",\s][^,]*?))\s*,"#).captures(rest);
        let fix = "must be `none`, or check names with commas between them and quotes around any with a comma";
        let cell = cell.ok_or(fix)?;
        let (whole, [name]) = cell.extract();
        names.push(if cell.get(1).is_some() {
            name.replace("\"\"", "\"")
        } else {
            name.to_owned()
        });
        rest = &rest[whole.len()..];
    }
    Ok(names)
}

/// Commas within braces do not divide.
pub fn globs(value: &str) -> Parsed<Vec<String>> {
    let mut depth = 0_usize;
    let divides = |c: char| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == '\n' || (c == ',' && depth == 0)
    };
    let tidy = |glob: &str| {
        let glob = glob.trim();
        glob.strip_prefix("- ").unwrap_or(glob).trim_matches(['`', '"', '\'', ' ']).to_owned()
    };
    let globs: Vec<_> = value.split(divides).map(tidy).filter(|glob| !glob.is_empty()).collect();
    if globs.is_empty() {
        return Err("has no glob; give one or more, with commas between them".to_owned());
    }
    if value.starts_with("[\"")
        || value.starts_with("['")
        || (value.starts_with('[') && value.ends_with(']'))
    {
        return Err("is not a YAML list; remove the square brackets".to_owned());
    }
    PathSet::new(&globs).map_err(|error| format!("cannot be used: {error}"))?;
    Ok(globs)
}

/// The task's id and the reason.
pub fn baseline_red(value: &str) -> Parsed<(String, String)> {
    let found =
        pattern!(r"^([A-Za-z][A-Za-z0-9]*-[A-Za-z0-9.-]+)\s+[-–—]\s+(\S.*)$").captures(value);
    let found = found.ok_or_else(|| format!("is `{value}`; write it as `TASK-1 - the reason`"))?;
    Ok((found[1].to_owned(), found[2].to_owned()))
}

/// Unix milliseconds.
pub fn deadline(value: &str) -> Parsed<i64> {
    let has_form =
        pattern!(r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:[0-9]{2})?Z$").is_match(value);
    let time = value.parse::<Timestamp>().ok().filter(|_| has_form);
    let aside = if value.contains('$') { ", since money is capped by --max-cost" } else { "" };
    let wrong = || {
        format!("is `{value}`; it must be `none` or a UTC time such as 2030-01-31T06:00Z{aside}")
    };
    time.map(Timestamp::as_millisecond).ok_or_else(wrong)
}

/// The text of the standing file, if it is still the one that the charter was written for.
pub fn standing(value: &str) -> Parsed<String> {
    let found = pattern!(r"^(.+?)\s+sha256=([0-9a-f]{64})$").captures(value);
    let found = found.filter(|found| Path::new(&found[1]).is_absolute());
    let found =
        found.ok_or("must be an absolute path, then `sha256=` and 64 lower-case hex digits")?;
    let (_, [name, expected]) = found.extract();
    let bytes = files::read(Path::new(name))
        .map_err(|error| format!("names {name}, which cannot be read: {error}"))?;
    let actual = sha256(&bytes);
    if actual != expected {
        return Err(format!(
            "names {name}, whose hash no longer matches; if the change is yours, write sha256={actual}"
        ));
    }
    files::decode(Path::new(name), &bytes).map_err(|error| format!("cannot be used: {error}"))
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
