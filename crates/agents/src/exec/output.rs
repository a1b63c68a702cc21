//! Following a running program: its two streams and its usage file.

use std::mem;
use std::path::Path;

use lanework_process::{LineEnd, Stop};
use lanework_types::{Activity, Conversation, Failure, Stream};

use super::usage::Usage;
use super::watch::Watch;
use crate::Report;
use crate::bounds::{self, TEXT_BYTES, Tail};
use crate::drive::Protocol;
use crate::files::Transcript;

const TRANSCRIPT_BYTES: usize = 64 << 20;
/// Lines past these go only to the reply and the transcript, not into the run's journal.
const SHOWN_LINES: usize = 200;

pub struct Output {
    pub usage: Usage,
    pub stderr: Tail,
    watch: Watch,
    conversation: Conversation,
    transcript: Transcript,
    transcribed: usize,
    stdout: Vec<u8>,
    /// Where in `stdout` the unfinished line starts.
    line_start: usize,
    shown: usize,
    is_cut: bool,
    reports: Vec<Report>,
}

impl Output {
    pub fn new(dir: &Path, conversation: Conversation, usage: Usage, watch: Watch) -> Output {
        Output {
            usage,
            stderr: Tail::default(),
            watch,
            conversation,
            transcript: Transcript::in_dir(dir),
            transcribed: 0,
            stdout: Vec::new(),
            line_start: 0,
            shown: 0,
            is_cut: false,
            reports: Vec::new(),
        }
    }

    pub fn text(&self) -> String {
        bounds::reply_text(&String::from_utf8_lossy(&self.stdout))
    }

    fn transcribe(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        if self.transcribed >= TRANSCRIPT_BYTES {
            return Ok(());
        }
        self.transcribed += bytes.len();
        self.transcript.append(bytes)?;
        if self.transcribed >= TRANSCRIPT_BYTES {
            self.transcript.append(b"\n[the rest of the output was dropped]\n")?;
        }
        Ok(())
    }

    fn add_to_reply(&mut self, bytes: &[u8]) {
        // A character's worth of slack lets `text` cut between characters.
        let room = (TEXT_BYTES + 4).saturating_sub(self.stdout.len());
        self.stdout.extend_from_slice(&bytes[..bytes.len().min(room)]);
        if self.stdout.len() > TEXT_BYTES && !mem::replace(&mut self.is_cut, true) {
            self.reports.push(bounds::notice("the reply was cut to its first 1 MiB"));
        }
    }

    fn show_line(&mut self) {
        let start = mem::replace(&mut self.line_start, self.stdout.len());
        let line = self.stdout[start..].trim_ascii_end();
        if line.is_empty() || self.shown > SHOWN_LINES {
            return;
        }
        self.shown += 1;
        self.reports.push(if self.shown > SHOWN_LINES {
            bounds::notice("further output is in the transcript")
        } else {
            let text = bounds::activity_text(&String::from_utf8_lossy(line));
            Report::Activity(Activity::Message { text })
        });
    }
}

impl Protocol for Output {
    const STOP: Stop = Stop::Terminate;

    fn started(&mut self, pid: u32) {
        let conversation = self.conversation.clone();
        self.reports.push(Report::Started { conversation, pid: Some(pid) });
    }

    fn output(&mut self, stream: Stream, bytes: &[u8], end: LineEnd) -> Result<(), Failure> {
        let bytes = [bytes, if end == LineEnd::Newline { b"\n" } else { b"" }].concat();
        self.transcribe(&bytes)?;
        match stream {
            Stream::Stderr => self.stderr.push(&bytes),
            Stream::Stdout => {
                self.add_to_reply(&bytes);
                if end != LineEnd::More {
                    self.show_line();
                }
            }
        }
        Ok(())
    }

    async fn other_sign(&mut self) {
        loop {
            self.watch.changed().await;
            if self.usage.read(&mut self.reports) {
                return;
            }
        }
    }

    fn ended(&mut self) {
        self.usage.finish(&mut self.reports);
    }

    fn take_reports(&mut self) -> Vec<Report> {
        mem::take(&mut self.reports)
    }
}
