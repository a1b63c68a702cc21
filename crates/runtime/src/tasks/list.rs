//! Tickets from a list that a workflow gives.

use std::collections::BTreeSet;

use lanework_engine::tasks::Ticket;
use lanework_types::text;
use lanework_workflow::TasksStep;
use serde::Deserialize;
use serde_json::Value;

use crate::Error;

const UNREVIEWED: &str = "An earlier run committed work for this task to this branch, but no review has passed it. Find that commit, and hold it to the criteria. Mend what falls short. If nothing does, change nothing, and give `check: null` with that as the reason.";

/// Ids are often numbers.
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

#[derive(Deserialize)]
struct Item {
    id: Value,
    title: Option<String>,
    brief: Option<String>,
    files: Option<Vec<String>>,
    after: Option<Vec<Value>>,
    kind: Option<String>,
    role_hint: Option<String>,
    skills: Option<Vec<String>>,
    findings: Option<Vec<String>>,
    senior: Option<bool>,
    mends_base: Option<bool>,
    /// These two are for a spec that another run began.
    done: Option<bool>,
    unreviewed: Option<bool>,
}

/// The tickets of a list, without those that are done or have `landed` earlier in the run.
pub(super) fn listed(
    list: Value,
    step: &TasksStep,
    landed: &BTreeSet<&str>,
) -> Result<Vec<Ticket>, Error> {
    let refuse = |problem: String| {
        Error::refused(
            format!("its `from` {problem}"),
            "give a list of {id, title, brief, files, after}, with an `expect` on the step that makes it",
        )
    };
    let items = Vec::<Item>::deserialize(list)
        .map_err(|why| refuse(format!("is no list of tasks: {why}")))?;
    let done = items.iter().filter(|item| item.done == Some(true)).map(|item| plain(&item.id));
    let landed: BTreeSet<String> = done.chain(landed.iter().map(|&id| id.to_owned())).collect();
    let mut tickets = Vec::new();
    let mut ids = BTreeSet::new();
    for item in items {
        let id = plain(&item.id);
        let is_word = !id.is_empty()
            && id.len() <= 200
            && !id.contains(|c: char| c.is_whitespace() || text::is_active(c));
        if !is_word || !(item.id.is_string() || item.id.is_number()) {
            return Err(refuse(format!(
                "has an id that is not one word: {}",
                text::one_line(&id, 60)
            )));
        }
        if !ids.insert(id.clone()) {
            return Err(refuse(format!("has the id {id} twice")));
        }
        let after =
            item.after.iter().flatten().map(plain).filter(|id| !landed.contains(id.as_str()));
        let skills: Vec<String> = item.skills.into_iter().flatten().chain(item.role_hint).collect();
        let is_senior = |name| step.skills.get(name).is_some_and(|skill| skill.senior);
        let aside = item.unreviewed.filter(|&it| it).map(|_| format!("\n\n{UNREVIEWED}"));
        tickets.push(Ticket {
            title: item.title.unwrap_or_else(|| id.clone()),
            brief: item.brief.unwrap_or_default() + &aside.unwrap_or_default(),
            files: item.files.unwrap_or_default(),
            after: after.collect(),
            senior: item.senior == Some(true) || skills.iter().any(is_senior),
            mends_base: item.mends_base == Some(true),
            gated_only: item.kind.is_some_and(|kind| kind.eq_ignore_ascii_case("doc")),
            findings: item.findings.unwrap_or_default(),
            skills,
            id,
            ..Ticket::default()
        });
    }
    tickets.retain(|ticket| !landed.contains(ticket.id.as_str()));
    // The order puts a ticket after all that it waits for, unless there is no such order.
    let mut before = BTreeSet::new();
    for ticket in lanework_engine::tasks::in_order(&tickets).into_iter().map(|it| &tickets[it]) {
        match ticket.after.iter().find(|id| !before.contains(id)) {
            Some(id) if ids.contains(id) => {
                return Err(refuse(format!(
                    "has a cycle, which keeps {} waiting for {id}",
                    ticket.id
                )));
            }
            Some(id) => {
                return Err(refuse(format!("has {} wait for {id}, which it lacks", ticket.id)));
            }
            None => before.insert(&ticket.id),
        };
    }
    Ok(tickets)
}
