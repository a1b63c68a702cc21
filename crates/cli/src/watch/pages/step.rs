//! One step: its result, prompt, transcript or diff.

use lanework_views::{Call, CallKind, Excerpt, NodeState, StepDetail};

use super::{diff, question, time_and_cost, transcript};
use crate::watch::feed::StepPart;
use crate::watch::place::{Link, Place};
use crate::watch::sheet::Sheet;
use crate::watch::theme::{self, ACCENT, BAD, FAINT, PLAIN, STRONG, WARN};

pub fn step(sheet: &mut Sheet, step: &StepDetail, part: &StepPart, place: &Place, in_detail: bool) {
    let mut right = vec!["  ".into(), theme::node(step.state).badge()];
    right.extend(time_and_cost(step.elapsed_ms, step.cost));
    let model = step.model.as_ref().map(|model| format!(" · {model}")).unwrap_or_default();
    sheet.columns(vec![], &format!("{}{model}", step.id), STRONG, right);
    sheet.gap();
    let blank = sheet.rows.len();
    match part {
        StepPart::Result => result(sheet, step),
        StepPart::Prompt => calls(sheet, step, prompt),
        StepPart::Transcript(page) => transcript::entries(sheet, page, place, in_detail),
        StepPart::Diff(changes) => diff::diff(sheet, changes),
    }
    if sheet.rows.len() == blank {
        let yet = if step.state == NodeState::Running { " yet" } else { "" };
        sheet.prose(0, &format!("This step has none{yet}."), FAINT);
    }
}

fn result(sheet: &mut Sheet, step: &StepDetail) {
    let style = if step.state == NodeState::Failed { BAD } else { WARN };
    step.note.iter().for_each(|note| sheet.prose(0, note, style));
    match &step.question {
        Some(asked) if step.state == NodeState::Waiting => question(sheet, asked),
        Some(asked) => sheet.markdown(0, &asked.text),
        None => {}
    }
    if let Some(answer) = &step.answer {
        sheet.heading("Answer", PLAIN, "");
        sheet.prose(0, answer, PLAIN);
    }
    step.wrote.iter().for_each(|path| sheet.prose(0, &format!("Wrote {path}"), PLAIN));
    section(sheet, "Value", &step.value);
    calls(sheet, step, |sheet, call| {
        let failure = call.failure.as_ref().filter(|_| step.calls.total() > 1);
        failure.into_iter().for_each(|failure| sheet.prose(0, failure, BAD));
        call.text.iter().for_each(|text| sheet.markdown(0, text));
        section(sheet, "Result", &call.result);
        call.exit.iter().for_each(|exit| sheet.prose(0, &format!("Ended with {exit}"), FAINT));
        if let Some(log) = &call.log {
            sheet.prose(0, "All that it printed", ACCENT);
            sheet.link(Link::output(log));
        }
        section(sheet, "Standard output", &call.stdout);
        section(sheet, "Standard error", &call.stderr);
    });
}

fn prompt(sheet: &mut Sheet, call: &Call) {
    call.command.iter().for_each(|command| sheet.hanging(vec!["$ ".into()], command, PLAIN));
    call.prompt_note.iter().for_each(|note| sheet.prose(0, note, FAINT));
    for (title, text) in [("", &call.prompt), ("System prompt", &call.system_prompt)] {
        let Some(Excerpt { text, cut }) = text else { continue };
        if !title.is_empty() {
            sheet.heading(title, PLAIN, "");
        }
        sheet.prose(0, text, PLAIN);
        sheet.cut_short(0, *cut);
    }
}

/// The latest first.
fn calls(sheet: &mut Sheet, step: &StepDetail, show: impl Fn(&mut Sheet, &Call)) {
    for call in step.calls.items.iter().rev() {
        if step.calls.total() > 1 {
            let why = match call.kind {
                CallKind::Prompt | CallKind::Command => "",
                CallKind::Continuation => ", continued",
                CallKind::Repair => ", to repair its result",
            };
            let note = format!("attempt {}{why} · {}", call.attempt, theme::node(call.state).word);
            sheet.heading(&format!("Call {}", call.number), ACCENT, &note);
        }
        show(sheet, call);
    }
    sheet.left_out(0, step.calls.left_out);
}

fn section(sheet: &mut Sheet, title: &str, text: &Option<Excerpt>) {
    if let Some(text) = text.as_ref().filter(|it| !it.text.trim().is_empty()) {
        sheet.heading(title, PLAIN, "");
        sheet.quote(0, text, PLAIN, usize::MAX);
    }
}
