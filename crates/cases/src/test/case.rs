//! A case, checked and ready to play.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use lanework_agents::rehearsal::{FILE_BYTES, Fault, FaultKind, SCRIPT_FILE, Source, check_script};
use lanework_agents::{NotReady, is_credential};
use lanework_runtime::Surroundings;
use serde_saphyr::Spanned;

use super::arguments;
use super::written::{Bounds, Expect, ExpectedFile, ExpectedState, Injection, Short, WrittenCase};

const SHAPE: &str = "a case names a `workflow` or a `command`, and what to `expect`, such as \
                     `{workflow: ../workflow.yaml, script: replies.yaml, expect: {state: done}}`";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);
/// These keep a case apart from the user's files.
pub const OUR_VARIABLES: [&str; 6] = ["HOME", "PATH", "TMPDIR", "LANEWORK_*", "XDG_*", "GIT_*"];

pub struct Case {
    /// Those of `lanework`, but for `--rehearse`.
    pub args: Vec<OsString>,
    /// `None` for a workflow that calls no agent.
    pub script: Option<PathBuf>,
    pub fixture: Option<PathBuf>,
    /// The branch of its repository, if it has one.
    pub git: Option<String>,
    pub env: BTreeMap<OsString, OsString>,
    pub answers: BTreeMap<String, Short<Vec<String>>>,
    pub faults: Vec<Fault>,
    /// Each for one session, in turn.
    pub crash_points: Vec<u64>,
    pub resumes: u32,
    pub timeout: Duration,
    pub expect: Expect,
}

impl Case {
    pub fn load(around: &Surroundings, shown: &Path) -> Result<Case, NotReady> {
        let path = around.cwd.join(shown);
        let source = &Source { path: &path, shown };
        let bytes = lanework_agents::files::read_bounded(&path, FILE_BYTES).map_err(|cause| {
            NotReady::new(
                format!("cannot read {}: {cause}", shown.display()),
                "check its permissions",
            )
        })?;
        let written: WrittenCase = source.parse(&bytes, SHAPE)?;
        let script = match &written.script {
            Some(named) => Some((beside(source, named, "script", Path::exists)?, &*named.value)),
            None => {
                Some((path.with_file_name(SCRIPT_FILE), SCRIPT_FILE)).filter(|it| it.0.exists())
            }
        };
        if let Some((path, name)) = &script {
            check_script(path, &shown.with_file_name(name))?;
        }
        let fixture = written.fixture.as_ref().map(|it| beside(source, it, "folder", Path::is_dir));
        let (args, env) = (arguments::of(source, &written)?, variables(source, &written, around)?);
        let (mut faults, mut crash_points) = (Vec::new(), Vec::new());
        for injection in written.inject {
            inject(source, injection, &mut faults, &mut crash_points)?;
        }
        let seconds = |it| Duration::try_from_secs_f64(it).ok().filter(|it| !it.is_zero());
        let timeout =
            source.number(written.timeout, "timeout", "give seconds, above 0", seconds)?;
        Ok(Case {
            args,
            script: script.map(|(path, _)| path),
            fixture: fixture.transpose()?,
            git: branch(source, written.git)?,
            env,
            answers: written.answers,
            faults,
            crash_points,
            resumes: written.resumes,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            expect: expectations(source, written.expect)?,
        })
    }
}

/// The path of something that the case names, which must be there.
pub fn beside(
    source: &Source,
    named: &Spanned<String>,
    what: &str,
    is_one: fn(&Path) -> bool,
) -> Result<PathBuf, NotReady> {
    let path = source.path.parent().unwrap_or(source.path).join(&named.value);
    Some(path).filter(|path| is_one(path)).ok_or_else(|| {
        let problem = format!("there is no {what} `{}`", named.value);
        source.problem(
            Some(named.referenced),
            &problem,
            "give a path relative to this file's folder",
        )
    })
}

fn branch(source: &Source, git: Option<Spanned<String>>) -> Result<Option<String>, NotReady> {
    let Some(Spanned { value, referenced, .. }) = git else { return Ok(None) };
    match value.to_lowercase().as_str() {
        "true" | "yes" => Ok(Some("main".into())),
        "false" | "no" => Ok(None),
        name if name.is_empty() || name.starts_with('-') || name.contains(char::is_whitespace) => {
            let fix = "write `git: true`, or the name of the branch to begin on";
            Err(source.problem(Some(referenced), &format!("`{value}` is no branch"), fix))
        }
        _ => Ok(Some(value)),
    }
}

fn variables(
    source: &Source,
    written: &WrittenCase,
    around: &Surroundings,
) -> Result<BTreeMap<OsString, OsString>, NotReady> {
    let given = written.env.iter().map(|(name, it)| (name, it.referenced));
    for (name, at) in given.chain(written.inherit_env.iter().map(|it| (&it.value, it.referenced))) {
        if lanework_agents::environment::matches(name, &OUR_VARIABLES) || name.contains(['=', '\0'])
        {
            return Err(source.problem(
                Some(at),
                &format!("a case cannot set `{name}`"),
                "leave it out",
            ));
        }
    }
    if let Some(name) = written.inherit_env.iter().find(|name| is_credential(&name.value)) {
        let problem = format!("`{}` may be a key, which no case is given", name.value);
        return Err(source.problem(
            Some(name.referenced),
            &problem,
            "give a dummy value under `env`",
        ));
    }
    let inherited = written.inherit_env.iter();
    let inherited = inherited.filter_map(|it| Some((&it.value, around.var(&it.value)?.into())));
    let given = written.env.iter().map(|(name, it)| (name, it.value.clone().into()));
    Ok(inherited.chain(given).map(|(name, value)| (name.into(), value)).collect())
}

fn inject(
    source: &Source,
    written: Spanned<Injection>,
    faults: &mut Vec<Fault>,
    crash_points: &mut Vec<u64>,
) -> Result<(), NotReady> {
    let Injection { fault: kind, step, task, call, point, seconds } = written.value;
    let call = source.number(call, "call", "calls count from 1", NonZero::new)?.map(NonZero::get);
    let point = source.number(point, "point", "crash points count from 1", NonZero::new)?;
    let convert = |it| Duration::try_from_secs_f64(it).ok();
    let lasts = source.number(seconds, "seconds", "give 0 or more", convert)?.unwrap_or_default();
    match (step, point) {
        (Some(step), None) => faults.push(Fault { kind, step, task, call, lasts }),
        (None, Some(point)) if kind == FaultKind::Crash && task.is_none() && call.is_none() => {
            crash_points.push(point.get())
        }
        _ => {
            let fix = "give a `step`, or for a crash a `point` alone";
            return Err(source.problem(
                Some(written.referenced),
                "this fault has no one place",
                fix,
            ));
        }
    }
    Ok(())
}

fn expectations(source: &Source, written: Option<Spanned<Expect>>) -> Result<Expect, NotReady> {
    let at = written.as_ref().map(|it| it.referenced);
    let mut expect = written.map(|it| it.value).unwrap_or_default();
    let has_any = [
        expect.exit.is_some() || expect.state.is_some_and(|it| it != ExpectedState::Any),
        expect.path.as_ref().is_some_and(|it| it.is_empty() || it.iter().any(|it| it != "...")),
        expect.landed.is_some() || expect.parked.is_some(),
        expect
            .cost_usd
            .as_ref()
            .is_some_and(|it| it.value.0.max.is_some() || it.value.0.min != Some(0.0)),
        !expect.calls.is_empty() || !expect.files.is_empty() || !expect.says.0.is_empty(),
    ];
    if !has_any.contains(&true) {
        let fix = "under `expect`, give a `state`, a `path`, `files` or a `cost_usd`";
        return Err(source.problem(at, "this case expects nothing", fix));
    }
    let files = expect.files.values().map(|it| (Some(it.referenced), &it.value.0.contains));
    if let Some((at, _)) =
        files.chain([(at, &expect.says)]).find(|(_, it)| it.0.contains(&String::new()))
    {
        let problem = "an empty `says` or `contains` always holds";
        return Err(source.problem(at, problem, "give the text to look for"));
    }
    if let Some(Spanned { value: Short(Bounds { min, max }), referenced, .. }) = expect.cost_usd {
        let (low, high) = (min.unwrap_or(0.0), max.unwrap_or(f64::MAX));
        if min.or(max).is_none() || !(0.0..=high).contains(&low) {
            let fix = "give dollars, or a `min` and a `max` in that order";
            return Err(source.problem(Some(referenced), "`cost_usd` is out of range", fix));
        }
    }
    for (path, Spanned { value: Short(file), referenced, .. }) in &mut expect.files {
        source.target(path, *referenced)?;
        let only_absent = ExpectedFile { absent: Some(true), ..ExpectedFile::default() };
        let clashes = (file.absent == Some(true) && *file != only_absent)
            || (file.text.is_some() && file.file.is_some());
        if clashes || *file == ExpectedFile::default() {
            let problem = format!("what is expected of `{path}` is empty, or contradicts itself");
            let fix = "give one of `text`, `file`, `contains`, `link` or `absent`";
            return Err(source.problem(Some(*referenced), &problem, fix));
        }
        let stored = file.file.as_ref().map(|name| source.beside(name, *referenced)).transpose()?;
        file.bytes = stored.or_else(|| file.text.take().map(String::into_bytes));
    }
    if expect.exit.is_none() {
        expect.state.get_or_insert(ExpectedState::Done);
    }
    Ok(expect)
}
