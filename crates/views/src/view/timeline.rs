//! Lanes, gates and landings against time.

use super::RunView;
use super::index::spans::{Row, Stretch};
use crate::{
    Listing, RowKind, SessionSpan, Span, SpanOutcome, Timeline, TimelineQuery, TimelineRow,
};

const MAX_SESSIONS: usize = 100;
const MAX_ROWS_A_KIND: usize = 16;
/// Shared between the rows.
const MAX_SPANS: usize = 2_000;
const MAX_MARKS: usize = 300;

impl RunView {
    pub fn timeline(&self, query: &TimelineQuery) -> Timeline {
        let spans = &self.index.spans;
        let (from, to) = (query.from.unwrap_or(i64::MIN), query.to.unwrap_or(i64::MAX));
        let sessions = spans.sessions.iter().enumerate();
        let sessions: Vec<_> =
            sessions.filter(|(_, it)| it.end >= from && it.start <= to).collect();
        let first = sessions.get(sessions.len().saturating_sub(MAX_SESSIONS)).map_or(0, |it| it.0);
        let is_shown =
            |it: &&Stretch| it.session >= first && it.start <= to && self.end(it).0 >= from;

        let rows =
            spans.rows.iter().map(|(row, all)| (*row, Vec::from_iter(all.iter().filter(is_shown))));
        let (rows, beyond): (Vec<_>, Vec<_>) = rows
            .filter(|(_, shown)| !shown.is_empty())
            .partition(|((_, at), _)| *at < MAX_ROWS_A_KIND);
        let room = MAX_SPANS / rows.len().max(1);
        let row = |(row, shown): (Row, Vec<&Stretch>)| {
            let spans = groups(&shown, room).filter_map(|group| self.span(group)).collect();
            TimelineRow { kind: row.0, label: row_label(row), spans }
        };
        let marks = spans.marks.iter().filter(|mark| (from..=to).contains(&mark.time));
        Timeline {
            cursor: self.cursor(),
            sessions: Listing::last(MAX_SESSIONS, sessions, |(_, it)| SessionSpan {
                live: it.live && self.is_running(),
                ..*it
            }),
            rows: Listing { items: rows.into_iter().map(row).collect(), left_out: beyond.len() },
            marks: Listing::last(MAX_MARKS, marks.collect(), Clone::clone),
        }
    }

    fn end(&self, stretch: &Stretch) -> (i64, SpanOutcome) {
        stretch.end.unwrap_or_else(|| {
            let session = self.index.spans.sessions[stretch.session];
            let goes_on = session.live && self.is_running();
            let outcome = if goes_on { SpanOutcome::Running } else { SpanOutcome::Interrupted };
            (session.end.max(stretch.start), outcome)
        })
    }

    fn span(&self, group: &[&Stretch]) -> Option<Span> {
        let longest = group.iter().max_by_key(|it| self.end(it).0.saturating_sub(it.start))?;
        let task = self.state().task(self.state().node(longest.node));
        Some(Span {
            kind: longest.kind,
            label: match group.len() - 1 {
                0 => longest.label.clone(),
                others => format!("{} and {others} more", longest.label),
            },
            task: task.map(|(_, task)| task.id.clone()),
            node: longest.node.0,
            start: group.first()?.start,
            end: self.end(group.last()?).0,
            outcome: group.iter().map(|it| self.end(it).1).max()?,
            count: group.len(),
        })
    }
}

/// Neighbours to merge, so that about `room` spans are left and none crosses the time between sessions.
fn groups<'a>(all: &'a [&'a Stretch], room: usize) -> impl Iterator<Item = &'a [&'a Stretch]> {
    let together = all.len().div_ceil(room);
    all.chunk_by(|a, b| a.session == b.session).flat_map(move |session| session.chunks(together))
}

fn row_label((kind, index): Row) -> String {
    let name = match kind {
        RowKind::Steps => "Steps",
        RowKind::Lane => "Lane",
        RowKind::Review => "Review",
        RowKind::Gate => "Gate",
        RowKind::Queue => "Queue",
    };
    if index == 0 && kind != RowKind::Lane { name.into() } else { format!("{name} {}", index + 1) }
}

#[cfg(test)]
mod tests {
    use lanework_engine::NodeId;

    use super::*;
    use crate::SpanKind;

    #[test]
    fn spans_are_merged_only_for_want_of_room_and_never_across_sessions() {
        let stretch = |session| Stretch {
            kind: SpanKind::Agent,
            node: NodeId(1),
            label: String::new(),
            session,
            start: 0,
            end: None,
        };
        let all = [0, 0, 0, 0, 1, 1, 1, 1, 1].map(stretch);
        let sizes = |room| Vec::from_iter(groups(&all.each_ref(), room).map(<[_]>::len));
        assert_eq!(sizes(9), [1; 9]);
        assert_eq!(sizes(3), [3, 1, 3, 2]);
    }
}
