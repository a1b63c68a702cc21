use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::shapes::Time;

/// One line of the event log.
#[derive(Debug, Serialize)]
pub(crate) struct Event {
    /// First, so that a line is recognised from its start.
    pub id: EventId,
    pub timestamp: Time,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub data: Box<RawValue>,
}

/// The journal record that an event comes from, and its place among that record's events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EventId {
    pub seq: u64,
    pub index: usize,
}

impl EventId {
    /// Enough of a line's start to hold any id.
    pub const LINE_START_BYTES: usize = 64;

    pub fn of_line(start: &[u8]) -> Option<EventId> {
        let id = start.strip_prefix(br#"{"id":"evt-"#)?.split(|&byte| byte == b'"').next()?;
        let (seq, index) = str::from_utf8(id).ok()?.split_once('-')?;
        Some(EventId { seq: seq.parse().ok()?, index: index.parse().ok()? })
    }
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "evt-{}-{}", self.seq, self.index)
    }
}

impl Serialize for EventId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
