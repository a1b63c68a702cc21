//! Shell commands that a workflow spells out: their output is logged whole and shown in part.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lanework_agents::Redactor;
use lanework_process::{Child, Command, Event, LineEnd, Stop};
use lanework_types::{Activity, Exit, Stream, text};

use super::{Link, Tools};
use crate::confine::Duty;
use crate::{Error, files};

const STOP_GRACE: Duration = Duration::from_secs(2);
const MAX_LOG_BYTES: u64 = 256 << 20;
/// How much of the start of a stream is kept for later steps, and as much of its end.
const KEPT_BYTES: usize = 128 * 1024;
const COMPLAINT_CHARS: usize = 1_000;
const SHOWN_LINE_CHARS: usize = 500;
/// Lines that are shown as they come, before the rest is thinned to one a second.
const FREE_LINES: usize = 50;

pub(super) struct Script<'a> {
    pub(super) text: &'a str,
    pub(super) cwd: &'a Path,
    /// The top of the private copy or lane that it runs in.
    pub(super) apart: Option<&'a Path>,
    pub(super) duty: Duty,
    pub(super) env: &'a BTreeMap<String, String>,
    pub(super) stdin: String,
    pub(super) log: &'a Path,
    pub(super) shown: Shown,
}

#[derive(Clone, Copy)]
pub(super) enum Shown {
    Not,
    AsRig(usize),
    AsOutput,
}

pub(super) struct Ran {
    pub(super) exit: Exit,
    /// It was still running when it was told to stop.
    pub(super) stopped: bool,
    /// It has exited, but what it started may not have.
    pub(super) child: Child,
    pub(super) stdout: String,
    pub(super) stderr: String,
    command: String,
    log: PathBuf,
}

impl Ran {
    pub(super) fn complaint(&self) -> String {
        let ending = format!("`{}` ended with {}", self.command, self.exit);
        let streams = [&self.stdout, &self.stderr]
            .into_iter()
            .map(|stream| stream.trim())
            .filter(|stream| !stream.is_empty());
        let tails: Vec<&str> = streams.map(|stream| text::tail(stream, COMPLAINT_CHARS)).collect();
        if tails.is_empty() {
            ending
        } else {
            format!("{ending}\n{}\n(all its output is in {})", tails.join("\n"), self.log.display())
        }
    }
}

/// Runs `script` until it exits, stopping it early if the action is cancelled.
pub(super) async fn run(tools: &Tools, script: Script<'_>, link: &Link) -> Result<Ran, Error> {
    let mut env = tools.env.clone();
    env.extend(script.env.iter().map(|(name, value)| (name.into(), value.into())));
    // A step's own variables may hold anything that an earlier step said, which must come through whole.
    let redactor = Redactor::of([
        &tools.env,
        if let Shown::AsOutput = script.shown { &tools.env } else { &env },
    ]);
    let command = Command {
        stdin: script.stdin.into_bytes(),
        sandbox: tools.confinement.command(script.duty, script.apart, script.env),
        ..Command::shell(script.text, script.cwd, env)
    };
    let mut child = tools.supervisor.spawn(command).await?;
    let mut log = Log { path: script.log, file: None, written: 0 };
    let (mut streams, mut lines_shown, mut stopped) =
        ([Capture::default(), Capture::default()], 0, false);
    let exit = loop {
        let event = tokio::select! {
            biased;
            () = link.cancel.cancelled(), if !stopped => {
                stopped = true;
                child.stop(Stop::Terminate, STOP_GRACE);
                continue;
            }
            event = child.next() => event?,
        };
        let (stream, bytes, end) = match event {
            Event::Exited(exit) => break exit,
            Event::Output { stream, bytes, end } => (stream, bytes, end),
        };
        let capture = &mut streams[usize::from(stream == Stream::Stderr)];
        let mut bytes = redactor.piece(&mut capture.held, &bytes, matches!(end, LineEnd::More));
        if !bytes.is_empty()
            && (lines_shown < FREE_LINES
                || capture.last_shown.is_none_or(|last| last.elapsed().as_secs() >= 1))
        {
            (capture.last_shown, lines_shown) = (Some(Instant::now()), lines_shown + 1);
            let line = text::head(&String::from_utf8_lossy(&bytes), SHOWN_LINE_CHARS).to_owned();
            match script.shown {
                Shown::AsRig(index) => link.show(Activity::RigOutput { index, stream, line }).await,
                Shown::AsOutput => link.show(Activity::Output { stream, line }).await,
                Shown::Not => {}
            }
        }
        bytes.extend(matches!(end, LineEnd::Newline).then_some(b'\n'));
        capture.keep(&bytes);
        log.append(&bytes)?;
    };
    let [stdout, stderr] = streams.map(|capture| capture.into_text(script.log));
    Ok(Ran {
        exit,
        stopped,
        child,
        stdout,
        stderr,
        command: text::one_line(script.text, 120),
        log: script.log.to_owned(),
    })
}

/// The start and the end of one stream.
#[derive(Default)]
struct Capture {
    bytes: Vec<u8>,
    left_out: usize,
    /// What may be the start of a secret.
    held: Vec<u8>,
    last_shown: Option<Instant>,
}

impl Capture {
    fn keep(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        if self.bytes.len() > 4 * KEPT_BYTES {
            self.trim();
        }
    }

    fn trim(&mut self) {
        if self.bytes.len() > 2 * KEPT_BYTES {
            self.left_out += self.bytes.drain(KEPT_BYTES..self.bytes.len() - KEPT_BYTES).len();
        }
    }

    fn into_text(mut self, log: &Path) -> String {
        self.trim();
        if self.left_out > 0 {
            let gap =
                format!("\n[{} bytes are left out here; see {}]\n", self.left_out, log.display());
            self.bytes.splice(KEPT_BYTES..KEPT_BYTES, gap.into_bytes());
        }
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// Opened at the first output, since most commands have none.
struct Log<'a> {
    path: &'a Path,
    file: Option<File>,
    written: u64,
}

impl Log<'_> {
    fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        if self.written > MAX_LOG_BYTES {
            return Ok(());
        }
        let mut file = match &self.file {
            Some(file) => file,
            None => &*self.file.insert(open_log(self.path)?),
        };
        self.written += bytes.len() as u64;
        let ending: &[u8] = if self.written > MAX_LOG_BYTES {
            b"\n[the rest of this output is not kept]\n"
        } else {
            b""
        };
        file.write_all(bytes)
            .and_then(|()| file.write_all(ending))
            .map_err(Error::io("write", self.path))
    }
}

pub(super) fn open_log(path: &Path) -> Result<File, Error> {
    path.parent().map_or(Ok(()), files::create_dir)?;
    File::options().create(true).append(true).open(path).map_err(Error::io("open", path))
}
