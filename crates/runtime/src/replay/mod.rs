//! Plays a hank's execution again: a new run, whose agent says what the old one's did.

mod harness;
mod recording;

use std::fs;
use std::path::{Path, PathBuf};

use lanework_agents::Choice;
use lanework_workflow::{Loaded, OnFailure, Overrides, Step, StepKind};
use serde::Deserialize;

pub(crate) use self::harness::Replay;
use crate::{Data, Error, Flags, Placement, Reader, Request, RunDir, Sandbox, Surroundings, files};

/// A request that replays an execution, and what it is to be made from.
pub struct Replaying {
    pub request: Request,
    pub around: Surroundings,
    /// The SHA-256 of the hank as it was last run.
    pub hank_digest: String,
}

/// What both tools write in `execution-meta.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Meta {
    hank_path: PathBuf,
    read_only_source_data_path: PathBuf,
    #[serde(default)]
    hank_hash: String,
}

/// All that the replay writes goes in `scratch`. `execution` is only read.
pub fn replay(around: &Surroundings, execution: &Path, scratch: &Path) -> Result<Replaying, Error> {
    let original = RunDir::at(around.cwd.join(execution));
    if original.is_live() {
        let problem = format!("the run in {} is live", execution.display());
        return Err(Error::refused(problem, "watch it with --attach, or replay it once it ends"));
    }
    let (mut cwd, mut overrides) = (around.cwd.clone(), Overrides::default());
    let (recording, meta) = if original.journal().is_file() {
        let copy = copy_journal(&original, scratch)?;
        let reader = Reader::folded(&copy)?;
        let (launch, workflow) = (reader.launch()?.clone(), reader.state().workflow());
        if workflow.native.is_some() {
            return Err(only_hanks());
        }
        overrides = Overrides { output_dir: None, ..launch.flags.overrides };
        if launch.cwd.is_dir() {
            cwd = launch.cwd;
        }
        let (hank_path, hank_hash) = (launch.workflow, workflow.digest.clone());
        (copy, Meta { hank_path, read_only_source_data_path: launch.data, hank_hash })
    } else {
        let meta = recording::read_json(&original, "execution-meta.json")?;
        (original, meta)
    };
    // Nothing reads the data, so it may be gone.
    let mut data = meta.read_only_source_data_path;
    if !data.exists() {
        data = scratch.join("data");
        files::create_dir(&data)?;
    }
    let agent = Some(Choice::Replay(recording.root().to_owned()));
    let request = Request {
        workflow: meta.hank_path,
        data: Some(Data::Path(data)),
        flags: Flags { agent, overrides, sandbox: Some(Sandbox::Off), ..Flags::default() },
        placement: Placement { execution: Some(scratch.join("execution")), ..Placement::default() },
    };
    let mut env = around.env.clone();
    env.insert("LANEWORK_HOME".into(), scratch.join("home").into());
    Ok(Replaying { request, around: Surroundings { cwd, env }, hank_digest: meta.hank_hash })
}

/// Even to read a journal, SQLite makes files beside it.
fn copy_journal(original: &RunDir, scratch: &Path) -> Result<RunDir, Error> {
    let copy = RunDir::at(scratch.join("recording"));
    files::create_dir(&copy.own())?;
    for extension in ["db", "db-wal", "head"] {
        let [from, to] = [original, &copy].map(|dir| dir.journal().with_extension(extension));
        if from.is_file() {
            fs::copy(&from, to).map_err(Error::io("copy", &from))?;
        }
    }
    Ok(copy)
}

/// Takes out of a hank all that would run a program, call a model or touch a file.
pub(crate) fn disarm(mut loaded: Loaded) -> Result<Loaded, Error> {
    fn disarm_step(step: &mut Step) {
        step.archive.clear();
        // Only the last attempt is played.
        if let OnFailure::Retry(_) = step.on_failure {
            step.on_failure = OnFailure::Abort;
        }
        match &mut step.kind {
            StepKind::Loop(inner) => inner.steps.iter_mut().for_each(disarm_step),
            StepKind::Agent(agent) => {
                agent.rig = None;
                agent.sentinels.clear();
                agent.outputs.clear();
                agent.checkpointed.clear();
            }
            _ => {}
        }
    }
    if loaded.workflow.native.is_some() {
        return Err(only_hanks());
    }
    loaded.workflow.steps.iter_mut().for_each(disarm_step);
    loaded.settings.output_dir = None;
    Ok(loaded)
}

fn only_hanks() -> Error {
    Error::refused(
        "--replay is for hanks, and this is a native workflow",
        "make a script of the run with `lanework record`, and give it to --rehearse",
    )
}
