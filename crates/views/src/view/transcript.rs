//! What a step thought, said, used and printed.

use lanework_runtime::{Entry, Error, Record};
use lanework_types::{Activity, SentinelNews, Stream, text};

use super::{RunView, page_size};
use crate::narration::{self, Weight};
use crate::{EntryKind, Excerpt, Transcript, TranscriptEntry, TranscriptQuery};

const MAX_BODY_CHARS: usize = 20_000;

impl RunView {
    pub fn transcript(
        &self,
        node: u32,
        query: &TranscriptQuery,
    ) -> Result<Option<Transcript>, Error> {
        let Some(node) = self.node(node) else { return Ok(None) };
        let (notes, limit) = (self.index.notes(node.id), page_size(query.limit));
        let later = &notes.activity[notes.activity.partition_point(|&seq| seq <= query.after)..];
        let passed_over = if query.newest { later.len().saturating_sub(limit) } else { 0 };
        let page = &later[passed_over..later.len().min(passed_over + limit)];
        let mut entries = Vec::new();
        for &seq in page {
            let begun = &notes.calls[..notes.calls.partition_point(|call| call.seq < seq)];
            let call = begun.last().map_or(0, |call| call.number);
            entries.extend(self.reader.record(seq)?.and_then(|record| self.entry(&record, call)));
        }
        Ok(Some(Transcript {
            entries,
            total: notes.activity.len(),
            cursor: page.last().copied().unwrap_or(query.after),
            more: passed_over + page.len() < later.len(),
        }))
    }

    fn entry(&self, record: &Record, call: u32) -> Option<TranscriptEntry> {
        let Entry::Activity { activity, .. } = &record.entry else { return None };
        let plain = |kind, name: Option<&str>, body: &str| TranscriptEntry {
            seq: record.seq,
            time: record.at.wall_ms,
            call,
            kind,
            name: name.map(|name| text::excerpt(name, 300).into()),
            tool_id: None,
            summary: None,
            body: Excerpt::head(body, MAX_BODY_CHARS),
            is_error: false,
            duration_ms: None,
        };
        Some(match activity {
            Activity::Prompted { .. } => return None,
            Activity::Thinking { text } => plain(EntryKind::Thinking, None, text),
            Activity::Message { text } => plain(EntryKind::Message, None, text),
            Activity::Notice { text } => plain(EntryKind::Notice, None, text),
            Activity::ToolUse { id, name, input } => TranscriptEntry {
                tool_id: Some(id.clone()),
                summary: Some(narration::tool_call(name, input)),
                ..plain(EntryKind::ToolUse, Some(name), &format!("{input:#}"))
            },
            Activity::ToolResult { id, name, output, length, is_error, duration_ms } => {
                let entry = plain(EntryKind::ToolResult, Some(name), output);
                TranscriptEntry {
                    tool_id: Some(id.clone()),
                    body: entry.body.or_cut(*length > output.chars().count() as u64),
                    is_error: *is_error,
                    duration_ms: Some(*duration_ms),
                    ..entry
                }
            }
            Activity::Output { stream, line } | Activity::RigOutput { stream, line, .. } => {
                let name = if *stream == Stream::Stdout { "stdout" } else { "stderr" };
                plain(EntryKind::Output, Some(name), line)
            }
            Activity::File { path, content, .. } => {
                plain(EntryKind::File, Some(path), content.as_deref().unwrap_or_default())
            }
            Activity::RigFailed { message, .. } => {
                TranscriptEntry { is_error: true, ..plain(EntryKind::Notice, None, message) }
            }
            Activity::Sentinel { id, .. } => {
                let line = narration::narrate(record, self.state())?;
                let is_error = line.weight >= Weight::Warning;
                TranscriptEntry { is_error, ..plain(EntryKind::Notice, Some(id), &line.text) }
            }
        })
    }
}

/// Whether `activity` makes an entry.
pub(super) fn shows(activity: &Activity) -> bool {
    !matches!(
        activity,
        Activity::Prompted { .. } | Activity::Sentinel { news: SentinelNews::Triggered { .. }, .. }
    )
}
