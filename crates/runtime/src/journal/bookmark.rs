//! A stored fold, from which a look at a long run goes on instead of starting at its first record.
//!
//! It is only a cache. It is never synced, any doubt about it is settled by a whole fold, and a
//! runtime that takes a run over never reads it.

use std::borrow::Cow;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lanework_engine::State;
use serde::{Deserialize, Serialize};

use super::Tip;
use crate::Launch;

/// Folding fewer facts than this takes less time than starting the program.
const MIN_FACTS: u64 = 256;

/// The file's first line. Another build may have another `State`, or fold a fact differently.
static BUILD: LazyLock<Option<String>> = LazyLock::new(|| {
    let program = fs::metadata("/proc/self/exe").or_else(|_| std::env::current_exe()?.metadata());
    program.ok().map(|it| format!("[{},{},{}]\n", it.size(), it.mtime(), it.mtime_nsec()))
});

/// Without `/proc`, an upgrade during the run would pass for this build.
pub(super) fn identify_build() {
    LazyLock::force(&BUILD);
}

#[derive(Serialize, Deserialize)]
pub(super) struct Bookmark<'a> {
    pub(super) seq: u64,
    /// Of the last fact, and so of every one before it.
    pub(super) checksum: i64,
    pub(super) launch: Cow<'a, Launch>,
    pub(super) state: Cow<'a, State>,
}

impl Bookmark<'_> {
    pub(super) fn load(journal: &Path) -> Option<Bookmark<'static>> {
        let stored = fs::read_to_string(file(journal)).ok()?;
        serde_json::from_str(stored.strip_prefix(BUILD.as_ref()?)?).ok()
    }

    fn save(&self, journal: &Path, build: &str) -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(journal.with_file_name(""))?;
        let mut writer = BufWriter::with_capacity(64 * 1024, &mut draft);
        writer.write_all(build.as_bytes())?;
        serde_json::to_writer(&mut writer, self)?;
        writer.into_inner()?;
        draft.persist(file(journal))?;
        Ok(())
    }
}

/// Moves the bookmark to `tip` if that is far enough on. While a run is busy the gap grows with the
/// number of nodes, so the cost for each fact stays the same however large the state is.
pub(super) fn advance(journal: &Path, tip: &mut Tip, launch: &Launch, state: &State, rests: bool) {
    let gap = if rests { MIN_FACTS } else { MIN_FACTS.max(2 * state.nodes().len() as u64) };
    if tip.unmarked_facts >= gap
        && let Some(build) = &*BUILD
    {
        let (launch, state) = (Cow::Borrowed(launch), Cow::Borrowed(state));
        // A failure costs only the next reader some time.
        let _ =
            Bookmark { seq: tip.seq, checksum: tip.checksum, launch, state }.save(journal, build);
        tip.unmarked_facts = 0;
    }
}

fn file(journal: &Path) -> PathBuf {
    journal.with_extension("bookmark")
}
