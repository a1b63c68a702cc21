//! A shift's terms: the flags and the step, over the charter, over LOOP.md.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use lanework_boards::{Charter, LoopFile, codex, gate, team};
use lanework_engine::tasks::{Ci, FrozenCharter, Guidance, Terms};
use lanework_engine::{Node, State};
use lanework_lanes::Programs;
use lanework_types::text;
use lanework_workflow::limits::{MAX_LANES, MAX_ROUNDS};
use lanework_workflow::{Argument, StepKind, TaskSource, TasksStep};
use serde_json::Value;

use super::Project;
use crate::Error;

const DEFAULT_LANES: u32 = 3;
const DEFAULT_ROUNDS: u32 = 3;
/// Of one file that every agent is shown.
const MAX_GUIDANCE_CHARS: usize = 100_000;
pub(crate) const AIM: &str = "The charter's aim";
/// How the branches that are made for pull requests begin.
pub(super) const OWN_BRANCHES: &str = "lanework";
const PROJECT_RULES: [&str; 2] = ["CLAUDE.md", "AGENTS.md"];
/// They steer CI, this runtime or the agents that review.
const ALWAYS_GUARDED: [&str; 6] =
    ["/LOOP.md", "CLAUDE.md", "AGENTS.md", ".claude/**", ".mcp.json", ".github/workflows/**"];

/// What a `tasks` step says, with its templates worked out.
pub(crate) struct Asked {
    step: TasksStep,
    charter: Option<PathBuf>,
    into: Option<String>,
    lanes: Option<u32>,
    rounds: Option<u32>,
    context: Vec<String>,
    cwd: PathBuf,
    /// The run ends with a pull request, and builds a spec.
    proposes: bool,
    has_spec: bool,
}

/// What one of the step's arguments comes to. Empty text is `null`.
pub(crate) fn evaluate(
    state: &State,
    node: &Node,
    key: &str,
    argument: Option<&Argument>,
) -> Result<Value, Error> {
    let value = argument.map(|argument| argument.evaluate(|uses| state.names(node, uses)));
    match value.transpose() {
        Ok(Some(Value::String(text))) if text.trim().is_empty() => Ok(Value::Null),
        Ok(value) => Ok(value.unwrap_or_default()),
        Err(error) => {
            Err(Error::refused(format!("its `{key}` cannot be evaluated: {error}"), "correct it"))
        }
    }
}

impl Asked {
    /// Without `context`, which may need earlier steps, the terms can be known before the run.
    pub(crate) fn of(
        state: &State,
        node: &Node,
        step: &TasksStep,
        cwd: &Path,
        with_context: bool,
    ) -> Result<Asked, Error> {
        let misfit = |key: &str, value: &Value, wanted: &str| {
            let value = text::one_line(&value.to_string(), 100);
            Error::refused(format!("its `{key}` came to {value}"), format!("make it {wanted}"))
        };
        let words = |key, argument| match evaluate(state, node, key, argument)? {
            Value::Null => Ok(None),
            Value::String(text) => Ok(Some(text.trim().to_owned())),
            other => Err(misfit(key, &other, "text")),
        };
        let count = |key, argument, most: u32| match evaluate(state, node, key, argument)? {
            Value::Null => Ok(None),
            value => (value.as_u64().or_else(|| value.as_str()?.trim().parse().ok()))
                .filter(|count| (1..=most.into()).contains(count))
                .map(|count| Some(count as u32))
                .ok_or_else(|| misfit(key, &value, &format!("a whole number from 1 to {most}"))),
        };
        let context = step.context.iter().filter(|_| with_context);
        let context = context.filter_map(|path| words("context", Some(path)).transpose());
        Ok(Asked {
            charter: words("charter", step.charter.as_ref())?.map(|path| cwd.join(path)),
            into: words("into", step.into.as_ref())?,
            lanes: count("lanes", step.lanes.as_ref(), MAX_LANES)?,
            rounds: count("rounds", step.rounds.as_ref(), MAX_ROUNDS)?,
            context: context.collect::<Result<_, _>>()?,
            step: TasksStep { crew: Vec::new(), ..step.clone() },
            cwd: cwd.to_owned(),
            proposes: state.workflow().native.as_ref().is_some_and(|it| it.pull_request.is_some()),
            has_spec: state.workflow().all_steps().any(|it| matches!(it.kind, StepKind::Spec(_))),
        })
    }

    pub(crate) fn land_by_default_on(&mut self, branch: &str) {
        self.into.get_or_insert_with(|| branch.to_owned());
    }

    /// Also proves that landing will need no prompt. The user's files are read unless the terms are
    /// `frozen`. The pool is left to the caller.
    pub(crate) fn terms(
        &self,
        project: &Project,
        frozen: Option<&Terms>,
        programs: &dyn Programs,
    ) -> Result<Terms, Error> {
        let mut terms = frozen.cloned().map_or_else(|| self.read(project), Ok)?;
        keep_target(&terms, self.into.as_deref())?;
        let step = &self.step;
        terms.repository = project.repo.top().to_owned();
        terms.lanes = self.lanes.unwrap_or(terms.lanes);
        terms.rounds = self.rounds.unwrap_or(DEFAULT_ROUNDS);
        terms.gate = step.gate.clone().unwrap_or(terms.gate);
        terms.setup = step.setup.clone().or(terms.setup);
        terms.push = step.push;
        for (own, given) in [(&mut terms.copy, &step.copy), (&mut terms.reviewers, &step.reviewers)]
        {
            if !given.is_empty() {
                own.clone_from(given);
            }
        }
        if terms.gate.trim().is_empty() {
            let likely = gate::likely(project.repo.top());
            let fix = match likely.map(|command| command.replace('\'', r"'\''")) {
                Some(command) => format!("this project's is likely --gate '{command}'"),
                None => "give the command that must pass before anything lands, as in --gate 'make test'".into(),
            };
            let fix = format!("{fix}; `lanework init loop` keeps it in LOOP.md");
            return Err(Error::refused("there is no gate", fix));
        }
        if self.proposes && terms.target == project.github(programs)?.0.default_branch {
            if frozen.is_some() || self.into.is_some() {
                let problem = format!("a pull request needs a branch other than {}", terms.target);
                return Err(Error::refused(
                    problem,
                    "begin a run with another --into, or without --pr",
                ));
            }
            let stem = terms.closeout.file_stem().unwrap_or_default().to_string_lossy();
            terms.target = stem.replacen("closeout", OWN_BRANCHES, 1);
        }
        project.repo.preflight(&terms.target, terms.push || self.proposes, programs)?;
        Ok(terms)
    }

    fn read(&self, project: &Project) -> Result<Terms, Error> {
        let top = project.repo.top();
        let mut terms =
            Terms { target: self.target(project)?, lanes: DEFAULT_LANES, ..Terms::default() };
        terms.guarded_paths = ALWAYS_GUARDED.map(String::from).to_vec();
        if let Some(file) = LoopFile::read(&top.join("LOOP.md"))? {
            take_loop_file(&mut terms, file);
            terms.loop_digest = loop_digest(top);
        }
        if self.has_spec && terms.gate.is_empty() {
            terms.gate = team::verification_command(top).unwrap_or_default();
        }
        let mut number = None;
        if let Some(path) = &self.charter {
            let charter = Charter::read(path)?;
            number = charter.number.filter(|&number| !codex::has_closeout(top, number));
            let (path, sha256) = (path.clone(), charter.sha256.clone());
            let text = read_text(&path)?.unwrap_or_default();
            terms.charter = Some(FrozenCharter { path, sha256, text });
            take_charter(&mut terms, charter)?;
        } else if let (TaskSource::Board { .. }, Some(path)) =
            (&self.step.from, codex::unused_charter(top))
        {
            let path = path.strip_prefix(&self.cwd).unwrap_or(&path).display();
            terms.notes.push(format!("{path} is not in use; name it with --charter"));
        }
        for name in PROJECT_RULES {
            add_guidance(&mut terms, name, &read_text(&top.join(name))?.unwrap_or_default());
        }
        for name in &self.context {
            let text = read_text(&self.cwd.join(name))?.ok_or_else(|| {
                Error::refused(
                    format!("its `context` file {name} does not exist"),
                    "correct the path",
                )
            })?;
            add_guidance(&mut terms, name, &text);
        }
        let board = project.board.iter().flat_map(|board| [board.folder(), board.config_file()]);
        terms.board_paths = board.filter_map(|path| project.inside(path)).collect();
        terms.loop_number = number.unwrap_or_else(|| codex::next_number(top));
        let date = jiff::Timestamp::now().strftime("%Y-%m-%d");
        terms.closeout = format!("codex/closeout-{date}-loop{}.md", terms.loop_number).into();
        Ok(terms)
    }

    fn target(&self, project: &Project) -> Result<String, Error> {
        match &self.into {
            Some(into) => Ok(into.clone()),
            None => project.repo.current_branch()?.ok_or_else(|| {
                Error::refused("HEAD is not on a branch", "switch to one, or name one with --into")
            }),
        }
    }
}

pub(crate) fn keep_target(terms: &Terms, into: Option<&str>) -> Result<(), Error> {
    if into.is_some_and(|into| into != terms.target) {
        let problem = format!("this run's tasks land on {}", terms.target);
        return Err(Error::refused(
            problem,
            "give that to --into, or begin again with --start-new",
        ));
    }
    Ok(())
}

/// Whether the run's tasks are bound to a LOOP.md that has been edited since.
pub(crate) fn loop_file_has_changed(state: &State) -> bool {
    let mut frozen = state.shifts().filter(|(_, shift)| !shift.begun.is_empty());
    frozen.any(|(_, shift)| {
        let Terms { loop_digest: then, repository, .. } = &*shift.terms;
        then.is_some() && *then != loop_digest(repository)
    })
}

fn loop_digest(top: &Path) -> Option<String> {
    let text = read_text(&top.join("LOOP.md")).ok()??;
    Some(blake3::hash(text.as_bytes()).to_string())
}

fn take_loop_file(terms: &mut Terms, file: LoopFile) {
    terms.gate = file.gate.unwrap_or_default();
    terms.guarded_tier = file.guarded;
    terms.gate_files = file.gate_files;
    terms.guarded_paths.extend(file.guarded_paths);
    terms.baseline_red = file.baseline_red.map(|(id, _)| id);
    let patience_ms = u64::from(file.ci_max_minutes) * 60_000;
    terms.ci = file.ci_status.map(|command| Ci { command, patience_ms });
    terms.mutexes = file.mutexes;
    terms.github_label = file.github_label;
    terms.setup = file.setup;
    terms.copy = file.copy;
    terms.reviewers = file.review_command.into_iter().collect();
    terms.notes.extend(file.notes);
    add_guidance(terms, "LOOP.md", &file.prose);
}

fn take_charter(terms: &mut Terms, charter: Charter) -> Result<(), Error> {
    if charter.deadline_ms.is_some_and(|ms| ms <= jiff::Timestamp::now().as_millisecond()) {
        let fix = "give its `budget` a later time, or `none`";
        return Err(Error::refused("the charter's deadline has passed", fix));
    }
    terms.deadline_ms = charter.deadline_ms;
    terms.lanes = charter.lanes.map_or(terms.lanes, |lanes| lanes.clamp(1, MAX_LANES));
    terms.gate = charter.gate.unwrap_or(std::mem::take(&mut terms.gate));
    terms.guarded_paths.extend(charter.guarded_paths);
    terms.notes.extend(charter.notes);
    for (name, text) in [
        (AIM, &charter.aim),
        ("The charter's mandate while the owner is away", &charter.overnight),
        ("The charter's authority", &charter.authority),
        ("Decisions already made", &charter.decisions),
        ("Standing grants", &charter.standing.unwrap_or_default()),
    ] {
        add_guidance(terms, name, text);
    }
    Ok(())
}

/// AGENTS.md is often a link to CLAUDE.md, so the same text is given once.
fn add_guidance(terms: &mut Terms, name: &str, whole: &str) {
    let text = text::excerpt(whole.trim(), MAX_GUIDANCE_CHARS);
    if text.len() < whole.trim().len() {
        terms
            .notes
            .push(format!("agents see only the first {MAX_GUIDANCE_CHARS} characters of {name}"));
    }
    if !text.is_empty() && terms.guidance.iter().all(|known| known.text != text) {
        terms.guidance.push(Guidance { name: name.to_owned(), text: text.into_owned() });
    }
}

fn read_text(path: &Path) -> Result<Option<String>, Error> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(
            text::decode(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into()),
        )),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path)(error)),
    }
}
