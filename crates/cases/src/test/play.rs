//! Runs a case's workflow to its end: through its crashes, its questions and its resumes.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use lanework_agents::rehearsal::{FaultKind, bare};
use lanework_engine::Ending;
use lanework_runtime::{Error, Reader, RunDir, Status};

use super::Miss;
use super::case::Case;
use super::scratch::Scratch;
use crate::files;

const SIGKILL: i32 = 9;
const POLL: Duration = Duration::from_millis(5);

pub struct Played {
    pub exit: ExitStatus,
    /// `None` if the workflow never started.
    pub run: Option<RunDir>,
    /// What all of its sessions printed.
    pub output: String,
    /// What the case set out to do, and could not.
    pub misses: Vec<Miss>,
}

pub fn play(case: &Case, scratch: &Scratch, binary: &Path) -> Result<Played, Error> {
    let script = match &case.script {
        Some(script) => script.clone(),
        None => {
            let empty = scratch.root.join("no-script.yaml");
            files::write(&empty, &files::plain("replies: []\n")).map(|()| empty)?
        }
    };
    let mut start = case.args.clone();
    start.splice(1..1, ["--headless".into(), "--yes".into(), "--rehearse".into(), script.into()]);
    let mut player = Player {
        case,
        scratch,
        binary,
        began: Instant::now(),
        asked: BTreeMap::new(),
        given: BTreeSet::new(),
        misses: Vec::new(),
    };
    let (mut points, mut resumes) = (case.crash_points.iter().copied().peekable(), case.resumes);
    let (mut run, mut args) = (None, start);
    let exit = loop {
        let crashes_due = player.crashes_due();
        let (exit, in_time) = player.session(&args, points.peek().copied())?;
        // Commands of the workflow may have started runs of their own since.
        if let Some((card, dir)) = scratch.around.home()?.runs()?.last() {
            args = ["resume", "--headless", "--yes", "--run", &card.id].map(OsString::from).into();
            run = Some(dir);
        }
        let goes_on = match &run {
            _ if !in_time => false,
            _ if exit.signal() == Some(SIGKILL) => {
                player.crashes_due() < crashes_due || points.next().is_some()
            }
            Some(run) if !exit.success() => {
                player.answer(run)? || (has_given_up(run)? && take_one(&mut resumes))
            }
            _ => false,
        };
        if !goes_on {
            break exit;
        }
    };
    let mut misses = player.finish();
    misses.extend(
        points.map(|it| Miss::new("inject", format!("a crash at point {it}"), "no such point")),
    );
    let output = fs::read(scratch.root.join("output.log")).unwrap_or_default();
    Ok(Played { exit, run, output: String::from_utf8_lossy(&output).into_owned(), misses })
}

fn has_given_up(run: &RunDir) -> Result<bool, Error> {
    let reader = Reader::folded(run)?;
    Ok(matches!(reader.state().ending(), Some(Ending::Failed { .. } | Ending::NeedsPerson(_))))
}

fn take_one(count: &mut u32) -> bool {
    count.checked_sub(1).map(|left| *count = left).is_some()
}

struct Player<'a> {
    case: &'a Case,
    scratch: &'a Scratch,
    binary: &'a Path,
    began: Instant,
    /// How often each question has been answered, by its runtime id.
    asked: BTreeMap<String, usize>,
    /// The case's answers that have been used: each one's key, and its place under that.
    given: BTreeSet<(&'a str, usize)>,
    misses: Vec<Miss>,
}

impl Player<'_> {
    fn crashes_due(&self) -> usize {
        self.scratch.faults.due().filter(|fault| fault.kind == FaultKind::Crash).count()
    }

    /// How `lanework` ended, and whether that was in time.
    fn session(
        &mut self,
        args: &[OsString],
        crash_point: Option<u64>,
    ) -> Result<(ExitStatus, bool), Error> {
        let mut command = self.scratch.command(self.binary);
        command.args(args).envs(crash_point.map(|it| ("LANEWORK_CRASH_AT", it.to_string())));
        let mut run = || {
            let log = self.scratch.root.join("output.log");
            let log = File::options().create(true).append(true).open(log)?;
            let mut child = command.stdout(log.try_clone()?).stderr(log).spawn()?;
            while self.began.elapsed() < self.case.timeout {
                match child.try_wait()? {
                    Some(exit) => return Ok((exit, true)),
                    None => std::thread::sleep(POLL),
                }
            }
            let expected = format!("an end within {} seconds", self.case.timeout.as_secs_f64());
            self.misses.push(Miss::new("timeout", expected, "it was still running"));
            // Its keepers end all that it started.
            child.kill()?;
            Ok((child.wait()?, false))
        };
        run().map_err(Error::io("run", self.binary))
    }

    /// Answers the open questions that the case has answers for. False if there are none.
    fn answer(&mut self, run: &RunDir) -> Result<bool, Error> {
        let mut answered = false;
        for question in Status::read(run)?.questions {
            let keys = [&question.id, bare(&question.id)];
            let Some((key, texts)) =
                keys.into_iter().find_map(|it| self.case.answers.get_key_value(it))
            else {
                continue;
            };
            let turn = self.asked.entry(question.id.clone()).or_default();
            let Some(text) = texts.0.get(*turn) else { continue };
            self.given.insert((key, *turn));
            *turn += 1;
            match lanework_runtime::answer(run, &question.id, text) {
                Ok(_) => answered = true,
                Err(error) => {
                    self.misses.push(Miss::new(format!("answers: {key}"), text, error.in_full()))
                }
            }
        }
        Ok(answered)
    }

    /// An answer or a fault that was never needed means that the case did not test what it says.
    fn finish(mut self) -> Vec<Miss> {
        for (key, texts) in &self.case.answers {
            if let Some(turn) = (0..texts.0.len()).find(|&it| !self.given.contains(&(key, it))) {
                let expected = format!("a question, to answer with `{}`", texts.0[turn]);
                self.misses.push(Miss::new(
                    format!("answers: {key}"),
                    expected,
                    "it was not asked",
                ));
            }
        }
        for fault in self.scratch.faults.due() {
            let kind = match fault.kind {
                FaultKind::RateLimit => "a rate limit",
                FaultKind::Hang => "a hang",
                FaultKind::Crash => "a crash",
            };
            self.misses.push(Miss::new(
                "inject",
                format!("{kind} at {}", fault.step),
                "no such call",
            ));
        }
        self.misses
    }
}
