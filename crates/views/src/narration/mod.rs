//! The journal in words, for live progress, `logs` and the screens.

mod sentinels;
mod steering;
mod tasks;

use jiff::Timestamp;
use lanework_engine::{
    Action, ActionOutcome, Ending, Event, Halt, LoopEnd, Node, NodeId, NodeKind, Outcome, Post,
    State, Turn, Verdict,
};
use lanework_runtime::{Entry, Record};
use lanework_types::{Activity, text};
use lanework_workflow::{StepKind, Until};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::tasks::doing;
use crate::words::{count, duration, local_time, plural};

pub struct Line {
    pub node: NodeId,
    /// What `logs --json` calls its type.
    pub topic: &'static str,
    pub weight: Weight,
    pub text: String,
    pub wall_ms: i64,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Weight {
    /// Only `logs` shows it.
    Detail,
    /// Plain progress shows it, as a sign of life.
    Activity,
    Progress,
    Success,
    Warning,
    Failure,
}

type Told = (NodeId, &'static str, Weight, String);

pub fn narrate(record: &Record, state: &State) -> Option<Line> {
    let (node, topic, weight, text) = match &record.entry {
        Entry::Event(event) => tasks::narrate(event, state).or_else(|| of_event(event, state))?,
        Entry::Activity { node, activity } => {
            let (topic, weight, text) = of_activity(activity)?;
            (*node, topic, weight, text)
        }
        Entry::Launch(_) => return None,
    };
    Some(Line { node, topic, weight, text, wall_ms: record.at.wall_ms })
}

/// A report of spend, which only `showCosts` asks to hear of.
pub fn cost(record: &Record, state: &State) -> Option<Line> {
    let Entry::Event(Event::Spent { node, total }) = &record.entry else { return None };
    let (tokens, run) = (count(total.tokens.total()), state.spend(state.root()));
    let text = format!("this call has cost {total} for {tokens} tokens, and the run {run}");
    let wall_ms = record.at.wall_ms;
    Some(Line { node: *node, topic: "cost", weight: Weight::Activity, text, wall_ms })
}

impl Line {
    pub fn step<'a>(&self, state: &'a State) -> Option<&'a str> {
        owner(state, state.node(self.node))
    }
}

/// Whether `id` names `node`, by its runtime id or its plain one.
pub(crate) fn is_called(node: &Node, id: &str) -> bool {
    node.label == id || node.step_id() == Some(id)
}

/// Whether `node` is part of the step or the task that `id` names.
pub fn is_within(state: &State, node: NodeId, id: &str) -> bool {
    state.lineage(state.node(node)).any(|it| is_called(it, id))
}

/// What to call the step or the task that `node` is part of. A task's agent goes by its role.
pub fn name(state: &State, node: &Node) -> String {
    let name = match (state.task(node), state.crew(node)) {
        (Some((_, task)), Some(role)) => format!("{} {}", task.id, role.name()),
        _ => owner(state, node).unwrap_or("run").to_owned(),
    };
    text::one_line(&name, 60)
}

fn owner<'a>(state: &'a State, node: &'a Node) -> Option<&'a str> {
    let is_named = |node: &&Node| node.step_id().is_some() || node.kind == NodeKind::Task;
    state.lineage(node).find(is_named).map(|node| node.label.as_str())
}

/// A tool call in a few words: its name, and the argument that says most about it.
pub fn tool_call(name: &str, input: &serde_json::Value) -> String {
    let telling = ["command", "file_path", "pattern", "path", "url", "query", "description"];
    let argument = telling.iter().find_map(|key| input.get(key)?.as_str()).unwrap_or_default();
    // Agents give absolute paths, whose start is the same every time.
    let in_lane = || {
        let (slot, rest) =
            argument.split_once("/lanes/")?.1.split_once("/lane-")?.1.split_once('/')?;
        slot.parse::<u32>().ok().map(|_| rest)
    };
    let inner = argument.split_once("/agentRoot/").map(|(_, rest)| rest).or_else(in_lane);
    let argument = inner.filter(|_| input.get("command").is_none()).unwrap_or(argument);
    text::one_line(&format!("{name} {argument}"), 160)
}

fn of_activity(activity: &Activity) -> Option<(&'static str, Weight, String)> {
    Some(match activity {
        Activity::Thinking { text } => {
            ("thinking", Weight::Detail, format!("thinks: {}", text::one_line(text, 200)))
        }
        Activity::Message { text } => ("message", Weight::Detail, format!("says: {text}")),
        Activity::ToolUse { name, input, .. } => {
            ("tool_use", Weight::Activity, tool_call(name, input))
        }
        Activity::ToolResult { name, output, is_error, .. } => {
            let verb = if *is_error { "failed" } else { "gave" };
            (
                "tool_result",
                Weight::Detail,
                format!("{name} {verb}: {}", text::one_line(output, 200)),
            )
        }
        Activity::RigOutput { line, .. } => ("rig_output", Weight::Detail, format!("rig: {line}")),
        Activity::Output { line, .. } => ("output", Weight::Detail, format!("prints: {line}")),
        Activity::RigFailed { index, allowed: true, message, .. } => (
            "rig_failed",
            Weight::Warning,
            format!("rig item {} failed, which is allowed: {message}", index + 1),
        ),
        Activity::Sentinel { id, news } => return sentinels::of_news(id, news),
        Activity::Notice { text } => ("notice", Weight::Warning, text.clone()),
        Activity::RigFailed { .. } | Activity::Prompted { .. } | Activity::File { .. } => {
            return None;
        }
    })
}

fn of_event(event: &Event, state: &State) -> Option<Told> {
    let of_run = |topic, weight, text: &str| Some((NodeId::RUN, topic, weight, text.to_owned()));
    match event {
        Event::SessionStarted(_) if state.nodes().len() > 1 => {
            of_run("run_resumed", Weight::Detail, "resumed")
        }
        Event::SessionStarted(_) => of_run("run_started", Weight::Detail, "started"),
        Event::RolledBack(rewind) => {
            of_run("rolled_back", Weight::Warning, &format!("went back to {}", rewind.point()))
        }
        Event::Forked { from } => {
            of_run("forked", Weight::Warning, &format!("forked here: all above is from run {from}"))
        }
        Event::HaltRequested(halt) => of_run(
            "stopping",
            Weight::Warning,
            match halt {
                Halt::Drain => "draining: the work in hand will finish",
                Halt::Pause => "pausing: the running steps will finish",
                Halt::Stop => "stopping",
                Halt::Signal(_) => "stopping; a second interrupt ends agents at once",
            },
        ),
        Event::SessionEnded(ending) => of_run(
            "run_ended",
            Weight::Detail,
            &match ending {
                Ending::Done => "done".to_owned(),
                Ending::Failed { step, .. } => format!("failed at {step}"),
                Ending::Halted(_) | Ending::NeedsPerson(_) => "stopped".to_owned(),
                Ending::Waiting => "waiting for an answer".to_owned(),
                Ending::OutOfBudget(exceeded) => {
                    format!("stopped, because {}", state.describe(exceeded))
                }
            },
        ),
        Event::RoundStarted { node, parent, .. } => {
            let owner = state.node(*parent);
            let StepKind::Loop(inner) = &state.step(owner)?.kind else { return None };
            let of = if let Until::Iterations(limit) = inner.until {
                format!(" of {limit}")
            } else {
                String::new()
            };
            Some((
                *node,
                "round_started",
                Weight::Progress,
                format!("round {}{of}", owner.children.len()),
            ))
        }
        Event::AttemptStarted { node, .. } => {
            let started = state.node(*node);
            let step = state.step(started)?;
            let what = match &step.kind {
                StepKind::Agent(agent) => format!("started on {}", agent.model.written),
                StepKind::Run(_) if step.name != step.local_id(state.workflow()) => {
                    text::one_line(&step.name, 80)
                }
                StepKind::Run(run) => format!("$ {}", text::one_line(&run.command, 80)),
                _ => return None,
            };
            let attempts = started.work.attempts;
            let again = if attempts > 1 { format!(", attempt {attempts}") } else { String::new() };
            Some((*node, "step_started", Weight::Progress, what + &again))
        }
        Event::RetryScheduled { node, in_ms } => Some((
            *node,
            "retrying",
            Weight::Warning,
            format!("will try what failed again in {}", duration(*in_ms)),
        )),
        Event::CallDeferred { node, reason, .. } => Some((
            *node,
            "deferred",
            Weight::Warning,
            format!("its call is put off, at no cost in attempts: {reason}"),
        )),
        Event::CallHeld { node, until_ms } => {
            let until = local_time(Timestamp::from_millisecond(*until_ms).ok()?, "%a %H:%M:%S %Z");
            Some((
                *node,
                "held",
                Weight::Warning,
                format!("waits until {until} for a usage limit to lift"),
            ))
        }
        Event::Posted { node, post: Post::Taken { worker, .. } } => {
            Some((*node, "taken", Weight::Activity, format!("{worker} takes it")))
        }
        Event::Posted { node, post: Post::Queued(Some(delay)) } => {
            let weight = if delay.needs_person { Weight::Warning } else { Weight::Activity };
            Some((*node, "delayed", weight, format!("waits, because {}", delay.why)))
        }
        Event::SpentLate { flight, total, .. } => {
            let text = format!("the spend of a worker that no longer has it counts too: {total}");
            Some((flight.node, "spent_late", Weight::Warning, text))
        }
        Event::FellBack { node, .. } => {
            let model = &state.casting(state.node(*node))?.model.written;
            Some((*node, "fell_back", Weight::Warning, format!("moves to {model}")))
        }
        Event::Asked { node, question } => {
            Some((*node, "asked", Weight::Warning, format!("asks: {}", question.text)))
        }
        Event::Answered { node, answer, by_default } => {
            let how = if *by_default { "took its default" } else { "was answered" };
            Some((*node, "answered", Weight::Progress, format!("{how}: {answer}")))
        }
        Event::Steered(order) => steering::of_order(order),
        Event::Idled => of_run("idle", Weight::Progress, "waits for a command"),
        Event::Sentinel { node, id, fact } => sentinels::of_fact(state, *node, id, fact),
        Event::Concluded { node, message, .. } => {
            Some((*node, "concluded", Weight::Detail, message.clone()))
        }
        Event::ActionStarted { node, action: Action::Call(Turn::Repair { reason, .. }) } => {
            Some((*node, "repairing", Weight::Warning, format!("its result goes back: {reason}")))
        }
        Event::AttemptEnded { node, retry_in_ms } => {
            match (&state.node(*node).work.attempt.as_ref()?.verdict, retry_in_ms) {
                (Some(Verdict::Failed { failure, .. }), Some(wait)) => Some((
                    *node,
                    "retrying",
                    Weight::Warning,
                    format!("will try again in {}: {failure}", duration(*wait)),
                )),
                (Some(Verdict::Interrupted), _) if state.dismissal(state.node(*node)).is_none() => {
                    Some((*node, "interrupted", Weight::Warning, "was interrupted".into()))
                }
                _ => None,
            }
        }
        Event::ActionStarted { node, action: Action::Call(Turn::Extend(_)) } => {
            let number = state.node(*node).work.attempt.as_ref()?.extensions;
            Some((*node, "extended", Weight::Activity, format!("extension {number}")))
        }
        Event::ActionEnded { node, outcome } => {
            of_outcome(outcome).map(|(topic, weight, text)| (*node, topic, weight, text))
        }
        Event::Ended { node, outcome, .. } => of_end(state, state.node(*node), outcome),
        _ => None,
    }
}

fn of_outcome(outcome: &ActionOutcome) -> Option<(&'static str, Weight, String)> {
    Some(match outcome {
        ActionOutcome::Restored { rescued: Some(reference) } => (
            "restored",
            Weight::Warning,
            format!("its unfinished edits were undone, and are saved in {reference}"),
        ),
        ActionOutcome::Checkpointed(saved) => {
            ("checkpoint", Weight::Detail, format!("checkpoint {}", text::head(&saved.commit, 10)))
        }
        ActionOutcome::Wrote { path } => ("wrote", Weight::Progress, format!("wrote {path}")),
        ActionOutcome::Sealed { tip, discarded } if !discarded.is_empty() => {
            let files = discarded.join(", ");
            (
                "discarded",
                Weight::Warning,
                format!(
                    "may only read, so its edits are discarded (commit {}): {files}",
                    text::head(tip, 10)
                ),
            )
        }
        ActionOutcome::Applied { .. } => {
            ("merged", Weight::Activity, "merged its branches".to_owned())
        }
        ActionOutcome::Delivered { files } => (
            "delivered",
            Weight::Progress,
            format!("copied {} to the output folder", plural(*files, "file")),
        ),
        ActionOutcome::Archived { moved, unmoved } => match unmoved.first() {
            Some(first) => {
                let count = plural(unmoved.len(), "file");
                (
                    "archived",
                    Weight::Warning,
                    format!("could not archive {count}; {}: {}", first.path, first.error),
                )
            }
            None => {
                ("archived", Weight::Activity, format!("archived {}", plural(moved.len(), "file")))
            }
        },
        _ => return None,
    })
}

fn of_end(state: &State, node: &Node, outcome: &Outcome) -> Option<Told> {
    let kind = state.step(node).map(|step| &step.kind);
    let only_passes_it_on = node.children.iter().any(|&child| {
        state.node(child).outcome.as_ref().is_some_and(|inner| inner.fatal().is_some())
    });
    let is_notable = matches!(
        kind,
        Some(StepKind::Agent(_) | StepKind::Run(_) | StepKind::Loop(_) | StepKind::ForEach(_))
    ) && (node.work.attempts > 0 || !node.children.is_empty());
    let took = || match kind {
        Some(StepKind::Run(_)) => duration(state.elapsed_ms(node)),
        _ => format!("{}, {}", duration(state.elapsed_ms(node)), state.spend(node)),
    };
    let awaits_condition = matches!(kind, Some(StepKind::Loop(inner)) if matches!(inner.until, Until::Holds { condition: Some(_), .. }));
    let (weight, text) = match (outcome, &node.exceeded) {
        _ if node.step_id().is_none() => return None,
        (Outcome::Done, Some(exceeded)) => {
            (Weight::Warning, format!("cut short after {}: {}", took(), state.describe(exceeded)))
        }
        (Outcome::Done, None) => match node.loop_end {
            _ if !is_notable => (Weight::Detail, "done".to_owned()),
            Some(LoopEnd::IterationLimit) if awaits_condition => {
                (Weight::Warning, format!("ran out of rounds after {}", took()))
            }
            Some(LoopEnd::NoProgress) => {
                (Weight::Warning, "given up, because every step of a round failed".to_owned())
            }
            Some(LoopEnd::ContextExceeded) => {
                (Weight::Success, format!("done with a full context in {}", took()))
            }
            _ => (Weight::Success, format!("done in {}", took())),
        },
        (Outcome::Failed { ignored: false, .. }, _) if only_passes_it_on => return None,
        (Outcome::Failed { failure, ignored: false }, _) => {
            (Weight::Failure, format!("failed: {failure}"))
        }
        (Outcome::Failed { failure, .. }, _) if state.crew(node).is_some() => {
            (Weight::Warning, format!("failed: {failure}"))
        }
        (Outcome::Failed { failure, ignored: true }, _) => {
            (Weight::Warning, format!("failed, which is ignored: {failure}"))
        }
        (Outcome::Skipped { reason }, None) if node.work.attempts == 0 => {
            (Weight::Detail, format!("skipped, because {reason}"))
        }
        (Outcome::Skipped { reason }, _) => (Weight::Warning, format!("skipped, because {reason}")),
    };
    Some((node.id, "step_ended", weight, text))
}
