//! Plays scripted replies and file edits, with no process and no key.

mod edit;
mod fit;
mod script;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use lanework_models::Model;
use lanework_types::{Activity, Conversation, Failure, FailureKind, Spend, Usd};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use self::fit::bare;
use self::script::{Entry, Script};
use crate::classify::{classify, is_context_overflow};
use crate::drive::{send, silence};
use crate::files::{self, Transcript};
use crate::redact::Redactor;
use crate::spend::model_call;
use crate::{
    Call, Continue, Ending, Harness, Host, Need, NotReady, Readiness, Reply, Report, bounds,
    environment,
};

pub struct Rehearsal {
    host: Host,
    path: PathBuf,
    script: Script,
}

impl Rehearsal {
    pub fn new(path: &Path, host: Host) -> Result<Rehearsal, NotReady> {
        let script = Script::load(&host.cwd.join(path), path)?;
        Ok(Rehearsal { host, path: path.to_owned(), script })
    }

    fn entry(&self, call: &Call) -> Result<&Entry, Failure> {
        self.script.entry(call).ok_or_else(|| {
            let keys = match fit::task(call) {
                Some(task) => format!("`step: {}` and `task: {task}`", call.role),
                None => format!("`step: {}`", bare(&call.step)),
            };
            let message = format!(
                "{} has no entry for call {} of step `{}`; add one with {keys}",
                self.path.display(),
                call.number,
                call.step,
            );
            Failure::fatal(FailureKind::Agent, message)
        })
    }

    /// Fills in `reply` as the entry plays, so that it is true however the call ends.
    async fn play(
        &self,
        call: &Call,
        reply: &mut Reply,
        reports: &mpsc::Sender<Report>,
        cancel: &CancellationToken,
    ) -> Result<(), Ending> {
        let entry = self.entry(call)?;
        let env = environment::layered(&self.host, &call.env, |_| false);
        let redactor = Redactor::of([&self.host.env, &env]);
        files::create_dir(&call.dir)?;
        let id = match &call.conversation {
            Continue::Resume(earlier) => earlier.id.clone(),
            _ => format!("rehearsal-{}-{}", call.step, call.number),
        };
        let conversation =
            Conversation { harness: self.name().into(), id, memo: serde_json::Value::Null };
        reply.conversation = Some(conversation.clone());
        send(reports, [Report::Started { conversation, pid: None }]).await;
        wait(entry.delay, cancel).await?;

        for (index, (path, edit)) in entry.edits.iter().enumerate() {
            let id = format!("rehearsal-{}-{}-{index}", call.step, call.number);
            let [used, done] = edit.activity(id, &call.workspace.join(path), &redactor);
            send(reports, [Report::Activity(used)]).await;
            edit.apply(&call.workspace, path)?;
            send(reports, [Report::Activity(done)]).await;
        }
        if !entry.say.is_empty() {
            reply.text = bounds::reply_text(&redactor.text(&entry.say));
            Transcript::in_dir(&call.dir).append(reply.text.as_bytes())?;
            let text = bounds::activity_text(&reply.text);
            send(reports, [Report::Activity(Activity::Message { text })]).await;
        }
        reply.spend = spend(entry, &call.model);
        send(reports, (reply.spend != Spend::default()).then_some(Report::Spent(reply.spend)))
            .await;

        if entry.hang {
            wait(call.idle_timeout, cancel).await?;
            return Err(silence(call.idle_timeout).into());
        }
        reply.context_exceeded =
            entry.context_exceeded || entry.fail.as_deref().is_some_and(is_context_overflow);
        if let Some(error) = &entry.fail {
            return Err(classify(&redactor.text(error), true).into());
        }
        reply.result = call.result_schema.as_ref().and(entry.result.clone()).map(Ok);
        Ok(())
    }
}

async fn wait(duration: Duration, cancel: &CancellationToken) -> Result<(), Ending> {
    if !duration.is_zero() {
        cancel.run_until_cancelled(tokio::time::sleep(duration)).await;
    }
    if cancel.is_cancelled() { Err(Ending::Cancelled) } else { Ok(()) }
}

fn spend(entry: &Entry, model: &Model) -> Spend {
    let usd = entry.cost.or(match entry.usage {
        Some(tokens) => model.price.as_ref().map(|price| price.of(tokens)),
        None => Some(Usd::ZERO),
    });
    model_call(usd, entry.usage.unwrap_or_default())
}

#[async_trait]
impl Harness for Rehearsal {
    fn name(&self) -> &str {
        "rehearsal"
    }

    async fn preflight(&self, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
        let path = self.path.display();
        let unanswered = needs
            .iter()
            .filter(|need| !fit::is_occasional(need) && !self.script.could_answer(need));
        let steps = BTreeSet::from_iter(unanswered.map(|need| bare(need.step)));
        if let Some(first) = steps.first() {
            return Err(NotReady::new(
                format!("{path} has no entry for `{}`", Vec::from_iter(steps.clone()).join("`, `")),
                format!("add one with `step: {first}`, or one without `step` to answer any"),
            ));
        }
        let summary = format!("rehearsal of {path}; no model is called and nothing is paid");
        Ok(Readiness { summary, warnings: Vec::new() })
    }

    async fn run(
        &self,
        call: Call,
        reports: mpsc::Sender<Report>,
        cancel: CancellationToken,
    ) -> Reply {
        let mut reply = Reply::empty(Ending::Success);
        if let Err(ending) = self.play(&call, &mut reply, &reports, &cancel).await {
            reply.ending = ending;
        }
        reply
    }

    /// A rehearsed cost exists only once it has been reported.
    fn recover_spend(&self, _dir: &Path, _model: &Model) -> Option<Spend> {
        None
    }
}
