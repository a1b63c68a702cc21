//! The pages that there are, and what a row can lead to.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Overview,
    /// `offset` is how many tasks of each state are passed over.
    Tasks {
        offset: usize,
    },
    /// The steps under a node, from its child at `offset` if there is one.
    Steps {
        node: u32,
        offset: Option<usize>,
    },
    /// The end of the log, or the log from a record on.
    Log {
        after: Option<u64>,
    },
    Runs {
        before: Option<String>,
    },
    Task {
        id: String,
        part: Part,
    },
    Step {
        node: u32,
        part: Part,
    },
    /// A step's transcript from a record on, where its [`Part`] has only the end.
    Transcript {
        node: u32,
        after: u64,
    },
    /// All that a command printed: its end, or from a byte on.
    Output {
        log: String,
        offset: Option<u64>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Rounds,
    Brief,
    Result,
    Prompt,
    Transcript,
    Diff,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Link {
    Open(Place),
    Answer { question: String },
    Resume,
    Switch { run: String },
}

pub const TABS: [(&str, Place); 5] = [
    ("Overview", Place::Overview),
    ("Tasks", Place::Tasks { offset: 0 }),
    ("Steps", Place::Steps { node: 0, offset: None }),
    ("Log", Place::Log { after: None }),
    ("Runs", Place::Runs { before: None }),
];

impl Place {
    pub fn parts(&self) -> Option<(&'static [Part], Part)> {
        match *self {
            Place::Task { part, .. } => Some((&[Part::Rounds, Part::Brief, Part::Diff], part)),
            Place::Step { part, .. } => {
                Some((&[Part::Result, Part::Prompt, Part::Transcript, Part::Diff], part))
            }
            _ => None,
        }
    }

    pub fn with_part(mut self, wanted: Part) -> Place {
        if let Place::Task { part, .. } | Place::Step { part, .. } = &mut self {
            *part = wanted;
        }
        self
    }

    /// Whether it opens at its end, and keeps to that as it grows.
    pub fn follows(&self) -> bool {
        matches!(
            self,
            Place::Log { after: None }
                | Place::Step { part: Part::Transcript, .. }
                | Place::Output { offset: None, .. }
        )
    }

    /// Whether `v` shows more of it.
    pub fn has_details(&self) -> bool {
        matches!(
            self,
            Place::Log { .. }
                | Place::Step { part: Part::Transcript, .. }
                | Place::Transcript { .. }
        )
    }
}

impl Link {
    pub fn task(id: &str) -> Link {
        Link::Open(Place::Task { id: id.into(), part: Part::Rounds })
    }

    pub fn step(node: u32, is_running: bool) -> Link {
        let part = if is_running { Part::Transcript } else { Part::Result };
        Link::Open(Place::Step { node, part })
    }

    pub fn output(log: &str) -> Link {
        Link::Open(Place::Output { log: log.into(), offset: None })
    }
}
