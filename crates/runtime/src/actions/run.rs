//! A `run` step's command.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use lanework_agents::REDACTED;
use lanework_engine::{ActionOutcome, CallEnding, CommandEnd};
use lanework_types::{Activity, Failure, FailureKind};
use lanework_workflow::StepKind;

use super::command::{self, Script, Shown};
use super::{Link, Subject, Task, Tools, misfit};
use crate::Error;
use crate::confine::Duty;

pub(super) fn command(tools: Arc<Tools>, subject: Subject, link: Link) -> Result<Task, Error> {
    let StepKind::Run(run) = &subject.step()?.kind else { return Err(misfit(subject.node)) };
    let mut env = BTreeMap::from([("LANEWORK_STEP".to_owned(), subject.node.label.clone())]);
    env.extend(subject.render_env(&run.env)?);
    let stdin = run
        .stdin
        .as_ref()
        .map(|stdin| subject.render("`stdin`", stdin))
        .transpose()?
        .unwrap_or_default();
    let log = tools.dir.command_log(subject.node, &subject.node.work.calls_started.to_string());
    let (text, cwd) = (run.command.clone(), subject.work_dir.to_owned());
    let apart = subject.apart.map(Path::to_owned);
    let is_in_a_copy = subject.state.lineage(subject.node).any(|outer| outer.copy().is_some());
    let aside = if is_in_a_copy {
        "\n(it ran in a private copy, which lacks the files that git ignores)"
    } else {
        ""
    };
    Ok(Box::pin(async move {
        // Later steps are given its path, so it exists even if nothing is printed.
        command::open_log(&log)?;
        let ran = command::run(
            &tools,
            Script {
                text: &text,
                cwd: &cwd,
                apart: apart.as_deref(),
                duty: Duty::Workflow,
                env: &env,
                stdin,
                log: &log,
                shown: Shown::AsOutput,
            },
            &link,
        )
        .await?;
        if ran.stdout.contains(REDACTED) {
            let text =
                format!("later steps get its output with {REDACTED} in place of any credential");
            link.show(Activity::Notice { text }).await;
        }
        let ending = match ran.exit.is_success() {
            // It may have trapped the signal, so even exit 0 does not say that it got to its end.
            _ if ran.stopped => CallEnding::Cancelled,
            true => CallEnding::Success,
            false => CallEnding::Failed(Failure::retriable(
                FailureKind::Command,
                ran.complaint() + aside,
            )),
        };
        ran.child.finish().await?;
        Ok(ActionOutcome::Ran(CommandEnd {
            ending,
            exit: ran.exit,
            stdout: ran.stdout,
            stderr: ran.stderr,
            log,
        }))
    }))
}
