//! `plan`: the bundled workflow of that name, with flags for its inputs.

use clap::Args;
use lanework_runtime::{Error, Surroundings};

use super::{bundled, run, unused};
use crate::args::{BundledArgs, hide_hank_flags};
use crate::{Exit, show};

/// Leaves room for the widest characters in a file name's 255 bytes.
const MAX_NAME_CHARS: usize = 60;

#[derive(Args)]
#[command(mut_args = hide_hank_flags)]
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
    /// Ask nothing, then split the plan into tickets and build them in lanes
    #[arg(long, conflicts_with = "notes")]
    implement: bool,
    #[command(flatten)]
    common: BundledArgs,
}

pub async fn plan(around: &Surroundings, args: PlanArgs) -> Result<Exit, Error> {
    let inputs = [
        ("task", Some(args.task)),
        ("name", args.name),
        ("rounds", args.rounds.map(|rounds| rounds.to_string())),
        ("notes", args.notes.then(|| true.to_string())),
        ("implement", args.implement.then(|| true.to_string())),
    ];
    let mut request = args.common.request(around, &bundled::PLAN, inputs)?;
    if !args.implement
        && let Some(note) = unused::by_a_plan_alone(&request.flags.overrides.tasks)
    {
        show::note(&note);
    }
    request.flags.unattended |= args.implement;
    request.flags.overrides.role_models.extend(args.arbiter.map(|model| ("arbiter".into(), model)));
    run::start(around, request, &args.common.steer, &args.common.dry, run::GoAhead::Ask).await
}

pub(super) fn task(text: &str) -> Result<String, &'static str> {
    match text.trim() {
        "" => Err("say what you want, such as \"Add a cache for lookups\""),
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
