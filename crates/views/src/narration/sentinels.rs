//! What sentinels do, in words.

use lanework_engine::{NodeId, SentinelFact, State};
use lanework_types::{SentinelNews, Unloading};

use super::{Told, Weight};
use crate::words::plural;

pub(super) fn of_news(id: &str, news: &SentinelNews) -> Option<(&'static str, Weight, String)> {
    let (topic, weight, text) = match news {
        SentinelNews::Loaded => ("sentinel_loaded", Weight::Detail, "is watching".to_owned()),
        SentinelNews::Triggered { .. } => return None,
        SentinelNews::Output { content, .. } => {
            let said = content.as_str().map_or_else(|| content.to_string(), str::to_owned);
            ("sentinel_output", Weight::Detail, format!("says: {said}"))
        }
        SentinelNews::Error { message, .. } => {
            ("sentinel_error", Weight::Warning, format!("failed: {message}"))
        }
        SentinelNews::Unloaded { reason, spend, calls } => {
            let (weight, how) = match reason {
                Unloading::CodonComplete => (Weight::Detail, "is done"),
                Unloading::Shutdown => (Weight::Detail, "was stopped"),
                Unloading::FatalError | Unloading::ConsecutiveFailures => {
                    (Weight::Warning, "gave up")
                }
            };
            let calls = plural(*calls as usize, "call");
            ("sentinel_unloaded", weight, format!("{how} after {calls}, {spend}"))
        }
    };
    Some((topic, weight, format!("sentinel {id} {text}")))
}

pub(super) fn of_fact(state: &State, node: NodeId, id: &str, fact: &SentinelFact) -> Option<Told> {
    let is_judged = state.node(node).work.attempt.as_ref().is_some_and(|it| it.verdict.is_some());
    let (topic, text) = match fact {
        SentinelFact::Refused if !state.halt().is_some_and(|halt| halt.is_hard()) => {
            ("sentinel_refused", "stops watching, because the budget is spent".to_owned())
        }
        SentinelFact::Objected { words, .. } if is_judged => {
            ("sentinel_objected", format!("objects, too late to act: {words}"))
        }
        SentinelFact::Objected { words, .. } => ("sentinel_objected", format!("objects: {words}")),
        _ => return None,
    };
    Some((node, topic, Weight::Warning, format!("sentinel {id} {text}")))
}
