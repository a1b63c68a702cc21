//! A field to type or paste text into.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::text;

#[derive(Default)]
pub struct Editor {
    before: String,
    after: String,
}

impl Editor {
    pub fn text(&self) -> String {
        format!("{}{}", self.before, self.after)
    }

    /// Terminals paste a line break as a carriage return.
    pub fn paste(&mut self, pasted: &str) {
        self.before += &pasted.replace("\r\n", "\n").replace('\r', "\n");
    }

    pub fn press(&mut self, key: KeyEvent) {
        let Editor { before, after } = self;
        let next = after.chars().next().map_or(0, char::len_utf8);
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Char(typed), false) => before.push(typed),
            (KeyCode::Char('j'), true) => before.push('\n'),
            (KeyCode::Char('u'), true) => before.clear(),
            (KeyCode::Char('k'), true) => after.clear(),
            (KeyCode::Char('w'), true) => before
                .truncate(before.trim_end().trim_end_matches(|c: char| !c.is_whitespace()).len()),
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = before.pop(),
            (KeyCode::Delete, _) => _ = after.drain(..next),
            (KeyCode::Left, _) => before.pop().into_iter().for_each(|c| after.insert(0, c)),
            (KeyCode::Right, _) => before.extend(after.drain(..next)),
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => {
                after.insert_str(0, &std::mem::take(before))
            }
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => *before += &std::mem::take(after),
            _ => {}
        }
    }

    /// Its rows at this width, and the cursor's column and row.
    pub fn layout(&self, width: usize) -> (Vec<String>, (usize, usize)) {
        let up_to_cursor = text::folded(&self.before, width);
        let column = up_to_cursor.last().map_or(0, |row| text::width(row));
        (text::folded(&self.text(), width), (column, up_to_cursor.len().saturating_sub(1)))
    }
}
