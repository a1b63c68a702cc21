//! The account of a run that its owner reads in the morning. It is a view of the journal, and each
//! session that ends writes it anew.

use std::fs;
use std::path::PathBuf;

use lanework_engine::tasks::{CiVerdict, Phase, Shift, Task, Terms};
use lanework_engine::{Node, State};
use lanework_lanes::Repo;
use lanework_types::text;

use super::{TaskState, TaskStatus, write_in};
use crate::{Error, Status, files};

/// How many of the tasks that were not begun, or of a board's problems, are named.
const MAX_LISTED: usize = 50;

#[derive(Default)]
struct Sections {
    landed: Vec<String>,
    parked: Vec<String>,
    to_ratify: Vec<String>,
    notes: Vec<String>,
}

/// All of a run's shifts share the first one's file.
pub(crate) fn write_closeout(state: &State, status: &Status) -> Result<(), Error> {
    let Some((_, first)) = state.shifts().next() else { return Ok(()) };
    let terms = &first.terms;
    let mut sections = Sections::default();
    let ending = status.reason.as_deref().map_or("is done".into(), |why| format!("stopped: {why}"));
    let cap = status.max_cost_usd.map_or("no cap on spend".into(), |cap| format!("a cap of {cap}"));
    let rehearsed = if status.rehearsed { " It was a rehearsal, so nothing was paid." } else { "" };
    sections.notes.extend([
        format!("Run {} {}.", status.run, line(&ending).trim_end_matches('.')),
        format!("Cost: {}, with {cap}.{rehearsed}", status.cost.0),
    ]);
    sections
        .notes
        .extend(status.pull_request.iter().map(|url| format!("Its pull request is {url}")));
    let by_model = status.cost_by_model.iter().filter(|(_, spend)| !spend.usd.is_zero());
    sections.notes.extend(by_model.map(|(model, spend)| format!("Of that, {model}: {spend}")));
    state.shifts().for_each(|(node, shift)| sections.add(state, node, shift, &status.run));

    let mut page = heading(terms);
    let Sections { landed, parked, to_ratify, notes } = sections;
    for (heading, items) in
        [("Landed", landed), ("Parked", parked), ("For ratification", to_ratify), ("Notes", notes)]
    {
        let items: String = items.iter().map(|item| format!("- {item}\n")).collect();
        page += &format!("\n## {heading}\n\n{}", if items.is_empty() { "None.\n" } else { &items });
    }
    write_in(&terms.repository, &terms.closeout, &page)
}

/// Keeps `codex/` out of git. Where a project has files of its own there, new ones must still land,
/// so only ours are.
pub fn exclude_codex(repo: &Repo) -> Result<(), Error> {
    let head = repo.resolve("HEAD").ok().filter(|_| repo.top().join("codex").is_dir());
    let tracked = head.map(|head| repo.files(&head.commit)).transpose()?.unwrap_or_default();
    let patterns: &[&str] = match tracked.iter().any(|path| path.starts_with("codex/")) {
        true => &["/codex/closeout-*.md", "/codex/charter-*.md", "/codex/standing.md"],
        false => &["/codex/"],
    };
    Ok(patterns.iter().try_for_each(|pattern| repo.exclude(pattern))?)
}

/// Takes the loop's number at once, so that no other run writes over this one's closeout, and so that
/// a folder which cannot be written is found before any spend.
pub(crate) fn reserve_closeout(terms: &Terms, run: &str) -> Result<(), Error> {
    write_in(&terms.repository, &terms.closeout, &(heading(terms) + &reservation(run)))
}

/// Gives back a number that `run` took just before a kill, and so has no record of.
pub(crate) fn release_closeout(repo: &Repo, run: &str) -> Result<(), Error> {
    let entries = fs::read_dir(repo.top().join("codex")).into_iter().flatten().flatten();
    let closeouts =
        entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"closeout-"));
    let is_own =
        |path: &PathBuf| fs::read_to_string(path).is_ok_and(|it| it.ends_with(&reservation(run)));
    closeouts.map(|entry| entry.path()).filter(is_own).try_for_each(|path| files::remove(&path))
}

fn reservation(run: &str) -> String {
    format!("\nRun {run} is under way, or was killed. See `lanework status --run {run}`.\n")
}

fn heading(terms: &Terms) -> String {
    let name = terms.repository.file_name().unwrap_or_default().to_string_lossy();
    format!(
        "# Closeout: {} loop{} · Charter: {}\n",
        name.split_whitespace().collect::<Vec<_>>().join("-"),
        terms.loop_number,
        terms.charter.as_ref().map_or("none", |charter| &charter.sha256)
    )
}

impl Sections {
    fn add(&mut self, state: &State, node: &Node, shift: &Shift, run: &str) {
        let mut unbegun = Vec::new();
        for status in TaskStatus::of_shift(state, node, shift) {
            let name = format!("{} ({})", line(&status.id), line(&status.title));
            let Some((_, task)) = state.task_for(shift, &status.id) else {
                let why = status.note.map(|note| format!(": {}", line(&note))).unwrap_or_default();
                unbegun.push(format!("Not begun: {name}{why}"));
                continue;
            };
            match status.state {
                TaskState::Landed => {
                    let is_doc = shift.ticket(&status.id).is_some_and(|ticket| ticket.gated_only);
                    self.add_landed(&name, &status, task, is_doc)
                }
                _ => self.parked.push(unlanded(&name, &status, task, run)),
            }
            for (question, answer) in &task.answers {
                self.to_ratify.push(format!(
                    "{name} asked: {}\n  - Answer: {}",
                    line(question),
                    line(answer)
                ));
            }
            self.notes.extend(task.notes.iter().map(|note| format!("{name}: {}", line(note))));
        }
        self.notes.extend(shift.terms.notes.iter().chain(&shift.notes).map(|note| line(note)));
        for pushed in shift.pushed.iter().filter(|pushed| pushed.verdict != CiVerdict::Green) {
            let verdict =
                if pushed.verdict == CiVerdict::Red { "is red" } else { "gave no verdict" };
            self.notes.push(format!("Hosted CI {verdict} on {}", pushed.commit));
        }
        let left = shift.left.iter().map(|(id, why)| line(&format!("Left alone: {id}: {why}")));
        let problems = shift.problems.iter().map(|problem| line(problem));
        for list in [unbegun, left.collect(), problems.collect()] {
            let more = list.len().checked_sub(MAX_LISTED).filter(|&more| more > 0);
            self.notes.extend(list.into_iter().take(MAX_LISTED));
            self.notes.extend(more.map(|more| format!("…and {more} more")));
        }
    }

    fn add_landed(&mut self, name: &str, status: &TaskStatus, task: &Task, is_doc: bool) {
        let proof = match &status.proof {
            Some(check) => format!("proved by `{}`", line(check)),
            None if is_doc => "documentation, which is only gated".into(),
            None => "UNPROVEN".into(),
        };
        let rounds = match status.failed_rounds {
            0 => String::new(),
            failed => format!(", in round {}", failed + 1),
        };
        let commit = status.commit.as_deref().unwrap_or_default();
        self.landed.push(format!("{name}: {commit}, {proof}{rounds}, {}", status.cost.0));
        if let Some(reason) =
            task.report.as_ref().and_then(|report| report.unproven().filter(|_| !is_doc))
        {
            self.to_ratify.push(format!(
                "{name} landed with no check, for a reason that its reviewer accepted: {}",
                line(reason)
            ));
        }
        if let Some(guarded) =
            task.candidate.as_ref().map(|it| &it.guarded).filter(|it| !it.is_empty())
        {
            self.to_ratify
                .push(format!("{name} landed on a security review: {}", line(&guarded.join("; "))));
        }
        let remarks = task.remarks.iter().map(|it| format!("{name} landed with {}", it.headline()));
        self.to_ratify.extend(remarks);
    }
}

fn unlanded(name: &str, status: &TaskStatus, task: &Task, run: &str) -> String {
    let resume = format!("`lanework resume --run {run}`");
    let answer =
        |what| format!("`lanework answer --run {run} {} {what}`, then {resume}", line(&status.id));
    let how = match task.phase {
        _ if status.state == TaskState::Skipped => "work it again in a new run".into(),
        Phase::Parked => answer("retry") + "; or answer `skip`",
        Phase::Blocked => answer("'YOUR ANSWER'"),
        _ => resume.clone(),
    };
    let reason = line(status.note.as_deref().unwrap_or("reviewed, and waiting to land"));
    let findings = task.setbacks.last().into_iter().flat_map(|last| &last.findings);
    let log = task.setbacks.last().and_then(|last| last.run.as_ref());
    let details = (findings.map(|finding| finding.headline()))
        .chain(log.map(|run| format!("Log: {}", run.log.display())))
        .chain(status.reference.iter().map(|name| format!("Its work: `git show {name}`")))
        .chain([format!("To go on: {how}")]);
    let details: String = details.map(|detail| format!("\n  - {detail}")).collect();
    format!("{name}: {}, {}: {reason}{details}", status.state.at_rest(), status.cost.0)
}

/// An agent's words can neither start a section nor drive a terminal.
fn line(words: &str) -> String {
    text::one_line(words, 1_000)
}
