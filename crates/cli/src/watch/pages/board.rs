//! The tasks, by state.

use lanework_runtime::TaskState;
use lanework_views::Board;
use ratatui::text::Span;

use super::{cell, column, time_and_cost};
use crate::show::{plural, sentence};
use crate::watch::feed::PAGE;
use crate::watch::place::{Link, Place};
use crate::watch::sheet::Sheet;
use crate::watch::theme::{self, FAINT, PLAIN, WARN};

pub fn board(sheet: &mut Sheet, board: &Board, place: &Place) {
    let (Some(target), &Place::Tasks { offset }) = (&board.target, place) else {
        return sheet.prose(0, "This run has no tasks. Its steps are under Steps.", FAINT);
    };
    let (lanes, gate) = (plural(board.lanes as usize, "lane"), board.gate.as_deref().unwrap_or(""));
    sheet.columns(vec![], &format!("Into {target} · {lanes} · gate: {gate}"), FAINT, vec![]);
    for problem in &board.problems.items {
        sheet.hanging(vec![theme::ALERT.mark()], problem, WARN);
    }
    sheet.left_out(2, board.problems.left_out);

    let (counts, width) = (board.counts, column(board.tasks.items.iter().map(|it| &it.id), 20));
    let states = [
        (TaskState::Parked, counts.parked),
        (TaskState::Running, counts.running),
        (TaskState::Queued, counts.queued),
        (TaskState::Landed, counts.landed),
        (TaskState::Pending, counts.pending),
        (TaskState::Skipped, counts.skipped),
    ];
    for (state, count) in states.into_iter().filter(|(_, count)| *count > offset) {
        let look = theme::task(state);
        sheet.heading(&sentence(look.word), look.style, &count.to_string());
        for task in board.tasks.items.iter().filter(|task| task.state == state) {
            let mut right = match (&task.commit, task.round) {
                (Some(commit), _) => vec![
                    Span::styled(if task.proved { "" } else { " unproven" }, WARN),
                    Span::styled(format!(" {commit:.7}"), FAINT),
                ],
                (None, round @ 2..) => vec![Span::styled(format!(" round {round}"), WARN)],
                (None, _) => Vec::new(),
            };
            right.extend(time_and_cost(task.elapsed_ms, task.cost));
            let mark = if task.has_question { theme::ASKING } else { look }.mark();
            sheet.columns(vec![mark, cell(&task.id, width)], &task.title, PLAIN, right);
            sheet.link(Link::task(&task.id));
            if let Some(note) = task.note.as_ref().filter(|_| state != TaskState::Landed) {
                sheet.columns(vec![cell("", width + 2)], note, FAINT, vec![]);
            }
        }
        if count > offset + PAGE {
            let rest = format!("and {} more", count - offset - PAGE);
            sheet.more(2, &rest, Place::Tasks { offset: offset + PAGE });
        }
    }
}
