//! A checked workflow as a tree, with its models, budgets and environment.

use std::collections::BTreeSet;

use console::{measure_text_width, style};
use lanework_types::text;
use lanework_workflow::{
    Access, AgentStep, Allocation, Brief, Budget, Loaded, OnExceeded, OnFailure, Prompt, Step,
    StepKind, Until, Workflow,
};

use super::table::{Align, Table};
use super::{count, duration, plural, safe};

pub fn of(loaded: &Loaded) -> String {
    let workflow = &loaded.workflow;
    let mut table =
        Table::new(["Step", "Runs", "Budget", "Also"].map(|title| (title, Align::Left)));
    add_rows(&mut table, workflow, &workflow.steps, &workflow.budget, "");
    let budget = Some(budget(&workflow.budget, None)).filter(|budget| !budget.is_empty());
    let budget = budget.unwrap_or_else(|| "none (--max-cost sets one)".into());
    format!(
        "{}\n\n{table}\nRun budget: {budget}\n{}\n",
        style(safe(&workflow.name)).bold(),
        environment(loaded)
    )
}

/// The box that Hankweave's users, and their scripts, look for.
pub fn good_to_run(workflow: &Workflow) -> String {
    let total = |of: fn(&AgentStep) -> usize| {
        workflow.agent_steps().map(|(_, agent)| of(agent)).sum::<usize>()
    };
    let counts = if let Some(native) = &workflow.native {
        let steps = plural(workflow.all_steps().count(), "step");
        format!("{steps} • {} • at most {} live", plural(total(|_| 1), "agent"), native.max_agents)
    } else {
        format!(
            "{} codons • {} prompts • {} system prompts • {} rigs • {} checkpoints",
            total(|_| 1),
            total(|agent| if let Brief::Prompt(prompt) = &agent.prompt {
                parts(prompt)
            } else {
                1
            }),
            total(|agent| agent.system_prompt.as_ref().map_or(0, parts)),
            total(|agent| agent.rig.as_ref().map_or(0, Vec::len)),
            total(|agent| usize::from(!agent.checkpointed.is_empty())),
        )
    };
    let (title, width) = ("GOOD TO RUN!", measure_text_width(&counts));
    let rule = |length: usize| "─".repeat(length);
    format!(
        "╭─ {} {}╮\n│ {counts} │\n╰{}╯\n",
        style(title).green().bold(),
        rule(width - title.len() - 1),
        rule(width + 2)
    )
}

fn parts(prompt: &Prompt) -> usize {
    match prompt {
        Prompt::Text(_) => 1,
        Prompt::Files(files) => files.len(),
    }
}

fn add_rows(table: &mut Table, workflow: &Workflow, steps: &[Step], pool: &Budget, indent: &str) {
    for (index, step) in steps.iter().enumerate() {
        let (branch, trunk) =
            if index + 1 == steps.len() { ("└ ", "  ") } else { ("├ ", "│ ") };
        let line = |source: &str| text::one_line(source, 50);
        let runs = match &step.kind {
            StepKind::Agent(agent) => agent_summary(agent),
            StepKind::Loop(inner) => match &inner.until {
                Until::Iterations(limit) => plural(*limit as usize, "round"),
                Until::ContextExceeded => "until the context is full".into(),
                Until::Holds { limit, condition: None } => {
                    format!("{} rounds", line(&limit.source))
                }
                Until::Holds { limit, condition: Some(until) } => {
                    line(&format!("up to {} rounds, until {}", limit.source, until.source))
                }
            },
            StepKind::Run(_) if step.name != step.local_id(workflow) => line(&step.name),
            StepKind::Run(run) => line(&format!("$ {}", run.command)),
            StepKind::Write(write) => line(&format!(
                "{} {}",
                if write.append { "append to" } else { "write" },
                write.path.source
            )),
            StepKind::Ask(ask) => line(&format!("ask {}", ask.choices.join(" / "))),
            StepKind::ForEach(each) => {
                line(&format!("{} at once of {}", each.limit, each.items.source))
            }
            StepKind::Value(value) => line(&format!("= {}", value.source)),
            StepKind::Group(_) => "in order".to_owned(),
            StepKind::Parallel(_) => "all at once".to_owned(),
            StepKind::Use(_) => "another workflow".to_owned(),
            other => other.name().to_owned(),
        };
        let name = format!("{indent}{branch}{}", text::one_line(step.local_id(workflow), 60));
        table.row([
            name,
            safe(&runs),
            budget(&step.budget, pool.shares.get(&step.id)),
            traits(step),
        ]);
        add_rows(table, workflow, step.children(), &step.budget, &format!("{indent}{trunk}"));
    }
}

fn agent_summary(agent: &AgentStep) -> String {
    let model = &agent.model;
    let resolved =
        if model.written.ends_with(&model.id) { String::new() } else { format!(" ({})", model.id) };
    let effort =
        agent.extras.effort.as_ref().map(|effort| format!(", {effort} effort")).unwrap_or_default();
    format!(
        "{}{resolved}{effort}{}",
        model.written,
        if model.price.is_none() { ", price unknown" } else { "" }
    )
}

fn traits(step: &Step) -> String {
    let agent = step.agent();
    let has = |holds: fn(&AgentStep) -> bool, name: &str| {
        agent.is_some_and(holds).then(|| name.to_owned())
    };
    listed([
        step.condition.as_ref().map(|_| "conditional".to_owned()),
        (step.children().is_empty() && step.access() == Some(Access::Read))
            .then(|| "reads only".to_owned()),
        has(|agent| agent.extras.result.is_some(), "typed result"),
        step.timeout_ms.map(|ms| format!("times out at {}", duration(ms))),
        has(|agent| agent.continues || agent.extras.continues.is_some(), "continues"),
        has(|agent| agent.rig.is_some(), "rig"),
        has(|agent| agent.exhaust.is_some(), "exhausts its context"),
        has(|agent| !agent.sentinels.is_empty(), "sentinels"),
        has(|agent| !agent.outputs.is_empty(), "outputs"),
        (!step.archive.is_empty()).then(|| "archives".to_owned()),
        match step.on_failure {
            OnFailure::Abort => None,
            OnFailure::Retry(retry) => Some(format!("up to {} tries", retry.max_retries + 1)),
            OnFailure::Ignore => Some("may fail".to_owned()),
        },
    ])
}

fn budget(budget: &Budget, share: Option<&f64>) -> String {
    listed([
        share.map(|share| format!("{}% share", (share * 1e4).round() / 100.0)),
        budget.max_usd.map(|usd| usd.to_string()),
        budget.max_time_ms.map(duration),
        budget.max_output_tokens.map(|tokens| format!("{} output tokens", count(tokens))),
        budget.max_context_tokens.map(|tokens| format!("{} context tokens", count(tokens))),
        (budget.allocation == Allocation::Proportional).then(|| "in shares".to_owned()),
        (budget.allocation == Allocation::ProportionalStrict)
            .then(|| "in strict shares".to_owned()),
        (budget.on_exceeded == Some(OnExceeded::Fail)).then(|| "fails when spent".to_owned()),
    ])
}

fn environment(loaded: &Loaded) -> String {
    const SECRET_WORDS: [&str; 7] =
        ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "AUTH", "PRIVATE"];
    let set =
        loaded.workflow.agent_steps().flat_map(|(_, agent)| &agent.env).map(|(name, value)| {
            // An address with an `@` usually has a password before it.
            let is_secret = SECRET_WORDS.iter().any(|word| name.to_uppercase().contains(word))
                || value.contains('@');
            text::one_line(&format!("{name}={}", if is_secret { "****" } else { value }), 100)
        });
    let required =
        loaded.required_env.iter().map(|name| format!("{} (required)", text::one_line(name, 100)));
    let lines: String = required
        .chain(set)
        .collect::<BTreeSet<_>>()
        .iter()
        .map(|line| format!("  {line}\n"))
        .collect();
    if lines.is_empty() { lines } else { format!("Environment:\n{lines}") }
}

fn listed<const N: usize>(parts: [Option<String>; N]) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
