//! Single records, found without a fold. No checksum is checked, so these are only for showing.

use lanework_engine::NodeId;
use rusqlite::{OptionalExtension, Params};

use super::reader::columns;
use super::{Reader, Record, failed, inbox};
use crate::Error;

const BY_NUMBER: &str = "SELECT seq, wall_ms, clock_ms, body, NULL FROM facts WHERE seq = ?1
    UNION ALL SELECT seq, wall_ms, clock_ms, body, NULL FROM activity WHERE seq = ?1";
const LAST_FACT: &str =
    "SELECT seq, wall_ms, clock_ms, body, NULL FROM facts ORDER BY seq DESC LIMIT 1";
const LAST_NUMBER: &str = "SELECT max(ifnull((SELECT max(seq) FROM facts), 0),
    ifnull((SELECT max(seq) FROM activity), 0))";

impl Reader {
    /// `None` if there is no such record, or if this release cannot read it.
    pub fn record(&self, seq: u64) -> Result<Option<Record>, Error> {
        self.look_up(BY_NUMBER, [seq.cast_signed()])
    }

    pub fn last_fact(&self) -> Result<Option<Record>, Error> {
        self.look_up(LAST_FACT, [])
    }

    /// The number of the journal's last record, read or not.
    pub fn last_seq(&self) -> Result<u64, Error> {
        let head = self.head();
        let last = self.connection.query_row(LAST_NUMBER, [], |row| row.get::<_, i64>(0));
        let last = last.map_err(failed("read", &self.path))?.cast_unsigned();
        self.check_end(last, head).map(|()| last)
    }

    /// What the inbox holds for the question of `node` that has this
    /// [number](lanework_engine::Node::question_number).
    pub fn posted_answer(&self, node: NodeId, number: u32) -> Result<Option<String>, Error> {
        inbox::answer_to(&self.connection, node, number).map_err(failed("read", &self.path))
    }

    fn look_up(&self, query: &str, parameters: impl Params) -> Result<Option<Record>, Error> {
        let found = self.connection.prepare_cached(query).and_then(|mut statement| {
            let record = statement.query_row(parameters, |row| {
                let (seq, at, body, _) = columns(row)?;
                Ok(serde_json::from_str(body).ok().map(|entry| Record { seq, at, entry }))
            });
            record.optional()
        });
        Ok(found.map_err(failed("read", &self.path))?.flatten())
    }
}
