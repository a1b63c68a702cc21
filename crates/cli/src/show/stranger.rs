//! What somebody else's workflow would run, for the user to agree to.

use std::collections::BTreeSet;

use lanework_bundles::{Address, Pinned};
use lanework_workflow::template::Template;
use lanework_workflow::{AgentStep, Loaded, RigTask, Step, StepKind};

use super::{outline, path, quoted, safe, some_of};

pub fn introduction(address: &Address, pinned: &Pinned, loaded: &Loaded) -> String {
    let workflow = &loaded.workflow;
    let mut text = format!(
        "This workflow has not run here before.\n  from:   {}\n  commit: {}\n  file:   {}\n  copy:   {}\n",
        safe(&address.to_string()),
        safe(&pinned.commit),
        safe(&pinned.path),
        path(&workflow.file),
    );
    if !pinned.left_out.is_empty() {
        text +=
            &format!("  without its links and submodules: {}\n", safe(&some_of(&pinned.left_out)));
    }
    text += &format!("\n{}", outline::of(loaded));
    let agents = || workflow.agent_steps().map(|(_, agent)| agent);
    let own = agents().flat_map(AgentStep::castings).map(|casting| &*casting.model.written);
    let watching =
        agents().flat_map(|it| &it.sentinels).filter_map(|it| it.config["model"].as_str());
    let models = Vec::from_iter(BTreeSet::from_iter(own.chain(watching)));
    text += &format!(
        "Models: {}\n",
        if models.is_empty() { "none".into() } else { safe(&models.join(", ")) }
    );

    // Nothing is shortened here, since the end of a command matters as much as its start.
    let mut commands = String::new();
    for step in workflow.all_steps() {
        for (what, command) in commands_of(step) {
            commands +=
                &format!("  {}\n", quoted(&format!("{}, {what}: {command}", step.id), "    "));
        }
    }
    if workflow.native.as_ref().is_some_and(|native| native.pull_request.is_some()) {
        commands += "  at the end: pushes its branch and opens a pull request\n";
    }
    text += &if commands.is_empty() {
        "Commands: none\n".into()
    } else {
        format!("Commands:\n{commands}")
    };
    if workflow.works_here() {
        text += "It works in the current directory.\n";
    }
    if agents().next().is_some() {
        text += "Its agents run whatever commands its prompts lead them to.\n";
    }
    text + "\n"
}

/// Every program that a step starts, and every variable that could change what one does.
fn commands_of(step: &Step) -> Vec<(&'static str, String)> {
    let set = |(name, value): (&String, &String)| ("sets", format!("{name}={value}"));
    let set_to = |(name, value): (&String, &Template)| set((name, &value.source));
    let mut found = Vec::new();
    match &step.kind {
        StepKind::Agent(agent) => {
            found.extend(agent.env.iter().map(set).chain(agent.extras.env.iter().map(set_to)));
            found.extend(agent.rig.iter().flatten().map(|item| match &item.task {
                RigTask::Command { run, .. } => ("rig", run.clone()),
                RigTask::Copy { to, .. } => ("rig copies to", to.clone()),
            }));
            let named = agent.castings().filter_map(|casting| casting.harness.clone());
            found.extend(named.map(|harness| ("agent", harness)));
            for server in agent.extras.mcp.values() {
                found.extend(server.env.iter().map(set));
                found.push(("MCP server", format!("{} {}", server.command, server.args.join(" "))));
            }
            let before = agent.outputs.iter().flat_map(|output| &output.before);
            found.extend(before.map(|command| ("beforeCopy", command.clone())));
        }
        StepKind::Run(run) => {
            found.extend(run.env.iter().map(set_to));
            found.push(("runs", run.command.clone()));
            found.extend(run.stdin.iter().map(|input| ("with the input", input.source.clone())));
        }
        StepKind::Write(write) => found.push(("writes", write.path.source.clone())),
        StepKind::Tasks(tasks) => {
            found.extend(tasks.setup.iter().map(|command| ("setup", command.clone())));
            found.extend(tasks.gate.iter().map(|command| ("gate", command.clone())));
            found.extend(tasks.reviewers.iter().map(|command| ("reviewer", command.clone())));
            let push = if tasks.push { ", and pushes them" } else { "" };
            found.push(("lands", format!("commits in your repository{push}")));
        }
        _ => {}
    }
    found
}
