//! The pieces that several views are made of.

use lanework_types::{Usd, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::narration::Weight;

/// A list that may have been cut.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct Listing<T> {
    pub items: Vec<T>,
    /// How many more there are.
    pub left_out: usize,
}

impl<T> Listing<T> {
    pub(crate) fn first<A>(
        most: usize,
        all: impl IntoIterator<Item = A>,
        make: impl FnMut(A) -> T,
    ) -> Listing<T> {
        let mut all = all.into_iter().fuse();
        Listing { items: all.by_ref().take(most).map(make).collect(), left_out: all.count() }
    }

    pub(crate) fn last<A>(most: usize, all: Vec<A>, make: impl FnMut(A) -> T) -> Listing<T> {
        let left_out = all.len().saturating_sub(most);
        Listing { items: all.into_iter().skip(left_out).map(make).collect(), left_out }
    }

    pub fn total(&self) -> usize {
        self.items.len() + self.left_out
    }
}

impl<T> Default for Listing<T> {
    fn default() -> Listing<T> {
        Listing { items: Vec::new(), left_out: 0 }
    }
}

/// Text as it was written, or a part of it. Short texts elsewhere are plain strings, which end in `…` if cut.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    pub text: String,
    /// There was more.
    pub cut: bool,
}

impl Excerpt {
    pub(crate) fn head(whole: &str, max_chars: usize) -> Excerpt {
        let part = text::head(whole, max_chars);
        Excerpt { text: part.to_owned(), cut: part.len() < whole.len() }
    }

    pub(crate) fn or_cut(self, cut: bool) -> Excerpt {
        Excerpt { cut: self.cut || cut, ..self }
    }
}

/// Markdown, parsed. Raw HTML in it is plain text, and nothing in it loads anything.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Markdown {
    /// As it was written.
    pub source: String,
    /// The source was longer.
    pub cut: bool,
    pub elements: Vec<Element>,
}

/// A piece of Markdown. An image is a link to it, or else just its description.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Element {
    /// It keeps the line feeds of its source.
    Text {
        text: String,
    },
    Code {
        text: String,
    },
    CodeBlock {
        language: Option<String>,
        text: String,
    },
    Paragraph {
        children: Vec<Element>,
    },
    /// `level` is from 1 to 6.
    Heading {
        level: u8,
        children: Vec<Element>,
    },
    Quote {
        children: Vec<Element>,
    },
    /// A numbered list has a `start`.
    List {
        start: Option<u64>,
        children: Vec<Element>,
    },
    Item {
        children: Vec<Element>,
    },
    Checkbox {
        checked: bool,
    },
    Table {
        children: Vec<Element>,
    },
    Row {
        header: bool,
        children: Vec<Element>,
    },
    Cell {
        children: Vec<Element>,
    },
    Emphasis {
        children: Vec<Element>,
    },
    Strong {
        children: Vec<Element>,
    },
    Strikethrough {
        children: Vec<Element>,
    },
    /// `href` starts with `http://`, `https://` or `mailto:`.
    Link {
        href: String,
        children: Vec<Element>,
    },
    Break,
    Rule,
}

/// How a step, a round or a task stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeState {
    /// It has not begun.
    Pending,
    Running,
    /// It has an open question.
    Waiting,
    /// It began, and the run is not live.
    Unfinished,
    Done,
    Failed,
    Skipped,
}

/// A record of the journal, in words.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Narrated {
    /// Its place in the journal, and the cursor for what follows it.
    pub seq: u64,
    pub time: i64,
    pub node: u32,
    /// The runtime id of the step or the task that it is about.
    pub step: Option<String>,
    /// What to call that, such as `TASK-7 reviewer`, or `run`.
    pub name: String,
    /// As in `logs --json`.
    #[serde(rename = "type")]
    pub topic: String,
    pub weight: Weight,
    pub text: String,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EventQuery {
    /// Only those with a higher `seq`.
    pub after: u64,
    /// 200 by default, and 1,000 at most.
    pub limit: Option<usize>,
    /// Only those of this weight or more.
    pub weight: Option<Weight>,
    /// Only those of this step or task, by its runtime id or its plain one, and of the steps in it.
    pub step: Option<String>,
    /// Give the last that fit, rather than the first.
    pub newest: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EventPage {
    /// Oldest first.
    pub events: Vec<Narrated>,
    /// The `after` of the next page.
    pub cursor: u64,
    /// The next page has some already.
    pub more: bool,
}

/// What the run had spent by a time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SpendPoint {
    pub time: i64,
    /// For how long the run had been live.
    pub elapsed_ms: u64,
    pub cost_usd: Usd,
}

/// The changes to some files.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Diff {
    pub files: Listing<FileDiff>,
    /// Lines, in all the files.
    pub added: usize,
    pub removed: usize,
    /// Why there is nothing to show, if that is not for want of changes.
    pub note: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct FileDiff {
    pub path: String,
    pub change: FileChange,
    /// The path that it was renamed from.
    pub old_path: Option<String>,
    pub binary: bool,
    pub added: usize,
    pub removed: usize,
    pub hunks: Vec<Hunk>,
    /// How many more lines its hunks had.
    pub lines_left_out: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileChange {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Hunk {
    /// Such as `@@ -1,3 +1,4 @@`.
    pub header: String,
    pub lines: Vec<DiffLine>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct DiffLine {
    pub kind: DiffLineKind,
    /// Its number in the old file, and in the new.
    pub old: Option<u64>,
    pub new: Option<u64>,
    /// Without its `+`, `-` or space.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiffLineKind {
    Context,
    Added,
    Removed,
}
