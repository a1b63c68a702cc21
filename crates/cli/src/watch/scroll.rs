//! Where a person is on a page. The arrows go from link to link, and scroll where there is none.

use std::ops::Range;

use ratatui::crossterm::event::KeyCode;

use super::place::Link;
use super::sheet::Sheet;

#[derive(Default)]
pub struct Scroll {
    top: usize,
    height: usize,
    /// It keeps to the end of the page.
    pub is_following: bool,
    /// The row that the person moved to, and where it leads, by which it is found when rows change.
    chosen: Option<(usize, Link)>,
}

impl Scroll {
    pub fn new(is_following: bool) -> Scroll {
        Scroll { is_following, ..Scroll::default() }
    }

    /// Fits itself to the page as it now is, and gives the rows to show.
    pub fn settle(&mut self, sheet: &Sheet, height: usize) -> Range<usize> {
        self.height = height;
        if let Some((was, link)) = self.chosen.take() {
            let same =
                (0..sheet.rows.len()).filter(|&at| sheet.rows[at].link.as_ref() == Some(&link));
            if let Some(row) = same.min_by_key(|at| at.abs_diff(was)) {
                self.top = self.top.min(row).max((row + 1).saturating_sub(height));
                self.chosen = Some((row, link));
            }
        }
        self.top = if self.is_following { self.end(sheet) } else { self.top.min(self.end(sheet)) };
        self.shown(sheet)
    }

    /// Until the person moves, it is the first link in sight, so that a new question is ready for Enter.
    pub fn selected(&self, sheet: &Sheet) -> Option<usize> {
        let chosen = self.chosen.as_ref().map(|(row, _)| *row);
        chosen.filter(|row| self.shown(sheet).contains(row)).or_else(|| self.links(sheet).next())
    }

    pub fn press(&mut self, key: KeyCode, sheet: &Sheet, may_follow: bool) {
        let (from, end, page) = (self.selected(sheet), self.end(sheet), self.height.max(3) - 2);
        let next = |it: &Scroll| it.links(sheet).find(|&row| from.is_none_or(|from| row > from));
        let previous =
            |it: &Scroll| it.links(sheet).rfind(|&row| from.is_none_or(|from| row < from));
        let scrolled = |it: &mut Scroll, top: usize| it.top = top.min(end);
        let row = match key {
            KeyCode::Down | KeyCode::Char('j') => next(self).or_else(|| {
                scrolled(self, self.top + 1);
                next(self).or(from)
            }),
            KeyCode::Up | KeyCode::Char('k') => previous(self).or_else(|| {
                scrolled(self, self.top.saturating_sub(1));
                previous(self).or(from)
            }),
            KeyCode::PageDown | KeyCode::Char(' ') => {
                scrolled(self, self.top + page);
                self.links(sheet).next_back()
            }
            KeyCode::PageUp | KeyCode::Char('b') => {
                scrolled(self, self.top.saturating_sub(page));
                None
            }
            KeyCode::End | KeyCode::Char('G') => {
                scrolled(self, end);
                self.links(sheet).next_back()
            }
            KeyCode::Home | KeyCode::Char('g') => {
                scrolled(self, 0);
                None
            }
            _ => return,
        };
        let row = row.filter(|row| self.shown(sheet).contains(row));
        self.chosen = row.and_then(|row| Some((row, sheet.rows[row].link.clone()?)));
        self.is_following = may_follow && self.top == end;
    }

    fn links<'a>(&self, sheet: &'a Sheet) -> impl DoubleEndedIterator<Item = usize> + use<'a> {
        self.shown(sheet).filter(|&row| sheet.rows[row].link.is_some())
    }

    fn shown(&self, sheet: &Sheet) -> Range<usize> {
        self.top.min(sheet.rows.len())..(self.top + self.height).min(sheet.rows.len())
    }

    fn end(&self, sheet: &Sheet) -> usize {
        sheet.rows.len().saturating_sub(self.height)
    }
}
