//! What is printed as a session ends: how the run stands, and how to go on.

use console::style;
use lanework_engine::{Ending, Halt, Overrun};
use lanework_runtime::{Status, StepState, StepStatus};
use lanework_types::FailureKind;

use super::summary::{body, resume, steps, total};
use super::{plural, quoted, safe, sentence, wrapped};

pub fn account(status: &Status, ending: Option<&Ending>) -> String {
    let (reason, resume) = (status.reason.as_deref().unwrap_or_default(), resume(status));
    let held = |word: &str| style(word.to_owned()).yellow().bold();
    if status.replayed {
        let verdict = match ending {
            Some(Ending::Done) => "Replay done.".into(),
            _ => format!("{} {}", held("The replay ends here."), quoted(reason, "")),
        };
        return format!("\n{}\n{}\n{verdict}\n", steps(status), total(status));
    }
    let verdict = match ending {
        Some(Ending::Done) => done(status),
        Some(Ending::Failed { step, failure }) => {
            let next = match status
                .steps
                .iter()
                .find(|failed| failed.id == *step)
                .and_then(|failed| failed.kind)
            {
                Some("stop") => format!(
                    "To try it all again, repeat the command with --start-new. To test only this step again: {resume}"
                ),
                _ if failure.kind == FailureKind::Budget => {
                    format!("Once that budget is raised: {resume}")
                }
                _ => format!("Once that is mended: {resume}"),
            };
            format!("{} {}\n{next}", style("Failed.").red().bold(), quoted(reason, ""))
        }
        Some(Ending::OutOfBudget(exceeded)) => {
            let flag = if let Overrun::Time { .. } = exceeded.overrun {
                "--max-time SECONDS"
            } else {
                "--max-cost USD"
            };
            let stands =
                status.steps.iter().rfind(|step| step.cut_short && step.state == StepState::Done);
            let stands = stands.map(|step| {
                format!(
                    " {} was cut short but counts as complete, so it will not run again.",
                    safe(&step.id)
                )
            });
            format!(
                "{} {}.{}\nTo go on with a higher total: {resume} {flag}",
                held("Stopped with work left."),
                sentence(reason),
                stands.unwrap_or_default()
            )
        }
        Some(Ending::Waiting) => {
            format!("{} Once it has one: {resume}", held("Waiting for an answer."))
        }
        Some(ending @ Ending::NeedsPerson(_)) => {
            let cap = if ending.is_short_of_money() { " --max-cost USD" } else { "" };
            format!(
                "{} {}\nTo go on: {resume}{cap}",
                held("A person is needed."),
                quoted(reason, "")
            )
        }
        Some(Ending::Halted(Halt::Pause | Halt::Drain)) => {
            let why = Some(reason).filter(|reason| !reason.starts_with("it was"));
            let why = why.map(|why| format!(" {}.", sentence(why))).unwrap_or_default();
            format!("{}{why} To go on: {resume}", held("Paused."))
        }
        Some(Ending::Halted(Halt::Stop)) => format!("{} To go on: {resume}", held("Stopped.")),
        Some(Ending::Halted(Halt::Signal(_))) | None => {
            format!("{} To go on: {resume}", held("Interrupted."))
        }
    };
    let failed = status
        .steps
        .iter()
        .filter(|step| step.state == StepState::Failed && !step.interrupted && !step.ignored);
    let also = match (failed.count(), ending) {
        (0, _) | (_, Some(Ending::Done)) | (1, Some(Ending::Failed { .. })) => String::new(),
        (count, _) => {
            format!("{} failed in all, and will run again: see above.\n", plural(count, "step"))
        }
    };
    format!("\n{}\n{verdict}\n{also}", body(status))
}

fn done(status: &Status) -> String {
    let word = style(if status.rehearsed { "Rehearsal done." } else { "Done." }).green().bold();
    let message = status
        .message
        .as_ref()
        .map(|message| format!(" {}", quoted(&wrapped(message), "")))
        .unwrap_or_default();
    // A command that is allowed to fail is usually a test, whose failure the workflow answers itself.
    let is_troubled = |step: &&StepStatus| {
        let went_wrong =
            step.cut_short || (step.state == StepState::Failed && step.model.is_some());
        went_wrong && step.task.is_none()
    };
    match status.steps.iter().filter(is_troubled).count() {
        0 => format!("{word}{message}"),
        troubled => format!(
            "{word}{message} But {} failed, was skipped or was cut short: see above.",
            plural(troubled, "step")
        ),
    }
}
