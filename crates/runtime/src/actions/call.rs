//! Works out one prompt to an agent, and has it put here or by a worker.

use std::sync::Arc;

use lanework_agents::Continue;
use lanework_engine::{Event, Turn};
use lanework_types::Activity;
use lanework_workflow::prompt::{self, Places, Prepared};
use lanework_workflow::{Access, AgentStep, Brief};

use super::jobs::{Briefing, Posting};
use super::prompting::{Prompting, Seat};
use super::{Link, Subject, Task, Tools, misfit};
use crate::Error;
use crate::confine::Blindness;
use crate::history::prompt_digest;

const GO_ON: &str = "A usage limit cut you off, and has now lifted. Go on with your task from where you were, without redoing what is done, and finish as you were asked to.";
const PROCEED: &str = "You were paused while a person looked at your work, and may now go on. Carry on with your task from where you were, without redoing what is done, and finish as you were asked to.";

pub(super) fn make(
    tools: Arc<Tools>,
    subject: Subject,
    turn: &Turn,
    link: Link,
) -> Result<Task, Error> {
    let (Subject { state, node, work_dir, .. }, agent) = (subject, subject.agent()?);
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
    let opens_attempt = matches!(turn, Turn::Fresh | Turn::Continue(_));
    let mut prompting = Prompting {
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
        env: subject.agent_env()?,
        mcp: agent.extras.mcp.clone(),
        is_native: state.workflow().native.is_some(),
        idle_timeout_seconds: agent.idle_timeout_seconds,
        auto_compact: agent.auto_compact,
        read_only: agent.extras.access == Access::Read,
        result_schema: agent.extras.result.clone(),
        usd_left: state.left(node).usd,
        blindness: Blindness::of(state, node),
        checkpointed: agent.checkpointed.clone(),
        opens_attempt,
    };
    let apart = subject.apart.map(ToOwned::to_owned);
    let seat = Seat { work_dir: work_dir.to_owned(), apart, dir: tools.dir.call(node) };
    let posting = Posting::of(&tools, subject, &link)?;
    let digest = opens_attempt.then(|| prompt_digest(agent)).flatten();
    Ok(Box::pin(async move {
        if let Some(digest) = digest {
            link.report(Event::Briefed { node: link.node, digest }).await;
        }
        let mut afresh = prompting.prompt.clone();
        if let Some(briefing) = briefing {
            match briefing.give().await {
                Ok(brief) => {
                    if !matches!(prompting.conversation, Continue::Resume(_)) {
                        prompting.prompt.insert_str(0, &brief.as_asked);
                    }
                    afresh = brief.afresh;
                }
                Err(_) if link.cancel.is_cancelled() => {}
                Err(error) => return Err(error),
            }
        }
        let prompted = |prompting: &Prompting, prompt: &str| Activity::Prompted {
            metadata: metadata.clone(),
            sent: Some(prompting.as_sent(prompt, &tools)),
        };
        if let Some(posting) = posting {
            return posting.call(prompting, afresh, prompted).await;
        }
        link.show(prompted(&prompting, &prompting.prompt)).await;
        prompting.put(&tools, &*harness, seat, &link).await
    }))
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
