//! What a workflow says that will not turn out as its author meant, whichever agents run it.

use std::ffi::OsStr;

use lanework_agents::{Host, secrets_in};
use lanework_workflow::{AgentStep, Step, Workflow};

use crate::preflight::Harnesses;
use crate::variables;

pub(crate) fn of(workflow: &Workflow, harnesses: &Harnesses, host: &Host) -> Vec<String> {
    let (mut cautions, mut previous) = (Vec::new(), None);
    for (step, agent) in workflow.agent_steps() {
        let earlier = match &agent.extras.continues {
            Some(id) => workflow.agent_steps().find(|(other, _)| other.id == *id),
            None => previous.filter(|_| agent.continues),
        };
        let found = earlier.and_then(|earlier| lost_conversation(agent, earlier, harnesses));
        let found = found.into_iter().chain(stored_keys(agent)).chain(unfilled(agent, host));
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
    let is_key = |name, value: &str| !secrets_in(name, value).is_empty();
    let templated = agent.extras.env.iter().map(|(name, value)| (name, &value.source));
    let own = agent.env.iter().chain(templated).filter(move |(name, value)| is_key(name, value));
    let served = agent.extras.mcp.values().flat_map(|server| &server.env);
    let served = served.filter(move |(name, value)| !value.contains("${") && is_key(name, value));
    let own = own.map(|(name, _)| (name, "instead".to_owned()));
    let served = served.map(|(name, _)| (name, format!("and write `${{{name}}}` here")));
    own.chain(served).map(|(name, fix)| {
        format!("{name} looks like a key, and a workflow and its inputs are stored with the run; export it {fix}")
    })
}

fn unfilled(agent: &AgentStep, host: &Host) -> Vec<String> {
    let mut cautions = Vec::new();
    let is_set =
        |name: &str| host.env.contains_key(OsStr::new(name)) || agent.extras.env.contains_key(name);
    for (id, server) in &agent.extras.mcp {
        for value in server.env.values() {
            if let Err(name) = variables::fill(value, |name| is_set(name).then(String::new)) {
                cautions.push(format!(
                    "it will fail, since the MCP server `{id}` needs {name}; export it"
                ));
            }
        }
        if server.args.iter().chain(server.env.values()).any(|word| word.contains("{{")) {
            cautions.push(format!(
                "the MCP server `{id}` takes no templates; set a variable in the step's `env`, \
                 and write `${{NAME}}` in the server's"
            ));
        }
    }
    cautions
}
