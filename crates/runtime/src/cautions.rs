//! What a workflow says that will not turn out as its author meant, whichever agents run it.

use lanework_agents::secrets_in;
use lanework_workflow::{AgentStep, Step, Workflow};

use crate::preflight::Harnesses;

pub(crate) fn of(workflow: &Workflow, harnesses: &Harnesses) -> Vec<String> {
    let (mut cautions, mut previous) = (Vec::new(), None);
    for (step, agent) in workflow.agent_steps() {
        let earlier = match &agent.extras.continues {
            Some(id) => workflow.agent_steps().find(|(other, _)| other.id == *id),
            None => previous.filter(|_| agent.continues),
        };
        let found = earlier.and_then(|earlier| lost_conversation(agent, earlier, harnesses));
        let found = found.into_iter().chain(stored_keys(agent)).chain(unexpanded(agent));
        cautions.extend(found.map(|caution| format!("step `{}`: {caution}", step.id)));
        previous = Some((step, agent));
    }
    cautions
}

fn lost_conversation(
    agent: &AgentStep,
    (step, earlier): (&Step, &AgentStep),
    harnesses: &Harnesses,
) -> Option<String> {
    let own = harnesses.get(&agent.extras.harness)?.name();
    let holders = earlier.castings().filter_map(|it| Some(harnesses.get(it.harness)?.name()));
    let (rung, other) = holders.enumerate().find(|(_, holder)| *holder != own)?;
    let id = &step.id;
    Some(match rung {
        0 => format!(
            "it will fail, since {own} cannot continue the conversation that `{id}` has with \
             {other}; give both steps one `harness`"
        ),
        _ => format!(
            "it will fail if `{id}` falls back to {other}, whose conversation {own} cannot \
             continue; keep that step's `fallback` to one agent"
        ),
    })
}

/// The journal holds the workflow and its inputs as they were given.
fn stored_keys(agent: &AgentStep) -> impl Iterator<Item = String> {
    let templated = agent.extras.env.iter().map(|(name, value)| (name, &value.source));
    let servers = agent.extras.mcp.values().flat_map(|server| &server.env);
    let written = agent.env.iter().chain(templated).chain(servers);
    let keys =
        written.filter(|(name, value)| !is_reference(value) && !secrets_in(name, value).is_empty());
    keys.map(|(name, _)| {
        format!(
            "{name} looks like a key, and what a workflow says is stored with its run; \
             export it instead"
        )
    })
}

fn unexpanded(agent: &AgentStep) -> impl Iterator<Item = String> {
    agent.extras.mcp.iter().flat_map(|(id, server)| {
        server.env.iter().filter(|(_, value)| is_reference(value)).map(move |(name, _)| {
            format!(
                "the MCP server `{id}` is given {name} as it is written, with nothing filled in; \
                 export it instead, since a server has its agent's variables"
            )
        })
    })
}

fn is_reference(value: &str) -> bool {
    value.starts_with('$') || value.contains("${") || value.contains("{{")
}
