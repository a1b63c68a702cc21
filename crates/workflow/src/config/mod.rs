//! The configuration layers, folded from the lowest up.

mod keys;
mod sandbox;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::keys::is_web_address;
pub use self::sandbox::{Guard, SandboxSettings};
use crate::document::{Document, Field, Shape, Syntax, Value, report_unreadable};
use crate::fields::models::{self, Declaration, Named};
use crate::fields::roles::{self, Roles};
use crate::fields::{self, budget};
use crate::files::{ReadError, read_bytes};
use crate::load::Format;
use crate::report::Report;
use crate::wording::all_of;
use crate::{Environment, Overrides, Settings};

const HANK_IDLE_TIMEOUT_SECONDS: u32 = 180;
const NATIVE_IDLE_TIMEOUT_SECONDS: u32 = 600;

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
    /// From the configuration files. They are laid over a workflow's own.
    pub(crate) roles: Roles,
    /// From the flags. Each wins even over `model`.
    pub(crate) role_models: BTreeMap<String, Named>,
    pub(crate) max_agents: Option<u32>,
}

impl Config {
    /// `own` is the root of the workflow file, if it could be read.
    pub(crate) fn fold(
        report: &Report,
        format: Format,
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
            idle_timeout_seconds: match format {
                Format::Hank => HANK_IDLE_TIMEOUT_SECONDS,
                Format::Native => NATIVE_IDLE_TIMEOUT_SECONDS,
            },
            ignore_rig_failures: false,
            roles: Roles::new(),
            role_models: BTreeMap::new(),
            max_agents: None,
        };
        for path in user_file(env).into_iter().chain(["lanework.yaml".into()]) {
            if let Some(document) = config.optional_file(report, &path) {
                config.apply_lanework_file(document.root(report), path.is_absolute(), env);
            }
        }
        if format == Format::Hank {
            if let Some(document) = config.optional_file(report, Path::new("hankweave.json")) {
                config.apply_layer(document.root(report), keys::HANKWEAVE_FILE);
            }
            if let Some(overrides) = own.and_then(|root| root.peek("overrides")) {
                config.apply_layer(overrides, keys::OVERRIDES);
            }
        } else if let Some(field) = own.and_then(|root| root.peek("budget")) {
            config.budget = budget::of_container(field);
        }
        if let Some(list) = own.and_then(|root| root.peek("models")) {
            models::declare(list, Shape::loose, &mut config.models);
        }
        if format == Format::Hank {
            variables::apply(&mut config, report, &env.vars);
        }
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

    fn apply_lanework_file(&mut self, root: Field, is_users_own: bool, env: &Environment) {
        if matches!(root.value(), Value::Null) {
            return;
        }
        let Some(file) = root.object(Shape::strict(&["models", "roles", "maxAgents", "sandbox"]))
        else {
            return;
        };
        if let Some(list) = file.get("models") {
            models::declare(list, Shape::strict, &mut self.models);
        }
        if let Some(field) = file.get("roles") {
            roles::declare(field, &mut self.roles);
            roles::warn_of_slips(field);
        }
        if let Some(field) = file.get("sandbox") {
            self.settings.sandbox.apply(field, is_users_own, env);
        }
        self.max_agents = file.read("maxAgents", fields::agent_count).or(self.max_agents);
    }

    fn apply_layer(&mut self, field: Field, keys: &[&[keys::Key]]) {
        let keys = || keys.iter().copied().flatten();
        let names: Vec<&str> = keys().map(|key| key.name).collect();
        let Some(layer) = field.object(Shape::strict(&names)) else { return };
        let (mut idle, mut reasons) = (Vec::new(), Vec::new());
        for member in layer.members() {
            let key = keys().find(|key| key.name == member.key);
            if let Some(keys::Effect::None(why)) =
                key.and_then(|key| (key.apply)(self, member.field))
            {
                reasons.push(why);
                idle.push(member);
            }
        }
        if let Some(first) = idle.first() {
            let names = all_of(idle.iter().map(|member| member.key));
            let message = format!("Lanework ignores {names}: {}", reasons.join("; "));
            field.report.warn(first.key_site, message, keys::IGNORED_FIX);
        }
    }

    fn apply_flags(&mut self, report: &Report, flags: &Overrides) {
        let flag = |name: &str, value| Document::single(report.named(name), value);
        if let Some(model) = &flags.model {
            let flag = flag("--model", Value::Text(model.clone()));
            self.model = models::name(flag.root(report).named("--model"));
        }
        for (role, model) in &flags.role_models {
            let name = format!("--{role}");
            let flag = flag(&name, Value::Text(model.clone()));
            let named = models::name(flag.root(report).named(&name));
            self.role_models.extend(named.map(|named| (role.clone(), named)));
        }
        if let Some(count) = flags.max_agents {
            let flag = flag("--max-agents", Value::Number(count.into()));
            self.max_agents = fields::agent_count(flag.root(report).named("--max-agents"));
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

/// What `hankweave.json` and the variables set, before any hank is read. Their problems are for
/// [`load`](crate::load) to report.
pub fn hank_settings(env: &Environment) -> Settings {
    Config::fold(&Report::default(), Format::Hank, None, &Overrides::default(), env).settings
}

/// What the configuration files say of the sandbox, for a machine that has no workflow.
pub fn sandbox_settings(env: &Environment) -> Result<SandboxSettings, crate::Diagnostics> {
    let report = Report::default();
    let config = Config::fold(&report, Format::Native, None, &Overrides::default(), env);
    if report.error_count() > 0 { Err(report.finish()) } else { Ok(config.settings.sandbox) }
}

/// Every key of `hankweave.json`, and of the `sentinel` in it.
pub fn hankweave_keys() -> impl Iterator<Item = &'static str> {
    keys::HANKWEAVE_FILE.iter().copied().flatten().chain(keys::SENTINEL).map(|key| key.name)
}

fn user_file(env: &Environment) -> Option<PathBuf> {
    let folder = |name: &str| env.vars.get(name).map(PathBuf::from).filter(|p| p.is_absolute());
    let configs = folder("XDG_CONFIG_HOME").or_else(|| Some(folder("HOME")?.join(".config")))?;
    Some(configs.join("lanework/config.yaml"))
}
