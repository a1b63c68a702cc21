//! A dispatcher in memory, and the view of the journal that it writes.

use std::collections::VecDeque;
use std::sync::Arc;

use lanework_engine::{
    Action, ActionOutcome, CallEnd, CallEnding, Checkpoint, Effect, Event, Halt, Moment, Node,
    Session, State, apply, decide,
};
use lanework_runtime::{Entry, Error, Flags, Launch, Record};
use lanework_types::{Activity, Conversation, Exit, Failure, FailureKind, Spend, Tokens, Usd};
use lanework_workflow::{Environment, Overrides, Requirements, Workflow};
use serde_json::{Value, json};

use crate::mirror::Visit;
use crate::translate::{Output, Translator};

pub fn codon(id: &str, fields: Value) -> Value {
    let mut codon = json!({
        "id": id, "name": id, "model": "haiku", "continuationMode": "fresh", "promptText": "Work.",
    });
    codon.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    codon
}

pub fn plain(id: &str) -> Value {
    codon(id, json!({}))
}

pub fn looped(id: &str, limit: u32, codons: &[Value]) -> Value {
    let until = json!({ "type": "iterationLimit", "limit": limit });
    json!({ "type": "loop", "id": id, "name": id, "terminateOn": until, "codons": codons })
}

pub fn rig() -> Value {
    json!([{ "type": "command", "command": { "run": "true" } }])
}

pub fn plan_review_update() -> Value {
    let update = codon("update", json!({ "rigSetup": rig(), "checkpointedFiles": ["plan.md"] }));
    let mut reviews = looped("reviews", 3, &[plain("review"), update]);
    reviews["archiveOnSuccess"] = json!(["notes/**"]);
    json!({ "hank": [plain("plan"), reviews] })
}

/// Loads a hank that may refer to `prompt.md`.
pub fn load(hank: &Value) -> Workflow {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("hank.json");
    std::fs::write(&file, hank.to_string()).unwrap();
    std::fs::write(folder.path().join("prompt.md"), "Work.").unwrap();
    let environment = Environment { cwd: folder.path().to_owned(), vars: Default::default() };
    let loaded =
        lanework_workflow::load(&file, &Overrides::default(), &environment, Requirements::Warn);
    loaded.unwrap_or_else(|problems| panic!("{problems}")).workflow
}

/// What an action does. Unless it is told otherwise it succeeds, and a call costs $0.25.
#[derive(Clone, Default)]
pub struct Play {
    pub shows: Vec<Activity>,
    pub failure: Option<Failure>,
    pub halts: bool,
    /// The harness's own figure at the end of a call.
    pub final_usd: Option<f64>,
}

impl Play {
    pub fn failing_if(fails: bool, kind: FailureKind) -> Play {
        Play { failure: fails.then(|| Failure::retriable(kind, "it broke")), ..Play::default() }
    }
}

pub type Script<'a> = &'a dyn Fn(&Node, &Action) -> Play;

pub fn smoothly(_: &Node, _: &Action) -> Play {
    Play::default()
}

#[derive(Default)]
pub struct Sim {
    pub records: Vec<Record>,
    pub state: State,
}

impl Sim {
    pub fn run(hank: &Value, script: Script) -> Sim {
        let mut sim = Sim::default();
        let launch = Launch {
            here: false,
            run: "run".into(),
            cwd: "/project".into(),
            workflow: "/project/hank.json".into(),
            data: "/project/data".into(),
            data_hash: "0123456789ab".into(),
            flags: Flags::default(),
            ..Launch::default()
        };
        sim.record(Entry::Launch(Box::new(launch)));
        sim.fact(Event::WorkflowLoaded(Arc::new(load(hank))));
        sim.resume(script);
        sim
    }

    /// The run as a crash after `count` records leaves it.
    pub fn cut(&self, count: usize) -> Sim {
        let mut sim = Sim::default();
        self.records[..count].iter().for_each(|record| sim.record(record.entry.clone()));
        sim
    }

    pub fn resume(&mut self, script: Script) {
        let lost: Vec<_> = self.state.flights().map(|(node, _)| node.id).collect();
        for node in lost {
            self.fact(Event::ActionEnded { node, outcome: ActionOutcome::Lost });
        }
        let id = format!("s{}", self.records.len());
        self.fact(Event::SessionStarted(Session { id, pid: 7, ..Session::default() }));
        let mut due = VecDeque::new();
        while self.state.ending().is_none() {
            let effects = decide(&self.state);
            let is_idle = effects.iter().all(|effect| effect.event().is_none());
            for effect in effects {
                effect.event().into_iter().for_each(|event| self.fact(event));
                match effect {
                    Effect::Start { node, action } => {
                        let node = self.state.node(node);
                        due = self.perform(node, &action, script(node, &action)).into();
                    }
                    Effect::Cancel { node, .. } => {
                        let outcome = ActionOutcome::Cancelled;
                        due = [Entry::Event(Event::ActionEnded { node, outcome })].into();
                    }
                    _ => {}
                }
            }
            if is_idle {
                self.record(due.pop_front().unwrap_or(Entry::Event(Event::Tick)));
            }
        }
    }

    fn perform(&self, step: &Node, action: &Action, play: Play) -> Vec<Entry> {
        let node = step.id;
        let conversation = Conversation {
            harness: "sim".into(),
            id: format!("talk-{}", step.label),
            memo: Value::Null,
        };
        let spend = |usd, input| Spend {
            tokens: Tokens { input, output: 10, ..Tokens::default() },
            ..Spend::reported(Usd::new(usd))
        };
        let mut entries = Vec::new();
        if let Action::Call(_) = action {
            let conversation = conversation.clone();
            entries.push(Entry::Event(Event::ConversationOpened {
                node,
                conversation,
                pid: Some(9),
            }));
            entries.push(Entry::Event(Event::Spent { node, total: spend(0.125, 100) }));
        }
        entries.extend(play.shows.into_iter().map(|activity| Entry::Activity { node, activity }));
        entries.extend(play.halts.then_some(Entry::Event(Event::HaltRequested(Halt::Signal(2)))));
        let outcome = match (action, play.failure) {
            (Action::Call(_), failure) => ActionOutcome::Called(Box::new(CallEnd {
                text: String::new(),
                result: None,
                exit: Some(Exit::Code(failure.is_some().into())),
                ending: failure.map_or(CallEnding::Success, CallEnding::Failed),
                spend: spend(play.final_usd.unwrap_or(0.25), 300),
                conversation: Some(conversation),
                context_exceeded: false,
            })),
            (_, Some(failure)) => ActionOutcome::Failed(failure),
            (Action::Checkpoint(_), _) => ActionOutcome::Checkpointed(Checkpoint {
                commit: format!("{:040}", self.records.len()),
                watched: self.state.watched().len(),
            }),
            (Action::Restore(_), _) => {
                ActionOutcome::Restored { rescued: Some("refs/kept".into()) }
            }
            (Action::Rig, _) => ActionOutcome::Rigged { background: false },
            _ => ActionOutcome::Archived { moved: vec!["notes/0.md".into()], unmoved: Vec::new() },
        };
        entries.push(Entry::Event(Event::ActionEnded { node, outcome }));
        entries
    }

    fn fact(&mut self, event: Event) {
        self.record(Entry::Event(event));
    }

    fn record(&mut self, entry: Entry) {
        let seq = self.records.len() as u64 + 1;
        let at = Moment { wall_ms: 1_800_000_000_000 + 100 * seq as i64, clock_ms: 100 * seq };
        if let Entry::Event(event) = &entry {
            apply(&mut self.state, at, event).unwrap();
        }
        self.records.push(Record { seq, at, entry });
    }

    pub fn replay(&self, visit: Visit) -> Result<(), Error> {
        let mut state = State::default();
        self.records.iter().try_for_each(|record| {
            if let Entry::Event(event) = &record.entry {
                apply(&mut state, record.at, event)?;
            }
            visit(record, &state)
        })
    }

    pub fn view(&self) -> View {
        let (mut translator, mut output) = (Translator::default(), Output::default());
        let mut translate = |record: &Record, state: &State| {
            translator.translate(record, state, &mut output);
            Ok(())
        };
        self.replay(&mut translate).unwrap();
        let events = output.events.iter().map(|event| json!(event)).collect();
        View { events, state: json!(translator.state_file()) }
    }
}

pub struct View {
    pub events: Vec<Value>,
    pub state: Value,
}

impl View {
    pub fn data(&self, kind: &str) -> Vec<&Value> {
        let of_kind = self.events.iter().filter(|event| event["type"] == kind);
        of_kind.map(|event| &event["data"]).collect()
    }

    /// One field of each event of a kind.
    pub fn field(&self, kind: &str, field: &str) -> Value {
        column(self.data(kind), field)
    }

    /// Each event's type, or its transition, or the status that a codon moves to.
    pub fn outline(&self) -> Vec<&str> {
        let names = self.events.iter().filter_map(|event| {
            let data = &event["data"];
            let names =
                [&data["transition"]["data"]["to"], &data["transitionType"], &event["type"]];
            names.into_iter().find_map(Value::as_str)
        });
        names.collect()
    }

    /// Newest first.
    pub fn runs(&self) -> &[Value] {
        self.state["runs"].as_array().unwrap()
    }

    /// Oldest first.
    pub fn records(&self) -> Vec<&Value> {
        self.runs().iter().rev().flat_map(|run| run["codons"].as_array().unwrap()).collect()
    }

    /// As a script that reads the state file would add it up.
    pub fn recorded_cost(&self) -> Usd {
        let costs = ["finalCost", "partialCost", "currentCost"];
        let costs = self.records().into_iter().flat_map(|record| costs.map(|cost| &record[cost]));
        costs.filter_map(Value::as_f64).map(Usd::new).sum()
    }
}

pub fn column<'a>(objects: impl IntoIterator<Item = &'a Value>, field: &str) -> Value {
    objects.into_iter().map(|object| object[field].clone()).collect()
}
