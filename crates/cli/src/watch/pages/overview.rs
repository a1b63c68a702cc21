//! The first page: what needs a person, what is at work, what landed and what it cost.

use lanework_runtime::RunState;
use lanework_views::{Headline, Need, NeedKind, Overview, SpendPoint};
use ratatui::text::Span;

use super::{cell, column, log, money, question, since, time_and_cost};
use crate::show::{count, plural, sentence};
use crate::watch::place::{Link, Place};
use crate::watch::sheet::Sheet;
use crate::watch::theme::{self, ACCENT, FAINT, GOOD, PLAIN, WARN};

const CHART_ROWS: usize = 4;

pub fn overview(sheet: &mut Sheet, overview: &Overview) {
    needs(sheet, overview);
    if let Some(message) = &overview.message {
        sheet.heading("Outcome", GOOD, "");
        sheet.markdown(0, message);
    }
    running(sheet, overview);
    match &overview.headline.target {
        Some(target) => landed(sheet, &overview.headline, target),
        None => steps(sheet, overview),
    }
}

/// What goes in a second column where there is room for one.
pub fn aside(sheet: &mut Sheet, Overview { headline, .. }: &Overview, has_room: bool) {
    let tokens = match headline.cost.0.tokens.total() {
        0 => String::new(),
        tokens => format!(" · {} tokens", count(tokens)),
    };
    sheet.heading("Cost", PLAIN, &format!("{}{tokens}", headline.cost.0));
    if has_room && !headline.cost.0.usd.is_zero() {
        chart(sheet, &headline.series);
    }
    let width = column(headline.models.items.iter().map(|it| &it.model), 24);
    for model in &headline.models.items {
        let share = [(model.cost.0.usd.dollars(), ACCENT)];
        let mut row = vec![cell(&model.model, width)];
        let cells = sheet.width.saturating_sub(width + 10);
        row.extend(theme::bar(&share, headline.cost.0.usd.dollars(), cells));
        row.push(money(model.cost));
        sheet.push(row);
    }
    sheet.left_out(0, headline.models.left_out);
    sheet.heading("Lately", PLAIN, "");
    // The newest first, since it is the foot of the page that is cut off.
    log::lines(sheet, headline.recent.iter().rev(), false);
}

fn needs(sheet: &mut Sheet, overview: &Overview) {
    let Overview { questions, needs, .. } = overview;
    let is_asked = |need: &&Need| {
        need.kind == NeedKind::Parked && questions.items.iter().any(|it| it.task == need.task)
    };
    let others = Vec::from_iter(needs.items.iter().filter(|need| !is_asked(need)));
    if questions.items.is_empty() && others.is_empty() {
        return match &overview.reason {
            Some(reason) => {
                let lead = vec![theme::run(overview.state).mark()];
                sheet.columns(lead, &sentence(reason), PLAIN, vec![]);
                sheet.link(Link::Resume);
            }
            None => sheet.prose(0, "Nothing needs you.", FAINT),
        };
    }
    sheet.heading("Needs you", WARN, "");
    questions.items.iter().for_each(|asked| question(sheet, asked));
    sheet.left_out(2, questions.left_out);
    for need in others {
        let look = if need.kind == NeedKind::Failure { theme::FAILED } else { theme::ALERT };
        let first = sheet.rows.len();
        sheet.hanging(vec![look.mark()], &lanework_types::text::gist(&need.text), PLAIN);
        sheet.rows[first].link = match (need.kind, &need.task, need.node) {
            (NeedKind::Budget | NeedKind::Crashed | NeedKind::Answered, ..) => Some(Link::Resume),
            (_, Some(task), _) => Some(Link::task(task)),
            (_, None, node) => node.map(|node| Link::step(node, false)),
        };
    }
    sheet.left_out(2, needs.left_out);
}

fn running(sheet: &mut Sheet, Overview { running, .. }: &Overview) {
    if running.items.is_empty() {
        return;
    }
    sheet.heading("At work", ACCENT, "");
    let width = column(running.items.iter().map(|it| &it.name), 24);
    for it in &running.items {
        let doing = it.activity.as_ref().unwrap_or(&it.doing);
        let lead = vec![theme::RUNNING.mark(), cell(&it.name, width)];
        sheet.columns(lead, doing, FAINT, time_and_cost(since(it.started_at), it.cost));
        let job = it.task.as_deref().filter(|_| it.model.is_none());
        sheet.link(job.map_or(Link::step(it.node, true), Link::task));
    }
    sheet.left_out(2, running.left_out);
}

fn landed(sheet: &mut Sheet, headline: &Headline, target: &str) {
    let Headline { tasks, landed, .. } = headline;
    let (note, cells) = (format!("{} of {} on {target}", tasks.landed, tasks.total), 20);
    let parts =
        [(tasks.landed, GOOD), (tasks.running + tasks.queued, ACCENT), (tasks.parked, WARN)];
    let bar = theme::bar(&parts.map(|(n, style)| (n as f64, style)), tasks.total as f64, cells);
    sheet.gap();
    sheet.columns(vec![Span::styled("Landed  ", GOOD.bold())], &note, FAINT, bar);
    let width = column(landed.items.iter().map(|it| &it.task), 20);
    for it in &landed.items {
        let right = vec![
            Span::styled(if it.proved { "" } else { " unproven" }, WARN),
            Span::styled(format!(" {:.7}", it.commit), FAINT),
            money(it.cost),
        ];
        sheet.columns(vec![theme::DONE.mark(), cell(&it.task, width)], &it.title, PLAIN, right);
        sheet.link(Link::task(&it.task));
    }
    if landed.left_out > 0 {
        sheet.more(2, &format!("and {} more", landed.left_out), Place::Tasks { offset: 0 });
    }
    if let Some(address) = &headline.pull_request {
        sheet.prose(0, &format!("Pull request: {address}"), PLAIN);
    }
}

fn steps(sheet: &mut Sheet, Overview { steps, state, .. }: &Overview) {
    let counts = [
        (steps.done, "done"),
        (steps.running, "running"),
        (steps.unfinished, "unfinished"),
        (steps.failed, "failed"),
        (steps.skipped, "skipped"),
    ];
    let total = plural(counts.iter().map(|it| it.0).sum(), "step");
    let told = counts.iter().filter(|it| it.0 > 0).map(|(count, word)| format!("{count} {word}"));
    let title = if *state == RunState::Done { total } else { format!("{total} so far") };
    sheet.heading(&title, PLAIN, &Vec::from_iter(told).join(" · "));
}

/// The running total over the time for which the run has been live.
fn chart(sheet: &mut Sheet, series: &[SpendPoint]) {
    const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let Some(last) = series.last() else { return };
    let height = |column: usize| {
        let until = last.elapsed_ms.saturating_mul(column as u64 + 1) / sheet.width as u64;
        let spent = series.iter().rfind(|point| point.elapsed_ms <= until);
        let share = spent.map_or(0.0, |it| it.cost_usd.dollars() / last.cost_usd.dollars());
        ((share * (CHART_ROWS * 8) as f64).ceil() as usize).max(1)
    };
    let heights = Vec::from_iter((0..sheet.width).map(height));
    for row in (0..CHART_ROWS).rev() {
        let cells = heights.iter().map(|height| EIGHTHS[height.saturating_sub(row * 8).min(8)]);
        sheet.push(Span::styled(String::from_iter(cells), ACCENT.dim()));
    }
    sheet.push("");
}
