//! A live run: a status line under its milestones on a terminal, and plain lines anywhere else.

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::Instant;

use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use lanework_engine::{Action, Event, Node, NodeId, State};
use lanework_runtime::{Entry, Error, Observer, Record};
use lanework_types::{Activity, text};

use super::briefing::Opening;
use super::narration::{Weight, narrate, tool_call};
use super::{duration, out};

/// Updates that may wait for a stalled terminal or pipe before newer ones are dropped.
const BACKLOG: usize = 10_000;
const MAX_LIVE_ROWS: usize = 8;

pub struct Progress {
    opening: Opening,
    live: bool,
    unpublished: String,
    /// The tool that each running step's agent is using.
    tools: BTreeMap<NodeId, String>,
    /// When the run's clock was last read, so that times move on between records.
    clock_read: Instant,
    /// Printing has a thread of its own: a reader that stalls must not keep a budget from being enforced.
    updates: mpsc::SyncSender<Update>,
    printer: JoinHandle<()>,
}

struct Update {
    lines: String,
    status: String,
}

impl Progress {
    pub fn new(opening: Opening, headless: bool) -> Progress {
        let live = !headless
            && std::io::stdout().is_terminal()
            && !ProgressDrawTarget::stdout().is_hidden();
        let (updates, received) = mpsc::sync_channel(BACKLOG);
        let printer = thread::spawn(move || match live {
            true => draw(received),
            false => received.iter().for_each(|update| out(&update.lines)),
        });
        Progress {
            opening,
            live,
            unpublished: String::new(),
            tools: BTreeMap::new(),
            clock_read: Instant::now(),
            updates,
            printer,
        }
    }

    /// Waits until everything has been printed, and clears the status line.
    pub fn finish(self) {
        drop(self.updates);
        let _ = self.printer.join();
    }

    fn status(&self, state: &State) -> String {
        let time = |node: &Node| {
            duration(state.elapsed_ms(node) + self.clock_read.elapsed().as_millis() as u64)
        };
        let working: Vec<&Node> =
            state.open_nodes().filter(|node| node.work.attempts > 0).collect();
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
                Some(Action::Rig) => "running its rig",
                Some(_) => "saving files",
                None => "waiting",
            };
            let label = style(text::one_line(&node.label, 60)).bold();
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
                if self.live =>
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
        let least = if self.live { Weight::Progress } else { Weight::Activity };
        if let Some(line) = narrate(record, state).filter(|line| line.weight >= least) {
            self.unpublished += &(line.render(state, self.opening.is_rehearsal()) + "\n");
        }
    }

    fn publish(&mut self, state: &State) -> Result<(), Error> {
        if self.live || !self.unpublished.is_empty() {
            let status = if self.live { self.status(state) } else { String::new() };
            let _ = self
                .updates
                .try_send(Update { lines: std::mem::take(&mut self.unpublished), status });
        }
        Ok(())
    }
}

fn draw(updates: mpsc::Receiver<Update>) {
    let spinner = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
    spinner.set_style(ProgressStyle::default_spinner());
    for Update { lines, status } in updates {
        if !lines.is_empty() {
            spinner.suspend(|| out(&lines));
        }
        let width = usize::from(console::Term::stdout().size().1).saturating_sub(3);
        spinner.set_message(
            status
                .lines()
                .map(|row| console::truncate_str(row, width, "…"))
                .collect::<Vec<_>>()
                .join("\n"),
        );
        spinner.tick();
    }
    spinner.finish_and_clear();
}
