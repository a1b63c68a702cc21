//! Letters from other processes to a run, live or not. Only its owner turns them into facts.

use std::path::Path;
use std::time::Duration;

use lanework_engine::{Event, Halt, NodeId, State};
use rusqlite::{Connection, OpenFlags, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::failed;
use crate::Error;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Letter {
    /// For the question that `node` had after that many `attempts`, and for no later one.
    Answer {
        node: NodeId,
        attempts: u32,
        answer: String,
    },
    Halt(Halt),
}

impl Letter {
    /// What the letter adds to `state`, so reading one twice is harmless. A halt is only for the
    /// runtime that was live when it was posted, to which it `is_new`.
    pub(crate) fn event(self, state: &State, is_new: bool) -> Option<Event> {
        match self {
            Letter::Answer { node, attempts, answer } => {
                let asker = state
                    .nodes()
                    .get(node.0 as usize)
                    .filter(|asker| asker.question_number() == attempts)?;
                asker.open_question().map(|_| Event::Answered { node, answer, by_default: false })
            }
            Letter::Halt(halt) => {
                (is_new && state.halt() < Some(halt)).then_some(Event::HaltRequested(halt))
            }
        }
    }
}

/// False if it answers a question that another letter has answered.
pub(crate) fn post(journal: &Path, letter: &Letter) -> Result<bool, Error> {
    let body =
        serde_json::to_string(letter).map_err(|error| Error::io("write", journal)(error.into()))?;
    let about = match letter {
        Letter::Answer { node, attempts, .. } => Some(subject(*node, *attempts)),
        Letter::Halt(_) => None,
    };
    let insert = || {
        let connection = Connection::open_with_flags(journal, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        connection.busy_timeout(Duration::from_secs(30))?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        connection.execute(
            "INSERT OR IGNORE INTO inbox (about, body) VALUES (?1, ?2)",
            params![about, body],
        )
    };
    Ok(insert().map_err(failed("write", journal))? == 1)
}

fn subject(node: NodeId, attempts: u32) -> String {
    format!("{node}.{attempts}")
}

/// The answer that has been posted to one question.
pub(super) fn answer_to(
    connection: &Connection,
    node: NodeId,
    attempts: u32,
) -> rusqlite::Result<Option<String>> {
    let mut statement = connection.prepare_cached("SELECT body FROM inbox WHERE about = ?1")?;
    let body = statement.query_row([subject(node, attempts)], |row| row.get::<_, String>(0));
    Ok(match body.optional()?.and_then(|body| serde_json::from_str(&body).ok()) {
        Some(Letter::Answer { answer, .. }) => Some(answer),
        _ => None,
    })
}

/// The letters after number `after`, without any that this release cannot read.
pub(super) fn read(connection: &Connection, after: i64) -> rusqlite::Result<Vec<(i64, Letter)>> {
    let mut statement =
        connection.prepare_cached("SELECT id, body FROM inbox WHERE id > ?1 ORDER BY id")?;
    let letters = statement.query_map([after], |row| {
        let (id, body) = (row.get(0)?, row.get::<_, String>(1)?);
        Ok(serde_json::from_str(&body).ok().map(|letter| (id, letter)))
    })?;
    letters.filter_map(Result::transpose).collect()
}
