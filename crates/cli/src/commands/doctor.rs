//! `doctor`.

use console::style;
use lanework_agents::Choice;
use lanework_runtime::{Error, Surroundings};
use serde::Serialize;

use crate::args::JsonArg;
use crate::{Exit, show};

#[derive(Serialize)]
struct Finding {
    name: &'static str,
    ok: bool,
    /// Whether nothing at all can run without it.
    required: bool,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    fn new(name: &'static str, required: bool, found: Result<String, Error>) -> Finding {
        let fix = found.as_ref().err().and_then(Error::fix).map(String::from);
        Finding {
            name,
            ok: found.is_ok(),
            required,
            detail: found.unwrap_or_else(|error| error.to_string()),
            fix,
        }
    }
}

/// `default` begins with an agent's name.
fn default_among(agents: &[Finding], default: Option<String>) -> Result<String, Error> {
    let ready = || agents.iter().filter(|agent| agent.ok).map(|agent| agent.name);
    match (default, ready().next()) {
        (Some(default), _) if ready().any(|name| default.starts_with(name)) => Ok(default),
        (Some(default), Some(other)) => Err(Error::refused(
            format!("{default}, which is not ready"),
            format!("mend that, or give --agent {other}"),
        )),
        _ => Err(Error::refused("no agent is ready", "one of those above is enough")),
    }
}

pub async fn doctor(around: &Surroundings, args: &JsonArg) -> Exit {
    let home = around
        .home()
        .and_then(|home| home.check_writable().map(|()| home.root().display().to_string()));
    let agent = async |name, choice| {
        let found = lanework_runtime::probe(around, &choice, "sonnet").await;
        Finding::new(
            name,
            false,
            found.map(|ready| [vec![ready.summary], ready.warnings].concat().join("; ")),
        )
    };
    let agents: [Finding; 4] = tokio::join!(
        agent("claude", Choice::Claude),
        agent("codex", Choice::Codex),
        agent("gemini", Choice::Gemini),
        agent("api", Choice::Api),
    )
    .into();
    let default = default_among(&agents, lanework_runtime::default_agent(around));
    let mut findings = vec![
        Finding::new("state", true, home),
        Finding::new("processes", true, lanework_runtime::probe_supervision(around).await),
        Finding::new("sandbox", false, lanework_runtime::probe_sandbox(around).await),
    ];
    findings.extend(agents);
    findings.push(Finding::new("default", false, default));
    if args.json {
        show::json(&findings);
    } else {
        show::out(&format!("lanework {}\n", env!("CARGO_PKG_VERSION")));
        for Finding { name, ok, required, detail, fix } in &findings {
            let mark = match (ok, required) {
                (true, _) => style("ok     ").green(),
                (false, true) => style("problem").red(),
                (false, false) => style("no     ").yellow(),
            };
            show::out(&format!("{mark} {name:<10} {}\n", show::safe(detail)));
            fix.iter().for_each(|fix| show::out(&format!("{:<18} fix: {}\n", "", show::safe(fix))));
        }
    }
    if findings.iter().any(|finding| finding.required && !finding.ok) {
        Exit::Failed
    } else {
        Exit::Done
    }
}
