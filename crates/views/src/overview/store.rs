//! The digest's file. It is never synced, since any doubt about it is settled by a fold.

use std::fs;
use std::sync::atomic::{AtomicU32, Ordering};

use lanework_engine::Event;
use lanework_runtime::{Entry, Reader, RunDir};

use super::{Answers, Digest, Tally};

/// The file's first line. The number goes up whenever a digest of the same journal would differ.
const STAMP: &str = concat!("\"lanework ", env!("CARGO_PKG_VERSION"), " overview 1\"\n");
/// A runtime that has gone on for this long without storing a digest is not storing any.
const MAX_LAG_MS: u64 = 30_000;

/// The stored digest if it is of this journal's last session, and how many records it lacks.
pub(super) fn load(dir: &RunDir, reader: &Reader) -> Option<(Digest, u64)> {
    let stored = fs::read_to_string(dir.overview()).ok()?;
    let digest: Digest = serde_json::from_str(stored.strip_prefix(STAMP)?).ok()?;
    let behind = reader.last_seq().ok()?.checked_sub(digest.cursor)?;
    let is_ours = reader.record(digest.cursor).ok()??.at == digest.at;
    (is_ours && (behind == 0 || only_lags(&digest, reader)?)).then_some((digest, behind))
}

/// Whether the records after the digest are just those of its own session's last moments.
fn only_lags(digest: &Digest, reader: &Reader) -> Option<bool> {
    let last = reader.last_fact().ok()??;
    let is_at_rest = matches!(
        last.entry,
        Entry::Event(Event::SessionEnded(_) | Event::RolledBack(_) | Event::FilesPutBack { .. })
    );
    let lag_ms = last.at.clock_ms.saturating_sub(digest.at.clock_ms);
    Some(digest.ending.is_none() && !is_at_rest && lag_ms <= MAX_LAG_MS)
}

/// A failure costs only the next reader a fold, so it is not reported.
pub(super) fn save(dir: &RunDir, digest: &Digest) {
    // Readers store it too, so each writer has a name of its own to fill.
    static WRITES: AtomicU32 = AtomicU32::new(0);
    let number = WRITES.fetch_add(1, Ordering::Relaxed);
    let partial = dir.overview().with_extension(format!("{}-{number}", std::process::id()));
    let mut bytes = Vec::from(STAMP);
    let is_saved = serde_json::to_writer(&mut bytes, digest).is_ok()
        && fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, dir.overview())).is_ok();
    if !is_saved {
        let _ = fs::remove_file(&partial);
    }
}

/// Stores what a reader has folded of a run at rest, unless the file has all that.
pub(crate) fn mend(dir: &RunDir, reader: &Reader, tally: &Tally) {
    let is_whole = load(dir, reader).is_some_and(|(digest, _)| digest.cursor >= tally.cursor);
    if let (false, Ok(launch)) = (is_whole, reader.launch()) {
        save(dir, &Digest::of(launch, reader.state(), tally, &Answers::new()));
    }
}
