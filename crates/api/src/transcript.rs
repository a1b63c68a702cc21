//! A call's record, as JSON lines: its whole conversation, and what it has spent.
//!
//! A call that continues another starts by copying that one's messages, so no record is ever changed
//! by a later call.

use std::io::{self, BufRead, BufReader};
use std::path::Path;

use genai::chat::ChatMessage;
use lanework_agents::{Redactor, TRANSCRIPT_FILE, files};
use lanework_types::{Failure, FailureKind, Spend};
use serde::{Deserialize, Serialize};

use crate::history::History;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// The conversation so far, which replaces all messages above.
    History(History),
    Message(ChatMessage),
    /// What the call will have cost if nothing more is written.
    Spend(Spend),
}

pub struct Transcript {
    file: files::Transcript,
    redactor: Redactor,
}

impl Transcript {
    pub fn create(dir: &Path, redactor: Redactor) -> Result<Transcript, Failure> {
        files::create_dir(dir)?;
        Ok(Transcript { file: files::Transcript::in_dir(dir), redactor })
    }

    pub fn append(&mut self, entry: &Entry) -> Result<(), Failure> {
        let mut line = serde_json::to_vec(entry).map_err(|cause| {
            Failure::fatal(FailureKind::Runtime, format!("cannot store the conversation: {cause}"))
        })?;
        self.redactor.apply(&mut line);
        line.push(b'\n');
        self.file.append(&line)
    }
}

pub fn history(dir: &Path) -> io::Result<History> {
    let mut history: Option<History> = None;
    for entry in entries(dir)? {
        match (entry, &mut history) {
            (Entry::History(whole), _) => history = Some(whole),
            (Entry::Message(message), Some(history)) => history.push(message),
            _ => {}
        }
    }
    history.ok_or_else(|| io::Error::other("it holds no conversation"))
}

pub fn spend(dir: &Path) -> Option<Spend> {
    let spends = entries(dir).ok()?.filter_map(|entry| match entry {
        Entry::Spend(spend) => Some(spend),
        _ => None,
    });
    spends.last()
}

/// A crash can leave half a line, which is passed over.
fn entries(dir: &Path) -> io::Result<impl Iterator<Item = Entry>> {
    let lines = BufReader::new(files::open_regular(&dir.join(TRANSCRIPT_FILE))?).split(b'\n');
    Ok(lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok()))
}
