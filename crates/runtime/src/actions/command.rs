//! Shell commands that a workflow spells out: their output is logged whole and shown in part.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use lanework_process::{Child, Command, Event, LineEnd, Stop};
use lanework_types::{Activity, Exit, Stream, text};

use super::{Link, Tools};
use crate::{Error, files};

const STOP_GRACE: Duration = Duration::from_secs(2);
const MAX_LOG_BYTES: u64 = 256 << 20;
const TAIL_CHARS: usize = 1_000;
const SHOWN_LINE_CHARS: usize = 500;
/// Lines that are shown as they come, before the rest is thinned to one a second.
const FREE_LINES: usize = 50;

pub(super) struct Script<'a> {
    pub(super) text: &'a str,
    pub(super) cwd: &'a Path,
    pub(super) env: &'a BTreeMap<String, String>,
    pub(super) log: &'a Path,
    /// Its place in the rig, if its output is to be shown as the rig's.
    pub(super) rig_index: Option<usize>,
}

pub(super) struct Ran {
    pub(super) exit: Exit,
    /// It has exited, but what it started may not have.
    pub(super) child: Child,
    command: String,
    tail: String,
    log: PathBuf,
}

impl Ran {
    pub(super) fn complaint(&self) -> String {
        let ending = format!("`{}` ended with {}", self.command, self.exit);
        match text::tail(self.tail.trim(), TAIL_CHARS) {
            "" => ending,
            tail => format!("{ending}:\n{tail}\n(all its output is in {})", self.log.display()),
        }
    }
}

/// Runs `script` until it exits, stopping it early if the action is cancelled.
pub(super) async fn run(tools: &Tools, script: Script<'_>, link: &Link) -> Result<Ran, Error> {
    let mut env = tools.env.clone();
    env.extend(script.env.iter().map(|(name, value)| (name.into(), value.into())));
    let mut child = tools.supervisor.spawn(Command::shell(script.text, script.cwd, env)).await?;
    let mut log = Log { path: script.log, file: None, written: 0, tail: Vec::new() };
    let (mut thinning, mut stopping) = (Thinning::default(), false);
    let exit = loop {
        let event = tokio::select! {
            biased;
            () = link.cancel.cancelled(), if !stopping => {
                stopping = true;
                child.stop(Stop::Terminate, STOP_GRACE);
                continue;
            }
            event = child.next() => event?,
        };
        let (stream, mut bytes, end) = match event {
            Event::Exited(exit) => break exit,
            Event::Output { stream, bytes, end } => (stream, bytes, end),
        };
        if let Some(index) =
            script.rig_index.filter(|_| !bytes.is_empty() && thinning.admits(stream))
        {
            let line = text::head(&String::from_utf8_lossy(&bytes), SHOWN_LINE_CHARS).to_owned();
            link.show(Activity::RigOutput { index, stream, line }).await;
        }
        if !matches!(end, LineEnd::More) {
            bytes.push(b'\n');
        }
        log.append(&bytes)?;
    };
    let (command, tail) =
        (text::one_line(script.text, 120), String::from_utf8_lossy(&log.tail).into_owned());
    Ok(Ran { exit, child, command, tail, log: script.log.to_owned() })
}

/// Opened at the first output, since most commands have none.
struct Log<'a> {
    path: &'a Path,
    file: Option<File>,
    written: u64,
    tail: Vec<u8>,
}

impl Log<'_> {
    fn append(&mut self, bytes: &[u8]) -> Result<(), Error> {
        const TAIL_BYTES: usize = TAIL_CHARS * 4;
        self.tail.extend_from_slice(bytes);
        if self.tail.len() > 2 * TAIL_BYTES {
            self.tail.drain(..self.tail.len() - TAIL_BYTES);
        }
        if self.written > MAX_LOG_BYTES {
            return Ok(());
        }
        let mut file = match &self.file {
            Some(file) => file,
            None => {
                self.path.parent().map_or(Ok(()), files::create_dir)?;
                let opened = File::options().create(true).append(true).open(self.path);
                &*self.file.insert(opened.map_err(Error::io("open", self.path))?)
            }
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

#[derive(Default)]
struct Thinning {
    shown: usize,
    last_shown: [Option<Instant>; 2],
}

impl Thinning {
    fn admits(&mut self, stream: Stream) -> bool {
        let last = &mut self.last_shown[usize::from(stream == Stream::Stderr)];
        let admitted = self.shown < FREE_LINES
            || last.is_none_or(|last| last.elapsed() >= Duration::from_secs(1));
        if admitted {
            (*last, self.shown) = (Some(Instant::now()), self.shown + 1);
        }
        admitted
    }
}
