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
    /// Toward a choice.
    typed: String,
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
        Dialog {
            topic,
            choices,
            chosen,
            typed: String::new(),
            field,
            top: 0,
            height: 0,
            problem,
            is_busy,
            is_moot,
        }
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
        match self.has_field() {
            _ if self.is_busy => {}
            true => self.field.paste(text),
            false => self.type_choice(text.trim()),
        }
    }

    /// What names no choice leaves none chosen, or Enter would give the default in its place.
    fn type_choice(&mut self, more: &str) {
        let longer = self.typed.clone() + more;
        // A number that cannot go on begins another.
        let is_new_number = [&*longer, more].iter().all(|it| it.parse::<usize>().is_ok())
            && self.named(&longer).is_none();
        self.typed = if is_new_number { more.into() } else { longer };
        self.chosen = self.named(&self.typed);
        let is_unknown = self.chosen.is_none() && !self.typed.is_empty();
        if !self.is_moot {
            self.problem =
                is_unknown.then(|| format!("`{}` is not the start of one choice.", self.typed));
        }
    }

    /// By the whole of it, its number, or a start that no other has.
    fn named(&self, typed: &str) -> Option<usize> {
        let (typed, choices) =
            (typed.to_lowercase(), self.choices.iter().map(|it| it.to_lowercase()));
        let numbered = typed.parse().ok().filter(|it| (1..=self.choices.len()).contains(it));
        let mut started = choices.clone().enumerate().filter(|(_, it)| it.starts_with(&typed));
        let only = started.next().filter(|_| !typed.is_empty() && started.next().is_none());
        choices
            .clone()
            .position(|it| it == typed)
            .or(numbered.map(|it: usize| it - 1))
            .or(only.map(|(at, _)| at))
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
                self.typed.clear();
                self.chosen = Some(self.chosen.map_or(0, |at| (at + 1).min(last)))
            }
            (KeyCode::Up | KeyCode::BackTab, _) => {
                self.typed.clear();
                self.chosen = Some(self.chosen.map_or(last, |at| at.saturating_sub(1)))
            }
            (KeyCode::Char(typed), _) => self.type_choice(&typed.to_string()),
            (KeyCode::Backspace, _) => {
                self.typed.pop();
                self.type_choice("");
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
        let chosen = self.chosen.ok_or("Choose one with the arrows or its number, or type it.");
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
            Topic::Fork { step } => Deed::Control(Control::Fork {
                step: step.clone(),
                again: chosen? == 1,
                max_cost_usd: None,
            }),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_typed_chooses_and_never_leaves_the_default() {
        let choices = ["yes", "no", "not yet", "d", "e", "f", "g", "h", "i", "j", "k", "last"];
        for (keys, expected) in [
            ("no", Some(1)),
            ("NOT", Some(2)),
            ("n", None),
            ("maybe", None),
            ("12", Some(11)),
            ("23", Some(2)),
        ] {
            let (choices, chosen) = (choices.map(String::from).to_vec(), Some(0));
            let mut dialog =
                Dialog { choices, chosen, ..Dialog::new(Topic::Fork { step: "a".into() }) };
            keys.chars().for_each(|key| assert!(dialog.press(KeyCode::Char(key).into()).is_none()));
            assert_eq!(dialog.chosen, expected, "{keys}");
        }
    }
}
