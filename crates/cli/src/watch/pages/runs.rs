//! The runs to switch between, by where they were started.

use lanework_views::{RunList, RunRow};
use ratatui::text::Span;

use super::{cell, time_and_cost};
use crate::show::plural;
use crate::watch::place::{Link, Place};
use crate::watch::sheet::Sheet;
use crate::watch::theme::{self, ACCENT, FAINT, PLAIN, WARN};

pub fn runs(sheet: &mut Sheet, list: &RunList, watched: &str) {
    let mut folders = Vec::new();
    for run in list.runs.iter().filter(|run| run.here).chain(&list.runs) {
        if !folders.contains(&(run.here, &run.cwd)) {
            folders.push((run.here, &run.cwd));
        }
    }
    for (is_here, folder) in folders {
        sheet.heading(if is_here { "Here" } else { "From" }, PLAIN, &folder.to_string_lossy());
        for run in list.runs.iter().filter(|run| run.cwd == *folder) {
            row(sheet, run, run.run == watched);
        }
    }
    if list.next.is_some() {
        sheet.gap();
        sheet.more(0, "older", Place::Runs { before: list.next.clone() });
    }
}

fn row(sheet: &mut Sheet, run: &RunRow, is_watched: bool) {
    let look = run.state.map_or(theme::ALERT, theme::run);
    let id = cell(&run.run, 20).style(if is_watched { ACCENT } else { FAINT });
    let lead = vec![look.mark(), cell(look.word, 7).style(look.style), id];
    let mut right = vec![match (run.open_questions, run.tasks.total) {
        (0, 0) => Span::default(),
        (0, total) => Span::styled(format!(" {}/{total} landed", run.tasks.landed), FAINT),
        (open, _) => Span::styled(format!(" {}", plural(open, "question")), WARN),
    }];
    right.extend(time_and_cost(run.elapsed_ms, run.cost));
    let rehearsed = if run.rehearsed { " (rehearsed)" } else { "" };
    sheet.columns(lead, &format!("{}{rehearsed}", run.name), PLAIN, right);
    sheet.link(Link::Switch { run: run.run.clone() });
}
