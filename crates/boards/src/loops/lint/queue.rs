//! Rules Q0 to Q4.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::{Finding, Level, Report};
use crate::error::Fault;
use crate::loops::charter::GRAMMAR;
use crate::loops::keys::Keys;
use crate::loops::markdown::{self, Line};
use crate::loops::{Selector, pattern, selectors};
use crate::{Board, Listing, NEEDS_OWNER, Task};

const NOT_READY: [&str; 7] = ["hold", "held", "park", "landing", "landed", "done", "blocked"];

/// Checks the ready rows of `queue` against the exclusions of `charter` and the board of `repo`.
pub fn queue(charter: &Path, queue: &Path, repo: &Path) -> Vec<Finding> {
    let mut exclusions = vec![Selector::Label(NEEDS_OWNER.to_owned())];
    let mut findings = Report::of(charter, |_, source| {
        let keys = Keys::new(&markdown::lines(&source.text), &GRAMMAR);
        exclusions
            .extend(keys.given("exclude").iter().flat_map(|key| selectors::exclusions(&key.value)));
    });
    findings.extend(Report::of(queue, |report, source| {
        check_rows(report, &markdown::lines(&source.text), &exclusions, &load(repo));
    }));
    findings
}

fn load(repo: &Path) -> Result<(Board, Listing), String> {
    let board = Board::find(repo, None).map_err(|error| error.to_string())?;
    let board = board.ok_or_else(|| format!("there is no board at or above {}", repo.display()))?;
    let listing = board.load().map_err(|error| error.to_string())?;
    Ok((board, listing))
}

fn check_rows(
    report: &mut Report,
    lines: &[Line],
    exclusions: &[Selector],
    board: &Result<(Board, Listing), String>,
) {
    let key = |id: &str| board.as_ref().map_or(id.to_uppercase(), |(board, _)| board.key(id));
    let mut by_key: HashMap<String, Vec<&Task>> = HashMap::new();
    for task in board.iter().flat_map(|(_, listing)| &listing.tasks) {
        by_key.entry(key(&task.id)).or_default().push(task);
    }
    let mut seen = HashSet::new();
    for (line, id) in ready_rows(lines).into_iter().filter(|(_, id)| seen.insert(key(id))) {
        let mut error = |rule, text: String| report.error(rule, Fault::new(line, text));
        if exclusions.iter().filter_map(Selector::id).any(|excluded| key(excluded) == key(id)) {
            error("Q1", format!("the charter excludes {id}; take it out of the ready rows"));
        }
        match (board, by_key.get(&key(id)).map(Vec::as_slice)) {
            (_, Some([task])) => {
                if task.is_done || task.status.eq_ignore_ascii_case("done") {
                    error("Q2", format!("{id} is done; take it out of the ready rows"));
                }
                let label = exclusions.iter().find_map(|selector| match selector {
                    Selector::Label(label) if task.has_label(label) => Some(label),
                    _ => None,
                });
                if let Some(label) = label {
                    error(
                        "Q3",
                        format!(
                            "{id} has the excluded label {label}; take it out of the ready rows"
                        ),
                    );
                }
            }
            (_, Some(_)) => {
                error("Q4", format!("several tasks have the id {id}; give each its own"))
            }
            (Ok((board, listing)), None) => {
                error("Q4", board.unknown_task(id, listing).to_string())
            }
            (Err(cause), None) => error("Q4", format!("{id} cannot be read: {cause}")),
        }
    }
    report.add("Q0", Level::Info, Fault::new(1, format!("ready tasks checked: {}", seen.len())));
}

/// The line and the task of each.
fn ready_rows<'a>(lines: &[Line<'a>]) -> Vec<(usize, &'a str)> {
    let says_ready = |title: &str| {
        let title = title.to_lowercase();
        let is_other = NOT_READY.iter().any(|word| title.starts_with(word));
        (is_other || title.starts_with("ready")).then_some(!is_other)
    };
    let has_ready =
        lines.iter().filter_map(Line::heading).any(|(_, t)| says_ready(t) == Some(true));
    // A subheading that says neither is as ready as the heading above it. A file's title is above none.
    let mut headings: Vec<(usize, Option<bool>)> = Vec::new();
    let mut rows = Vec::new();
    for line in lines.iter().filter(|line| !line.is_fenced) {
        if let Some((level, title)) = line.heading() {
            headings.retain(|&(above, _)| 1 < above && above < level);
            headings.push((level, says_ready(title)));
        } else if line.item().is_some() || line.text.trim_start().starts_with('|') {
            let is_ready = headings.iter().rev().find_map(|&(_, says)| says).unwrap_or(!has_ready);
            rows.extend(first_id(line.text).filter(|_| is_ready).map(|id| (line.number, id)));
        }
    }
    rows
}

fn first_id(row: &str) -> Option<&str> {
    let id = pattern!(r"(?:^|[^\w-])([A-Z][A-Z0-9]*-[0-9]+(?:\.[0-9]+)*)(?:$|[^\w-])");
    Some(id.captures(row)?.get(1)?.as_str())
}
