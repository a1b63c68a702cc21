//! What a run's tasks will be, shown before anything is spent.

use console::style;
use lanework_runtime::{Preview, PreviewedShift, PreviewedTask};
use lanework_types::text;
use serde_json::{Value, json};

use super::table::{Align, Table};
use super::{plural, quoted, safe};

/// Of tasks, or of problems, unless the whole was asked for.
const MAX_ROWS: usize = 30;

/// With the cap and the agent, which a run's own briefing gives otherwise.
pub fn whole(preview: &Preview, lists_all: bool) -> String {
    let cap = preview
        .max_cost
        .map_or("no cap on spend (--max-cost sets one)".into(), |it| it.to_string());
    let (agent, warnings) = match &preview.agent {
        Ok(ready) => (ready.summary.clone(), &ready.warnings[..]),
        Err(why) => (format!("not ready: {why}"), &[][..]),
    };
    let resumes = preview.resumes.as_ref().map(|(run, spent)| {
        format!("run {run} is unfinished, and has spent {spent}. This goes on with it, on its own settings; --start-new begins as below")
    });
    let warnings: String = resumes.iter().chain(warnings).map(|warning| note(warning)).collect();
    let shifts: String = match preview.shifts.is_empty() {
        true => "\nThe workflow loads, and has no tasks that can be known before it runs.\n".into(),
        false => preview.shifts.iter().map(|it| shift(it, lists_all)).collect(),
    };
    format!(
        "Before anything is spent\n  agent:  {}\n  budget: {cap}\n{warnings}{shifts}",
        safe(&agent)
    )
}

pub fn shift(shift: &PreviewedShift, lists_all: bool) -> String {
    let terms = &shift.terms;
    let made = if shift.makes_target { ", a new branch" } else { "" };
    let pushed = if terms.push { ", pushed after each landing" } else { "" };
    let mut page = format!(
        "  target: {}{made}{pushed}\n  lanes:  {}\n  gate:   {}\n",
        safe(&terms.target),
        terms.lanes,
        quoted(&terms.gate, "          ")
    );
    if let Some(deadline) =
        terms.deadline_ms.and_then(|ms| jiff::Timestamp::from_millisecond(ms).ok())
    {
        page += &format!("  until:  {}\n", super::local_time(deadline, "%Y-%m-%d %H:%M %Z"));
    }
    page.extend(terms.notes.iter().map(|text| note(text)));
    let most = if lists_all { usize::MAX } else { MAX_ROWS };
    match &shift.tasks {
        None => {}
        Some(tasks) if tasks.is_empty() => page += "\nThere is no task to work on.\n",
        Some(tasks) => {
            page += &format!(
                "\n{}, in this order:\n{}",
                plural(tasks.len(), "task"),
                table(tasks, most)
            )
        }
    }
    let left: Vec<String> = shift.left.iter().map(|(id, why)| format!("{id}: {why}")).collect();
    for (heading, items) in [("Left alone", &left), ("Problems on the board", &shift.problems)] {
        if !items.is_empty() {
            page += &format!("\n{}:\n", style(heading).yellow());
            page.extend(
                items.iter().take(most).map(|item| format!("  {}\n", text::one_line(item, 400))),
            );
            page += &more(items.len(), most);
        }
    }
    page
}

pub fn as_json(preview: &Preview) -> Value {
    let shifts = || preview.shifts.iter();
    let terms = preview.shifts.first().map(|shift| &shift.terms);
    let left = shifts().flat_map(|it| &it.left).map(|(id, why)| json!({ "id": id, "reason": why }));
    json!({
        "tasks": shifts().flat_map(|shift| shift.tasks.iter().flatten()).collect::<Vec<_>>(),
        "problems": shifts().flat_map(|shift| &shift.problems).collect::<Vec<_>>(),
        "left": left.collect::<Vec<_>>(),
        "target": terms.map(|terms| &terms.target),
        "lanes": terms.map(|terms| terms.lanes),
        "gate": terms.map(|terms| &terms.gate),
        "notes": shifts().flat_map(|shift| &shift.terms.notes).collect::<Vec<_>>(),
        "max_cost_usd": preview.max_cost,
        "resumes": preview.resumes.as_ref().map(|(run, _)| run),
        "agent": preview.agent.as_ref().ok().map(|ready| &ready.summary),
        "agent_problem": preview.agent.as_ref().err(),
    })
}

fn table(tasks: &[PreviewedTask], most: usize) -> String {
    let mut table =
        Table::new([("  Task", Align::Left), ("Title", Align::Left), ("", Align::Left)]);
    for task in tasks.iter().take(most) {
        let waits = (!task.after.is_empty()).then(|| format!("after {}", task.after.join(", ")));
        let remark = task.problem.as_ref().map(|why| format!("cannot start: {why}")).or(waits);
        table.row([
            format!("  {}", text::one_line(&task.id, 40)),
            text::one_line(&task.title, 70),
            text::one_line(&remark.unwrap_or_default(), 120),
        ]);
    }
    table.to_string() + &more(tasks.len(), most)
}

fn more(count: usize, most: usize) -> String {
    match count.saturating_sub(most) {
        0 => String::new(),
        more => format!("  and {more} more; --dry-run lists them all\n"),
    }
}

fn note(text: &str) -> String {
    format!("  {}   {}\n", style("note:").yellow(), safe(text))
}
