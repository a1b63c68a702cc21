//! Views as rows.

mod board;
mod diff;
mod log;
pub mod overview;
mod runs;
mod step;
mod task;
mod transcript;
mod tree;

use jiff::Timestamp;
use lanework_runtime::Cost;
use lanework_types::Spend;
use lanework_views::Asked;
use ratatui::text::Span;

pub use self::tree::find_step;
use super::app::App;
use super::feed::Content;
use super::place::{Link, Place};
use super::sheet::Sheet;
use super::text;
use super::theme::{self, BAD, FAINT, PLAIN, WARN};
use crate::show::{duration, local_time, sentence};

pub fn sheet(app: &App, width: usize, has_aside: bool) -> Sheet {
    let (mut sheet, place) = (Sheet::new(width), &app.page.place);
    let it = &mut sheet;
    match (&app.page.content, &app.overview) {
        (Some(Content::Board(board)), _) => board::board(it, board, place),
        (Some(Content::Graph(graph)), _) => tree::tree(it, &graph.root, place),
        (Some(Content::Log(page)), _) => log::log(it, page, place),
        (Some(Content::Output(page)), _) => log::output(it, page, place),
        (Some(Content::Runs(list)), _) => runs::runs(it, list, &app.run),
        (Some(Content::Task(task)), _) => task::task(it, task, place),
        (Some(Content::Step(step, part)), _) => step::step(it, step, part, place, app.in_detail),
        (Some(Content::Trouble(trouble)), _) => it.prose(0, &sentence(trouble), BAD),
        (None, Some(overview)) if *place == Place::Overview => {
            overview::overview(it, overview);
            if !has_aside {
                overview::aside(it, overview, false);
            }
        }
        (None, _) => it.prose(0, "Reading the run…", FAINT),
    }
    sheet
}

/// The milliseconds from a time until now.
pub fn since(time: i64) -> u64 {
    Timestamp::now().as_millisecond().saturating_sub(time).try_into().unwrap_or(0)
}

fn clock(time: i64, format: &str) -> String {
    Timestamp::from_millisecond(time).map(|at| local_time(at, format)).unwrap_or_default()
}

/// The two columns that end most rows.
fn time_and_cost(elapsed_ms: u64, cost: Cost) -> Vec<Span<'static>> {
    let time = if elapsed_ms == 0 { String::new() } else { duration(elapsed_ms) };
    vec![Span::styled(format!(" {time:>7}"), FAINT), money(cost)]
}

fn money(Cost(spend): Cost) -> Span<'static> {
    let amount = match spend {
        _ if spend == Spend::default() => String::new(),
        Spend { unknown: true, .. } if spend.usd.is_zero() => "unknown".into(),
        Spend { unknown: true, .. } => format!("≥{}", spend.usd),
        _ if !spend.estimated.is_zero() => format!("~{}", spend.usd),
        _ => spend.usd.to_string(),
    };
    format!(" {amount:>7}").into()
}

/// The width of the widest entry, or `most`.
fn column<'a>(entries: impl IntoIterator<Item = &'a String>, most: usize) -> usize {
    entries.into_iter().map(|it| text::width(it)).max().unwrap_or(0).min(most)
}

fn cell(untrusted: &str, width: usize) -> Span<'static> {
    (text::padded(untrusted, width) + "  ").into()
}

/// An open question in a row that answers it, with its choices below.
fn question(sheet: &mut Sheet, asked: &Asked) {
    let id = Span::styled(text::clipped(&asked.id, 24) + "  ", WARN);
    let lead = vec![theme::ASKING.mark(), id];
    let (first, indent) = (sheet.rows.len(), lead.iter().map(Span::width).sum());
    // Up to three rows, less what breaking between words may waste.
    sheet.hanging(lead, &text::clipped(&asked.text.source, (sheet.width - indent) * 8 / 3), PLAIN);
    sheet.rows[first].link = Some(Link::Answer { question: asked.id.clone() });
    if !asked.choices.is_empty() {
        sheet.columns(vec![" ".repeat(indent).into()], &asked.choices.join(" · "), FAINT, vec![]);
    }
}
