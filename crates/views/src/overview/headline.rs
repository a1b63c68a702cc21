//! Which run it is, what landed and what it cost.

use std::cmp::Reverse;

use lanework_engine::State;
use lanework_engine::tasks::Proof;
use lanework_runtime::{Cost, Launch, TaskState, TaskStatus};
use lanework_types::text;

use super::Tally;
use crate::{Headline, Landed, Listing, ModelSpend, TaskCounts};

const MAX_MODELS: usize = 10;
const MAX_LANDED: usize = 30;

impl Headline {
    pub(super) fn of(launch: &Launch, state: &State, tally: &Tally) -> Headline {
        let (root, workflow) = (state.root(), state.workflow());
        let terms = state.shifts().next().map(|(_, shift)| &shift.terms);
        let known = |time: i64| (time != 0).then_some(time);
        Headline {
            run: launch.run.clone(),
            name: text::excerpt(&workflow.name, 200).into(),
            description: workflow.description.as_ref().map(|it| text::excerpt(it, 500).into()),
            workflow: launch.workflow.clone(),
            cwd: launch.cwd.clone(),
            rehearsed: launch.is_rehearsal(),
            forked_from: state.forked_from().map(str::to_owned),
            started_at: known(root.started.wall_ms),
            updated_at: known(tally.at.wall_ms),
            elapsed_ms: state.elapsed_ms(root),
            cost: Cost(state.spend(root)),
            max_cost_usd: workflow.budget.max_usd,
            max_time_ms: workflow.budget.max_time_ms,
            models: Listing::first(MAX_MODELS, by_model(state), |it| it),
            series: tally.series.clone(),
            target: terms.map(|terms| terms.target.clone()),
            tasks: count_tasks(TaskStatus::all(state).iter()),
            landed: landed(state),
            recent: tally.recent.iter().cloned().collect(),
            pull_request: state.pull_request().map(str::to_owned),
            closeout: terms.map(|terms| terms.repository.join(&terms.closeout)),
        }
    }
}

/// Dearest first.
pub(crate) fn by_model(state: &State) -> Vec<ModelSpend> {
    let each = |(model, spend)| ModelSpend { model, cost: Cost(spend) };
    let mut models: Vec<_> = state.spend_by_model().into_iter().map(each).collect();
    models.sort_by_key(|it| Reverse(it.cost.0.usd));
    models
}

pub(crate) fn count_tasks<'a>(tasks: impl Iterator<Item = &'a TaskStatus>) -> TaskCounts {
    let mut counts = TaskCounts::default();
    for task in tasks {
        counts.total += 1;
        *match task.state {
            TaskState::Pending => &mut counts.pending,
            TaskState::Running => &mut counts.running,
            TaskState::Queued => &mut counts.queued,
            TaskState::Landed => &mut counts.landed,
            TaskState::Parked => &mut counts.parked,
            TaskState::Skipped => &mut counts.skipped,
        } += 1;
    }
    counts
}

fn landed(state: &State) -> Listing<Landed> {
    let mut all = Vec::new();
    for (_, shift) in state.shifts() {
        let begun = shift.begun.values().filter_map(|&id| state.task(state.node(id)));
        all.extend(begun.filter_map(|(node, task)| {
            let time = node.ended.unwrap_or(state.now()).wall_ms;
            Some((time, node, task, task.commit.as_ref()?, shift))
        }));
    }
    all.sort_by_key(|(time, node, ..)| Reverse((*time, node.id)));
    Listing::first(MAX_LANDED, all, |(landed_at, node, task, commit, shift)| Landed {
        task: task.id.clone(),
        node: node.id.0,
        title: text::excerpt(shift.ticket(&task.id).map_or("", |it| &it.title), 200).into(),
        commit: commit.clone(),
        proved: task.proof.as_ref().is_some_and(Proof::holds),
        landed_at,
        cost: Cost(state.spend(node)),
    })
}
