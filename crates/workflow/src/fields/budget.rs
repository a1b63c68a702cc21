//! The budgets of agent steps and of what holds them.

use std::collections::HashSet;

use lanework_types::Usd;

use crate::document::{Field, Object, Shape, Value};
use crate::report::{Report, Site};
use crate::wording::{nearest, quote};
use crate::{Allocation, Budget, OnExceeded};

/// Shares such as 0.1 + 0.2 + 0.7 miss 1 by this much at most.
pub(crate) const SHARE_TOLERANCE: f64 = 1e-9;

/// A budget with the places that later checks point at.
#[derive(Clone, Default)]
pub(crate) struct Written {
    pub(crate) budget: Budget,
    pub(crate) site: Option<Site>,
    pub(crate) share_sites: Vec<(String, Site)>,
    /// It has errors of its own, so advice drawn from it would mislead.
    pub(crate) broken: bool,
}

impl Written {
    /// Reports each share that is for none of `ids`, and gives whether the budget is sound.
    pub(crate) fn shares_are_among(&self, report: &Report, ids: &[&str], noun: &str) -> bool {
        let known: HashSet<&str> = ids.iter().copied().collect();
        let mut is_sound = !self.broken;
        for (id, site) in self.share_sites.iter().filter(|(id, _)| !known.contains(id.as_str())) {
            if report.is_full() {
                return false;
            }
            let fix = match nearest(id, ids.iter().copied()) {
                Some(near) => format!("did you mean {}?", quote(near)),
                None => format!("name a {noun} directly under this budget"),
            };
            report.error(*site, format!("the share {} is not for a direct child", quote(id)), fix);
            is_sound = false;
        }
        is_sound
    }
}

pub(crate) fn dollars(field: Field) -> Option<Usd> {
    let amount = Usd::new(field.positive_number()?);
    if amount.is_zero() { rounds_to_zero(field, "0.000000001") } else { Some(amount) }
}

pub(crate) fn milliseconds(seconds: Field) -> Option<u64> {
    match (seconds.number("a number above 0, in seconds", |it| it > 0.0)? * 1000.0).round() as u64 {
        0 => rounds_to_zero(seconds, "0.001"),
        milliseconds => Some(milliseconds),
    }
}

fn rounds_to_zero<T>(field: Field, least: &str) -> Option<T> {
    let message = format!("{} is so small that it rounds to zero", field.subject());
    field.reject(message, format!("write at least {least}"))
}

pub(crate) fn of_agent(field: Field) -> Written {
    const SHAPE: Shape = Shape::strict(&[
        "maxDollars",
        "maxTimeSeconds",
        "maxOutputTokens",
        "maxContextTokens",
        "onExceeded",
    ]);
    read(field, SHAPE, |object, written| {
        written.budget.max_output_tokens = object.read("maxOutputTokens", Field::positive_whole);
        written.budget.max_context_tokens = object.read("maxContextTokens", Field::positive_whole);
    })
}

/// For a step that is no agent and holds no others.
pub(crate) fn plain(field: Field) -> Written {
    read(field, Shape::strict(&["maxDollars", "maxTimeSeconds", "onExceeded"]), |_, _| {})
}

pub(crate) fn of_container(field: Field) -> Written {
    const SHAPE: Shape =
        Shape::strict(&["maxDollars", "maxTimeSeconds", "allocation", "shares", "onExceeded"]);
    read(field, SHAPE, |object, written| {
        let allocation = allocation(object);
        written.budget.allocation = allocation.unwrap_or_default();
        let Some(field) = object.get("shares") else { return };
        if allocation == Some(Allocation::Shared) {
            let fix = "set `\"allocation\": \"proportional\"`, or remove `shares`";
            field.error("`shares` needs a proportional allocation", fix);
        }
        shares(field, written);
    })
}

fn read(field: Field, shape: Shape, own_keys: impl FnOnce(&Object, &mut Written)) -> Written {
    let errors_before = field.report.error_count();
    let mut written = Written { site: Some(field.site), ..Written::default() };
    let object = match field.value() {
        Value::Object(_) => field.object(shape),
        other => {
            let amount = match other {
                Value::Number(amount) if (0.01..1e9).contains(amount) => *amount,
                _ => 5.0,
            };
            field.mismatch("an object", format!("write `{{ \"maxDollars\": {amount} }}`"))
        }
    };
    if let Some(object) = object {
        let policies = [("complete", OnExceeded::Complete), ("fail", OnExceeded::Fail)];
        written.budget.max_usd = object.read("maxDollars", dollars);
        written.budget.max_time_ms = object.read("maxTimeSeconds", milliseconds);
        written.budget.on_exceeded = object.read("onExceeded", |field| field.choice(&policies));
        own_keys(&object, &mut written);
    }
    written.broken = field.report.error_count() > errors_before;
    written
}

fn allocation(budget: &Object) -> Option<Allocation> {
    if !budget.mentions("allocation") {
        return Some(Allocation::Shared);
    }
    let field = budget.get("allocation")?;
    let allocation = field.choice(&[
        ("shared", Allocation::Shared),
        ("proportional", Allocation::Proportional),
        ("proportional-strict", Allocation::ProportionalStrict),
    ])?;
    if allocation != Allocation::Shared && !budget.mentions("maxDollars") {
        field.error("a proportional allocation has no total to divide", "add `maxDollars`");
    }
    Some(allocation)
}

fn shares(field: Field, written: &mut Written) {
    for member in field.members().unwrap_or_default() {
        written.share_sites.push((member.key.to_owned(), member.key_site));
        let fits = |share: f64| share > 0.0 && share <= 1.0;
        let Some(share) = member.field.number("a fraction above 0 and at most 1", fits) else {
            continue;
        };
        if written.budget.max_usd.is_some_and(|total| total.scaled(share).is_zero()) {
            let message = format!("the share of {} rounds to zero dollars", quote(member.key));
            member.field.error(message, "raise the share or `maxDollars`");
        }
        written.budget.shares.insert(member.key.to_owned(), share);
    }
    let sum: f64 = written.budget.shares.values().sum();
    if sum > 1.0 + SHARE_TOLERANCE {
        field.error(
            format!("the shares add up to {}", percent(sum)),
            "make them add up to 1 at most",
        );
    }
}

pub(crate) fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1e9).round() / 1e7)
}
