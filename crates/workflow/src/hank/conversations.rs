//! A codon that continues a conversation needs one before it that can be continued.

use lanework_models::Model;

use super::items::Item;
use crate::report::Report;
use crate::wording::quote;
use crate::{OnFailure, Severity, Until};

const MODE: &str = "continuationMode";
const START_FRESH: &str = "set `continuationMode` to `fresh`";

pub(super) fn check(report: &Report, items: &[Item]) {
    let mut previous = None;
    for item in items {
        let opening = item.children().first().unwrap_or(item);
        if continues(opening) {
            match previous {
                None => {
                    let message = "`continue-previous` has no conversation to continue here";
                    report.warn(opening.site(MODE), message, START_FRESH);
                }
                Some(previous) if item.codon().is_some() => check_top_level(report, previous, item),
                Some(previous) => {
                    check_model(report, Severity::Warning, last_codon(previous), opening)
                }
            }
        }
        check_loop(report, item);
        previous = Some(item);
    }
}

fn continues(item: &Item) -> bool {
    item.codon().is_some_and(|codon| codon.continues == Some(true))
}

fn last_codon<'i, 'a>(item: &'i Item<'a>) -> &'i Item<'a> {
    item.children().last().unwrap_or(item)
}

fn check_top_level(report: &Report, previous: &Item, item: &Item) {
    let last = last_codon(previous);
    let Some(before) = last.codon() else { return };
    let site = item.site(MODE);
    check_model(report, Severity::Error, last, item);
    let full_after = match previous.until() {
        Some(Until::ContextExceeded) => Some(previous),
        _ => before.exhausts.then_some(last),
    };
    if let Some(filler) = full_after {
        let message = format!(
            "`continue-previous` follows {}, which runs until its context is full",
            filler.label()
        );
        return report.error(site, message, START_FRESH);
    }
    if before.lacks_checkpoints {
        let message =
            format!("`continue-previous` follows {}, which checkpoints no files", last.label());
        let fix = "add `checkpointedFiles` there, so that a resumed run has the files it spoke of";
        report.warn(site, message, fix);
    }
    if previous.codon().is_some() && before.on_failure == Some(OnFailure::Ignore) {
        let message = format!(
            "`continue-previous` follows {}, whose ignored failure would leave nothing to continue",
            last.label()
        );
        report.warn(site, message, format!("{START_FRESH}, or change that codon's `onFailure`"));
    }
}

fn check_loop(report: &Report, item: &Item) {
    let codons = item.children();
    for (previous, codon) in codons.iter().zip(codons.iter().skip(1)) {
        if continues(codon) {
            check_model(report, Severity::Error, previous, codon);
        }
    }
    if let [first, .., last] = codons
        && continues(first)
        && item.until() != Some(&Until::Iterations(1))
    {
        check_model(report, Severity::Warning, last, first);
    }
    if item.until() == Some(&Until::ContextExceeded) {
        for codon in codons.iter().filter(|c| c.codon().is_some_and(|c| c.continues == Some(false)))
        {
            let message = "a `fresh` codon empties the context that this loop waits to fill";
            let fix = "use `continue-previous`, or end the loop with an `iterationLimit`";
            report.error(codon.site(MODE), message, fix);
        }
    }
}

fn check_model(report: &Report, severity: Severity, previous: &Item, item: &Item) {
    let models = [previous, item].map(|item| item.codon().and_then(|codon| codon.model.as_ref()));
    if let [Some(before), Some(own)] = models
        && before.id != own.id
    {
        // A family's newest member moves on, which must not break a hank that was right when written.
        let may_mean = |name: &Model, other: &Model| {
            name.family().is_some_and(|family| other.id.starts_with(family))
        };
        let severity = if may_mean(before, own) || may_mean(own, before) {
            Severity::Warning
        } else {
            severity
        };
        let name = |model: &Model| match severity {
            Severity::Warning if model.family().is_some() => {
                format!("{}, which is now {},", quote(&model.written), model.id)
            }
            _ => quote(&model.written),
        };
        let fix = format!("{START_FRESH}, or use {} here too", quote(&before.written));
        let (before, own) = (name(before), name(own));
        let own = own.trim_end_matches(',');
        let message = format!(
            "`continue-previous` cannot change model: {} uses {before} and this codon uses {own}",
            previous.label()
        );
        report.add(severity, item.site(MODE), &message, &fix);
    }
}
