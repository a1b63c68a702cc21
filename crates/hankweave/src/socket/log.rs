//! Reading the event log as it grows.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use serde_json::value::RawValue;

use crate::event::EventId;

const CHUNK_BYTES: usize = 64 * 1024;

/// The event log, as far as the journal vouches for it.
#[derive(Clone, Default)]
pub(crate) struct Extent {
    pub file: Option<Arc<File>>,
    pub length: u64,
}

impl Extent {
    /// The next few events from `offset`, which it moves past them.
    pub(super) async fn read(&self, offset: &mut u64) -> io::Result<Vec<Box<RawValue>>> {
        // The run shares this thread.
        tokio::task::yield_now().await;
        let file = self.file.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let mut bytes = Vec::new();
        let whole = loop {
            let had = bytes.len();
            let left = self.length.saturating_sub(*offset + had as u64);
            bytes.resize(had + left.min(CHUNK_BYTES as u64) as usize, 0);
            file.read_exact_at(&mut bytes[had..], *offset + had as u64)?;
            match bytes[had..].iter().rposition(|&byte| byte == b'\n') {
                Some(last) => break had + last + 1,
                None if left == 0 => break had,
                None => {}
            }
        };
        *offset += whole as u64;
        // Lines that somebody else added are passed over.
        let lines = bytes[..whole].split(|&byte| byte == b'\n');
        let events = lines.filter(|line| EventId::of_line(line).is_some());
        Ok(events.filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// The last `count` events, and how many there are in all.
    pub(super) async fn latest(
        &self,
        count: usize,
    ) -> io::Result<(VecDeque<Box<RawValue>>, usize)> {
        let (mut latest, mut total, mut offset) = (VecDeque::new(), 0, 0);
        while offset < self.length {
            let events = self.read(&mut offset).await?;
            total += events.len();
            latest.extend(events);
            latest.drain(..latest.len().saturating_sub(count));
        }
        Ok((latest, total))
    }
}
