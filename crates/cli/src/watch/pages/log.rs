//! The run's log, and what one command printed.

use lanework_views::{EventPage, LogPage, Narrated};
use ratatui::text::Span;

use super::{cell, clock, column};
use crate::show::count;
use crate::watch::feed::PAGE;
use crate::watch::place::Place;
use crate::watch::sheet::Sheet;
use crate::watch::text;
use crate::watch::theme::{self, FAINT, PLAIN};

pub fn log(sheet: &mut Sheet, page: &EventPage, place: &Place) {
    if place.follows() && page.events.len() == PAGE {
        sheet.more(0, "read it from the start", Place::Log { after: Some(0) });
    }
    lines(sheet, page.events.iter(), true);
    if page.more && !place.follows() {
        sheet.more(0, "later", Place::Log { after: Some(page.cursor) });
    }
}

pub fn lines<'a>(
    sheet: &mut Sheet,
    events: impl Iterator<Item = &'a Narrated> + Clone,
    are_whole: bool,
) {
    let width = column(events.clone().map(|event| &event.name), sheet.width / 4);
    for event in events {
        let time = Span::styled(clock(event.time, "%H:%M:%S  "), FAINT);
        let (lead, style) = (vec![time, cell(&event.name, width)], theme::weight(event.weight));
        match are_whole {
            true => sheet.hanging(lead, &event.text, style),
            false => sheet.columns(lead, &event.text, style, vec![]),
        }
    }
}

pub fn output(sheet: &mut Sheet, page: &LogPage, place: &Place) {
    let Place::Output { log, offset } = place else { return };
    let from = |offset| Place::Output { log: log.clone(), offset: Some(offset) };
    sheet.heading(&page.name, PLAIN, &format!("{} bytes", count(page.size)));
    sheet.gap();
    if offset.is_none() && page.offset > 0 {
        sheet.more(0, "read it from the start", from(0));
    }
    if page.size == 0 {
        sheet.prose(0, "It printed nothing.", FAINT);
    }
    text::folded(page.text.trim_end(), sheet.width).into_iter().for_each(|row| sheet.push(row));
    page.next.into_iter().for_each(|next| sheet.more(0, "later", from(next)));
}
