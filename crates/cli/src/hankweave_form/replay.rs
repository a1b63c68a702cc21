//! `--replay`.

use std::path::Path;

use lanework_runtime::{Error, Replaying, Request, Surroundings};
use lanework_workflow::Requirements;

use crate::args::SteerArgs;
use crate::commands::source;
use crate::{Exit, show};

/// `asked` is the rest of the command line. Its hank stands in for the recorded one if it `is_named`.
pub async fn play(
    around: &Surroundings,
    execution: &Path,
    mut asked: Request,
    is_named: bool,
    steer: &SteerArgs,
) -> Result<Exit, Error> {
    let scratch = tempfile::TempDir::with_prefix("lanework-replay-")
        .map_err(Error::io("make a folder in", &std::env::temp_dir()))?;
    let Replaying { mut request, around: there, hank_digest } =
        lanework_runtime::replay(around, execution, scratch.path())?;
    if is_named {
        source::to_inspect(around, &mut asked)?;
        request.workflow = around.cwd.join(&asked.workflow);
    } else if !request.workflow.is_file() {
        let problem = format!("the execution's hank {} is gone", request.workflow.display());
        return Err(Error::refused(problem, "name it: lanework HANK.json --replay DIR"));
    }
    if asked.flags.overrides.output_dir.take().is_some() {
        show::note("--output has no effect: a replay makes no files");
    }
    if asked.data.is_some() {
        show::note("the data has no effect: a replay reads none");
    }
    request.flags = asked.flags.over(request.flags);
    request.flags.copy_data = false;

    let (overrides, env) = (&request.flags.overrides, there.environment(&there.cwd));
    let loaded = lanework_workflow::load(&request.workflow, overrides, &env, Requirements::Warn);
    if loaded.is_ok_and(|loaded| loaded.workflow.digest != hank_digest) {
        show::note("the hank has changed since, so the replay may take another path");
    }
    super::run(&there, request, steer).await
}
