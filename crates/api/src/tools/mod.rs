//! The tools that the model may call.

mod files;
mod find;
mod offer;
pub mod result;
mod shell;
#[cfg(test)]
mod tests;
mod workspace;

use lanework_agents::drive::Driver;
use lanework_agents::environment::Env;
use lanework_agents::{Call, Ending, Redactor};
use lanework_types::{Failure, FailureKind};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::offer::{briefing, offered, shown_name};
use self::workspace::Workspace;

/// About the most that one tool call gives back.
const OUTPUT_BYTES: usize = 30_000;

/// What to tell the model: a tool's output, or what went wrong.
pub type Outcome = Result<String, String>;

pub struct Toolbox {
    workspace: Workspace,
    shell_env: Env,
}

impl Toolbox {
    pub fn new(call: &Call, shell_env: Env, redactor: Redactor) -> Result<Toolbox, Failure> {
        let workspace = Workspace::new(&call.workspace, redactor).map_err(|cause| {
            let message = format!("cannot open {}: {cause}", call.workspace.display());
            Failure::fatal(FailureKind::Runtime, message)
        })?;
        Ok(Toolbox { workspace, shell_env })
    }

    /// `Err` ends the whole call. A mistake of the model's is an [`Outcome`], for it to put right.
    pub async fn run(
        &self,
        name: &str,
        arguments: &Value,
        driver: &Driver<'_>,
    ) -> Result<Outcome, Ending> {
        let may_write = !driver.call.read_only;
        let tool: fn(&Workspace, &Value) -> Outcome = match name {
            "read" => files::read,
            "list" => find::list,
            "search" => find::search,
            "edit" if may_write => files::edit,
            "write" if may_write => files::write,
            "bash" if may_write => return shell::run(arguments, &self.shell_env, driver).await,
            _ => {
                let names: Vec<_> =
                    offered(driver.call).iter().map(|tool| tool.name.to_string()).collect();
                return Ok(Err(format!("there is no such tool; you have {}", names.join(", "))));
            }
        };
        let (workspace, arguments) = (self.workspace.clone(), arguments.clone());
        let work = tokio::task::spawn_blocking(move || tool(&workspace, &arguments));
        // No write may land after the call has ended, but a long search need not be waited for.
        let done = match name {
            "edit" | "write" => work.await,
            _ => driver.cancel.run_until_cancelled(work).await.ok_or(Ending::Cancelled)?,
        };
        Ok(done.unwrap_or_else(|cause| Err(cause.to_string())))
    }
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    let parsed = match arguments {
        Value::Object(_) => T::deserialize(arguments),
        Value::Null => T::deserialize(json!({})),
        Value::String(text) if text.is_empty() => T::deserialize(json!({})),
        _ => return Err("the arguments are not a whole JSON object; were they too long?".into()),
    };
    parsed.map_err(|cause| format!("bad arguments: {cause}"))
}

pub fn redact(value: &Value, redactor: &Redactor) -> Value {
    match value {
        Value::String(text) => redactor.text(text).into(),
        Value::Array(items) => items.iter().map(|item| redact(item, redactor)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, item)| (redactor.text(name), redact(item, redactor)))
            .collect(),
        scalar => scalar.clone(),
    }
}

/// Whole `lines` up to [`OUTPUT_BYTES`], then what `more` says given how many were shown.
fn page(lines: impl Iterator<Item = String>, more: impl FnOnce(usize) -> String) -> String {
    let mut page = String::new();
    for (shown, line) in lines.enumerate() {
        if page.len() + line.len() >= OUTPUT_BYTES {
            return format!("{page}[{}]", more(shown));
        }
        page.extend([&line, "\n"]);
    }
    if page.is_empty() { "[nothing]".to_owned() } else { page }
}
