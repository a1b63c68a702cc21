//! The tools that the model may call.

mod files;
mod find;
mod mcp;
mod offer;
pub mod result;
mod shell;
#[cfg(test)]
mod tests;
mod workspace;

use genai::chat::Tool;
use lanework_agents::drive::{Driver, process_failure};
use lanework_agents::environment::Env;
use lanework_agents::{Call, Ending, Redactor};
use lanework_types::{Failure, FailureKind};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::offer::{briefing, shown_name};
use self::workspace::Workspace;

/// About the most that one tool call gives back.
const OUTPUT_BYTES: usize = 30_000;

/// What to tell the model: a tool's output, or what went wrong.
pub type Outcome = Result<String, String>;

pub struct Toolbox {
    workspace: Workspace,
    /// For the programs that tools start.
    env: Env,
    servers: Vec<mcp::Server>,
}

impl Toolbox {
    pub fn new(call: &Call, env: Env, redactor: Redactor) -> Result<Toolbox, Failure> {
        let workspace = Workspace::new(&call.workspace, redactor).map_err(|cause| {
            let message = format!("cannot open {}: {cause}", call.workspace.display());
            Failure::fatal(FailureKind::Runtime, message)
        })?;
        let reach = call.sandbox.as_ref().map(|sandbox| sandbox.reach()).unwrap_or_default();
        let workspace = workspace.bounded(call.linked_data.clone(), reach);
        Ok(Toolbox { workspace, env, servers: Vec::new() })
    }

    /// Starts the step's MCP servers. Whether or not that works, [`Toolbox::close`] must follow.
    pub async fn open(&mut self, driver: &Driver<'_>) -> Result<(), Ending> {
        for (name, spec) in &driver.call.mcp {
            let failed = |cause: String| {
                let message = format!("cannot start the MCP server `{name}`: {cause}");
                Failure::fatal(FailureKind::Runtime, driver.redactor.text(&message))
            };
            let server = mcp::Server::spawn(spec, &self.env, driver).await.map_err(failed)?;
            let opening = self.servers.push_mut(server).open(name);
            let opened = driver.cancel.run_until_cancelled(opening).await;
            opened.ok_or(Ending::Cancelled)?.map_err(failed)?;
        }
        Ok(())
    }

    pub async fn close(self) -> Result<(), Ending> {
        let ends = futures::future::join_all(self.servers.into_iter().map(mcp::Server::finish));
        let ended = ends.await.into_iter().collect::<Result<(), _>>();
        Ok(ended.map_err(process_failure)?)
    }

    pub fn offered(&self, call: &Call) -> Vec<Tool> {
        offer::built_in(call).chain(self.servers.iter().flat_map(mcp::Server::tools)).collect()
    }

    /// `Err` ends the whole call. A mistake of the model's is an [`Outcome`], for it to put right.
    pub async fn run(
        &mut self,
        name: &str,
        arguments: &Value,
        driver: &Driver<'_>,
    ) -> Result<Outcome, Ending> {
        for server in &mut self.servers {
            if let Some(name) = server.own_name(name) {
                let calling = server.call(name, arguments, driver);
                return driver.cancel.run_until_cancelled(calling).await.ok_or(Ending::Cancelled);
            }
        }
        let may_write = !driver.call.read_only;
        let tool: fn(&Workspace, &Value) -> Outcome = match name {
            "read" => files::read,
            "list" => find::list,
            "search" => find::search,
            "edit" if may_write => files::edit,
            "write" if may_write => files::write,
            "bash" if may_write => return shell::run(arguments, &self.env, driver).await,
            _ => {
                let names: Vec<_> =
                    self.offered(driver.call).iter().map(|tool| tool.name.to_string()).collect();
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
