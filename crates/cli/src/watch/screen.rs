//! Draws the screen: how the run stands, the tabs, the page and the keys.

use lanework_runtime::RunState;
use lanework_views::{ControlName, Halting, Overview};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::app::App;
use super::place::{Link, Place, TABS};
use super::sheet::Sheet;
use super::theme::{self, ACCENT, BAD, FAINT, GOOD, PLAIN, STRONG, WARN};
use super::{pages, popup, text};
use crate::show::{duration, sentence};

const SMALLEST: (u16, u16) = (80, 24);
/// From here on the overview has two columns.
const WIDE: u16 = 130;

pub fn draw(frame: &mut Frame, app: &mut App) {
    let area = frame.area();
    app.is_cramped = area.width < SMALLEST.0 || area.height < SMALLEST.1;
    if app.is_cramped {
        let ((columns, rows), Rect { width, height, .. }) = (SMALLEST, area);
        let words = format!(
            "Enlarge the terminal: it is {width}x{height}, and needs {columns}x{rows}. q quits."
        );
        return frame.render_widget(Paragraph::new(words).wrap(Wrap { trim: true }), area);
    }
    let one = Constraint::Length(1);
    let [title, tabs, upper_rule, body, lower_rule, keys] =
        Layout::vertical([one, one, one, Constraint::Fill(1), one, one]).areas(area);
    let (inset, width) = (|row: Rect| row.inner(Margin::new(2, 0)), usize::from(area.width) - 4);
    let has_more = draw_page(frame, body, app);
    frame.render_widget(title_line(app, width), inset(title));
    frame.render_widget(tab_line(app, width), inset(tabs));
    frame.render_widget(upper_rule_line(app, width + 4), upper_rule);
    frame.render_widget(lower_rule_line(app, width + 4, has_more), lower_rule);
    frame.render_widget(key_line(app, width), inset(keys));
    if let Some(dialog) = &mut app.dialog {
        popup::draw(frame, body, dialog);
    }
}

/// Whether there are more rows below.
fn draw_page(frame: &mut Frame, mut area: Rect, app: &mut App) -> bool {
    let App { page, overview, .. } = app;
    let has_aside = page.place == Place::Overview && area.width >= WIDE;
    if let Some(overview) = overview.as_ref().filter(|_| has_aside) {
        let [main, aside] =
            Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).areas(area);
        let aside = aside.inner(Margin::new(2, 0));
        let mut sheet = Sheet::new(aside.width.into());
        pages::overview::aside(&mut sheet, overview, true);
        let rows = Vec::from_iter(sheet.rows.into_iter().map(|row| row.line));
        frame.render_widget(Paragraph::new(rows), aside);
        area = main;
    }
    let width = usize::from(area.width) - 4;
    // A log that the person has scrolled back in holds still.
    let holds_still = page.place.follows() && !page.scroll.is_following;
    if (page.is_stale && !holds_still) || page.sheet.width != width {
        let sheet = pages::sheet(app, width, has_aside);
        (app.page.sheet, app.page.is_stale) = (sheet, false);
    }
    let page = &mut app.page;
    let shown = page.scroll.settle(&page.sheet, area.height.into());
    let (selected, has_more) =
        (page.scroll.selected(&page.sheet), shown.end < page.sheet.rows.len());
    for (at, row) in shown.zip(area.rows()) {
        let mut line = page.sheet.rows[at].line.clone();
        if selected == Some(at) {
            frame.render_widget(Span::styled("▌", ACCENT), row);
            line = line.patch_style(STRONG);
        }
        frame.render_widget(line, row.inner(Margin::new(2, 0)));
    }
    has_more
}

fn title_line(app: &App, width: usize) -> Line<'static> {
    let Some(overview) = &app.overview else { return Line::styled(app.run.clone(), FAINT) };
    let (headline, look) = (&overview.headline, theme::run(overview.state));
    let state = match overview.halting {
        None => look.badge(),
        Some(Halting::Draining) => Span::styled("● draining", WARN),
        Some(Halting::Pausing) => Span::styled("● pausing", WARN),
        Some(Halting::Stopping) => Span::styled("● stopping", WARN),
    };
    let unrecorded = headline.updated_at.filter(|_| overview.state == RunState::Running);
    let elapsed = duration(headline.elapsed_ms + unrecorded.map_or(0, pages::since));
    let rehearsed = if headline.rehearsed { "  rehearsed" } else { "" };
    let standing = ["  ".into(), state, Span::styled(format!("  {elapsed}{rehearsed}"), FAINT)];
    let spend = spend_line(overview, if width >= 100 { 20 } else { 10 });
    let taken = standing.iter().map(Span::width).sum::<usize>() + spend.width() + 2;
    let name = Span::styled(text::clipped(&headline.name, width.saturating_sub(taken)), STRONG);
    text::spread(Line::from_iter([name].into_iter().chain(standing)), spend, width)
}

fn spend_line(Overview { headline, .. }: &Overview, cells: usize) -> Line<'static> {
    let spend = headline.cost.0;
    let subject = if spend.unknown && spend.usd.is_zero() { "cost " } else { "" };
    let mut line = Line::from(Span::styled(format!("{subject}{spend}"), STRONG));
    let Some(cap) = headline.max_cost_usd else { return line + Span::styled(", no cap", FAINT) };
    let share = spend.usd.dollars() / cap.dollars();
    let style = [(1.0, BAD), (0.8, WARN)].into_iter().find(|(from, _)| share >= *from);
    line.push_span(Span::styled(format!(" of {cap} "), FAINT));
    line.spans.extend(theme::bar(&[(share, style.map_or(GOOD, |it| it.1))], 1.0, cells));
    line
}

fn tab_line(app: &App, width: usize) -> Line<'static> {
    let mut line = Line::default();
    for (at, (name, _)) in TABS.iter().enumerate() {
        let style = if at == app.tab { STRONG.patch(ACCENT).underlined() } else { PLAIN };
        line.spans
            .extend([Span::styled(format!("{} ", at + 1), FAINT), Span::styled(*name, style)]);
        line.push_span("   ");
    }
    // A question that comes while another tab is open must not go unseen.
    let open = app.overview.as_ref().map_or(0, |overview| overview.questions.total());
    let right = match open {
        1.. if app.page.place != Place::Overview => {
            Line::from(Span::styled(format!("? {open} to answer"), WARN))
        }
        _ => Line::from(Span::styled(text::clipped(&app.run, 24), FAINT)),
    };
    text::spread(line, right, width)
}

/// It carries the parts of a task or a step.
fn upper_rule_line(app: &App, width: usize) -> Line<'static> {
    let mut line = Line::from(Span::styled("─", FAINT));
    if let Some((parts, open)) = app.page.place.parts() {
        for &part in parts {
            let style = if part == open { STRONG.patch(ACCENT).reversed() } else { PLAIN };
            line.push_span(Span::styled(format!(" {part:?} "), style));
            line.push_span(Span::styled("─", FAINT));
        }
    }
    let fill = "─".repeat(width.saturating_sub(line.width()));
    line + Span::styled(fill, FAINT)
}

fn lower_rule_line(app: &App, width: usize, has_more: bool) -> Line<'static> {
    let is_live = app.overview.as_ref().is_some_and(|it| it.state == RunState::Running);
    let note = match (has_more, app.page.scroll.is_following && is_live) {
        (true, _) => " ↓ more ─",
        (false, true) => " following ─",
        (false, false) => "",
    };
    let notice = app.notice.as_ref().map(|(notice, _)| text::clipped(&sentence(notice), width - 4));
    let notice = Span::styled(notice.map(|it| format!(" {it} ")).unwrap_or_default(), STRONG);
    let rest = width.saturating_sub(notice.width() + 1);
    vec![Span::styled("─", FAINT), notice, Span::styled(format!("{note:─>rest$}"), FAINT)].into()
}

fn key_line(app: &App, width: usize) -> Line<'static> {
    let spans = |(key, effect): (&'static str, &str)| {
        [Span::styled(key, ACCENT), Span::styled(format!(" {effect}  "), FAINT)]
    };
    if let Some(dialog) = &app.dialog {
        return popup::keys(dialog).into_iter().flat_map(spans).collect();
    }
    let enter = app.page.link().map(|link| match link {
        Link::Open(_) => ("enter", "open"),
        Link::Answer { .. } => ("enter", "answer"),
        Link::Resume => ("enter", "resume"),
        Link::Switch { .. } => ("enter", "watch"),
    });
    let is_answering = matches!(app.page.link(), Some(Link::Answer { .. }));
    let others = [
        (!app.trail.is_empty(), "esc", "back"),
        (!app.questions().is_empty() && !is_answering, "a", "answer"),
        (app.page.place.parts().is_some(), "←→", "part"),
        (app.page.place.has_details(), "v", if app.in_detail { "less" } else { "more" }),
        (app.offers(ControlName::Pause), "p", "pause"),
        (app.offers(ControlName::Stop), "s", "stop"),
        (app.offers(ControlName::Resume), "r", "resume"),
        (app.offers(ControlName::Fork) && app.step_in_hand().is_some(), "f", "fork"),
    ];
    let others = others.into_iter().filter(|it| it.0).map(|(_, key, effect)| (key, effect));
    let always = Line::from_iter([("?", "help"), ("q", "quit")].into_iter().flat_map(spans));
    let mut line = Line::default();
    for hint in enter.into_iter().chain(others).map(spans) {
        if line.width() + hint[0].width() + hint[1].width() + always.width() <= width + 2 {
            line.spans.extend(hint);
        }
    }
    text::spread(line, always, width + 2)
}
