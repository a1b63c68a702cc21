//! What a pull request says, within GitHub's limits.

use lanework_types::text;

use super::{Proposal, Proposed, defuse};
use crate::Repository;
use crate::api::encode;
use crate::error::{Error, Result};
use crate::reference::Reference;

// GitHub counts characters. No way of counting them gives more than there are bytes.
const MAX_TITLE_BYTES: usize = 256;
const MAX_BODY_BYTES: usize = 65_536;

const MAX_GOAL_CHARS: usize = 4000;
const MAX_HEADING_CHARS: usize = 200;
/// Room for the goal, however wide its characters are, and for a count of the tasks.
const MAX_ENDING_BYTES: usize = MAX_BODY_BYTES - 8 * MAX_GOAL_CHARS;
/// The characters of each summary, and of each task's evidence: the first of these that fits.
const DETAIL: [usize; 8] = [MAX_BODY_BYTES, 16_000, 4000, 2000, 1000, 400, 150, 0];

pub fn marker(proposal: &Proposal) -> String {
    format!("<!-- lanework-run: {} -->", encode(&proposal.marker))
}

pub fn title(proposal: &Proposal) -> String {
    let given = if proposal.title.trim().is_empty() { &proposal.head } else { &proposal.title };
    let title = defuse::plain(&text::one_line(given, MAX_TITLE_BYTES));
    if title.len() <= MAX_TITLE_BYTES {
        return title;
    }
    format!("{}…", &title[..title.floor_char_boundary(MAX_TITLE_BYTES - '…'.len_utf8())])
}

pub fn write(proposal: &Proposal, home: &Repository) -> Result<String> {
    let ending = ending(proposal, home)?;
    let goal = match proposal.goal.trim() {
        "" => String::new(),
        goal => format!("## Goal\n\n{}\n\n", defuse::quoted(&text::excerpt(goal, MAX_GOAL_CHARS))),
    };
    let tasks = tasks(&proposal.tasks, MAX_BODY_BYTES.saturating_sub(goal.len() + ending.len()));
    Ok(goal + &tasks + &ending)
}

fn ending(proposal: &Proposal, home: &Repository) -> Result<String> {
    let mut lines = Vec::new();
    for written in &proposal.closes {
        let issue = Reference::parse(written, home);
        let Reference { elsewhere, number } =
            issue.ok_or_else(|| Error::NotAnIssue(text::one_line(written, MAX_HEADING_CHARS)))?;
        let line = match elsewhere {
            Some(name) => format!("Closes https://{}/{name}/issues/{number}\n", home.host),
            None => format!("Closes #{number}\n"),
        };
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    let closes = if lines.is_empty() { String::new() } else { lines.concat() + "\n" };
    let ending = format!("{closes}---\n\nOpened by Lanework.\n\n{}\n", marker(proposal));
    if ending.len() > MAX_ENDING_BYTES {
        return Err(Error::TooManyIssues(lines.len()));
    }
    Ok(ending)
}

/// Every task gives up detail before any task is left out.
fn tasks(tasks: &[Proposed], room: usize) -> String {
    const HEADING: &str = "## Tasks\n\n";
    if tasks.is_empty() {
        return String::new();
    }
    let with = |detail| tasks.iter().map(move |task| section(task, detail));
    let mut whole =
        DETAIL.iter().map(|&detail| HEADING.to_owned() + &with(detail).collect::<String>());
    whole.find(|text| text.len() <= room).unwrap_or_else(|| {
        let rest = |count| format!("There is no room here for {count} more.\n\n");
        let mut text = HEADING.to_owned();
        for (shown, section) in with(0).enumerate() {
            if text.len() + section.len() + rest(tasks.len()).len() > room {
                return text + &rest(tasks.len() - shown);
            }
            text += &section;
        }
        text
    })
}

fn section(task: &Proposed, detail: usize) -> String {
    let commit = task.commit.as_ref().map(|commit| format!(" ({commit})")).unwrap_or_default();
    let name = text::one_line(&format!("{}: {}", task.id, task.title), MAX_HEADING_CHARS);
    let heading = text::one_line(&(name + &commit), 2 * MAX_HEADING_CHARS);
    let mut section = format!("### {}\n\n", defuse::prose(&heading));
    let mut add = |text: &str, defuse: fn(&str) -> String| {
        if detail > 0 && !text.trim().is_empty() {
            section += &(defuse(&text::excerpt(text, detail)) + "\n\n");
        }
    };
    add(&task.summary, defuse::quoted);
    add(&task.evidence.join("\n"), defuse::fenced);
    section
}
