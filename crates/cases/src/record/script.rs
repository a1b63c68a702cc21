//! The script of a recording: an entry for each call.

use std::collections::HashMap;

use lanework_agents::rehearsal::{SCRIPT_FILE, patch_between};
use lanework_engine::{CallEnding, Cancel};
use lanework_git::{File, FileChange, FileKind};
use lanework_runtime::file_name_for;
use lanework_types::{Failure, FailureKind, Spend};
use regex::Regex;
use serde_json::{Map, Value, json};

use super::edits::Edits;
use super::folder::yaml;
use super::log::Take;
use super::secrets::map_text;
use super::{Draft, Run};
use crate::files;

const MAX_INLINE_REPLY_BYTES: usize = 2000;

impl Draft {
    pub(super) fn add_script(&mut self, run: &Run, edits: &Edits) {
        let mut script = format!(
            "# A recording of run {}. Play it with `--rehearse` and this folder.\n\
             partial: true # Steps that the run never called have no entry.\nreplies:",
            run.launch.run
        );
        script += if run.takes().next().is_none() { " []\n" } else { "\n" };
        let spends = spends(run);
        for (ordinal, (index, take)) in run.takes().enumerate() {
            let label = &run.state.node(take.node).label;
            let name = format!("{:03}-{}", ordinal + 1, file_name_for(label));
            let mut entry = json!({ "id": label, "call": take.number });
            if !take.after.is_empty() {
                entry["after"] = json!(take.after);
            }
            for change in edits.by_take.get(&index).into_iter().flatten() {
                self.add_edit(&mut entry, &name, change, &edits.by_take[&index]);
            }
            self.add_reply(&mut entry, &name, run, take);
            add_spend(&mut entry, spends[&index]);
            script += &yaml(&json!([entry]));
        }
        self.folder.add(SCRIPT_FILE.into(), files::plain(script));
    }

    fn add_edit(&mut self, entry: &mut Value, name: &str, change: &FileChange, all: &[FileChange]) {
        let FileChange { path, before, after } = change;
        let is_link = |file: &File| file.kind == FileKind::Link;
        let replaces_folder = || all.iter().any(|it| it.path.starts_with(&format!("{path}/")));
        let is_in_the_way = match (before, after) {
            (Some(before), after) => {
                after.as_ref().is_none_or(|it| is_link(before) && !is_link(it))
            }
            (None, after) => after.is_some() && replaces_folder(),
        };
        if is_in_the_way {
            let deleted = entry["delete"].as_array().cloned().unwrap_or_default();
            entry["delete"] = deleted.into_iter().chain([json!(path)]).collect();
        }
        let Some(after) = after else { return };
        let content = self.secrets.bytes(path, &after.bytes);
        if is_link(after) {
            entry["link"][path] = String::from_utf8_lossy(&content).into();
            return;
        }
        let before = before.as_ref().filter(|it| !is_link(it));
        let old =
            before.filter(|it| !it.bytes.is_empty()).map(|it| self.secrets.bytes(path, &it.bytes));
        if old.as_ref() != Some(&content) {
            match old.and_then(|old| patch_between(path, &old, &content)) {
                Some(patch) => {
                    let file = format!("patches/{name}/{path}.patch");
                    entry["patch"][path] = json!({ "file": file });
                    self.folder.add(file, files::plain(patch));
                }
                None => {
                    entry["write"][path] =
                        self.folder.content(format!("files/{name}/{path}"), content)
                }
            }
        }
        if after.kind != before.map_or(FileKind::Plain, |it| it.kind) {
            entry["executable"][path] = (after.kind == FileKind::Executable).into();
        }
    }

    fn add_reply(&mut self, entry: &mut Value, name: &str, run: &Run, take: &Take) {
        let node = run.state.node(take.node);
        let place = format!("the reply of {}", node.label);
        match self.secrets.text(&place, &take.text) {
            text if text.is_empty() => {}
            text if text.len() <= MAX_INLINE_REPLY_BYTES => entry["say"] = text.into(),
            text => {
                let file = format!("replies/{name}.md");
                entry["say_file"] = json!(file);
                self.folder.add(file, files::plain(text));
            }
        }
        if let Some(result) = &take.result {
            // A replay's lanes are somewhere else, and its checks run from the top of one.
            let pool = run.state.shift(node).map(|(_, it)| it.terms.pool.to_string_lossy());
            let lane =
                pool.and_then(|it| Regex::new(&format!("{}/lane-[0-9]+", regex::escape(&it))).ok());
            let result = map_text(result, &mut |text| {
                lane.as_ref().map_or(text.into(), |lane| lane.replace_all(text, ".").into_owned())
            });
            entry["result"] = self.secrets.value(&format!("the result of {}", node.label), &result);
        }
        if take.context_exceeded {
            entry["context_exceeded"] = true.into();
        }
        let failure = match (&take.ending, take.cancel) {
            (Some(CallEnding::Failed(failure)), _) => failure,
            (Some(_), _) => return,
            // The same limit ends it again.
            (None, Some(Cancel::Budget(_))) => return entry["hang"] = true.into(),
            (None, _) => &Failure::fatal(FailureKind::Agent, "the recorded call was cut off"),
        };
        entry["fail"] = self.secrets.text(&place, &failure.message).into();
        entry["fail_as"] = class(failure);
    }
}

/// The same decisions follow from it, with no wait.
fn class(failure: &Failure) -> Value {
    let mut class = json!({ "kind": failure.kind, "retriable": failure.retriable });
    if failure.resets_at_ms.is_some() {
        class["resets_in"] = 0.into();
    }
    if failure.retry_after_ms.is_some() || (failure.retriable && failure.resets_at_ms.is_none()) {
        class["retry_after"] = 0.into();
    }
    class
}

/// By take. A step's last call also bears what its sentinels, and calls lost to a crash, cost.
fn spends(run: &Run) -> HashMap<usize, Spend> {
    let mut by_node = HashMap::<_, (usize, Spend)>::new();
    let mut spends = HashMap::new();
    for (index, take) in run.takes() {
        let (last, sum) = by_node.entry(take.node).or_default();
        (*last, *sum) = (index, *sum + take.spend);
        spends.insert(index, take.spend);
    }
    for (node, (last, sum)) in by_node {
        let whole = run.spend_of(node);
        *spends.entry(last).or_default() += Spend {
            unknown: whole.unknown && !sum.unknown,
            tokens: whole.tokens.since(sum.tokens),
            ..Spend::reported(whole.usd - sum.usd)
        };
    }
    spends
}

fn add_spend(entry: &mut Value, spend: Spend) {
    if spend != Spend::default() {
        entry["cost_usd"] = json!(spend.usd);
    }
    if spend.unknown {
        entry["cost_unknown"] = true.into();
    }
    if let (false, Value::Object(counts)) = (spend.tokens.is_zero(), json!(spend.tokens)) {
        let mut usage: Map<_, _> = counts.into_iter().filter(|(_, count)| count != 0).collect();
        usage.insert("peak_context".into(), spend.peak_context.into());
        entry["usage"] = usage.into();
    }
}
