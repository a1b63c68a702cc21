//! `settings.act`, with which a sentinel in a native workflow stops its step or has a person asked.

use super::config::Checked;
use crate::document::{Field, Shape};
use crate::template::scan::{Form, scan};
use crate::wording::quote;

/// These come once the attempt has its verdict.
const TOO_LATE: [&str; 2] = ["codon.completed", "state.snapshot"];

pub(super) fn check(field: Field) -> Option<()> {
    let act = field.object(Shape::strict(&["if", "then", "say"]))?;
    act.require("if", "\"output.risk == 'high'\"").and_then(|it| over_output(it, Form::Condition));
    act.require("then", "\"ask\"").and_then(|then| then.word(&["stop", "ask"]));
    act.read("say", |say| over_output(say, Form::Template))
}

/// What `act` needs of the sentinel that it is for.
pub(super) fn check_fit(field: Field, sentinel: &Checked) {
    if !sentinel.is_structured {
        let fix =
            "give the sentinel a `structuredOutput`, since a decision is never read from prose";
        field.error("`act` has no structured output to test", fix);
    }
    let is_too_late = |kind: &serde_json::Value| TOO_LATE.iter().any(|late| kind == late);
    let trigger = &sentinel.json["trigger"];
    let never_in_time = match (trigger["on"].as_array(), trigger["pattern"].as_array()) {
        (Some(types), _) => types.iter().all(is_too_late),
        (_, pattern) => pattern.into_iter().flatten().any(|step| is_too_late(&step["type"])),
    };
    if never_in_time {
        let fix = "watch `assistant.action` or `tool.result`: the step waits for their last batch";
        field.error("this sentinel fires only after its step has ended, too late to act", fix);
    }
}

fn over_output(field: Field, form: Form) -> Option<()> {
    let source = field.non_empty_text()?;
    let (found, report) = (scan(source, form), field.report);
    for fault in found.faults {
        report.error(report.within(field.site, source, &fault.span), fault.message, fault.fix);
    }
    for unknown in found.mentions.iter().filter(|mention| mention.name != "output") {
        let message = format!("{} is not known here", quote(&unknown.name));
        let fix = "use `output`, which is the sentinel's answer";
        report.error(report.within(field.site, source, &unknown.span), message, fix);
    }
    Some(())
}
