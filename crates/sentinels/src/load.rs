//! From a sentinel as its workflow has it to one that is ready for its first event.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use lanework_models::{Catalog, Model};
use lanework_workflow::{Sentinel, prompt};

use crate::config::{self, Config, Files, Settings};
use crate::history::History;
use crate::outputs::Outputs;
use crate::script::Template;
use crate::shape::Shape;
use crate::{Host, Places};

/// The step that sentinels watch.
#[derive(Clone)]
pub struct Post {
    /// Its runtime id.
    pub id: String,
    /// The same, fit for a file's name.
    pub file_name: String,
    pub name: String,
    pub description: Option<String>,
    pub started: Timestamp,
    pub places: Places,
    pub catalog: Arc<Catalog>,
    pub host: Arc<dyn Host>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotLoaded {
    pub why: String,
    /// The step must not run without it.
    pub required: bool,
}

impl NotLoaded {
    pub fn of(sentinel: &Sentinel, why: String) -> NotLoaded {
        let required = sentinel.settings["failCodonIfNotLoaded"].as_bool();
        NotLoaded { why, required: required.unwrap_or(sentinel.acts()) }
    }
}

/// All of a sentinel that does not depend on its step.
pub(crate) struct Design {
    pub config: Config,
    pub settings: Settings,
    pub model: Model,
    pub user: Template,
    pub system: Option<Template>,
    pub shape: Option<Shape>,
}

pub(crate) struct Loaded {
    pub design: Design,
    pub outputs: Outputs,
    pub history: Option<History>,
}

/// What would keep `sentinel` from loading, as far as can be told before its step. Writes nothing.
pub async fn foresee(
    sentinel: &Sentinel,
    catalog: &Catalog,
    has_key: impl FnOnce(&Model) -> bool,
) -> Result<(), NotLoaded> {
    design(sentinel, catalog, has_key).await.map(drop).map_err(|why| NotLoaded::of(sentinel, why))
}

pub(crate) async fn load(sentinel: &Sentinel, post: &Post) -> Result<Loaded, NotLoaded> {
    let refuse = |why| NotLoaded::of(sentinel, why);
    let has_key = |model: &Model| post.host.has_key(model);
    let design = design(sentinel, &post.catalog, has_key).await.map_err(refuse)?;
    let Design { config, settings, .. } = &design;
    let outputs = Outputs::open(config, &settings.output_paths, &post.places, &post.file_name);
    let history = config.conversational.map(|conversational| {
        let name = format!("{}-codon-{}.json", config.id, post.file_name);
        History::open(post.places.own(&["history"], &name), conversational.trimming_strategy)
    });
    Ok(Loaded { outputs: outputs.map_err(refuse)?, history, design })
}

async fn design(
    sentinel: &Sentinel,
    catalog: &Catalog,
    has_key: impl FnOnce(&Model) -> bool,
) -> Result<Design, String> {
    let config: Config = config::read(&sentinel.config)?;
    let folder = &sentinel.folder;
    let user = template("user", folder, &config.user_prompt_file, &config.user_prompt_text).await?;
    let system =
        template("system", folder, &config.system_prompt_file, &config.system_prompt_text).await?;
    let mut shape = None;
    if let Some(output) = &config.structured_output {
        let zod = joined(folder, output.schema_file.as_slice(), &output.schema_str)?;
        let made = Shape::new(output, &zod).await;
        shape = Some(made.map_err(|why| format!("its schema is faulty: {why}"))?);
    }
    let model = catalog.resolve(&config.model).map_err(|error| error.to_string())?;
    if !has_key(&model) {
        return Err(format!("there is no API key for {}", model.provider));
    }
    let user = user.ok_or("its user prompt is empty")?;
    Ok(Design { settings: config::read(&sentinel.settings)?, config, model, user, system, shape })
}

async fn template(
    which: &str,
    folder: &Path,
    files: &Option<Files>,
    text: &Option<String>,
) -> Result<Option<Template>, String> {
    let files = match files {
        Some(Files::One(file)) => std::slice::from_ref(file),
        Some(Files::Many(files)) => files,
        None => &[],
    };
    let source = joined(folder, files, text)?;
    if source.trim().is_empty() {
        return Ok(None);
    }
    let compiled = Template::compile(&source).await;
    compiled.map(Some).map_err(|why| format!("its {which} prompt is faulty: {why}"))
}

fn joined(folder: &Path, files: &[PathBuf], text: &Option<String>) -> Result<String, String> {
    let is_named = |file: &&PathBuf| !file.as_os_str().is_empty();
    let files: Vec<PathBuf> = files.iter().filter(is_named).map(|file| folder.join(file)).collect();
    let mut parts = prompt::read_all(&files).map_err(|error| error.to_string())?;
    parts.extend(text.clone().filter(|text| !text.is_empty()));
    Ok(parts.join("\n\n"))
}
