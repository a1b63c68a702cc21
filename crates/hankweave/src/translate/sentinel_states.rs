//! The tally of each sentinel of the latest attempt.

use lanework_engine::{Node, SentinelAction};
use lanework_types::{SentinelFault, SentinelNews, Unloading, Usd};
use lanework_workflow::Sentinel;
use serde::Serialize;
use serde_json::Value;

use super::Pass;
use super::codon::Codon;
use crate::history::Status;
use crate::shapes::{Object, Time, object};

pub(super) const STATES_UPDATED: &str = "SentinelStatesUpdated";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SentinelState {
    id: String,
    model: Value,
    loaded_at: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    unloaded_at: Option<Time>,
    llm_call_count: u64,
    #[serde(rename = "failedLLMCalls")]
    failed_llm_calls: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_llm_call_at: Option<Time>,
    total_triggers: u64,
    total_cost: Usd,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    unload_reason: Option<Unloading>,
}

impl Pass<'_> {
    pub(super) fn tally(&mut self, sentinel: &Sentinel, news: &SentinelNews) {
        let (now, states) = (self.now, &mut self.view.sentinels);
        if *news == SentinelNews::Loaded {
            states.retain(|state| state.id != sentinel.id);
            states.push(SentinelState {
                id: sentinel.id.clone(),
                model: sentinel.config["model"].clone(),
                loaded_at: now,
                unloaded_at: None,
                llm_call_count: 0,
                failed_llm_calls: 0,
                last_llm_call_at: None,
                total_triggers: 0,
                total_cost: Usd::ZERO,
                status: "active",
                unload_reason: None,
            });
        }
        let Some(state) = states.iter_mut().find(|state| state.id == sentinel.id) else { return };
        match news {
            SentinelNews::Triggered { number, .. } => state.total_triggers = *number,
            SentinelNews::Output { spend, .. } => {
                state.llm_call_count += 1;
                state.total_cost += spend.usd;
                state.last_llm_call_at = Some(now);
            }
            SentinelNews::Error { fault: SentinelFault::LlmCallFailed, .. } => {
                state.failed_llm_calls += 1;
            }
            SentinelNews::Unloaded { reason, spend, calls } => {
                (state.total_cost, state.llm_call_count) = (spend.usd, *calls);
                (state.status, state.unloaded_at) = ("unloaded", Some(now));
                state.unload_reason = Some(*reason);
            }
            SentinelNews::Loaded | SentinelNews::Error { .. } => {}
        }
    }

    pub(super) fn start_drain(&mut self, codon: &mut Codon) {
        if codon.record.status == Status::Running {
            let ids: Vec<_> = self.view.sentinels.iter().map(|state| &state.id).collect();
            let notes = object! { "sentinelCount": ids.len(), "sentinelIds": ids };
            self.advance(codon, Status::CompletingSentinels, Object::new(), notes);
        }
    }

    pub(super) fn report_sentinels(&mut self, node: &Node, done: SentinelAction) {
        if self.view.sentinels.is_empty() {
            return;
        }
        let key = if done == SentinelAction::Load { "loaded" } else { "executed" };
        self.with_codon(node.id, |pass, codon| {
            let states = object! { key: pass.view.sentinels, "totalCost": codon.sentinel_cost };
            codon.record.fields.insert("sentinels".into(), states.into());
        });
        let states = &self.view.sentinels;
        let data = object! {
            "runId": self.view.history.runs.last().map(|run| &run.run_id),
            "codonId": node.label,
            "sentinelStates": states,
            "totalCost": states.iter().fold(Usd::ZERO, |sum, state| sum + state.total_cost),
        };
        self.transition(STATES_UPDATED, data);
    }
}
