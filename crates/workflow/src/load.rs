//! From a path to a checked workflow.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::document::{Document, Field, Syntax, report_unreadable};
use crate::fields::Context;
use crate::fields::models::Models;
use crate::fields::refs::Folder;
use crate::files::{ReadError, lookalike, read_bytes};
use crate::report::Report;
use crate::{
    Diagnostics, Environment, Loaded, Native, Overrides, Requirements, Step, Workflow, hank, native,
};

const HANK_FILE: &str = "hank.json";
const NATIVE_FILES: [&str; 3] = ["workflow.yaml", "workflow.yml", "workflow.json"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Hank,
    Native,
}

/// What a workflow file says, apart from its configuration layer.
pub(crate) struct Content {
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) system_prompt: Option<String>,
    pub(crate) required_env: Vec<String>,
    pub(crate) steps: Vec<Step>,
    pub(crate) native: Option<Native>,
}

/// The file that `given` means from `cwd`, as relative as `given` is. A directory means its
/// `workflow.yaml`, `workflow.yml` or `workflow.json`, or else its `hank.json`.
pub fn locate(cwd: &Path, given: &Path) -> PathBuf {
    let path = cwd.join(given);
    if path.is_dir() {
        given.join(native_file_in(&path).unwrap_or(HANK_FILE))
    } else {
        given.to_owned()
    }
}

pub(crate) fn native_file_in(folder: &Path) -> Option<&'static str> {
    NATIVE_FILES.into_iter().find(|name| folder.join(name).symlink_metadata().is_ok())
}

/// Reads and checks a workflow with all its configuration layers. Nothing is written.
///
/// `file` is as the user typed it, from `env.cwd`, and may be a directory: see [`locate`]. An
/// `Err` holds every error, and the warnings too.
pub fn load(
    file: &Path,
    overrides: &Overrides,
    env: &Environment,
    requirements: Requirements,
) -> Result<Loaded, Diagnostics> {
    let report = Report::default();
    let loaded = read(&report, file, overrides, env, requirements);
    let diagnostics = report.finish();
    match loaded {
        Some(loaded) if diagnostics.error_count() == 0 => {
            Ok(Loaded { warnings: diagnostics, ..loaded })
        }
        _ => Err(diagnostics),
    }
}

fn read(
    report: &Report,
    file: &Path,
    overrides: &Overrides,
    env: &Environment,
    requirements: Requirements,
) -> Option<Loaded> {
    let given = locate(&env.cwd, file);
    if given != file && env.cwd.join(&given).symlink_metadata().is_err() {
        let problem = format!("the folder has no {} or {HANK_FILE}", NATIVE_FILES[0]);
        let mut names = NATIVE_FILES.into_iter().chain([HANK_FILE]);
        let fix = match names.find_map(|name| lookalike(&env.cwd.join(file).join(name))) {
            Some(name) => format!("name its `{name}`, or rename that"),
            None => "name the workflow's file, or write one with `lanework init`".into(),
        };
        report.error(report.named(&file.to_string_lossy()), problem, fix);
        return None;
    }
    let name = given.to_string_lossy();
    let opened = open(&env.cwd.join(&given)).map_err(|e| report_unreadable(report, &name, &e)).ok();
    let document = opened
        .as_ref()
        .and_then(|(_, bytes)| Document::parse(report, &name, bytes, Syntax::of(&given)));
    let root = document.as_ref().map(|document| document.root(report));
    let format = format_of(&given, root);

    let config = Config::fold(report, format, root, overrides, env);
    let (root, (path, bytes)) = root.zip(opened)?;
    if path.to_str().is_none() {
        let message = "the file's full path is not UTF-8, so a run could not record it";
        return root.reject(message, "rename the file or the folders above it");
    }
    let models = Models::new(report, &config.models, config.model.as_ref());
    let folder = Folder::new(path.parent()?, given.parent()?);
    let context = Context::new(&config, folder.clone(), models);
    let content = match format {
        Format::Hank => hank::read(root, &context, env, requirements),
        Format::Native => native::read(root, &path, context, overrides, env, requirements),
    }?;

    let workflow = Workflow {
        name: content.name.unwrap_or_else(|| default_name(&path)),
        description: content.description,
        file: path,
        digest: format!("{:x}", Sha256::digest(&bytes)),
        system_prompt: content.system_prompt,
        models: config.models.into_iter().map(|declaration| declaration.declared).collect(),
        budget: config.budget.budget,
        steps: content.steps,
        native: content.native,
    };
    native::check_flags(report, &overrides.tasks, &workflow);
    let required_env = content.required_env;
    Some(Loaded {
        workflow,
        settings: config.settings,
        required_env,
        files: folder.named.take(),
        warnings: Diagnostics::default(),
    })
}

/// A workflow file as JSON, with nothing checked or filled in. `None` if it does not parse.
pub fn as_written(file: &Path) -> Option<serde_json::Value> {
    let report = Report::default();
    let document = Document::parse(&report, "", &read_bytes(file).ok()?, Syntax::of(file))?;
    Some(document.root(&report).to_json())
}

/// The file's bytes and its path from the root. A linked file belongs to the link's own folder.
fn open(path: &Path) -> Result<(PathBuf, Vec<u8>), ReadError> {
    let bytes = read_bytes(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(ReadError::NotRegular)?;
    Ok((folder.canonicalize()?.join(name), bytes))
}

/// The root's keys decide. The file's name only chooses whose errors a broken one gets.
fn format_of(path: &Path, root: Option<Field>) -> Format {
    let has = |key| root.is_some_and(|root| root.peek(key).is_some());
    let looks_native = Syntax::of(path) == Syntax::Yaml || is_native_default(path);
    if !has("hank") && (has("steps") || looks_native) { Format::Native } else { Format::Hank }
}

fn is_native_default(path: &Path) -> bool {
    NATIVE_FILES.iter().any(|name| is_called(path, name))
}

/// The case of the extension does not matter.
fn is_called(path: &Path, name: &str) -> bool {
    path.with_extension(path.extension().unwrap_or_default().to_ascii_lowercase()).ends_with(name)
}

fn default_name(path: &Path) -> String {
    let is_default = is_called(path, HANK_FILE) || is_native_default(path);
    let folder = path.parent().filter(|_| is_default).and_then(Path::file_name);
    folder.or(path.file_stem()).unwrap_or_default().to_string_lossy().into_owned()
}
