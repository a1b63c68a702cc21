//! The case of a recording, which expects what the run did.

use std::collections::BTreeMap;
use std::path::Path;

use lanework_agents::environment;
use lanework_engine::{Ending, Node, Outcome};
use lanework_git::{File, FileKind};
use lanework_runtime::{Error, Launch, Status, TaskState};
use lanework_workflow::Requirements;
use serde_json::{Value, json};

use super::edits::Edits;
use super::folder::yaml;
use super::{Draft, Run, commit_id, resolved, some_of};
use crate::files;
use crate::path::{ANY_STEPS, describe, steps_taken};
use crate::test::{BUNDLED, CASE_FILE, OUR_VARIABLES};

impl Draft {
    pub(super) fn add_case(&mut self, run: &Run, edits: &Edits, to: &Path) -> Result<(), Error> {
        let mut case = self.request(run, to)?;
        self.add_fixture(run, &mut case, to)?;
        let mut answers = BTreeMap::<&str, Vec<&str>>::new();
        for (id, answer) in &run.log.answers {
            let node = run.state.node(*id);
            if !node.undone {
                answers.entry(&node.label).or_default().push(answer);
            }
        }
        for (id, given) in answers {
            let given = if let [only] = given[..] { json!(only) } else { json!(given) };
            case["answers"][id] = self.secrets.value(&format!("the answer to {id}"), &given);
        }
        if run.log.resumes > 0 {
            case["resumes"] = run.log.resumes.into();
        }
        case["expect"] = self.expectations(run, edits)?;
        let text = format!("# What run {} did. Check it with `lanework test`.\n", run.launch.run);
        self.folder.add(CASE_FILE.into(), files::plain(text + &yaml(&case)));
        Ok(())
    }

    /// The workflow, its inputs, and the flags that bear on its path.
    fn request(&mut self, run: &Run, to: &Path) -> Result<Value, Error> {
        let (file, flags) = (&run.launch.workflow, &run.launch.flags);
        let unpacked = run.around.home()?.root().join("workflows").canonicalize().ok();
        let is_bundled =
            |name: &&str| unpacked.as_ref().is_some_and(|it| file.starts_with(it.join(name)));
        let mut case = match BUNDLED.into_iter().find(is_bundled) {
            Some(command) => json!({ "command": command }),
            None => json!({ "workflow": pathdiff::diff_paths(file, to).as_ref().unwrap_or(file) }),
        };
        let (set, tasks) = (&flags.overrides, &flags.overrides.tasks);
        if !set.inputs.is_empty() {
            case["inputs"] = self.secrets.value("the inputs", &json!(set.inputs));
        }
        // A case begins at the top of a repository of its own.
        let is_command = case["command"].is_string();
        for name in ["spec", "charter"].into_iter().filter(|_| is_command) {
            if let Some(path) = set.inputs.get(name).and_then(|path| in_repository(run, path)) {
                case["inputs"][name] = json!(path);
            }
        }
        let required = required_variables(run);
        for name in &required {
            case["env"][name] = "stand-in".into();
        }
        if !required.is_empty() {
            let names = some_of(&required);
            self.notes.push(format!("the case has stand-ins under `env` for {names}"));
        }
        // A fork had its whole budget to itself, and its replay pays for its parent's steps too.
        let inherited = run.state.root().inherited.unwrap_or_default().usd;
        let max_usd = match inherited.is_zero() {
            true => set.max_usd,
            false => run.state.workflow().budget.max_usd.map(|usd| usd + inherited),
        };
        let values = [
            ("max-cost", max_usd.map(|usd| usd.dollars().to_string())),
            ("max-time", set.max_time_ms.map(|ms| (ms as f64 / 1e3).to_string())),
            ("max-agents", set.max_agents.map(|count| count.to_string())),
            ("lanes", tasks.lanes.map(|count| count.to_string())),
            ("gate", tasks.gate.clone()),
            ("output", run.state.session().output_dir.as_ref().map(|_| "output".into())),
        ];
        let switches = [
            ("unattended", run.log.unattended),
            ("ignore-rig-failures", set.ignore_rig_failures),
            ("copy", flags.copy_data),
        ];
        let values =
            values.into_iter().filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
        let switches =
            switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| format!("--{flag}"));
        let args: Vec<String> = values.chain(switches).collect();
        if !args.is_empty() {
            case["args"] = self.secrets.value("the flags", &json!(args));
        }
        if tasks.push || tasks.pr {
            self.notes.push("the case is offline, so it leaves out --push and --pr".into());
        }
        Ok(case)
    }

    fn expectations(&mut self, run: &Run, edits: &Edits) -> Result<Value, Error> {
        let status = Status::of(run.dir, run.launch, run.state, false);
        let taken = steps_taken(run.state);
        let is_whole = !matches!(run.state.ending(), None | Some(Ending::Halted(_)));
        let mut expect = if is_whole {
            json!({ "state": status.state, "path": Vec::from_iter(taken.iter().copied().map(describe)) })
        } else {
            self.notes.push(
                "the run is unfinished: a replay fails at the first call that it lacks, and the case \
                 expects only the steps that are done"
                    .into(),
            );
            json!({ "state": "any", "path": finished_part(&taken) })
        };
        for node in taken.iter().filter(|it| it.work.model.is_some() && it.work.calls_answered > 1)
        {
            if node.outcome.is_some() {
                expect["calls"][&node.label] = node.work.calls_answered.into();
            }
        }
        for state in [TaskState::Landed, TaskState::Parked] {
            let tasks = status.tasks.iter().filter(|task| task.state == state);
            if is_whole && !status.tasks.is_empty() {
                expect[state.name()] = tasks.map(|task| json!(task.id)).collect();
            }
        }
        expect["cost_usd"] = json!(run.spend().usd);
        if is_whole {
            for (path, file) in final_files(run, edits)? {
                expect["files"][&path] = self.expected(&path, file);
            }
        }
        Ok(expect)
    }

    fn expected(&mut self, path: &str, file: Option<File>) -> Value {
        let Some(File { bytes, kind }) = file else { return json!({ "absent": true }) };
        let bytes = self.secrets.bytes(path, &bytes);
        if kind == FileKind::Link {
            return json!({ "link": String::from_utf8_lossy(&bytes) });
        }
        match (self.folder.content(format!("expected/{path}"), bytes), kind) {
            (content, FileKind::Plain) => content,
            (Value::String(text), _) => json!({ "text": text, "executable": true }),
            (content, _) => json!({ "file": content["file"], "executable": true }),
        }
    }
}

/// A path from where the run was started, as one from the top of its tasks' repository.
fn in_repository(run: &Run, path: &str) -> Option<String> {
    let (whole, (_, shift)) = (resolved(&run.launch.cwd.join(path)), run.state.shifts().next()?);
    Some(whole.strip_prefix(&shift.terms.repository).ok()?.to_str()?.into())
}

/// Those that the workflow will not start without, and that a case lacks.
fn required_variables(run: &Run) -> Vec<String> {
    let Launch { workflow, flags, cwd, .. } = run.launch;
    let environment = run.around.environment(cwd);
    let loaded =
        lanework_workflow::load(workflow, &flags.overrides, &environment, Requirements::Warn);
    let names = loaded.map(|it| it.required_env).unwrap_or_default().into_iter();
    names.filter(|name| name != "LANG" && !environment::matches(name, &OUR_VARIABLES)).collect()
}

/// The steps that are done, with a gap wherever a replay may go further.
fn finished_part(taken: &[&Node]) -> Vec<String> {
    let done = taken.iter().filter(|node| node.outcome == Some(Outcome::Done));
    let steps = done.flat_map(|node| [ANY_STEPS.to_owned(), node.label.clone()]);
    steps.chain([ANY_STEPS.to_owned()]).collect()
}

/// What agents and `write` steps changed, as the run left it. What commands make may vary.
fn final_files(run: &Run, edits: &Edits) -> Result<BTreeMap<String, Option<File>>, Error> {
    let workspace = run.launch.workspace(run.dir);
    let writes = |node: &&Node| run.state.step(node).is_some_and(|it| it.kind.name() == "write");
    let written = run.state.subtree(run.state.root()).filter(writes).filter_map(Node::wrote);
    let written = written.filter(|path| Path::new(path).is_relative());
    // A person may have gone on working in their own folder.
    let saved = match run.snapshots().next_back().filter(|_| run.launch.here) {
        Some(last) => Some(run.viewer()?.files(&commit_id(&last.commit)?)?),
        None => None,
    };
    let mut found = BTreeMap::new();
    let paths = edits.in_history.iter().chain(&edits.loose).cloned().chain(written);
    for path in paths.filter(|path| !edits.by_hand.contains(path)) {
        let file = match saved.as_ref().map(|saved| saved.get(&path)) {
            Some(Some(&stored)) => Some(run.viewer()?.read(stored)?),
            Some(None) if edits.in_history.contains(&path) => None,
            _ => files::read(&workspace.join(&path))?,
        };
        found.insert(path, file);
    }
    if let Some((_, shift)) = run.state.shifts().last().filter(|_| !edits.in_lanes.is_empty()) {
        let (repo, tip) = (run.repo(&shift.terms.repository)?, shift.tip.parse()?);
        for path in &edits.in_lanes {
            found.insert(path.clone(), files::committed(repo, &tip, path)?);
        }
    }
    Ok(found)
}
