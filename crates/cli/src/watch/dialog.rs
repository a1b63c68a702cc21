//! What is asked of the person before anything is done to a run.

use lanework_types::{Spend, Usd};
use lanework_views::{Asked, Control, Overview};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::deed::Deed;
use super::editor::Editor;

pub enum Topic {
    Help,
    Answer(Asked),
    Stop,
    Resume { spent: Spend, cap: Option<Usd> },
    Fork { step: String },
}

pub struct Dialog {
    pub topic: Topic,
    /// With none, there is a field to type in.
    pub choices: Vec<String>,
    /// None at first unless there is a default, so that a stray Enter decides nothing.
    pub chosen: Option<usize>,
    pub field: Editor,
    /// The first row of its text that is shown, and how many are.
    pub top: usize,
    pub height: usize,
    pub problem: Option<String>,
    /// Its deed is under way.
    pub is_busy: bool,
    /// Its question has been closed by someone else.
    is_moot: bool,
}

impl Dialog {
    pub fn new(topic: Topic) -> Dialog {
        let (choices, chosen) = match &topic {
            Topic::Answer(Asked { choices, default, .. }) => {
                (choices.clone(), choices.iter().position(|it| Some(it) == default.as_ref()))
            }
            Topic::Fork { .. } => (vec!["Start just after it".into(), "Run it again".into()], None),
            Topic::Help | Topic::Stop | Topic::Resume { .. } => (Vec::new(), None),
        };
        let field = Editor::default();
        let (problem, is_busy, is_moot) = (None, false, false);
        Dialog { topic, choices, chosen, field, top: 0, height: 0, problem, is_busy, is_moot }
    }

    pub fn has_field(&self) -> bool {
        self.choices.is_empty() && matches!(self.topic, Topic::Answer(_) | Topic::Resume { .. })
    }

    /// It stays open when its question closes, or the rest of an answer would be taken for commands.
    /// The same id may be asked anew, and what was typed is no answer to that.
    pub fn compare(&mut self, Overview { questions, .. }: &Overview) {
        let Topic::Answer(ours) = &self.topic else { return };
        let is_ours = |it: &Asked| it.id == ours.id && it.asked_at == ours.asked_at;
        if !self.is_busy && questions.left_out == 0 && !questions.items.iter().any(is_ours) {
            self.is_moot = true;
            self.problem = Some("This question has been closed elsewhere.".into());
        }
    }

    /// What was typed is kept.
    pub fn refused(self, problem: String) -> Dialog {
        Dialog { problem: Some(problem), is_busy: false, ..self }
    }

    pub fn is_closed_by(&self, key: KeyEvent) -> bool {
        match self.topic {
            Topic::Help => true,
            Topic::Stop => key.code != KeyCode::Char('y'),
            _ => key.code == KeyCode::Esc,
        }
    }

    pub fn paste(&mut self, text: &str) {
        if self.has_field() && !self.is_busy {
            self.field.paste(text);
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> Option<Deed> {
        let (last, page) = (self.choices.len().saturating_sub(1), self.height.max(2) - 1);
        match (key.code, self.has_field()) {
            _ if self.is_busy => {}
            (KeyCode::Char('y'), _) if matches!(self.topic, Topic::Stop) => return self.submit(),
            (KeyCode::Enter, true) if key.modifiers.contains(KeyModifiers::ALT) => self.paste("\n"),
            (KeyCode::Enter, _) if !self.is_moot => return self.submit(),
            (KeyCode::PageDown, _) => self.top += page,
            (KeyCode::PageUp, _) => self.top = self.top.saturating_sub(page),
            (KeyCode::Down, true) => self.top += 1,
            (KeyCode::Up, true) => self.top = self.top.saturating_sub(1),
            (_, true) => self.field.press(key),
            (KeyCode::Down | KeyCode::Tab, _) => {
                self.chosen = Some(self.chosen.map_or(0, |at| (at + 1).min(last)))
            }
            (KeyCode::Up | KeyCode::BackTab, _) => {
                self.chosen = Some(self.chosen.map_or(last, |at| at.saturating_sub(1)))
            }
            (KeyCode::Char(digit @ '1'..='9'), _) => {
                let named = Some(digit as usize - '1' as usize).filter(|at| *at <= last);
                self.chosen = named.or(self.chosen);
            }
            _ => {}
        }
        None
    }

    fn submit(&mut self) -> Option<Deed> {
        let deed = self.deed();
        (self.is_busy, self.problem) = (deed.is_ok(), deed.as_ref().err().map(|it| (*it).into()));
        deed.ok()
    }

    fn deed(&self) -> Result<Deed, &'static str> {
        let chosen = self.chosen.ok_or("Choose one with the arrows or its number.");
        Ok(match &self.topic {
            Topic::Help => return Err("Any key closes this."),
            Topic::Stop => Deed::Control(Control::Stop {}),
            Topic::Answer(asked) => {
                let answer = if self.has_field() {
                    self.field.text()
                } else {
                    self.choices[chosen?].clone()
                };
                Deed::Answer { question: asked.id.clone(), answer }
            }
            Topic::Fork { step } => {
                Deed::Control(Control::Fork { step: step.clone(), again: chosen? == 1 })
            }
            Topic::Resume { .. } => {
                let typed = self.field.text();
                let max_cost_usd = match typed.trim() {
                    "" => None,
                    amount => Some(crate::args::dollars(amount)?.dollars()),
                };
                Deed::Control(Control::Resume { max_cost_usd, max_time_s: None })
            }
        })
    }
}
