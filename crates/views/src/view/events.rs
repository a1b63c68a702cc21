//! The journal in words, a page at a time.

use lanework_runtime::Error;

use super::index::{MAX_LINE_CHARS, Told};
use super::{RunView, page_size};
use crate::{EventPage, EventQuery, Narrated, narration};

impl RunView {
    pub fn events(&self, query: &EventQuery) -> Result<EventPage, Error> {
        let (state, lines, limit) = (self.state(), &self.index.lines, page_size(query.limit));
        let later = lines[lines.partition_point(|told| told.seq <= query.after)..].iter();
        let mut fitting = later.filter(|told| {
            query.weight.is_none_or(|least| told.weight >= least)
                && query.step.as_ref().is_none_or(|id| narration::is_within(state, told.node, id))
        });
        let (page, more) = if query.newest {
            (Vec::from_iter(fitting.rev().take(limit)).into_iter().rev().collect(), false)
        } else {
            (Vec::from_iter(fitting.by_ref().take(limit)), fitting.next().is_some())
        };
        let cursor =
            page.last().filter(|_| more).map_or(self.cursor().max(query.after), |it| it.seq);
        let events = page.into_iter().filter_map(|told| self.narrated(told).transpose());
        Ok(EventPage { events: events.collect::<Result<_, _>>()?, cursor, more })
    }

    fn narrated(&self, told: &Told) -> Result<Option<Narrated>, Error> {
        let narrated = |line: &_| Narrated::of(told.seq, line, self.state(), MAX_LINE_CHARS);
        if let Some(line) = &told.line {
            return Ok(Some(narrated(line)));
        }
        let record = self.reader.record(told.seq)?;
        Ok(record.and_then(|it| narration::narrate(&it, self.state())).map(|line| narrated(&line)))
    }
}
