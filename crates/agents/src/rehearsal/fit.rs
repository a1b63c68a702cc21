//! The names by which a script's entry can mean a call.

use crate::{Call, Need};

/// The roles of a `tasks` step that every task meets.
const USUAL_CREW: [&str; 2] = ["worker", "reviewer"];
/// Those that a run may never call.
const OCCASIONAL_CREW: [&str; 4] = ["senior", "escalation", "security", "scout"];

/// The task that a call in a lane works on.
pub fn task(call: &Call) -> Option<&str> {
    call.env.get("LANEWORK_TASK").map(String::as_str)
}

/// Whether two ids are those of one task.
pub fn same(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// Every `step` that fits `call`. In a lane, its id is like `work/worker[TASK-7]#0`.
pub fn names(call: &Call) -> Vec<String> {
    let mut names = vec![call.step.clone(), bare(&call.step).to_owned(), call.role.clone()];
    let around_task = task(call).and_then(|task| call.step.rsplit_once(&format!("[{task}]")));
    if let Some((step, run)) = around_task {
        let with_run = [step, bare(step), &call.role].map(|name| format!("{name}{run}"));
        names.extend(with_run.into_iter().chain([bare(step).to_owned()]));
    }
    names
}

/// Whether `name` could fit some call of this step.
pub fn could_name(name: &str, need: &Need) -> bool {
    if is_crew(need) {
        let stem = name.split(['#', '[']).next().unwrap_or(name);
        return stem == need.role || stem == need.step;
    }
    name == need.role || bare(name) == bare(need.step)
}

pub fn is_crew(need: &Need) -> bool {
    is_among(need, &USUAL_CREW) || is_occasional(need)
}

pub fn is_occasional(need: &Need) -> bool {
    is_among(need, &OCCASIONAL_CREW)
}

fn is_among(need: &Need, roles: &[&str]) -> bool {
    need.step.rsplit_once('/').is_some_and(|(_, last)| last == need.role && roles.contains(&last))
}

/// A runtime id without its `#2` and `[0]` suffixes.
pub fn bare(mut id: &str) -> &str {
    loop {
        let split = id.strip_suffix(']').map_or(id.rsplit_once('#'), |open| open.rsplit_once('['));
        match split {
            Some((rest, index)) if index.parse::<u64>().is_ok() => id = rest,
            _ => return id,
        }
    }
}
