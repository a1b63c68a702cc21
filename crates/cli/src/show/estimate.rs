//! What `check --estimate` adds.

use lanework_cases::{Estimate, LeftOut, Range};

use super::table::{Align, Table};
use super::{plural, safe};

pub fn of(estimate: &Estimate) -> String {
    let LeftOut { rehearsals, forks, unreadable } = estimate.left_out;
    let others = [(rehearsals, "rehearsal"), (forks, "fork"), (unreadable, "unreadable run")];
    let others =
        others.into_iter().filter(|(count, _)| *count > 0).map(|(n, noun)| plural(n, noun));
    let left_out = match Vec::from_iter(others).join(", ") {
        none if none.is_empty() => none,
        some => format!(" Not counted: {some}."),
    };
    if estimate.runs.is_empty() {
        return format!(
            "No estimate: there is no earlier run of this workflow that finished a step.{left_out}\n"
        );
    }
    let amounts = ["Low", "Median", "High", "Runs"].map(|title| (title, Align::Right));
    let columns =
        [("Step", Align::Left)].into_iter().chain(amounts).chain([("Model", Align::Left)]);
    let mut table = Table::new(columns);
    for step in &estimate.steps {
        let models = Vec::from_iter(step.models.iter().map(String::as_str)).join(", ");
        table.row([safe(&step.step)].into_iter().chain(cells(&step.range)).chain([safe(&models)]));
    }
    table.row(["Total".into()].into_iter().chain(cells(&estimate.total)).chain([String::new()]));
    format!("{table}\n{}{left_out}\n", verdict(&estimate.total))
}

fn cells(range: &Range) -> [String; 4] {
    let missing = if range.unpriced_runs > 0 { "unknown" } else { "-" };
    let [low, median, high] = [range.low_usd, range.median_usd, range.high_usd]
        .map(|usd| usd.map_or(missing.into(), |usd| usd.to_string()));
    let runs = if range.runs > 0 { range.runs } else { range.unpriced_runs };
    [low, median, high, runs.to_string()]
}

fn verdict(total: &Range) -> String {
    let (runs, unpriced) = (plural(total.runs, "finished run"), plural(total.unpriced_runs, "run"));
    let range = match total.low_usd.zip(total.high_usd) {
        Some((low, high)) if low == high => low.to_string(),
        Some((low, high)) => format!("{low} to {high}"),
        None if total.unpriced_runs > 0 => {
            return format!(
                "Estimate: unknown, because some calls in {unpriced} had no known price."
            );
        }
        None => return "No estimate of the total: no earlier run has finished.".into(),
    };
    match total.unpriced_runs {
        0 => format!("Estimate: {range}, from {runs}."),
        _ => format!("Estimate: {range}, from {runs}. The cost of another {unpriced} is unknown."),
    }
}
