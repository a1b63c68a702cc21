//! Checks budgets against the items that they cover.

use std::collections::HashSet;

use super::items::{Codon, Item};
use crate::config::Config;
use crate::fields::budget::{SHARE_TOLERANCE, Written, percent};
use crate::fields::models::report_unpriced;
use crate::report::Report;
use crate::{Allocation, Budget, OnExceeded, OnFailure, Severity};

pub(super) fn check(report: &Report, config: &Config, items: &[Item]) {
    let whole = &config.budget;
    check_container(report, whole, items);
    let mut checker = CodonChecker { report, config, unpriced: HashSet::new() };
    for item in items {
        checker.check(item, &[&whole.budget]);
        check_container(report, &item.budget, item.children());
        for inner in item.children() {
            checker.check(inner, &[&item.budget.budget, &whole.budget]);
            if let Some(own) = inner.budget.budget.max_time_ms
                && item.budget.budget.max_time_ms.is_some_and(|outer| own > outer)
            {
                let message = "this codon's time limit is above its loop's, so it is never reached";
                report.warn(inner.site("budget"), message, "lower it, or raise the loop's");
            }
        }
    }
}

fn check_container(report: &Report, container: &Written, children: &[Item]) {
    // A child whose id is unreadable may be the one that a share names.
    let ids: Option<Vec<&str>> = children.iter().map(|child| child.id).collect();
    let Some(ids) = ids.filter(|ids| !ids.is_empty()) else { return };
    let is_sound = container.shares_are_among(report, &ids, "codon or loop");
    if !is_sound || container.budget.max_usd.is_none() {
        return;
    }
    if container.budget.allocation != Allocation::Shared {
        return check_shares(report, container, children);
    }
    let fails = |child: &&Item| child.budget.budget.on_exceeded == Some(OnExceeded::Fail);
    for child in children.iter().skip(1).filter(fails) {
        let message = "earlier items can spend the shared budget, and then this one fails";
        let fix = "give it a share under a proportional allocation";
        report.warn(child.site("budget"), message, fix);
    }
}

fn check_shares(report: &Report, container: &Written, children: &[Item]) {
    let Budget { shares, max_usd, .. } = &container.budget;
    let sum: f64 = shares.values().sum();
    let all_given = sum >= 1.0 - SHARE_TOLERANCE;
    let share_of = |child: &Item| shares.get(child.id?).copied();
    for child in children.iter().filter(|child| !child.budget.broken) {
        let own = child.budget.budget.max_usd;
        let allotted = share_of(child).zip(*max_usd).map(|(share, total)| total.scaled(share));
        match (own, allotted) {
            (Some(own), Some(allotted)) if own > allotted => {
                let message =
                    format!("`maxDollars` is {own}, above this item's share of {allotted}");
                report.warn(child.site("budget"), message, "lower it, or raise the share");
            }
            (_, None) if all_given && (own.is_none() || child.codon().is_none()) => {
                let message = "the shares add up to 100%, which leaves this item nothing to spend";
                report.warn(child.site("id"), message, "give it a share, or lower the others");
            }
            _ => {}
        }
    }
    if let Some(site) = container.site
        && !all_given
        && children.iter().all(|child| share_of(child).is_some())
    {
        let message =
            format!("the shares add up to {}, and no item can spend the rest", percent(sum));
        report.warn(site, message, "raise the shares, or lower `maxDollars`");
    }
}

struct CodonChecker<'c> {
    report: &'c Report,
    config: &'c Config,
    /// Models that have been reported, each for its first codon only.
    unpriced: HashSet<String>,
}

impl CodonChecker<'_> {
    /// `outer` holds the budgets around the item, innermost first.
    fn check(&mut self, item: &Item, outer: &[&Budget]) {
        let Some(Codon { model, on_failure, exhausts, .. }) = item.codon() else { return };
        let budgets = || std::iter::once(&item.budget.budget).chain(outer.iter().copied());
        if *exhausts && budgets().any(|budget| budget.max_time_ms.is_some()) {
            let message = "a time limit may stop this codon before its context is full";
            let fix = "remove the time limit if the codon must run to exhaustion";
            self.report.warn(item.site("exhaustWithPrompt"), message, fix);
        }
        if matches!(on_failure, Some(OnFailure::Retry(_)))
            && budgets().find_map(|budget| budget.on_exceeded) == Some(OnExceeded::Fail)
        {
            let message = "a budget that fails this codon is never retried";
            let fix = "set `onExceeded` to `complete` if the run should go on";
            self.report.warn(item.site("onFailure"), message, fix);
        }
        if let Some(model) = model.as_ref().filter(|model| model.price.is_none())
            && budgets().any(|budget| budget.max_usd.is_some())
            && self.unpriced.insert(model.written.clone())
        {
            let refuses = self.config.refuses_unpriced_models;
            let severity = if refuses { Severity::Error } else { Severity::Warning };
            let site = self.config.model.as_ref().map_or(item.site("model"), |forced| forced.site);
            report_unpriced(self.report, severity, site, model);
        }
    }
}
