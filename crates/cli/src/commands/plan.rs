//! `plan`: the bundled workflow of that name, with flags for its inputs.

use clap::Args;
use lanework_runtime::{Error, Placement, Request, Surroundings};

use super::{bundled, run};
use crate::Exit;
use crate::args::SteerArgs;

/// Leaves room for the widest characters in a file name's 255 bytes.
const MAX_NAME_CHARS: usize = 60;

/// Steering flags for fields that only hanks commonly have, and this workflow does not.
const IRRELEVANT: [&str; 3] = ["output", "overwrite_output", "ignore_rig_failures"];

#[derive(Args)]
#[command(mut_args = |arg| match IRRELEVANT.contains(&arg.get_id().as_str()) {
    true => arg.hide(true),
    false => arg,
})]
pub struct PlanArgs {
    /// What to plan, in as many words as it takes
    #[arg(value_parser = task)]
    task: String,
    /// Keep the record in tasks/NAME [default: the task's first words]
    #[arg(long, value_parser = name)]
    name: Option<String>,
    /// The model that reviews the plan [default: fable]
    #[arg(long, value_name = "MODEL")]
    arbiter: Option<String>,
    /// The most rounds of review, unless you agree to more [default: 3]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    rounds: Option<u32>,
    /// Review the plan yourself, by writing `> NOTE:` lines in it
    #[arg(long, conflicts_with_all = ["unattended", "arbiter", "rounds"])]
    notes: bool,
    /// Begin a new run even if there is one to resume
    #[arg(short = 'n', long, visible_alias = "new")]
    start_new: bool,
    #[command(flatten)]
    steer: SteerArgs,
}

pub async fn plan(around: &Surroundings, args: PlanArgs) -> Result<Exit, Error> {
    let inputs = [
        ("task", Some(args.task)),
        ("name", args.name),
        ("rounds", args.rounds.map(|rounds| rounds.to_string())),
        ("notes", args.notes.then(|| true.to_string())),
    ];
    let mut flags = args.steer.flags(&around.cwd);
    flags.overrides.inputs =
        inputs.into_iter().filter_map(|(input, value)| Some((input.into(), value?))).collect();
    flags.overrides.role_models.extend(args.arbiter.map(|model| ("arbiter".into(), model)));
    let request = Request {
        workflow: bundled::PLAN.unpack(&around.home()?)?,
        data: None,
        flags,
        placement: Placement { start_new: args.start_new, ..Placement::default() },
    };
    run::start(around, request, &args.steer).await
}

fn task(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("say what to plan, such as \"Add a cache for lookups\""),
        task => Ok(task.into()),
    }
}

/// The name becomes one folder, and part of a glob.
fn name(text: &str) -> Result<String, String> {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
        && text.chars().count() <= MAX_NAME_CHARS;
    is_plain.then(|| text.into()).ok_or_else(|| {
        format!(
            "use up to {MAX_NAME_CHARS} letters, digits, `-`, `_` and `.`, starting with a letter \
             or digit, such as lookup-cache"
        )
    })
}
