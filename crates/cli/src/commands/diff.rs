//! `diff`.

use clap::Args;
use lanework_runtime::{Error, RunDir, Status, Surroundings, changes_between, changes_of};
use serde_json::json;

use crate::Exit;
use crate::args::LookArgs;
use crate::show::{self, history};

#[derive(Args)]
#[command(after_help = "\
With no argument: how a fork differs from its parent, or what any other run changed.
With a step or a task: what that changed.
With a run's id: how the newest run, or --run, differs from that one. With two: how the second differs from the first.")]
pub struct DiffArgs {
    /// A step or a task whose change to show, or a run to compare with
    #[arg(value_name = "STEP|RUN")]
    first: Option<String>,
    /// The run to compare with the first [default: the newest, or --run]
    #[arg(value_name = "RUN", conflicts_with = "run")]
    second: Option<String>,
    /// Name the files that differ, without their lines
    #[arg(long)]
    stat: bool,
    #[command(flatten)]
    look: LookArgs,
}

pub async fn diff(around: &Surroundings, args: DiffArgs) -> Result<Exit, Error> {
    let home = around.home()?;
    let run = |id: Option<&str>| home.find(id, &around.cwd);
    let (card, dir) = run(args.second.as_deref().or(args.look.which.run.as_deref()))?;
    let other = match (&args.first, &args.second) {
        (first @ Some(_), Some(_)) => Some(run(first.as_deref())?),
        (None, _) => card.forked_from.as_deref().and_then(|parent| run(Some(parent)).ok()),
        (Some(_), None) => None,
    };
    let patch = match other {
        Some((_, other)) => return compare(&other, &dir, &args),
        None => changes_of(around, &dir, args.first.as_deref()),
    };
    match (patch, args.first.as_deref().map(|id| run(Some(id)))) {
        (Ok(patch), _) if args.look.output.json => show::json(&patch),
        (Ok(patch), _) => show::out(&history::patch(&patch, args.stat)),
        (Err(_), Some(Ok((_, other)))) => return compare(&other, &dir, &args),
        (Err(error), _) => return Err(error),
    }
    Ok(Exit::Done)
}

fn compare(first: &RunDir, second: &RunDir, args: &DiffArgs) -> Result<Exit, Error> {
    let runs = [Status::read(first)?, Status::read(second)?];
    // How they ended and what they cost is worth knowing even without their files.
    let patch = changes_between(first, second).map_err(|error| error.in_full());
    if args.look.output.json {
        let (files, text) = patch.as_ref().ok().map(|it| (&it.files, &it.text)).unzip();
        let note = patch.as_ref().err();
        show::json(&json!({ "runs": runs, "files": files, "patch": text, "note": note }));
    } else {
        show::out(&history::comparison(&runs));
        match patch {
            Ok(patch) => show::out(&history::patch(&patch, args.stat)),
            Err(why) => show::note(&format!("their files are not compared: {why}")),
        }
    }
    Ok(Exit::Done)
}
