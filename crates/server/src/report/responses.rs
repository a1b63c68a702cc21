//! What a report's screens will ask for, by path.

use std::collections::{BTreeMap, HashSet, VecDeque};

use lanework_runtime::{Error, Surroundings};
use lanework_views::{
    BoardQuery, EventQuery, GraphQuery, LogQuery, RunView, TimelineQuery, TranscriptQuery,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// No details are added past this size, which most mail will carry.
const MOST_BYTES: usize = 16 << 20;
/// More than any view gives at once.
const ALL: Option<usize> = Some(usize::MAX);

/// What JavaScript's `encodeURIComponent` encodes.
const IN_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub(super) type Responses = BTreeMap<String, Box<RawValue>>;

/// Something that a screen links to.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Link {
    Task(String),
    Step(u32),
    Log(String),
}

struct Gathering {
    prefix: String,
    responses: Responses,
    bytes: usize,
    seen: HashSet<Link>,
    /// In the order that they were met, so that what the first screen names is the last to be left out.
    wanted: VecDeque<Link>,
}

/// Also gives how many of the things that those link to did not fit.
pub(super) fn gather(
    around: &Surroundings,
    run: &str,
    view: &RunView,
) -> Result<(Responses, usize), Error> {
    let mut all = Gathering {
        prefix: format!("/api/runs/{}", encoded(run)),
        responses: Responses::new(),
        bytes: 0,
        seen: HashSet::new(),
        wanted: VecDeque::new(),
    };
    all.add("overview", Some(view.overview()));
    let board = view.board(&BoardQuery { limit: ALL, ..BoardQuery::default() });
    board.tasks.items.iter().for_each(|task| all.want(Link::Task(task.id.clone())));
    all.add("tasks", Some(board));
    all.add("plans", Some(view.plans()?));
    all.add("graph", view.graph(&GraphQuery { limit: ALL, ..GraphQuery::default() }));
    all.add("spend", Some(view.spend()));
    all.add("timeline", Some(view.timeline(&TimelineQuery::default())));
    all.add(
        "log",
        Some(view.events(&EventQuery { newest: true, limit: ALL, ..EventQuery::default() })?),
    );
    while all.bytes < MOST_BYTES
        && let Some(link) = all.wanted.pop_front()
    {
        match link {
            Link::Task(id) => all.add(&format!("tasks/{}", encoded(&id)), view.task(around, &id)?),
            Link::Step(node) => {
                let whole = TranscriptQuery { limit: ALL, ..TranscriptQuery::default() };
                all.add(&format!("steps/{node}"), view.step(node)?);
                all.add(&format!("steps/{node}/transcript"), view.transcript(node, &whole)?);
                all.add(&format!("steps/{node}/diff"), view.diff(around, node));
            }
            // A log that has been deleted costs the report only itself.
            Link::Log(handle) => {
                let end = view.log(&handle, &LogQuery { newest: true, ..LogQuery::default() });
                all.add(&format!("logs/{}", encoded(&handle)), end.ok().flatten());
            }
        }
    }
    Ok((all.responses, all.wanted.len()))
}

fn encoded(part: &str) -> String {
    utf8_percent_encode(part, IN_COMPONENT).to_string()
}

impl Gathering {
    fn add(&mut self, path: &str, response: Option<impl Serialize>) {
        let Some(Ok(value)) = response.map(serde_json::to_value) else { return };
        self.follow_links(&value);
        if let Ok(raw) = to_raw_value(&value) {
            self.bytes += raw.get().len();
            self.responses.insert(format!("{}/{path}", self.prefix), raw);
        }
    }

    /// What agents wrote is only ever in strings, so every field with one of these names is ours.
    fn follow_links(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.follow_links(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match (name.as_str(), field) {
                        ("node" | "arbiter" | "editor", Value::Number(node)) => {
                            let node = node.as_u64().and_then(|node| node.try_into().ok());
                            node.into_iter().for_each(|node| self.want(Link::Step(node)));
                        }
                        ("task", Value::String(id)) => self.want(Link::Task(id.clone())),
                        ("log", Value::String(handle)) => self.want(Link::Log(handle.clone())),
                        _ => self.follow_links(field),
                    }
                }
            }
            _ => {}
        }
    }

    fn want(&mut self, link: Link) {
        if self.seen.insert(link.clone()) {
            self.wanted.push_back(link);
        }
    }
}
