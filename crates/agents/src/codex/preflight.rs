//! Whether Codex can run these steps.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::config::Config;
use super::{PROGRAM, launch};
use crate::cli::program::{ask, warning};
use crate::environment::{self, Env};
use crate::{Host, Need, NotReady, Readiness};

const NO_COMPACTION: &str = "Codex cannot be kept from compacting a full context, so it will go on \
    from a summary; that counts as having filled the context";
const READ_ONLY: &str = "Codex's edit tool cannot be taken away, so it is refused only where \
    Codex's own sandbox is in use";
const LATE_SYSTEM_PROMPT: &str = "a Codex conversation keeps its first system prompt, so this \
    step's is sent with its prompt, and the earlier one still applies";

pub async fn check(host: &Host, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
    for need in needs {
        // A provider of the user's own may serve open models as well.
        let is_open = !["anthropic", "google"].contains(&&*need.model.provider)
            && Config::read(host, need.env).provider_name().is_some();
        if need.model.provider != "openai" && !is_open {
            return Err(PROGRAM.cannot_run(need, "an OpenAI"));
        }
    }
    let file = PROGRAM.find(host)?;
    let plain = BTreeMap::new();
    let env = launch::env(host, &plain, &Config::read(host, &plain), false);
    let version = PROGRAM.version(host, &file, &env).await?;

    let steps = needs.iter().map(|need| need.env).chain(needs.is_empty().then_some(&plain));
    let mut payers = BTreeSet::new();
    for step in BTreeSet::from_iter(steps) {
        let config = Config::read(host, step);
        payers.insert(payer(host, &file, &config, &launch::env(host, step, &config, false)).await?);
    }
    let mut ready = PROGRAM.ready(&version, payers);
    ready.warnings.extend(warning(needs, |need| need.asks.no_compaction, NO_COMPACTION));
    ready.warnings.extend(warning(needs, |need| need.asks.read_only, READ_ONLY));
    let is_late = |need: &Need| need.asks.continues && need.asks.system_prompt;
    ready.warnings.extend(warning(needs, is_late, LATE_SYSTEM_PROMPT));
    Ok(ready)
}

async fn payer(host: &Host, file: &Path, config: &Config, env: &Env) -> Result<String, NotReady> {
    let is_set = |name| environment::value(env, name).is_some();
    match (config.provider_name(), config.provider()["env_key"].as_str()) {
        (Some(_), Some(key)) if is_set(key) => return Ok(key.to_owned()),
        (Some(name), Some(key)) => {
            let problem = format!("Codex has no credentials for its provider `{name}`");
            return Err(NotReady::new(problem, format!("set {key}")));
        }
        (Some(name), None) if config.provider()["requires_openai_auth"] != true => {
            return Ok(format!("the provider `{name}` in your Codex settings"));
        }
        _ if is_set("CODEX_API_KEY") => return Ok("CODEX_API_KEY".to_owned()),
        _ => {}
    }
    let answer = ask(host, file, &["login", "status"], env).await;
    let status = answer.map(|(stdout, stderr)| stderr.after(stdout)).unwrap_or_default();
    match status {
        _ if status.contains("Not logged in") => Err(NotReady::new(
            "Codex has no credentials",
            "run `codex login`, or set CODEX_API_KEY",
        )),
        _ if status.contains("using ChatGPT") => Ok("your ChatGPT login".to_owned()),
        _ if status.contains("Logged in") => Ok("the key that Codex is logged in with".to_owned()),
        _ => Ok("credentials that could not be checked".to_owned()),
    }
}
