//! `review`: one blind review, as JSON.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use lanework_herald::Recipients;
use lanework_runtime::{Error, ReviewRequest, Reviewed, Runner, Subject, Surroundings, Verdict};
use lanework_types::text;

use super::drive;
use crate::args::AgentArgs;
use crate::heralding::Heralding;
use crate::{Exit, show};

#[derive(Args)]
#[command(after_help = format!(
    "Exit codes: 0 pass; 1 fail; 2 no verdict. A diff that is empty, or over {} characters, is refused.",
    show::count(lanework_runtime::MAX_DIFF_CHARS as u64)
))]
pub struct ReviewArgs {
    /// What the change is measured from [default: HEAD, or with --head its parent]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Review this patch in place of the working tree; `-` is standard input
    #[arg(long, value_name = "FILE", conflicts_with = "head")]
    patch: Option<PathBuf>,
    /// Review this commit in place of the working tree
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// What the change is meant to do; `-` is standard input
    #[arg(long, value_name = "FILE")]
    brief: Option<PathBuf>,
    /// The model that reviews. Several make a panel [default: the reviewer role's]
    #[arg(short, long)]
    model: Vec<String>,
    #[command(flatten)]
    agent: AgentArgs,
    /// A review never prompts and is never resumed, so these change nothing.
    #[arg(long, hide = true)]
    headless: bool,
    #[arg(long, hide = true)]
    unattended: bool,
    #[arg(long, hide = true)]
    start_new: bool,
}

pub async fn review(around: &Surroundings, args: ReviewArgs) -> Exit {
    let reviewed = carry_out(around, args).await.unwrap_or_else(|error| {
        show::failure(&error);
        Reviewed { error: Some(error.in_full()), ..Reviewed::default() }
    });
    show::json(&reviewed);
    reviewed.warning.iter().for_each(|warning| show::note(warning));
    if let Some(error) = reviewed.error.as_ref().filter(|_| !reviewed.reviewers.is_empty()) {
        show::note(&format!("there is no verdict: {error}"));
    }
    match (reviewed.signal, reviewed.verdict) {
        (Some(signal), _) => Exit::Signal(signal),
        (_, Some(Verdict::Pass)) => Exit::Done,
        (_, Some(Verdict::Fail)) => Exit::Failed,
        (_, None) => Exit::NoVerdict,
    }
}

async fn carry_out(around: &Surroundings, args: ReviewArgs) -> Result<Reviewed, Error> {
    if [&args.patch, &args.brief].iter().all(|path| path.as_deref() == Some(Path::new("-"))) {
        return Err(Error::refused(
            "--patch and --brief cannot both be standard input",
            "put one in a file",
        ));
    }
    let subject = match (&args.patch, args.head) {
        (Some(path), _) => Subject::Patch(read(path)?),
        (None, Some(revision)) => Subject::Revision(revision),
        (None, None) => Subject::WorkingTree,
    };
    let brief = args.brief.as_deref().map(read).transpose()?.unwrap_or_default();
    let brief = text::decode(&brief)
        .map_err(|_| Error::refused("the brief is not text", "save it as UTF-8"))?;
    let flags = args.agent.flags(&around.cwd);
    let request = ReviewRequest { base: args.base, subject, brief, models: args.model, flags };
    let halts = drive::halts()?;
    // Its caller is waiting for the verdict, so it has a trace but no notices.
    let traced = async |runner: Runner| {
        let nobody = Recipients::default();
        let mut herald = Heralding::new(around, runner.dir(), runner.launch(), &nobody);
        let result = runner.run(&mut [&mut herald], halts).await.0;
        herald.finish(None).await;
        result
    };
    lanework_runtime::review_through(around, request, traced).await
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    if path != Path::new("-") {
        return std::fs::read(path).map_err(Error::io("read", path));
    }
    let mut bytes = Vec::new();
    std::io::stdin()
        .read_to_end(&mut bytes)
        .map_err(Error::io("read", Path::new("standard input")))?;
    Ok(bytes)
}
