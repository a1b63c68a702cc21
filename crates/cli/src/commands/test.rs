//! `test`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use console::style;
use lanework_cases::{CaseError, CaseResult, Miss, Suite};
use lanework_runtime::{Error, Surroundings};
use serde_json::json;

use crate::args::JsonArg;
use crate::{Exit, show};

#[derive(Args)]
pub struct TestArgs {
    /// Folders to look through for case.yaml and NAME.case.yaml, or such files
    #[arg(value_name = "DIR", default_value = ".")]
    places: Vec<PathBuf>,
    /// Play only the cases whose path contains this
    #[arg(short = 'k', long, value_name = "TEXT")]
    filter: Option<String>,
    /// How many cases are played at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    output: JsonArg,
}

pub async fn test(around: &Surroundings, args: TestArgs) -> Result<Exit, Error> {
    let suite = Suite::find(&around.cwd, &args.places, args.filter.as_deref())?;
    let binary = std::env::current_exe().map_err(Error::io("find", Path::new("lanework")))?;
    let jobs = args.jobs.or(std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
    let results = suite.play(around, &binary, jobs, |result| {
        if !args.output.json {
            show::out(&account(result));
        }
    });
    let passed = results.iter().filter(|result| result.passed).count();
    let failed = results.len() - passed;
    if args.output.json {
        show::json(
            &json!({ "ok": failed == 0, "passed": passed, "failed": failed, "cases": results }),
        );
    } else {
        show::out(&format!("\n{passed} passed, {failed} failed.\n"));
    }
    Ok(if failed == 0 { Exit::Done } else { Exit::Failed })
}

fn account(result: &CaseResult) -> String {
    const MARGIN: &str = "                ";
    let verdict = if result.passed { style("ok  ").green() } else { style("FAIL").red() };
    let (case, took) = (show::path(&result.case), show::duration(result.elapsed_ms));
    let mut lines = vec![format!("{verdict}  {case} ({took})")];
    if let Some(CaseError { problem, fix }) = &result.error {
        lines.push(show::quoted(problem, MARGIN));
        lines.extend(fix.as_deref().map(show::sentence));
    }
    for Miss { what, expected, actual, diff } in &result.misses {
        lines.push(show::safe(what));
        match diff {
            Some(diff) => lines.push(format!("  | {}", show::quoted(diff, "        "))),
            None => lines.extend([
                format!("  expected  {}", show::quoted(expected, MARGIN)),
                format!("  actual    {}", show::quoted(actual, MARGIN)),
            ]),
        }
    }
    let kept = result.scratch.as_deref().map(show::path);
    lines
        .extend(kept.map(|folder| format!("Its project, run and output.log are kept in {folder}")));
    lines.join("\n      ") + "\n"
}
