//! `check`, and Hankweave's `--validate`.

use lanework_agents::{Choice, Readiness};
use lanework_runtime::{Checked, Error, Flags, Request, Surroundings};
use lanework_workflow::{Diagnostics, Overrides};
use serde_json::json;

use crate::Exit;
use crate::args::CheckArgs;
use crate::show::{self, outline};

pub async fn check(around: &Surroundings, args: CheckArgs) -> Result<Exit, Error> {
    let flags = Flags {
        agent: args.rehearse.map(|script| Choice::Rehearse(around.cwd.join(script))).or(args.agent),
        overrides: Overrides {
            model: args.model,
            inputs: args.inputs.set.into_iter().collect(),
            ..Overrides::default()
        },
        ..Flags::default()
    };
    let request = Request { workflow: args.workflow, flags, ..Request::default() };
    let checked = lanework_runtime::check(around, &request, false).await;
    if !args.output.json {
        return report(checked?);
    }
    match checked {
        Ok(Checked { agent: Some(Err(error)), .. }) => Err(error),
        Ok(Checked { loaded, agent }) => Ok(as_json(&loaded.warnings, agent.and_then(Result::ok))),
        Err(Error::Invalid(problems)) => Ok(as_json(&problems, None)),
        Err(error) => Err(error),
    }
}

pub async fn validate(around: &Surroundings, request: &Request) -> Result<Exit, Error> {
    report(lanework_runtime::check(around, request, true).await?)
}

fn report(Checked { loaded, agent }: Checked) -> Result<Exit, Error> {
    show::diagnostics(&loaded.warnings);
    show::out(&outline::of(&loaded));
    if let Some(agent) = agent.transpose()? {
        agent.warnings.iter().for_each(|warning| show::note(warning));
        show::out(&format!("Agent: {}\n\n", show::safe(&agent.summary)));
    }
    show::out(&outline::good_to_run(&loaded.workflow));
    Ok(Exit::Done)
}

fn as_json(problems: &Diagnostics, agent: Option<Readiness>) -> Exit {
    let ok = problems.error_count() == 0;
    let agent = agent.map(|it| json!({ "summary": it.summary, "notes": it.warnings }));
    show::json(&json!({ "ok": ok, "problems": problems, "agent": agent }));
    if ok { Exit::Done } else { Exit::Failed }
}
