//! The configuration layers, folded from the lowest up.

mod keys;
mod variables;

use std::path::{Path, PathBuf};

use crate::document::{Document, Field, Shape, Syntax, Value, report_unreadable};
use crate::fields::models::{self, Declaration, Named};
use crate::fields::{self, budget};
use crate::files::{ReadError, read_bytes};
use crate::report::Report;
use crate::wording::all_of;
use crate::{Environment, Overrides, Settings};

const DEFAULT_IDLE_TIMEOUT_SECONDS: u32 = 180;

pub(crate) struct Config {
    cwd: PathBuf,
    pub(crate) settings: Settings,
    /// Replaces the model of every step.
    pub(crate) model: Option<Named>,
    pub(crate) models: Vec<Declaration>,
    pub(crate) budget: budget::Written,
    /// A dollar limit over a model with no known price is an error.
    pub(crate) refuses_unpriced_models: bool,
    pub(crate) idle_timeout_seconds: u32,
    pub(crate) ignore_rig_failures: bool,
}

impl Config {
    /// `own` is the root of the workflow file, if it could be read.
    pub(crate) fn fold(
        report: &Report,
        own: Option<Field>,
        flags: &Overrides,
        env: &Environment,
    ) -> Config {
        let mut config = Config {
            cwd: env.cwd.clone(),
            settings: Settings::default(),
            model: None,
            models: Vec::new(),
            budget: budget::Written::default(),
            refuses_unpriced_models: false,
            idle_timeout_seconds: DEFAULT_IDLE_TIMEOUT_SECONDS,
            ignore_rig_failures: false,
        };
        for path in user_file(env).into_iter().chain(["lanework.yaml".into()]) {
            if let Some(document) = config.optional_file(report, &path) {
                config.apply_lanework_file(document.root(report));
            }
        }
        if let Some(document) = config.optional_file(report, Path::new("hankweave.json")) {
            config.apply_layer(document.root(report), keys::HANKWEAVE_FILE);
        }
        if let Some(overrides) = own.and_then(|root| root.peek("overrides")) {
            config.apply_layer(overrides, keys::OVERRIDES);
        }
        if let Some(list) = own.and_then(|root| root.peek("models")) {
            models::declare(list, Shape::loose, &mut config.models);
        }
        variables::apply(&mut config, report, &env.vars);
        config.apply_flags(report, flags);
        config
    }

    fn optional_file(&self, report: &Report, path: &Path) -> Option<Document> {
        let name = path.to_string_lossy();
        match read_bytes(&self.cwd.join(path)) {
            Ok(bytes) => return Document::parse(report, &name, &bytes, Syntax::of(path)),
            Err(ReadError::Missing) => {}
            // A home directory that this user cannot enter holds no configuration of theirs.
            Err(ReadError::Io(_)) if !self.cwd.join(path).exists() => {}
            Err(error) => report_unreadable(report, &name, &error),
        }
        None
    }

    fn apply_lanework_file(&mut self, root: Field) {
        if !matches!(root.value(), Value::Null)
            && let Some(list) =
                root.object(Shape::strict(&["models"])).and_then(|o| o.get("models"))
        {
            models::declare(list, Shape::strict, &mut self.models);
        }
    }

    fn apply_layer(&mut self, field: Field, keys: &[&[keys::Key]]) {
        let keys = || keys.iter().copied().flatten();
        let names: Vec<&str> = keys().map(|key| key.name).collect();
        let Some(layer) = field.object(Shape::strict(&names)) else { return };
        let mut idle = Vec::new();
        for member in layer.members() {
            let key = keys().find(|key| key.name == member.key);
            if key.and_then(|key| (key.apply)(self, member.field)) == Some(keys::Effect::None) {
                idle.push(member);
            }
        }
        if let Some(first) = idle.first() {
            let message = format!("Lanework ignores {}", all_of(idle.iter().map(|m| m.key)));
            field.report.warn(first.key_site, message, keys::IGNORED_FIX);
        }
    }

    fn apply_flags(&mut self, report: &Report, flags: &Overrides) {
        let flag = |name, value| Document::single(report.named(name), value);
        if let Some(model) = &flags.model {
            let flag = flag("--model", Value::Text(model.clone()));
            self.model = models::name(flag.root(report).named("--model"));
        }
        if let Some(seconds) = flags.idle_timeout_seconds {
            let flag = flag("--shim-idle-timeout", Value::Number(seconds.into()));
            fields::idle_timeout(flag.root(report).named("--shim-idle-timeout"));
            self.idle_timeout_seconds = seconds;
        }
        let empty = [
            ("--max-cost", flags.max_usd.is_some_and(|usd| usd.is_zero())),
            ("--max-time", flags.max_time_ms == Some(0)),
        ];
        for (name, _) in empty.iter().filter(|(_, is_empty)| *is_empty) {
            report.error(report.named(name), "the limit is zero, or rounds to zero", "raise it");
        }
        let budget = &mut self.budget.budget;
        budget.max_usd = flags.max_usd.or(budget.max_usd);
        budget.max_time_ms = flags.max_time_ms.or(budget.max_time_ms);
        self.ignore_rig_failures |= flags.ignore_rig_failures;
        if let Some(path) = &flags.output_dir {
            self.settings.output_dir = Some(self.absolute(path));
        }
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        self.cwd.join(path).components().collect()
    }
}

fn user_file(env: &Environment) -> Option<PathBuf> {
    let folder = |name: &str| env.vars.get(name).map(PathBuf::from).filter(|p| p.is_absolute());
    let configs = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")))?;
    Some(configs.join("lanework/config.yaml"))
}
