//! What can be said before a run. The agent is not started: its command may come from a workflow
//! that the user is only checking, and opening a session can run hooks and reach the network.

use lanework_agents::environment::{self, Env};
use lanework_agents::{Need, NotReady, Readiness, Redactor};

use crate::{Acp, NAME, respelled};

const STEPS_NAMED: usize = 3;

pub fn check(acp: &Acp, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
    let no_variables = Default::default();
    for step in needs.iter().map(|need| need.env).chain(needs.is_empty().then_some(&no_variables)) {
        let env = environment::layered(&acp.host, step, |name| name == "PATH");
        acp.invocation.check(&env).map_err(respelled)?;
    }
    let words = || acp.written.split([' ', '=', '/', '"', '\'']);
    let mut warnings = Vec::new();
    let mut warn = |applies: &dyn Fn(&Need) -> bool, warning: &str| {
        let steps: Vec<_> =
            needs.iter().filter(|need| applies(need)).map(|need| need.step).collect();
        warnings.extend((!steps.is_empty()).then(|| format!("{}: {warning}", list(&steps))));
    };
    warn(
        &|need| !words().any(|word| word == need.model.id),
        "unless the ACP agent offers the step's model, its command line decides which one runs, \
         and tokens are still priced at the step's model",
    );
    warn(
        &|need| need.asks.effort,
        "unless the ACP agent offers that effort, its command line and settings decide",
    );
    warn(
        &|need| need.asks.read_only,
        "a reader's edits are refused only if the ACP agent asks before it edits",
    );
    warn(&|need| need.asks.no_compaction, "an ACP agent cannot be told not to compact its context");
    warn(
        &|need| need.asks.live_cost,
        "an ACP agent may report its cost only at the end, so a cap may be passed by a whole attempt",
    );
    let command = Redactor::of([&acp.host.env, &Env::new()]).text(&acp.written);
    Ok(Readiness { summary: format!("{NAME}:{command}"), warnings })
}

fn list(steps: &[&str]) -> String {
    let named: Vec<_> = steps.iter().take(STEPS_NAMED).map(|step| format!("`{step}`")).collect();
    match steps.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
