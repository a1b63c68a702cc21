//! One prompt to an agent.

use std::sync::Arc;
use std::time::Duration;

use lanework_agents::{Call, Continue, Ending, Report};
use lanework_engine::{ActionOutcome, CallEnd, CallEnding, Event, Turn};
use lanework_types::Activity;
use lanework_workflow::prompt::{self, Places, Prepared};
use tokio::sync::mpsc;

use super::watch::Watch;
use super::{Link, Subject, Task, Tools};
use crate::Error;

pub(super) fn make(
    tools: Arc<Tools>,
    subject: Subject,
    turn: &Turn,
    link: Link,
) -> Result<Task, Error> {
    let (Subject { state, node, step }, agent) = (subject, subject.agent()?);
    let workspace = tools.dir.workspace();
    let places = || Places { workspace: &workspace };
    let unreadable =
        |error: prompt::PromptError| Error::refused(error.to_string(), "then resume the run");
    let (Prepared { text, metadata }, conversation) = match turn {
        Turn::Fresh => {
            (prompt::user(&agent.prompt, places()).map_err(unreadable)?, Continue::Fresh)
        }
        Turn::Continue(earlier) => (
            prompt::user(&agent.prompt, places()).map_err(unreadable)?,
            Continue::Fork(earlier.clone()),
        ),
        Turn::Extend(own) => {
            let text = prompt::extension(
                agent.exhaust.as_ref().map_or("", |exhaust| &exhaust.prompt),
                places(),
            );
            (Prepared { text, metadata: Default::default() }, Continue::Resume(own.clone()))
        }
    };
    let global = state.workflow().system_prompt.as_deref();
    let call = Call {
        step: node.label.clone(),
        role: step.id.clone(),
        number: node.work.calls_answered + 1,
        model: agent.model.clone(),
        effort: agent.model.effort.clone(),
        prompt: text,
        system_prompt: prompt::system(global, agent.system_prompt.as_ref(), places())
            .map_err(unreadable)?,
        conversation,
        workspace: workspace.clone(),
        dir: tools.dir.call(node),
        env: agent.env.clone(),
        inherit_env: false,
        idle_timeout: Duration::from_secs(agent.idle_timeout_seconds.into()),
        idle_pauses_in_tools: false,
        auto_compact: agent.auto_compact,
        read_only: false,
        result_schema: None,
    };
    let mut watch = Watch::new(workspace, &agent.checkpointed)?;
    let opens_attempt = !matches!(turn, Turn::Extend(_));
    Ok(Box::pin(async move {
        if !metadata.is_empty() {
            link.show(Activity::Prompted { metadata }).await;
        }
        if opens_attempt {
            watch.show_existing(&link).await;
        }
        if link.cancel.is_cancelled() {
            return Ok(ActionOutcome::Cancelled);
        }
        let (sender, reports) = mpsc::channel(16);
        let (reply, ()) = tokio::join!(
            tools.harness.run(call, sender, link.cancel.clone()),
            relay(reports, &mut watch, &link)
        );
        let ending = match reply.ending {
            Ending::Success => CallEnding::Success,
            Ending::Failed(failure) => CallEnding::Failed(failure),
            Ending::Cancelled => CallEnding::Cancelled,
        };
        Ok(ActionOutcome::Called(CallEnd {
            ending,
            spend: reply.spend,
            conversation: reply.conversation,
            context_exceeded: reply.context_exceeded,
            exit: reply.exit,
        }))
    }))
}

async fn relay(mut reports: mpsc::Receiver<Report>, watch: &mut Watch, link: &Link) {
    let node = link.node;
    while let Some(report) = reports.recv().await {
        match report {
            Report::Started { conversation, pid } => {
                link.report(Event::ConversationOpened { node, conversation, pid }).await
            }
            Report::Spent(total) => link.report(Event::Spent { node, total }).await,
            Report::Activity(activity) => {
                let edited = watch.follow(&activity);
                link.show(activity).await;
                if let Some(edited) = edited {
                    link.show(edited).await;
                }
            }
        }
    }
}
