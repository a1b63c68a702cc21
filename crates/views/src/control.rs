//! Steering a run from a face that must not own it.

use lanework_engine::Halt;
use lanework_runtime::{Card, Detached, Error, RunDir, Surroundings, detach, request_halt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What to do with a run.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Control {
    /// Let the running steps finish, and start no others.
    Pause {},
    /// Finish the work in hand, and begin no more.
    Drain {},
    /// End the running agents now.
    Stop {},
    /// Go on, in a process of its own.
    Resume {
        /// A new cap on all that the run spends.
        max_cost_usd: Option<f64>,
        /// A new cap on the time for which the run is live.
        max_time_s: Option<u64>,
    },
    /// Start a new run from one of this run's steps, in a process of its own.
    Fork {
        step: String,
        /// Run that step again, instead of starting just after it.
        #[serde(default)]
        again: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Controlled {
    /// The run to look at now. After a fork it is the new one.
    pub run: String,
    pub message: String,
}

/// Returns once a halt is posted or a session has begun, and waits for neither to end.
pub async fn control(
    around: &Surroundings,
    card: &Card,
    dir: &RunDir,
    order: &Control,
) -> Result<Controlled, Error> {
    let halt = |halt, what: &str| match request_halt(dir, halt)? {
        true => Ok(Controlled { run: card.id.clone(), message: format!("The run {what}.") }),
        false => Err(Error::refused(
            format!("run {} is not live", card.id),
            "there is nothing to halt; resume it to go on",
        )),
    };
    let (command, flags, what) = match order {
        Control::Pause {} => return halt(Halt::Pause, "pauses once its running steps finish"),
        Control::Drain {} => return halt(Halt::Drain, "pauses once the work in hand is finished"),
        Control::Stop {} => return halt(Halt::Stop, "is stopping"),
        Control::Resume { max_cost_usd, max_time_s } => {
            let cost = max_cost_usd.map(|usd| format!("--max-cost={usd}"));
            let time = max_time_s.map(|seconds| format!("--max-time={seconds}"));
            ("resume", cost.into_iter().chain(time).collect(), "The run goes on.")
        }
        Control::Fork { step, again } => {
            let side = if *again { "before" } else { "at" };
            ("fork", vec![format!("--{side}={step}")], "The fork has started.")
        }
    };
    let args = [command.into(), format!("--run={}", card.id), "--detach".into()];
    // A run that works in a folder of its own outlives the one that it was started from.
    let cwd = if card.cwd.is_dir() { &card.cwd } else { dir.root() };
    match detach(around, cwd, args.into_iter().chain(flags)).await? {
        Detached::Running { run, .. } => Ok(Controlled { run, message: what.into() }),
        Detached::Ended { succeeded: true, output } => {
            Ok(Controlled { run: card.id.clone(), message: output.trim().into() })
        }
        Detached::Ended { output, .. } => Err(refusal(&output)),
    }
}

/// The error that a `lanework` process printed before it gave up.
pub fn refusal(output: &str) -> Error {
    let said = output.trim();
    let (problem, fix) = said.rsplit_once("\n  fix: ").unwrap_or((said, "put that right first"));
    Error::refused(problem.strip_prefix("error: ").unwrap_or(problem), fix)
}
