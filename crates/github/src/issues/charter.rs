//! What a charter and an issue's own labels say of it.

use lanework_boards::{Charter, NEEDS_OWNER, Selector, WaveRow};
use lanework_types::lookalike::same_name;

use super::fetch::{Fetched, Named};
use crate::reference;

/// Most urgent first, with the names that projects commonly give each.
const PRIORITIES: [&[&str]; 4] =
    [&["critical", "urgent", "p0"], &["high", "p1"], &["medium", "p2"], &["low", "p3"]];

pub fn reason_to_leave(issue: &Fetched, charter: &Charter) -> Option<String> {
    if has_label(issue, NEEDS_OWNER) {
        return Some(format!("it is labelled {NEEDS_OWNER}"));
    }
    match charter.exclusions.iter().find(|selector| selects(selector, issue)) {
        Some(Selector::Label(label)) => Some(format!("the charter excludes its label {label}")),
        None if !charter.excluded_issues.iter().any(|id| is_named(issue, id)) => None,
        _ => Some("the charter excludes it".to_owned()),
    }
}

pub fn rank(issue: &Fetched, charter: &Charter) -> u32 {
    let tiers = &charter.priorities;
    let tier = tiers.iter().position(|tier| tier.iter().any(|selector| selects(selector, issue)));
    let own =
        PRIORITIES.iter().position(|names| names.iter().any(|n| has_field(issue, "priority", n)));
    let rank =
        tier.unwrap_or(tiers.len()) * (PRIORITIES.len() + 1) + own.unwrap_or(PRIORITIES.len());
    u32::try_from(rank).unwrap_or(u32::MAX)
}

pub fn is_senior(issue: &Fetched, charter: &Charter) -> bool {
    wave_row(issue, charter).is_some_and(|row| row.senior) || has_field(issue, "route", "senior")
}

pub fn wave_row<'a>(issue: &Fetched, charter: &'a Charter) -> Option<&'a WaveRow> {
    charter.first_wave.iter().rfind(|row| is_named(issue, &row.id))
}

/// The words of the charter that are meant as ids. Prose beside them has words such as "follow-up".
pub fn ids(charter: &Charter) -> impl Iterator<Item = &str> {
    let selectors = charter.exclusions.iter().chain(charter.priorities.iter().flatten());
    selectors
        .filter_map(Selector::id)
        .chain(charter.excluded_issues.iter().map(String::as_str))
        .chain(charter.first_wave.iter().map(|row| row.id.as_str()))
        .filter(|id| reference::number(id).is_some() || !id.contains(char::is_lowercase))
}

fn selects(selector: &Selector, issue: &Fetched) -> bool {
    let is = |own: &Option<Named>, name| own.as_ref().is_some_and(|own| same_name(&own.name, name));
    match selector {
        Selector::Id(id) => is_named(issue, id),
        Selector::Label(label) => has_label(issue, label),
        Selector::Milestone(name) => is(&issue.milestone, name),
        Selector::Status(status) => same_name(status, "open") || has_field(issue, "status", status),
        Selector::Priority(priority) => has_field(issue, "priority", priority),
        Selector::Type(kind) => is(&issue.issue_type, kind) || has_field(issue, "type", kind),
    }
}

fn is_named(issue: &Fetched, id: &str) -> bool {
    reference::number(id) == Some(issue.number)
}

fn has_label(issue: &Fetched, label: &str) -> bool {
    issue.labels.iter().any(|own| same_name(&own.name, label))
}

/// Issues lack most of a task's fields, so labels stand in: `high`, `priority: high`, `priority/high`.
fn has_field(issue: &Fetched, field: &str, value: &str) -> bool {
    issue.labels.iter().any(|label| {
        let parts = pattern!(r"^(\w+)[\s:/-]+(.+)$").captures(&label.name);
        same_name(&label.name, value)
            || parts.is_some_and(|parts| same_name(&parts[1], field) && same_name(&parts[2], value))
    })
}
