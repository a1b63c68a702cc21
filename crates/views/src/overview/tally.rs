//! The little that an overview needs and the engine's state does not hold. Each record of a live run
//! passes through here.

use std::collections::{BTreeMap, VecDeque};

use lanework_engine::{Event, Moment, NodeId, State};
use lanework_runtime::{Entry, Error, Reader, Record};
use lanework_types::{Activity, text};

use super::Digest;
use crate::narration::{self, Line, Weight};
use crate::{Narrated, SpendPoint};

const RECENT_LINES: usize = 12;
const RECENT_CHARS: usize = 600;
const ACTIVITY_CHARS: usize = 200;
const MAX_POINTS: usize = 120;

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) cursor: u64,
    pub(super) at: Moment,
    pub(crate) series: Vec<SpendPoint>,
    /// The series has at most one point, beside its first, for each `2^coarseness` ms of the run.
    pub(super) coarseness: u32,
    pub(super) recent: VecDeque<Narrated>,
    /// For each action in flight, its last sign of life and the time of that.
    pub(super) activity: BTreeMap<NodeId, (String, i64)>,
}

impl Tally {
    pub(super) fn of(reader: &mut Reader) -> Result<Tally, Error> {
        let mut tally = Tally::default();
        reader.catch_up(|record, state| {
            tally.note(record, state);
            Ok(())
        })?;
        Ok(tally)
    }

    /// For a new session, in which no earlier action is still in flight.
    pub(super) fn after(digest: Digest) -> Tally {
        let Digest { cursor, at, coarseness, headline, .. } = digest;
        let (series, recent) = (headline.series, headline.recent.into());
        Tally { cursor, at, series, coarseness, recent, activity: BTreeMap::new() }
    }

    pub(crate) fn note(&mut self, record: &Record, state: &State) {
        (self.cursor, self.at) = (record.seq, record.at);
        match &record.entry {
            Entry::Launch(_) => return,
            Entry::Event(event) => self.note_event(event, state),
            Entry::Activity { node, activity } => match sign_of_life(activity) {
                // What a rig left running may print long after its action.
                Some(_) if state.node(*node).work.flight.is_none() => return,
                Some(sign) => return drop(self.activity.insert(*node, (sign, record.at.wall_ms))),
                None if matches!(activity, Activity::ToolResult { .. }) => return,
                None => {}
            },
        }
        let line = narration::narrate(record, state).filter(|it| it.weight >= Weight::Progress);
        if let Some(line) = line {
            if self.recent.len() >= RECENT_LINES {
                self.recent.pop_front();
            }
            self.recent.push_back(Narrated::of(record.seq, &line, state, RECENT_CHARS));
        }
    }

    fn note_event(&mut self, event: &Event, state: &State) {
        match event {
            Event::ActionStarted { node, .. } | Event::ActionEnded { node, .. } => {
                self.activity.remove(node);
            }
            Event::Forked { .. } => (self.series, self.coarseness) = (Vec::new(), 0),
            _ => {}
        }
        let cost_usd = state.root().usd();
        let is_news = self.series.last().map_or_else(
            || matches!(event, Event::SessionStarted(_)),
            |last| last.cost_usd != cost_usd,
        );
        if is_news {
            let elapsed_ms = state.elapsed_ms(state.root());
            self.plot(SpendPoint { time: self.at.wall_ms, elapsed_ms, cost_usd });
        }
    }

    fn plot(&mut self, point: SpendPoint) {
        let slot = |point: &SpendPoint, coarseness| point.elapsed_ms.unbounded_shr(coarseness);
        match &mut self.series[..] {
            [_, .., last] if slot(last, self.coarseness) == slot(&point, self.coarseness) => {
                *last = point
            }
            _ => self.series.push(point),
        }
        while self.series.len() > MAX_POINTS {
            self.coarseness += 1;
            let later = self.series.split_off(1);
            let slots = later.chunk_by(|a, b| slot(a, self.coarseness) == slot(b, self.coarseness));
            self.series.extend(slots.filter_map(<[_]>::last));
        }
    }
}

fn sign_of_life(activity: &Activity) -> Option<String> {
    match activity {
        Activity::ToolUse { name, input, .. } => Some(narration::tool_call(name, input)),
        Activity::Thinking { text: words }
        | Activity::Message { text: words }
        | Activity::Output { line: words, .. }
        | Activity::RigOutput { line: words, .. } => {
            Some(text::excerpt(words.trim(), ACTIVITY_CHARS).into_owned())
        }
        _ => None,
    }
}

impl Narrated {
    pub(crate) fn of(seq: u64, line: &Line, state: &State, max_chars: usize) -> Narrated {
        Narrated {
            seq,
            time: line.wall_ms,
            node: line.node.0,
            step: line.step(state).map(str::to_owned),
            name: narration::name(state, state.node(line.node)),
            topic: line.topic.to_owned(),
            weight: line.weight,
            text: text::excerpt(&line.text, max_chars).into_owned(),
        }
    }
}
