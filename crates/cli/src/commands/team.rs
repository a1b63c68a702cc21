//! `team`: the bundled workflow of that name, and the one beside it that drafts a spec.

use std::path::PathBuf;

use clap::Args;
use lanework_lanes::Repo;
use lanework_runtime::{Error, Surroundings};

use super::bundled;
use super::run::{self, GoAhead};
use crate::args::{BundledArgs, hide_hank_flags};
use crate::{Exit, show};

#[derive(Args)]
#[command(mut_args = hide_hank_flags)]
pub struct TeamArgs {
    /// The spec, such as plans/feat-csv-session-spec.md. Its name gives the branch
    #[arg(value_name = "SPEC.md")]
    spec: Option<PathBuf>,
    /// Have a model propose which tasks can be built side by side
    #[arg(long)]
    infer: bool,
    /// Write a spec for this idea, after asking you about it. Nothing is built
    #[arg(long, value_name = "IDEA", value_parser = super::plan::task, conflicts_with_all = ["spec", "infer", "pr", "dry_run"])]
    draft: Option<String>,
    #[command(flatten)]
    common: BundledArgs,
}

pub async fn team(around: &Surroundings, args: TeamArgs) -> Result<Exit, Error> {
    let BundledArgs { steer, dry, .. } = &args.common;
    let Some(spec) = &args.spec else {
        let Some(idea) = args.draft else { return Ok(name_one(around)) };
        let mut request = args.common.request(around, &bundled::TEAM, [("idea", Some(idea))])?;
        request.workflow.push("draft.yaml");
        return run::start(around, request, steer, dry, GoAhead::Ask).await;
    };
    if !around.cwd.join(spec).exists() && spec.extension().is_none() {
        let fix = "name a spec's file, or write one with `lanework team --draft \"YOUR IDEA\"`";
        return Err(Error::refused(format!("there is no file {}", show::path(spec)), fix));
    }
    // One spec is one run, however its path is spelt.
    let whole = around.cwd.join(spec).canonicalize().map_err(Error::io("read", spec))?;
    let spec = whole.strip_prefix(&around.cwd).unwrap_or(&whole).to_string_lossy().into_owned();
    let inputs = [("spec", Some(spec)), ("infer", args.infer.then(|| true.to_string()))];
    let request = args.common.request(around, &bundled::TEAM, inputs)?;
    // Otherwise its first move is to ask about the graph.
    let go_ahead = if args.infer { GoAhead::Ask } else { GoAhead::Given };
    run::start(around, request, steer, dry, go_ahead).await
}

fn name_one(around: &Surroundings) -> Exit {
    let top =
        Repo::open(&around.cwd, &around.env).map_or(around.cwd.clone(), |it| it.top().to_owned());
    let specs = lanework_boards::team::unfinished_specs(&top);
    let shown = specs.iter().map(|it| {
        format!("\n  lanework team {}", show::path(it.strip_prefix(&around.cwd).unwrap_or(it)))
    });
    let fix = match shown.collect::<String>() {
        none if none.is_empty() => {
            "name one, or write one with `lanework team --draft \"YOUR IDEA\"`".into()
        }
        specs => format!("these are unfinished:{specs}"),
    };
    show::failure(&Error::refused("no spec is named", fix));
    Exit::Usage
}
