//! Ids must tell items apart, both as written and once a loop has numbered them.

use std::collections::{HashMap, HashSet};

use super::items::Item;
use crate::Until;
use crate::report::Report;
use crate::wording::quote;

pub(super) fn check(report: &Report, items: &[Item]) {
    let (mut ids, mut names) = (HashSet::new(), HashSet::new());
    for item in items.iter().flat_map(|item| std::iter::once(item).chain(item.children())) {
        let is_new_name = item.codon().and(item.name).is_none_or(|name| names.insert(name));
        if let Some(id) = item.id.filter(|id| !ids.insert(*id)) {
            let message = format!("duplicate id {}", quote(id));
            report.error(item.site("id"), message, "give every codon and loop its own id");
        } else if let Some(name) = item.name.filter(|_| !is_new_name) {
            let message = format!("an earlier codon is also named {}", quote(name));
            report.warn(item.site("name"), message, "rename one, so that reports tell them apart");
        }
    }
    check_expansions(report, items);
}

fn check_expansions(report: &Report, items: &[Item]) {
    let loops = items.iter().filter(|item| !item.children().is_empty());
    let loop_by_id: HashMap<&str, &Item> =
        loops.clone().filter_map(|item| Some((item.id?, item))).collect();
    let loop_by_codon: HashMap<&str, &Item> = loops
        .flat_map(|item| item.children().iter().filter_map(move |codon| Some((codon.id?, item))))
        .collect();

    for (item, id) in items.iter().filter_map(|item| Some((item, item.id?))) {
        if let Some((codon, suffix)) = id.rsplit_once('#')
            && loop_by_codon.get(codon).is_some_and(|owner| is_iteration_of(owner, suffix))
        {
            let message = format!("{} is also iteration {suffix} of {}", quote(id), quote(codon));
            report.error(
                item.site("id"),
                message,
                "choose an id that does not end in `#` and a number",
            );
        }
        if item.codon().is_some()
            && !item.archive.is_empty()
            && let Some((prefix, suffix)) = id.rsplit_once('-')
            && loop_by_id.get(prefix).is_some_and(|owner| archives_under(owner, suffix))
        {
            let message = format!("the loop {} also archives into {}", quote(prefix), quote(id));
            report.error(item.site("id"), message, "choose another id for one of them");
        }
    }
}

fn is_iteration_of(owner: &Item, written: &str) -> bool {
    let number = written.parse::<u32>().ok().filter(|number| number.to_string() == written);
    number.is_some_and(|number| match owner.until() {
        Some(Until::Iterations(limit)) => number < *limit,
        _ => true,
    })
}

/// Whether a loop makes the archive folder that is its id, a `-` and `suffix`.
fn archives_under(owner: &Item, suffix: &str) -> bool {
    if suffix == "loop" {
        return !owner.archive.is_empty();
    }
    is_iteration_of(owner, suffix) && owner.children().iter().any(|codon| !codon.archive.is_empty())
}
