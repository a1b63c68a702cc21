//! One prompt to an agent.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::Arc;
use std::time::Duration;

use lanework_agents::{Call, Continue, Ending, Redactor, Report};
use lanework_engine::{ActionOutcome, CallEnd, CallEnding, Event, Turn};
use lanework_types::{Activity, McpServer, SentPrompt, text};
use lanework_workflow::prompt::{self, Places, Prepared};
use lanework_workflow::schema::{MAX_DEPTH, Schema, depth};
use lanework_workflow::{Access, AgentStep, Brief};
use serde_json::Value;
use tokio::sync::mpsc;

use super::jobs::Briefing;
use super::watch::Watch;
use super::{Link, Subject, Task, Tools, misfit};
use crate::history::prompt_digest;
use crate::{Error, variables};

const GO_ON: &str = "A usage limit cut you off, and has now lifted. Go on with your task from where you were, without redoing what is done, and finish as you were asked to.";
const PROCEED: &str = "You were paused while a person looked at your work, and may now go on. Carry on with your task from where you were, without redoing what is done, and finish as you were asked to.";

pub(super) fn make(
    tools: Arc<Tools>,
    subject: Subject,
    turn: &Turn,
    link: Link,
) -> Result<Task, Error> {
    let (Subject { state, node, work_dir, .. }, agent) = (subject, subject.agent()?);
    let is_native = state.workflow().native.is_some();
    let casting = state.casting(node).ok_or_else(|| misfit(node))?;
    let harness = tools.harnesses.get(casting.harness).ok_or_else(|| misfit(node))?.clone();
    let turn = match turn {
        // A builder's prompt can say all that its conversation knew.
        Turn::Continue(own) if own.harness != harness.name() && state.crew(node).is_some() => {
            &Turn::Fresh
        }
        turn => turn,
    };
    let briefing = match &agent.prompt {
        Brief::Template(template) => Briefing::of(&tools, subject, template, turn, &link)?,
        Brief::Prompt(_) => None,
    };
    let (Prepared { text, metadata }, conversation) = words(subject, agent, turn)?;
    if let Continue::Fork(earlier) | Continue::Resume(earlier) = &conversation
        && earlier.harness != harness.name()
    {
        let problem = format!(
            "{} cannot go on with a conversation that {} holds",
            harness.name(),
            earlier.harness
        );
        return Err(Error::refused(
            problem,
            "resume with the earlier --agent, or have this step start a fresh one",
        ));
    }
    let global = state.workflow().system_prompt.as_deref();
    let env = subject.agent_env()?;
    let mut call = Call {
        step: node.label.clone(),
        role: state.workflow().role(subject.step()?).to_owned(),
        number: node.work.calls_answered + 1,
        model: casting.model.clone(),
        effort: agent.extras.effort.clone().or_else(|| casting.model.effort.clone()),
        prompt: text,
        system_prompt: prompt::system(
            global,
            agent.system_prompt.as_ref(),
            Places { workspace: work_dir },
        )
        .map_err(unreadable)?,
        conversation,
        workspace: work_dir.to_owned(),
        linked_data: tools.confinement.linked_data(work_dir),
        dir: tools.dir.call(node),
        mcp: servers(agent, &env, &tools)?,
        env,
        inherit_env: is_native,
        idle_timeout: Duration::from_secs(agent.idle_timeout_seconds.into()),
        idle_pauses_in_tools: is_native,
        auto_compact: agent.auto_compact,
        read_only: agent.extras.access == Access::Read,
        result_schema: agent.extras.result.clone(),
        sandbox: None,
        own_sandbox: true,
        usd_left: state.left(node).usd,
    };
    tools.confinement.apply(&mut call, harness.name(), subject.apart, state, node)?;
    let schema = agent.extras.result.as_ref().map(Schema::new).transpose();
    let schema = schema.map_err(|why| {
        Error::refused(format!("its `result` is no schema: {why}"), "correct it and resume")
    })?;
    let mut watch = Watch::new(work_dir.to_owned(), &agent.checkpointed)?;
    let opens_attempt = matches!(turn, Turn::Fresh | Turn::Continue(_));
    let digest = opens_attempt.then(|| prompt_digest(agent)).flatten();
    Ok(Box::pin(async move {
        if let Some(digest) = digest {
            link.report(Event::Briefed { node: link.node, digest }).await;
        }
        if let Some(briefing) = briefing {
            match briefing.give().await {
                Ok(_) if matches!(call.conversation, Continue::Resume(_)) => {}
                Ok(brief) => call.prompt.insert_str(0, &brief),
                Err(_) if link.cancel.is_cancelled() => {}
                Err(error) => return Err(error),
            }
        }
        link.show(Activity::Prompted { metadata, sent: Some(as_sent(&call, &tools)) }).await;
        if opens_attempt {
            watch.show_existing(&link).await;
        }
        if link.cancel.is_cancelled() {
            return Ok(ActionOutcome::Cancelled);
        }
        let (sender, reports) = mpsc::channel(16);
        let (reply, ()) = tokio::join!(
            harness.run(call, sender, link.cancel.clone()),
            relay(reports, &mut watch, &link)
        );
        Ok(ActionOutcome::Called(Box::new(CallEnd {
            ending: match reply.ending {
                Ending::Success => CallEnding::Success,
                Ending::Failed(failure) => CallEnding::Failed(failure),
                Ending::Cancelled => CallEnding::Cancelled,
            },
            spend: reply.spend,
            conversation: reply.conversation,
            context_exceeded: reply.context_exceeded,
            exit: reply.exit,
            text: if is_native { reply.text } else { String::new() },
            result: schema.map(|schema| validated(reply.result, &schema)),
        })))
    }))
}

/// It goes in the journal, since a file of its own would be a good part of a step's time.
fn as_sent(call: &Call, tools: &Tools) -> SentPrompt {
    let own = call.env.iter().map(|(name, value)| (name.into(), value.into())).collect();
    let redactor = Redactor::of([&tools.env, &own]);
    let keep = |whole: &str| text::head(&redactor.text(whole), SentPrompt::MAX_CHARS + 1).into();
    SentPrompt { text: keep(&call.prompt), system: call.system_prompt.as_deref().map(keep) }
}

/// The step's MCP servers, with the variables that they name filled in.
fn servers(
    agent: &AgentStep,
    env: &BTreeMap<String, String>,
    tools: &Tools,
) -> Result<BTreeMap<String, McpServer>, Error> {
    let inherited = |name: &str| Some(tools.env.get(OsStr::new(name))?.to_string_lossy().into());
    let mut servers = agent.extras.mcp.clone();
    for (id, server) in &mut servers {
        for value in server.env.values_mut() {
            let filled =
                variables::fill(value, |name| env.get(name).cloned().or_else(|| inherited(name)));
            *value = filled.map_err(|name| {
                Error::refused(
                    format!("the MCP server `{id}` needs {name}"),
                    "export it and resume",
                )
            })?;
        }
    }
    Ok(servers)
}

/// What to say, and in which conversation.
fn words(subject: Subject, agent: &AgentStep, turn: &Turn) -> Result<(Prepared, Continue), Error> {
    let places = Places { workspace: subject.work_dir };
    let plain = |text| Prepared { text, metadata: Default::default() };
    let brief = || match &agent.prompt {
        Brief::Prompt(written) => prompt::user(written, places).map_err(unreadable),
        // It is rendered once the lane is ready.
        Brief::Template(_) if subject.state.crew(subject.node).is_some() => {
            Ok(plain(String::new()))
        }
        Brief::Template(template) => subject.render("prompt", template).map(plain),
    };
    let repair = |reason| {
        format!(
            "Your result cannot be used.\n\n{reason}\n\nGive the whole result again, corrected. Do not redo work that is already done."
        )
    };
    Ok(match turn {
        Turn::Fresh => (brief()?, Continue::Fresh),
        Turn::Continue(earlier) => (brief()?, Continue::Fork(earlier.clone())),
        Turn::GoOn(own) => (plain(GO_ON.into()), Continue::Resume(own.clone())),
        Turn::Extend(own) => {
            let text = prompt::extension(
                agent.exhaust.as_ref().map_or("", |exhaust| &exhaust.prompt),
                places,
            );
            (plain(text), Continue::Resume(own.clone()))
        }
        Turn::Proceed(own) => (plain(PROCEED.into()), Continue::Resume(own.clone())),
        Turn::Repair { conversation: Some(own), reason } => {
            (plain(repair(reason)), Continue::Resume(own.clone()))
        }
        Turn::Repair { conversation: None, reason } => {
            (plain(format!("{}\n\n{}", brief()?.text, repair(reason))), Continue::Fresh)
        }
    })
}

fn unreadable(error: prompt::PromptError) -> Error {
    Error::refused(error.to_string(), "then resume the run")
}

fn validated(result: Option<Result<Value, String>>, schema: &Schema) -> Result<Value, String> {
    let result = result.ok_or("No result was given. A reply in words is not one: it must be structured, as the schema says.")??;
    if depth(&result) > MAX_DEPTH {
        return Err(format!("It is nested more than {MAX_DEPTH} levels deep."));
    }
    schema.check(&result).map_err(|faults| format!("It does not meet the schema:\n{faults}"))?;
    Ok(result)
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
