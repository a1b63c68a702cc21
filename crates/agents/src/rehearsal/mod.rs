//! Plays scripted replies and file edits, with no process and no key.

mod edit;
mod fault;
mod fit;
mod patch;
mod script;
mod source;
mod written;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use lanework_models::Model;
use lanework_types::{Activity, Conversation, Failure, FailureKind, Spend, Usd};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

pub use self::fault::{FAULTS_VARIABLE, Fault, FaultKind, Faults};
pub use self::fit::bare;
pub use self::patch::patch_between;
use self::script::{Entry, Script};
pub use self::source::{FILE_BYTES, Source};
use crate::classify::{classify, is_context_overflow};
use crate::drive::{send, silence};
use crate::files::{self, Transcript};
use crate::redact::Redactor;
use crate::spend::model_call;
use crate::{
    Call, Continue, Ending, Harness, Host, Need, NotReady, Progress, Readiness, Reply, Report,
    bounds, environment,
};

/// The script in a folder that is given as one.
pub const SCRIPT_FILE: &str = "script.yaml";

/// Finds what would keep the script at `path`, which the user knows as `shown`, from loading.
pub fn check_script(path: &Path, shown: &Path) -> Result<(), NotReady> {
    Script::load(path, shown).map(drop)
}

pub(crate) struct Rehearsal {
    host: Host,
    path: PathBuf,
    script: Script,
    faults: Faults,
    tasks_to_land: watch::Sender<BTreeSet<String>>,
}

impl Rehearsal {
    pub fn new(path: &Path, host: Host) -> Result<Rehearsal, NotReady> {
        let script = Script::load(&host.cwd.join(path), path)?;
        let folder = environment::value(&host.env, FAULTS_VARIABLE).map(Path::new);
        let faults = folder.map(Faults::open).transpose().map_err(|cause| {
            NotReady::new(
                format!("cannot read the faults to inject: {cause}"),
                format!("unset {FAULTS_VARIABLE}"),
            )
        })?;
        let (faults, tasks_to_land) = (faults.unwrap_or_default(), watch::Sender::default());
        Ok(Rehearsal { host, path: path.to_owned(), script, faults, tasks_to_land })
    }

    /// Two tasks could wait for each other, so the idle timeout ends this wait too.
    async fn wait_for_landings(&self, tasks: &[String], call: &Call, cancel: &CancellationToken) {
        let mut to_land = self.tasks_to_land.subscribe();
        let landed = to_land.wait_for(|open| {
            !open.iter().any(|id| tasks.iter().any(|awaited| fit::same(id, awaited)))
        });
        cancel.run_until_cancelled(tokio::time::timeout(call.idle_timeout, landed)).await;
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
        self.faults.meet(call, cancel).await?;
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
        self.wait_for_landings(&entry.after, call, cancel).await;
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
        let unclassed = entry.fail.as_deref().filter(|_| entry.fail_as.is_none());
        reply.context_exceeded =
            entry.context_exceeded || unclassed.is_some_and(is_context_overflow);
        if let Some(error) = &entry.fail {
            return Err(failure(entry, &redactor.text(error)).into());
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
    let spend = model_call(usd, entry.usage.unwrap_or_default());
    Spend {
        unknown: spend.unknown || entry.cost_unknown,
        peak_context: entry.peak_context.unwrap_or(spend.peak_context),
        ..spend
    }
}

fn failure(entry: &Entry, error: &str) -> Failure {
    let classified = classify(error, true);
    let Some(class) = &entry.fail_as else { return classified };
    Failure {
        kind: class.kind,
        retriable: class.retriable,
        retry_after_ms: class.retry_after.map(|wait| wait.as_millis() as u64),
        resets_at_ms: class.resets_in.map(in_epoch_ms),
        ..classified
    }
}

fn in_epoch_ms(from_now: Duration) -> i64 {
    let wait_ms = i64::try_from(from_now.as_millis()).unwrap_or(i64::MAX);
    jiff::Timestamp::now().as_millisecond().saturating_add(wait_ms)
}

#[async_trait]
impl Harness for Rehearsal {
    fn name(&self) -> &str {
        "rehearsal"
    }

    async fn preflight(&self, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
        let path = self.path.display();
        let steps = self.script.unanswered(needs);
        if let Some(first) = steps.first() {
            return Err(NotReady::new(
                format!("{path} has no entry for `{}`", Vec::from_iter(steps.clone()).join("`, `")),
                format!("add one with `step: {first}`, or one without `step` to answer any"),
            ));
        }
        let summary = format!(
            "rehearsal of {path}; no model is called and nothing is paid, but edits, commits and pushes are real"
        );
        Ok(Readiness { summary, warnings: Vec::new() })
    }

    async fn run(
        &self,
        call: Call,
        reports: mpsc::Sender<Report>,
        cancel: CancellationToken,
    ) -> Reply {
        let call = Call { number: self.faults.scripted_number(&call), ..call };
        let mut reply = Reply::empty(Ending::Success);
        if let Err(ending) = self.play(&call, &mut reply, &reports, &cancel).await {
            reply.ending = ending;
        }
        reply
    }

    fn follow(&self, progress: &Progress) {
        progress.commands.iter().for_each(|id| self.faults.meet_command(id));
        self.tasks_to_land.send_replace(progress.tasks_to_land.clone());
    }

    /// A rehearsed cost exists only once it has been reported.
    fn recover_spend(&self, _dir: &Path, _model: &Model) -> Option<Spend> {
        None
    }
}
