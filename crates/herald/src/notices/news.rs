//! Which of a journal's records are worth a notice.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lanework_engine::tasks::Job;
use lanework_engine::{Action, ActionOutcome, Ending, Event, NodeId, State};
use lanework_runtime::{Entry, Launch, Record, RunDir, Status};

use super::notice::{Kind, Notice, Source};

/// So many questions may each have a notice at once. After them, one may in each `INTERVAL`.
const BURST: u32 = 5;
const INTERVAL: Duration = Duration::from_secs(60);
/// Of the endings of earlier sessions that are still untold, so many are worth telling.
const MAX_OVERTAKEN: usize = 2;

pub(super) struct News {
    dir: RunDir,
    launch: Launch,
    /// The questions that have not been told.
    asked: BTreeMap<NodeId, Source>,
    /// The last few endings that have not been told.
    endings: Vec<Notice>,
    /// The kind of the last thing worth telling, unless there has been work since.
    standstill: Option<Kind>,
    pace: Pace,
}

impl News {
    pub(super) fn new(dir: RunDir, launch: Launch) -> News {
        let pace = Pace { rested: Instant::now() };
        News { dir, launch, asked: BTreeMap::new(), endings: Vec::new(), standstill: None, pace }
    }

    pub(super) fn note(&mut self, record: &Record, state: &State, is_told: bool) {
        let Entry::Event(event) = &record.entry else { return };
        let source = Source { seq: record.seq, wall_ms: record.at.wall_ms };
        match event {
            Event::Asked { node, .. } => {
                self.standstill = Some(Kind::Waiting);
                self.asked.extend((!is_told).then_some((*node, source)));
            }
            Event::ActionEnded {
                outcome: ActionOutcome::Called(_) | ActionOutcome::Ran(_),
                ..
            }
            | Event::ActionStarted { action: Action::Job(Job::Land { .. }), .. } => {
                self.standstill = None
            }
            Event::SessionStarted(_) => self.endings.iter_mut().for_each(Notice::overtake),
            // A client of a hank's socket ends one session in order to begin another.
            Event::SessionEnded(_) if state.gave_way() => {}
            Event::SessionEnded(ending) => self.note_ending(source, state, ending, is_told),
            _ => {}
        }
    }

    fn note_ending(&mut self, source: Source, state: &State, ending: &Ending, is_told: bool) {
        let notice = Notice::ending(source, &self.status(state, false), ending);
        let says_nothing_new = matches!(notice.kind, Kind::Waiting | Kind::Budget)
            && self.standstill == Some(notice.kind);
        self.standstill = Some(notice.kind);
        if !is_told && !says_nothing_new {
            self.endings.drain(..self.endings.len().saturating_sub(MAX_OVERTAKEN));
            self.endings.push(notice);
        }
    }

    /// What to send now, in the journal's order. The `last` call leaves nothing for later.
    pub(super) fn due(&mut self, state: &State, last: bool) -> Vec<Notice> {
        self.asked.retain(|&node, _| state.node(node).open_question().is_some());
        let mut due = self.questions(state, last || !self.endings.is_empty());
        self.endings.retain(|ending| {
            let is_told_by_a_question = || due.iter().any(|question| question.seq < ending.seq);
            ending.kind != Kind::Waiting || !is_told_by_a_question()
        });
        due.append(&mut self.endings);
        due.sort_by_key(|notice| notice.seq);
        due
    }

    /// Whether a question waits for its turn.
    pub(super) fn holds_back(&self) -> bool {
        !self.asked.is_empty()
    }

    pub(super) fn error(&self, seq: u64, state: &State, error: &str) -> Notice {
        Notice::error(seq, &self.status(state, false), error)
    }

    fn questions(&mut self, state: &State, cannot_wait: bool) -> Vec<Notice> {
        let room = self.pace.room(Instant::now());
        let Some(&latest) = self.asked.values().max_by_key(|source| source.seq) else {
            return Vec::new();
        };
        if room == 0 && !cannot_wait {
            return Vec::new();
        }
        let (asked, status) = (std::mem::take(&mut self.asked), self.status(state, true));
        let of = |source, &node, others| {
            Notice::question(source, &status, state, state.node(node), others)
        };
        let notices: Vec<_> = match asked.len() {
            count if count <= room => {
                asked.iter().filter_map(|(node, &source)| of(source, node, 0)).collect()
            }
            count => {
                asked.keys().take(1).filter_map(|first| of(latest, first, count - 1)).collect()
            }
        };
        notices.iter().for_each(|_| self.pace.take(Instant::now()));
        notices
    }

    fn status(&self, state: &State, live: bool) -> Status {
        Status::of(&self.dir, &self.launch, state, live)
    }
}

/// A leaky bucket.
struct Pace {
    /// When it will be empty.
    rested: Instant,
}

impl Pace {
    fn room(&self, now: Instant) -> usize {
        let owed = self.rested.saturating_duration_since(now);
        (INTERVAL * BURST).saturating_sub(owed).div_duration_f64(INTERVAL) as usize
    }

    fn take(&mut self, now: Instant) {
        self.rested = self.rested.max(now) + INTERVAL;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_there_is_room_for_one_in_each_interval() {
        let start = Instant::now();
        let mut pace = Pace { rested: start };
        assert_eq!(pace.room(start), 5);
        (0..5).for_each(|_| pace.take(start));
        assert_eq!(
            [0, 59, 60, 9_999].map(|s| pace.room(start + Duration::from_secs(s))),
            [0, 0, 1, 5]
        );
    }
}
