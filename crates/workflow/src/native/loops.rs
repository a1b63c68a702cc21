//! Warns of loops that load, but cannot do what their author meant.

use super::File;
use super::keys::Kind;
use super::outline::{At, Outline};
use super::texts::Scanned;
use crate::Severity;
use crate::template::scan::Mention;
use crate::wording::quote;

pub(super) fn check(file: &File, text: &Scanned) {
    let (report, outline) = (file.loader.report, &file.outline);
    let Some(repeated) = outline.nearest(text.at, Kind::Loop) else { return };
    let warn = |mention: &Mention, message: String, fix: &str| {
        if report.keeps(Severity::Warning) {
            report.warn(text.origin.site(report, &mention.span), message, fix);
        }
    };
    if let Some(mention) = unguarded_previous(outline, text, repeated) {
        let message = "`previous` is none in the first iteration, so this fails there".to_owned();
        warn(mention, message, "test for it first, as in `{% if previous %}` or `previous and …`");
    }
    for mention in text.mentions.iter().filter(|_| text.at == At::Until(repeated)) {
        if let Some(id) = fatal_command(outline, mention, repeated).map(quote) {
            let message = format!("a failure of {id} aborts the loop before `until` can repeat it");
            warn(mention, message, &format!("give {id} `onFailure: ignore`"));
        }
    }
}

/// Whether `text` can tell a loop's first iteration from the others.
pub(super) fn guards(text: &Scanned) -> bool {
    text.mentions.iter().any(|it| match (it.name.as_str(), it.path.len()) {
        ("iteration", _) | ("previous", 0) => true,
        ("previous", 1) => it.may_be_undefined,
        _ => false,
    })
}

/// The first `previous.ID` in `text`, unless something keeps it from the first iteration.
fn unguarded_previous<'t>(
    outline: &Outline,
    text: &'t Scanned,
    repeated: usize,
) -> Option<&'t Mention> {
    let (At::Start(step) | At::Result(step) | At::Task(step) | At::Until(step)) = text.at else {
        return None;
    };
    let mut inside = up_to(outline, step, repeated);
    if guards(text) || inside.any(|it| outline.nodes[it].is_guarded) {
        return None;
    }
    text.mentions.iter().filter(|it| it.name == "previous").find(|it| {
        target(outline, it).is_some_and(|step| outline.hides_previous(step, repeated).is_none())
    })
}

/// The id of the `run` step whose outcome `mention` reads, if its failure ends the loop `repeated`.
fn fatal_command<'o>(outline: &'o Outline, mention: &Mention, repeated: usize) -> Option<&'o str> {
    let step = target(outline, mention).filter(|_| mention.name == "steps")?;
    let node = &outline.nodes[step];
    let is_fatal = node.kind == Some(Kind::Run)
        && matches!(mention.path.get(1)?.key.as_deref()?, "ok" | "exit")
        && outline.hides_previous(step, repeated).is_none()
        && !up_to(outline, step, repeated).any(|it| outline.nodes[it].may_ignore_failure);
    is_fatal.then_some(&node.id)
}

fn target(outline: &Outline, mention: &Mention) -> Option<usize> {
    outline.position(mention.path.first()?.key.as_deref()?)
}

/// `step` and the steps that hold it, as far as they are inside `outer`.
fn up_to(outline: &Outline, step: usize, outer: usize) -> impl Iterator<Item = usize> {
    std::iter::once(step).chain(outline.above(step)).take_while(move |&it| it != outer)
}
