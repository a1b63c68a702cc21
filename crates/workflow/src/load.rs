//! From a path to a checked workflow.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::document::{Document, Field, Syntax, report_unreadable};
use crate::fields::Context;
use crate::fields::models::Models;
use crate::fields::refs::Folder;
use crate::files::{ReadError, read_bytes};
use crate::report::Report;
use crate::{Diagnostics, Environment, Loaded, Overrides, Requirements, Workflow, hank};

const DEFAULT_FILE: &str = "hank.json";

/// Reads and checks a workflow with all its configuration layers. Nothing is written.
///
/// `file` is as the user typed it, from `env.cwd`; a directory means its `hank.json`. An `Err`
/// holds every error, and the warnings too.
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
    let given = if env.cwd.join(file).is_dir() { file.join(DEFAULT_FILE) } else { file.to_owned() };
    let name = given.to_string_lossy();
    let opened = open(&env.cwd.join(&given)).map_err(|e| report_unreadable(report, &name, &e)).ok();
    let document = opened
        .as_ref()
        .and_then(|(_, bytes)| Document::parse(report, &name, bytes, Syntax::of(&given)));
    let root = document.as_ref().and_then(|document| only_hanks(document.root(report)));

    let config = Config::fold(report, root, overrides, env);
    let (root, (path, bytes)) = root.zip(opened)?;
    if path.to_str().is_none() {
        let message = "the file's full path is not UTF-8, so a run could not record it";
        return root.reject(message, "rename the file or the folders above it");
    }
    let models = Models::new(report, &config.models, config.model.as_ref());
    let context = Context::new(&config, Folder::new(path.parent()?, given.parent()?), models);
    let content = hank::read(root, &context, env, requirements)?;

    let workflow = Workflow {
        name: content.name.unwrap_or_else(|| default_name(&path)),
        description: content.description,
        file: path,
        digest: format!("{:x}", Sha256::digest(&bytes)),
        system_prompt: content.system_prompt,
        models: config.models.into_iter().map(|declaration| declaration.declared).collect(),
        budget: config.budget.budget,
        steps: content.steps,
        native: None,
    };
    let required_env = content.required_env;
    Some(Loaded {
        workflow,
        settings: config.settings,
        required_env,
        warnings: Diagnostics::default(),
    })
}

/// The file's bytes and its path from the root. A linked file belongs to the link's own folder.
fn open(path: &Path) -> Result<(PathBuf, Vec<u8>), ReadError> {
    let bytes = read_bytes(path)?;
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(ReadError::NotRegular)?;
    Ok((folder.canonicalize()?.join(name), bytes))
}

fn only_hanks(root: Field) -> Option<Field> {
    match root.peek("steps") {
        Some(steps) if root.peek("hank").is_none() => steps.reject(
            "this release cannot run native workflows, whose root has `steps`",
            "write it as a hank, with its codons under `hank`",
        ),
        _ => Some(root),
    }
}

fn default_name(path: &Path) -> String {
    let folder = path.parent().filter(|_| path.ends_with(DEFAULT_FILE)).and_then(Path::file_name);
    folder.or(path.file_stem()).unwrap_or_default().to_string_lossy().into_owned()
}
