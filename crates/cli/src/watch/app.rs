//! What is on the screen, and what each key does to it.

use std::time::{Duration, Instant};

use lanework_runtime::RunState;
use lanework_views::{Asked, Control, ControlName, Overview};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use rustix::process::Signal;

use super::deed::{Deed, Outcome};
use super::dialog::{Dialog, Topic};
use super::feed::{Content, News, Want};
use super::place::{Link, Place, TABS};
use super::scroll::Scroll;
use super::sheet::Sheet;
use crate::Exit;

const NOTICE_LASTS: Duration = Duration::from_secs(8);

pub enum Wish {
    Leave(Exit),
    Do(Deed),
}

pub struct App {
    pub run: String,
    pub overview: Option<Overview>,
    pub tab: usize,
    pub page: Page,
    /// The pages that Esc goes back to.
    pub trail: Vec<Page>,
    pub in_detail: bool,
    pub dialog: Option<Dialog>,
    /// What came of the last key, and when.
    pub notice: Option<(String, Instant)>,
    /// Nothing is drawn, so no key may act unseen.
    pub is_cramped: bool,
}

pub struct Page {
    pub place: Place,
    pub content: Option<Content>,
    pub scroll: Scroll,
    pub sheet: Sheet,
    /// The sheet is older than the content.
    pub is_stale: bool,
}

impl Page {
    fn at(place: Place) -> Page {
        let scroll = Scroll::new(place.follows());
        Page { place, content: None, scroll, sheet: Sheet::default(), is_stale: true }
    }

    pub fn link(&self) -> Option<&Link> {
        self.sheet.rows[self.scroll.selected(&self.sheet)?].link.as_ref()
    }
}

impl App {
    pub fn new(run: String) -> App {
        App {
            run,
            overview: None,
            tab: 0,
            page: Page::at(Place::Overview),
            trail: Vec::new(),
            in_detail: false,
            dialog: None,
            notice: None,
            is_cramped: false,
        }
    }

    pub fn want(&self) -> Want {
        Want { run: self.run.clone(), place: self.page.place.clone(), in_detail: self.in_detail }
    }

    pub fn learn(&mut self, news: News) {
        match news {
            News::Overview(overview) if overview.headline.run == self.run => {
                self.dialog.iter_mut().for_each(|dialog| dialog.compare(&overview));
                self.overview = Some(*overview);
                if self.page.place == Place::Overview {
                    (self.page.content, self.page.is_stale) = (None, true);
                }
            }
            News::Content(want, content) if want == self.want() => {
                (self.page.content, self.page.is_stale) = (Some(*content), true);
            }
            _ => {}
        }
    }

    /// Whether a second's passing shows.
    pub fn tick(&mut self) -> bool {
        let is_live = self.overview.as_ref().is_some_and(|it| it.state == RunState::Running);
        self.page.is_stale |= is_live && self.page.place == Place::Overview;
        self.notice.take_if(|(_, since)| since.elapsed() > NOTICE_LASTS).is_some() || is_live
    }

    pub fn conclude(&mut self, Outcome { run, result }: Outcome) {
        let asker = self.dialog.take_if(|dialog| dialog.is_busy && run == self.run);
        match (result, asker) {
            (Ok(done), asker) => {
                if done.run != run && asker.is_some() {
                    *self = App::new(done.run);
                }
                self.say(done.message);
            }
            (Err(error), Some(dialog)) => self.dialog = Some(dialog.refused(error.in_full())),
            (Err(error), None) => self.say(error.in_full()),
        }
    }

    pub fn take(&mut self, event: Event) -> Option<Wish> {
        let is_control = |key: &KeyEvent| key.modifiers.contains(KeyModifiers::CONTROL);
        match (event, &mut self.dialog) {
            (Event::Key(key), _) if is_control(&key) && key.code == KeyCode::Char('c') => {
                return Some(Wish::Leave(Exit::Signal(Signal::INT.as_raw())));
            }
            (Event::Key(key), _) if self.is_cramped => {
                return (key.code == KeyCode::Char('q')).then_some(Wish::Leave(Exit::Done));
            }
            (Event::Paste(text), Some(dialog)) => dialog.paste(&text),
            (Event::Key(key), Some(dialog)) if dialog.is_closed_by(key) => self.dialog = None,
            (Event::Key(key), Some(dialog)) => return dialog.press(key).map(Wish::Do),
            (Event::Key(key), None) if !is_control(&key) => return self.press(key.code),
            _ => {}
        }
        None
    }

    fn press(&mut self, key: KeyCode) -> Option<Wish> {
        self.notice = None;
        let order = |control| Some(Wish::Do(Deed::Control(control)));
        match key {
            KeyCode::Char('q') => return Some(Wish::Leave(Exit::Done)),
            KeyCode::Char('?') => self.ask(Topic::Help),
            KeyCode::Char(digit @ '1'..='5') => self.go_to_tab(digit as usize - '1' as usize),
            KeyCode::Right | KeyCode::Tab | KeyCode::Char('l') => self.turn(1),
            KeyCode::Left | KeyCode::BackTab | KeyCode::Char('h') => self.turn(-1),
            KeyCode::Enter => self.follow(self.page.link()?.clone()),
            KeyCode::Esc | KeyCode::Backspace => self.page = self.trail.pop()?,
            KeyCode::Char('v') if self.page.place.has_details() => {
                self.in_detail = !self.in_detail;
                self.page = Page::at(self.page.place.clone());
            }
            KeyCode::Char('a') => match self.questions().first().cloned() {
                Some(asked) => self.ask(Topic::Answer(asked)),
                None => self.say("No question is open."),
            },
            KeyCode::Char('p') if self.offers(ControlName::Pause) => {
                return order(Control::Pause {});
            }
            KeyCode::Char('d') if self.offers(ControlName::Drain) => {
                return order(Control::Drain {});
            }
            KeyCode::Char('s') if self.offers(ControlName::Stop) => self.ask(Topic::Stop),
            KeyCode::Char('r') if self.offers(ControlName::Resume) => self.follow(Link::Resume),
            KeyCode::Char('f') if self.offers(ControlName::Fork) => match self.step_in_hand() {
                Some(step) => self.ask(Topic::Fork { step }),
                None => self.say("To fork, choose a step under Steps first."),
            },
            KeyCode::Char('p' | 'd' | 's' | 'r' | 'f') => {
                self.say("That does not apply to this run as it stands.")
            }
            _ => self.page.scroll.press(key, &self.page.sheet, self.page.place.follows()),
        }
        None
    }

    fn follow(&mut self, link: Link) {
        match link {
            Link::Open(place) => {
                self.trail.push(std::mem::replace(&mut self.page, Page::at(place)))
            }
            Link::Switch { run } if run == self.run => self.go_to_tab(0),
            Link::Switch { run } => *self = App::new(run),
            Link::Answer { question } => {
                let shown = self.page.content.as_ref().and_then(Content::question);
                let asked =
                    self.questions().iter().chain(shown).find(|it| it.id == question).cloned();
                self.dialog = asked.map(|asked| Dialog::new(Topic::Answer(asked)));
            }
            Link::Resume => {
                let Some(Overview { headline, .. }) = &self.overview else { return };
                self.ask(Topic::Resume { spent: headline.cost.0, cap: headline.max_cost_usd });
            }
        }
    }

    /// To the next part of a task or a step, or else the next tab.
    fn turn(&mut self, by: isize) {
        let beside = |at: usize, count: usize| (at + count).wrapping_add_signed(by) % count;
        let Some((parts, part)) = self.page.place.parts() else {
            return self.go_to_tab(beside(self.tab, TABS.len()));
        };
        let at = parts.iter().position(|it| *it == part).unwrap_or(0);
        self.page = Page::at(self.page.place.clone().with_part(parts[beside(at, parts.len())]));
    }

    fn go_to_tab(&mut self, tab: usize) {
        self.trail.clear();
        self.tab = tab;
        if self.page.place != TABS[tab].1 {
            self.page = Page::at(TABS[tab].1.clone());
        }
    }

    /// The runtime id of the step that is open, or selected among the steps.
    pub fn step_in_hand(&self) -> Option<String> {
        match (self.page.content.as_ref()?, self.page.link()) {
            (Content::Step(step, _), _) => Some(step.id.clone()),
            (Content::Graph(graph), Some(Link::Open(Place::Step { node, .. }))) => {
                super::pages::find_step(&graph.root, *node).map(|step| step.id.clone())
            }
            _ => None,
        }
    }

    pub fn offers(&self, control: ControlName) -> bool {
        self.overview.as_ref().is_some_and(|overview| overview.controls.contains(&control))
    }

    pub fn questions(&self) -> &[Asked] {
        self.overview.as_ref().map_or(&[], |overview| &overview.questions.items)
    }

    fn ask(&mut self, topic: Topic) {
        self.dialog = Some(Dialog::new(topic));
    }

    fn say(&mut self, notice: impl Into<String>) {
        self.notice = Some((notice.into(), Instant::now()));
    }
}
