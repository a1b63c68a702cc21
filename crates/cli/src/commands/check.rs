//! `check`, and Hankweave's `--validate`.

use std::path::PathBuf;

use clap::Args;
use lanework_agents::{Choice, Readiness};
use lanework_cases::Estimate;
use lanework_runtime::{Checked, Error, Flags, Request, Surroundings};
use lanework_workflow::{Diagnostics, Overrides};
use serde_json::json;

use super::bundled::{self, Bundle};
use crate::Exit;
use crate::args::{JsonArg, SetArg};
use crate::show::{self, outline};

#[derive(Args)]
pub struct CheckArgs {
    /// A workflow or a hank, or a folder that holds workflow.yaml or hank.json; or `plan`, `work` or `team`
    pub workflow: PathBuf,
    #[command(flatten)]
    pub inputs: SetArg,
    /// Check it as if every step used this model
    #[arg(short, long)]
    pub model: Option<String>,
    /// Check it for this agent
    #[arg(long, value_name = "AGENT", conflicts_with = "rehearse")]
    pub agent: Option<Choice>,
    /// Check this rehearsal script against it too
    #[arg(long, value_name = "SCRIPT")]
    pub rehearse: Option<PathBuf>,
    /// Give a range for its cost, from its earlier runs
    #[arg(long)]
    pub estimate: bool,
    #[command(flatten)]
    pub output: JsonArg,
}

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
    let mut request = Request { workflow: args.workflow, flags, ..Request::default() };
    let is_meant =
        |it: &&Bundle| request.workflow == *it.name && !around.cwd.join(it.name).exists();
    match [&bundled::PLAN, &bundled::WORK, &bundled::TEAM].into_iter().find(is_meant) {
        Some(bundle) => request.workflow = bundle.unpack(&around.home()?)?,
        None => super::source::to_inspect(around, &mut request)?,
    }
    let checked = lanework_runtime::check(around, &request, false).await;
    if let Ok(Checked { loaded, .. }) = &checked {
        let unused = super::unused::inputs(&loaded.workflow, &request.flags.overrides);
        unused.into_iter().for_each(show::note);
    }
    let estimate = match &checked {
        Ok(Checked { loaded, .. }) if args.estimate => {
            Some(lanework_cases::estimate(&around.home()?, &loaded.workflow)?)
        }
        _ => None,
    };
    if !args.output.json {
        let exit = report(checked?)?;
        estimate.iter().for_each(|it| show::out(&format!("\n{}", show::estimate::of(it))));
        return Ok(exit);
    }
    match checked {
        Ok(Checked { agent: Some(Err(error)), .. }) => Err(error),
        Ok(Checked { loaded, agent }) => {
            Ok(as_json(&loaded.warnings, agent.and_then(Result::ok), estimate))
        }
        Err(Error::Invalid(problems)) => Ok(as_json(&problems, None, None)),
        Err(error) => Err(error),
    }
}

pub async fn validate(around: &Surroundings, request: &Request) -> Result<Exit, Error> {
    report(lanework_runtime::check(around, request, true).await?)
}

fn report(Checked { loaded, agent }: Checked) -> Result<Exit, Error> {
    show::diagnostics(&loaded.warnings);
    show::out(&outline::of(&loaded));
    let agent = agent.transpose()?;
    if let Some(agent) = &agent {
        agent.warnings.iter().for_each(|warning| show::note(warning));
        show::out(&format!("Agent: {}\n\n", show::safe(&agent.summary)));
    }
    show::out(&outline::good_to_run(&loaded.workflow));
    if agent.is_some_and(|agent| !agent.warnings.is_empty()) {
        show::out("That is said of the file. Read the notes above before you run it here.\n");
    }
    Ok(Exit::Done)
}

fn as_json(problems: &Diagnostics, agent: Option<Readiness>, estimate: Option<Estimate>) -> Exit {
    let ok = problems.error_count() == 0;
    let agent = agent.map(|it| json!({ "summary": it.summary, "notes": it.warnings }));
    let mut found = json!({ "ok": ok, "problems": problems, "agent": agent });
    if let Some(estimate) = estimate {
        found["estimate"] = json!(estimate);
    }
    show::json(&found);
    if ok { Exit::Done } else { Exit::Failed }
}
