//! One run, folded once and then followed.

mod board;
mod events;
mod graph;
mod index;
mod logs;
mod nodes;
mod plans;
mod questions;
mod spend;
mod step;
mod task;
mod timeline;
mod transcript;

use lanework_engine::{Event, Node, NodeId, State};
use lanework_runtime::{Entry, Error, Launch, Reader, RunDir, Status};

use self::index::Index;
use crate::Overview;
use crate::overview::{self, Answers, Digest, Tally};

/// All that a face can show of a run. It holds the engine's state and an index of the journal, and
/// reads long texts from there when they are asked for.
pub struct RunView {
    dir: RunDir,
    reader: Reader,
    launch: Launch,
    live: bool,
    answers: Answers,
    tally: Tally,
    index: Index,
    plan_edits: plans::Cache,
}

impl RunView {
    /// Reads the whole journal. For a run at rest, it also brings the stored overview up to date.
    pub fn open(dir: &RunDir) -> Result<RunView, Error> {
        let mut view = RunView {
            dir: dir.clone(),
            reader: Reader::open(dir)?,
            launch: Launch::default(),
            // As if it had just come to rest, if it is at rest.
            live: true,
            answers: Answers::new(),
            tally: Tally::default(),
            index: Index::default(),
            plan_edits: plans::Cache::default(),
        };
        view.refresh()?;
        Ok(view)
    }

    /// Reads what is new, and says whether anything was. After an error the view is of no more use.
    pub fn refresh(&mut self) -> Result<bool, Error> {
        // In this order, a run that ends in between is read as ended rather than as crashed.
        let (live, before) = (self.dir.is_live(), self.cursor());
        self.reader.catch_up(|record, state| {
            self.tally.note(record, state);
            self.index.note(record, state);
            Ok(())
        })?;
        self.launch.clone_from(self.reader.launch()?);
        let has_moved = live != self.live || self.cursor() != before;
        if has_moved && !live {
            overview::mend(&self.dir, &self.reader, &self.tally);
        }
        let answers = overview::answers(&self.reader)?;
        let has_changed = has_moved || answers != self.answers;
        (self.live, self.answers) = (live, answers);
        Ok(has_changed)
    }

    /// The last record that has been read.
    pub fn cursor(&self) -> u64 {
        self.tally.cursor
    }

    pub fn is_live(&self) -> bool {
        self.live
    }

    pub fn dir(&self) -> &RunDir {
        &self.dir
    }

    /// Without the answers that are still in the inbox.
    pub fn state(&self) -> &State {
        self.reader.state()
    }

    pub fn overview(&self) -> Overview {
        let digest = Digest::of(&self.launch, self.state(), &self.tally, &self.answers);
        digest.present(&self.dir, self.live)
    }

    pub fn status(&self) -> Status {
        let mut status = Status::of(&self.dir, &self.launch, self.state(), self.live);
        let answered: Vec<_> =
            self.answers.keys().map(|&id| &self.state().node(id).label).collect();
        status.questions.retain(|question| !answered.contains(&&question.id));
        status
    }

    fn is_running(&self) -> bool {
        self.live && self.state().ending().is_none()
    }

    fn node(&self, number: u32) -> Option<&Node> {
        self.state().nodes().get(number as usize)
    }

    fn nodes<'a>(&'a self, ids: &'a [NodeId]) -> impl Iterator<Item = &'a Node> {
        ids.iter().map(|&id| self.state().node(id))
    }

    fn event(&self, seq: u64) -> Result<Option<Event>, Error> {
        Ok(match self.reader.record(seq)?.map(|record| record.entry) {
            Some(Entry::Event(event)) => Some(event),
            _ => None,
        })
    }
}

/// How many entries a page of events or of a transcript has.
fn page_size(asked: Option<usize>) -> usize {
    asked.unwrap_or(200).clamp(1, 1_000)
}
