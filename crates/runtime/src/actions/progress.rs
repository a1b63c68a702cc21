//! Tells a rehearsal how its run stands.

use lanework_agents::Progress;
use lanework_engine::{Action, State};

use super::Executor;
use crate::{TaskState, TaskStatus};

impl Executor {
    pub(crate) fn report_progress(&self, state: &State) {
        use TaskState::{Pending, Queued, Running};
        // A run that is halting may never land them.
        let tasks = TaskStatus::all(state).into_iter().filter(|_| state.halt().is_none());
        let to_land = tasks.filter(|task| matches!(task.state, Pending | Running | Queued));
        let commands =
            state.flights().filter(|(_, it)| matches!(it.action, Action::Command | Action::Write));
        let progress = Progress {
            tasks_to_land: to_land.map(|task| task.id).collect(),
            commands: commands.map(|(node, _)| node.label.clone()).collect(),
        };
        self.tools.harnesses.values().for_each(|harness| harness.follow(&progress));
    }
}
