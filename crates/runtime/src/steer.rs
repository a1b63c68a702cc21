//! Steering a run from outside its runtime.

use lanework_engine::{Halt, Node, Question};

use crate::journal::{Letter, post};
use crate::{Error, Reader, RunDir};

/// Closes a question at once, whether or not the run is live, and returns the answer as recorded.
///
/// `id` is the runtime id of the step that asks, or its plain id if only one run of it is asking.
pub fn answer(dir: &RunDir, id: &str, text: &str) -> Result<String, Error> {
    let state = Reader::folded(dir)?.into_answered()?;
    let open: Vec<(&Node, &Question)> =
        state.open_nodes().filter_map(|node| Some((node, node.open_question()?))).collect();
    let runs_of_step: Vec<_> = open.iter().filter(|(node, _)| node.step_id() == Some(id)).collect();
    let only_run = runs_of_step.first().copied().filter(|_| runs_of_step.len() == 1);
    let Some((node, question)) = open.iter().find(|(node, _)| node.label == id).or(only_run) else {
        let ids: Vec<&str> = open.iter().map(|(node, _)| node.label.as_str()).take(20).collect();
        let fix = if ids.is_empty() {
            "none is open; see `lanework status`".into()
        } else {
            format!("name one of: {}", ids.join(", "))
        };
        return Err(Error::refused(format!("there is no open question `{id}`"), fix));
    };
    let answer = interpret(question, text)?;
    match post(
        &dir.journal(),
        &Letter::Answer { node: node.id, attempts: node.question_number(), answer: answer.clone() },
    )? {
        true => Ok(answer),
        false => Err(Error::refused(
            format!("`{id}` has just been answered by someone else"),
            "see `lanework logs`",
        )),
    }
}

/// Asks the run's runtime to halt. False if it has none.
pub fn request_halt(dir: &RunDir, halt: Halt) -> Result<bool, Error> {
    Ok(dir.is_live() && post(&dir.journal(), &Letter::Halt(halt))?)
}

/// The answer that `text` means: no text is the default, and a choice may be in any case.
fn interpret(question: &Question, text: &str) -> Result<String, Error> {
    let (Question { choices, default, .. }, trimmed) = (question, text.trim());
    let chosen = choices.iter().find(|choice| *choice == trimmed);
    match (
        chosen.or_else(|| {
            choices.iter().find(|choice| choice.to_lowercase() == trimmed.to_lowercase())
        }),
        default,
    ) {
        (Some(choice), _) => Ok(choice.clone()),
        (None, Some(default)) if trimmed.is_empty() => Ok(default.clone()),
        _ if !choices.is_empty() => Err(Error::refused(
            format!("`{trimmed}` is not a choice"),
            format!("answer one of: {}", choices.join(", ")),
        )),
        _ if trimmed.is_empty() => Err(Error::refused(
            "the answer is empty, and this question has no default",
            "give some text",
        )),
        _ => Ok(text.to_owned()),
    }
}
