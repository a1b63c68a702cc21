//! What to show of a live run: its milestones, and a line for each step that is at work.

use std::collections::BTreeMap;
use std::time::Instant;

use console::style;
use lanework_engine::tasks::Job;
use lanework_engine::{Action, Event, Node, NodeId, State};
use lanework_runtime::{Entry, Error, Observer, OpenQuestion, Record};
use lanework_types::Activity;
use lanework_views::narration::{self, Line, Weight, name, narrate, tool_call};

use super::briefing::Opening;
use super::duration;
use super::screen::{Screen, Update};

const MAX_LIVE_ROWS: usize = 8;

pub struct Progress {
    opening: Opening,
    screen: Screen,
    unpublished: String,
    /// The tool that each running step's agent is using.
    tools: BTreeMap<NodeId, String>,
    /// When the run's clock was last read, so that times move on between records.
    clock_read: Instant,
}

impl Progress {
    pub fn new(opening: Opening, screen: Screen) -> Progress {
        Progress {
            opening,
            screen,
            unpublished: String::new(),
            tools: BTreeMap::new(),
            clock_read: Instant::now(),
        }
    }

    pub fn finish(self) {
        self.screen.close();
    }

    fn status(&self, state: &State) -> String {
        let time = |node: &Node| {
            duration(state.elapsed_ms(node) + self.clock_read.elapsed().as_millis() as u64)
        };
        let is_working = |node: &&Node| match node.work.flight.as_ref().map(|it| &it.action) {
            Some(Action::Job(job)) => *job != Job::Survey,
            _ => node.work.attempts > 0 && node.step_id().is_some(),
        };
        let working: Vec<&Node> = state.open_nodes().filter(is_working).collect();
        let mut rows = vec![format!(
            "{} · {}{}{}",
            time(state.root()),
            state.spend(state.root()),
            state.workflow().budget.max_usd.map(|cap| format!(" of {cap}")).unwrap_or_default(),
            if self.opening.is_rehearsal() { " rehearsed" } else { "" },
        )];
        for node in working.iter().take(MAX_LIVE_ROWS) {
            let doing = match node.work.flight.as_ref().map(|flight| &flight.action) {
                Some(Action::Call(_)) => {
                    self.tools.get(&node.id).map_or("thinking", String::as_str)
                }
                Some(Action::Sentinels(_)) => "waiting for its sentinels",
                Some(Action::Rig) => "running its rig",
                Some(Action::Command) => "running its command",
                Some(Action::Job(job)) => narration::doing(job),
                Some(_) => "saving files",
                None if node.work.attempt.as_ref().is_some_and(|it| it.held_until_ms.is_some()) => {
                    "waiting for a usage limit to lift"
                }
                None => "waiting",
            };
            let label = style(name(state, node)).bold();
            rows.push(format!(
                "  {label} · {} · {} · {}",
                time(node),
                state.spend(node),
                style(doing).cyan()
            ));
        }
        if let Some(hidden @ 1..) = working.len().checked_sub(MAX_LIVE_ROWS) {
            rows.push(format!("  and {hidden} more"));
        }
        rows.join("\n")
    }
}

impl Observer for Progress {
    fn observe(&mut self, record: &Record, state: &State) {
        match &record.entry {
            Entry::Event(Event::SessionStarted(_)) => {
                self.unpublished += &(self.opening.render(state) + "\n")
            }
            Entry::Activity { node, activity: Activity::ToolUse { name, input, .. } }
                if self.screen.is_live() =>
            {
                self.tools.insert(*node, tool_call(name, input));
            }
            Entry::Activity { node, activity: Activity::ToolResult { .. } }
            | Entry::Event(Event::ActionEnded { node, .. }) => drop(self.tools.remove(node)),
            _ => {}
        }
        if let Entry::Event(_) = record.entry {
            self.clock_read = Instant::now();
        }
        let least = if self.screen.is_live() { Weight::Progress } else { Weight::Activity };
        // Where a question is put to the user, that says it already.
        let is_news =
            |line: &Line| line.weight >= least && !(line.topic == "asked" && state.session().waits);
        let cost = || narration::cost(record, state).filter(|_| self.opening.shows_costs());
        if let Some(line) = narrate(record, state).filter(is_news).or_else(cost) {
            self.unpublished +=
                &(super::line::render(&line, state, self.opening.is_rehearsal()) + "\n");
        }
    }

    fn publish(&mut self, state: &State) -> Result<(), Error> {
        let lines = std::mem::take(&mut self.unpublished);
        if self.screen.is_live() {
            let asks = state.session().waits && state.halt().is_none();
            let question = OpenQuestion::all(state).into_iter().next().filter(|_| asks);
            self.screen.show(Update { lines, status: self.status(state), question });
        } else if !lines.is_empty() {
            self.screen.show(Update { lines, ..Update::default() });
        }
        Ok(())
    }
}
