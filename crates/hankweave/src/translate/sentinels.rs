//! What sentinels do, and what they are shown.

use lanework_engine::{Node, SentinelFact, State};
use lanework_runtime::Translate;
use lanework_types::{SentinelNews, Unloading};
use lanework_workflow::Sentinel;
use serde_json::{Value, json};

use super::sentinel_states::STATES_UPDATED;
use super::{Output, Pass, Translator};
use crate::event::EventId;
use crate::shapes::{self, Object, Time, object};

/// The events of the attempt that `node` is at, as if it were the only one: the steps of a native
/// workflow may run side by side.
pub fn for_sentinels(state: &State, node: &Node) -> Translate {
    let (mut translator, unseen) = (Translator::default(), &mut Output::default());
    let (now, next_id) = (Time::of(state.now()), EventId::default());
    let mut pass = Pass { view: &mut translator, state, now, next_id, output: unseen };
    pass.start_run(state.session());
    pass.view.codon = pass.start_codon(node);
    if let (Some(codon), Some(attempt)) = (&mut translator.codon, &node.work.attempt) {
        (codon.started, codon.record.spend) = (attempt.started, attempt.spend);
    }
    Box::new(move |record, state| {
        let mut output = Output::default();
        translator.translate(record, state, &mut output);
        let events = output.events.iter().filter_map(|event| serde_json::to_value(event).ok());
        // News of their own work would set them off again.
        events.filter(|event| event["data"]["transitionType"] != STATES_UPDATED).collect()
    })
}

impl Pass<'_> {
    pub(super) fn sentinel_fact(&mut self, node: &Node, fact: &SentinelFact) {
        let SentinelFact::Paid(spend) = fact else { return };
        self.view.history.runs.last_mut().into_iter().for_each(|run| run.cost += spend.usd);
        self.with_codon(node.id, |_, codon| {
            codon.sentinel_cost += spend.usd;
            let sentinels = codon.record.fields.entry("sentinels").or_insert(Value::Null);
            sentinels["totalCost"] = json!(codon.sentinel_cost);
        });
    }

    pub(super) fn sentinel_news(&mut self, node: &Node, id: &str, news: &SentinelNews) {
        let agent = self.state.step(node).and_then(|step| step.agent());
        let Some(sentinel) = agent.and_then(|it| it.sentinels.iter().find(|it| it.id == id)) else {
            return;
        };
        self.tally(sentinel, news);
        let (kind, switch, more) = describe(sentinel, news);
        let set_in = |place: &Value| place["reportToWebsocket"][switch].as_bool();
        if set_in(&sentinel.settings).or_else(|| set_in(&sentinel.config)) != Some(false) {
            let mut data = object! { "sentinelId": id, "codonId": node.label };
            data.extend(more);
            self.emit(kind, data);
        }
    }
}

/// The event's type, the key of `reportToWebsocket` that turns it off, and its own data.
fn describe(sentinel: &Sentinel, news: &SentinelNews) -> (&'static str, &'static str, Object) {
    let config = &sentinel.config;
    match news {
        SentinelNews::Loaded => {
            let data = object! {
                "model": config["model"],
                "triggerType": config["trigger"]["type"],
                "executionStrategy": config["execution"]["strategy"],
                "conversational": config["conversational"].is_object(),
                "source": if sentinel.file.is_some() { "file" } else { "inline" },
                "sourcePath": sentinel.file.as_ref().map(|file| file.to_string_lossy()),
            };
            ("sentinel.loaded", "lifecycle", data)
        }
        SentinelNews::Triggered { number, events, queued } => {
            let data = object! {
                "triggerNumber": number,
                "strategy": config["execution"]["strategy"],
                "eventCount": events,
                "queueSize": queued,
            };
            ("sentinel.triggered", "triggers", data)
        }
        SentinelNews::Output { number, events, structured, content, spend } => {
            let output = spend.tokens.output;
            let mut data = object! {
                "triggerNumber": number,
                "outputType": if *structured { "structured" } else { "text" },
                "content": content,
                "cost": spend.usd,
                "tokens": { "input": spend.tokens.total() - output, "output": output },
                "eventCount": events,
            };
            data.extend(shapes::doubts(*spend));
            ("sentinel.output", "outputs", data)
        }
        SentinelNews::Error { fault, message, retriable, failures } => {
            let data = object! {
                "errorType": fault,
                "message": message,
                "retriable": retriable,
                "consecutiveFailureCount": failures,
            };
            ("sentinel.error", "errors", data)
        }
        SentinelNews::Unloaded { reason, spend, calls } => {
            let mut data = object! {
                "reason": reason,
                "errorType": (*reason == Unloading::FatalError).then_some("configuration"),
                "finalCost": spend.usd,
                "llmCallCount": calls,
            };
            data.extend(shapes::doubts(*spend));
            ("sentinel.unloaded", "lifecycle", data)
        }
    }
}
