//! The front end for native workflows.
//!
//! Each file is read in one pass, which also builds its `outline`. The names in its templates are
//! then checked against that, since a step in a loop may name a later one.

mod agent;
mod containers;
mod crew;
mod editor;
mod files;
mod inputs;
mod keys;
mod leaves;
mod loops;
mod names;
mod outline;
mod results;
mod steps;
mod tasks;
mod team;
mod texts;
mod using;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use self::crew::{TASK_FIELDS, review_schema};
pub use self::editor::workflow_schema;
use self::inputs::Inputs;
use self::outline::{At, Outline};
pub(crate) use self::tasks::check_flags;
use crate::document::{Field, Object, Shape, Value};
use crate::fields::roles::{self, Roles};
use crate::fields::{self, Context, prompts, requirements};
use crate::limits::MAX_ID_BYTES;
use crate::load::Content;
use crate::report::{Report, Site};
use crate::wording::quote;
use crate::{
    Environment, Native, Outputs, Overrides, PullRequest, Requirements, Step, Workspace, prompt,
};

const DEFAULT_MAX_AGENTS: u32 = 8;
const WORKSPACES: &[(&str, Workspace)] = &[("here", Workspace::Here), ("fresh", Workspace::Fresh)];

/// What all the files of one workflow share.
struct Loader<'c> {
    report: &'c Report,
    context: Context<'c>,
    env: &'c Environment,
    flags: &'c Overrides,
    policy: Requirements,
    /// `None` has been reported as wrong.
    workspace: Option<Workspace>,
    files: files::Seen,
    required_env: Vec<String>,
    step_count: usize,
    /// The most steps that the author has asked to run at once.
    widest: u32,
    names_checkpoints: bool,
    /// Models that have been reported as having no price.
    unpriced: HashSet<String>,
    /// The files being read, each used by the one before it.
    open: Vec<PathBuf>,
    /// The `roles` of each of those.
    roles: Vec<Roles>,
}

/// One use of one file.
struct File<'l, 'c> {
    loader: &'l mut Loader<'c>,
    /// Goes before each of its ids.
    prefix: String,
    /// The global system prompts of this file and its callers, apart from the one that is run.
    system_prompt: Option<String>,
    inputs: Inputs,
    outline: Outline,
    scanned: Vec<texts::Scanned>,
    continuations: Vec<agent::Continuation>,
    /// The steps that `spec` steps name as their `checks`.
    named_checks: Vec<(Site, String)>,
    pull_request: PullRequest,
}

/// What a step inherits from those that hold it.
#[derive(Clone, Copy, Default)]
struct Within {
    /// In the same file.
    parent: Option<usize>,
    depth: usize,
    repeats: bool,
    has_dollar_limit: bool,
    /// The kind of the nearest step that runs others beside it.
    at_once: Option<keys::Kind>,
}

pub(crate) fn read(
    root: Field,
    path: &Path,
    context: Context,
    flags: &Overrides,
    env: &Environment,
    policy: Requirements,
) -> Option<Content> {
    let config = context.config;
    let root = root_object(root)?;
    let mut loader = Loader {
        report: root.field.report,
        context,
        env,
        flags,
        policy,
        workspace: root.get("workspace").map_or(Some(Workspace::Here), |it| it.choice(WORKSPACES)),
        files: files::Seen::default(),
        required_env: Vec::new(),
        step_count: 0,
        widest: DEFAULT_MAX_AGENTS,
        names_checkpoints: false,
        unpriced: HashSet::new(),
        open: vec![path.to_owned()],
        roles: Vec::new(),
    };
    let system_prompt = loader.global_prompt(&root);
    let mut file = File::new(&mut loader, String::new(), None);
    let has_dollar_limit = config.budget.budget.max_usd.is_some();
    let (steps, outputs) = file.read(&root, Within { has_dollar_limit, ..Within::default() });
    let inputs = file.inputs_from_flags();
    let pull_request = flags.tasks.pr.then_some(file.pull_request);
    steps::check_shares(&config.budget, root.get("steps"));
    loader.context.globs.warn_of_bare_directories(loader.report);

    let max_agents = config.max_agents.or(root.read("maxAgents", fields::agent_count));
    let workspace = loader.workspace?;
    let keeps_all = workspace == Workspace::Fresh && !loader.names_checkpoints;
    Some(Content {
        name: root.read("name", Field::non_empty_text).map(str::to_owned),
        description: root.read("description", Field::text).map(str::to_owned),
        system_prompt,
        required_env: loader.required_env,
        steps,
        native: Some(Native {
            workspace,
            inputs,
            outputs,
            max_agents: max_agents.unwrap_or(loader.widest),
            max_agents_yields: max_agents.is_none(),
            pull_request,
            checkpointed: keeps_all.then(|| "**".to_owned()).into_iter().collect(),
        }),
    })
}

fn root_object(root: Field<'_>) -> Option<Object<'_>> {
    if !matches!(root.value(), Value::Object(_)) {
        return root.mismatch("an object", "list the workflow's steps under `steps`");
    }
    root.object(Shape::strict(&keys::names(keys::ROOT)).with_hints(keys::ROOT_HINTS))
}

impl Loader<'_> {
    fn global_prompt(&self, root: &Object) -> Option<String> {
        let keys = ["globalSystemPromptFile", "globalSystemPromptText"];
        prompts::system_text(root, keys, &self.context)
    }
}

impl<'l, 'c> File<'l, 'c> {
    fn new(loader: &'l mut Loader<'c>, prefix: String, system_prompt: Option<String>) -> Self {
        File {
            loader,
            prefix,
            system_prompt,
            inputs: Inputs::default(),
            outline: Outline::default(),
            scanned: Vec::new(),
            continuations: Vec::new(),
            named_checks: Vec::new(),
            pull_request: PullRequest::default(),
        }
    }

    fn full_id(&self, id: &str) -> String {
        format!("{}{id}", self.prefix)
    }

    /// Reads what means the same whether a file is run or used.
    fn read(&mut self, root: &Object, within: Within) -> (Vec<Step>, Outputs) {
        root.read("$schema", Field::text);
        root.read("name", Field::non_empty_text);
        root.read("description", Field::text);
        root.read("workspace", |field| field.choice(WORKSPACES));
        root.read("maxAgents", fields::agent_count);
        let Loader { env, policy, report, .. } = *self.loader;
        let required = root.read("requirements", |field| requirements::check(field, env, policy));
        self.loader.required_env.extend(required.unwrap_or_default());

        let mut own_roles = Roles::new();
        if let Some(field) = root.get("roles") {
            roles::declare(field, &mut own_roles);
        }
        let models = &self.loader.context.models;
        for model in own_roles.values().filter_map(|role| role.model.as_ref()) {
            models.resolve_unless_forced(report, model);
        }
        let declared = root.read("inputs", |field| self.declare_inputs(field));
        self.inputs.is_partial = declared.is_none() && root.mentions("inputs");

        self.loader.roles.push(own_roles);
        let steps = self.steps(root.require("steps", "[ … ]"), within);
        self.loader.roles.pop();

        let mut outputs = Outputs::new();
        for member in root.read("outputs", Field::members).unwrap_or_default() {
            check_name(report, member.key_site, member.key, "the name of an output");
            outputs.extend(self.argument(member.field, At::End).map(|it| (member.key.into(), it)));
        }
        self.pull_request = self.pull_request(root);
        self.check_named_checks();
        for text in &self.scanned {
            names::check(self, text);
            loops::check(self, text);
        }
        self.check_continuations();
        (steps, outputs)
    }
}

fn join_prompts(outer: Option<&str>, inner: Option<&str>) -> Option<String> {
    let parts: Vec<&str> = outer.into_iter().chain(inner).collect();
    (!parts.is_empty()).then(|| parts.join(prompt::PART_SEPARATOR))
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.len() <= MAX_ID_BYTES
        && name.chars().all(is_name_char)
}

fn check_name(report: &Report, site: Site, name: &str, what: &str) {
    if !is_name(name) {
        let fix = "use a few letters, digits, `_` and `-`, starting with a letter or `_`";
        report.error(site, format!("{} cannot be {what}", quote(name)), fix);
    }
}
