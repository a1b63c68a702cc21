//! Steering a run from a face that must not own it.

use lanework_engine::Halt;
use lanework_runtime::{
    Card, Detached, Error, RunDir, RunState, Surroundings, detach, request_halt,
};
use lanework_types::Usd;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{NeedKind, Overview};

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
        /// A cap on what the fork spends. By default it has this run's.
        max_cost_usd: Option<f64>,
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
            if *max_time_s == Some(0) {
                return Err(Error::refused(
                    "`max_time_s` is 0",
                    "give a number of seconds above 0",
                ));
            }
            let cost = cap(*max_cost_usd)?;
            check_resumable(dir, *max_cost_usd)?;
            let time = max_time_s.map(|seconds| format!("--max-time={seconds}"));
            ("resume", cost.into_iter().chain(time).collect(), "The run goes on.")
        }
        Control::Fork { step, again, max_cost_usd } => {
            let side = if *again { "before" } else { "at" };
            (
                "fork",
                [format!("--{side}={step}")]
                    .into_iter()
                    .chain(cap(*max_cost_usd)?)
                    .collect::<Vec<_>>(),
                "The fork has started.",
            )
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

fn cap(usd: Option<f64>) -> Result<Option<String>, Error> {
    match usd {
        Some(usd) if usd <= 0.0 => {
            Err(Error::refused(format!("a cap of {usd} allows nothing"), "give dollars above 0"))
        }
        usd => Ok(usd.map(|usd| format!("--max-cost={usd}"))),
    }
}

/// A session would begin even with nothing that it could do, and that would be told as going on.
fn check_resumable(dir: &RunDir, new_cap: Option<f64>) -> Result<(), Error> {
    let Overview { state, headline, needs, .. } = Overview::read(dir)?;
    let (spent, cap) = (headline.cost.0.usd, new_cap.map(Usd::new).or(headline.max_cost_usd));
    let has_run_out = needs.items.iter().any(|need| need.kind == NeedKind::Budget);
    match (state, cap) {
        (RunState::Running, _) => {
            Err(Error::refused("the run is live", "wait until it has paused or stopped"))
        }
        (RunState::Done, _) => {
            Err(Error::refused("the run is done", "fork it to go on from one of its steps"))
        }
        // One that died may still have paid work to land.
        (_, Some(cap)) if cap <= spent && (new_cap.is_some() || has_run_out) => {
            Err(Error::refused(
                format!("the run has spent {spent}, and its cap would be {cap}"),
                "resume it with a higher cap",
            ))
        }
        _ => Ok(()),
    }
}

/// The error that a `lanework` process printed before it gave up.
pub fn refusal(output: &str) -> Error {
    let said = output.trim();
    let (problem, fix) = said.rsplit_once("\n  fix: ").unwrap_or((said, "put that right first"));
    Error::refused(problem.strip_prefix("error: ").unwrap_or(problem), fix)
}
