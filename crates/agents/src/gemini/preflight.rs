//! Whether Gemini CLI can run these steps.

use std::collections::{BTreeMap, BTreeSet};

use super::{PROGRAM, home, launch, settings};
use crate::cli::program::warning;
use crate::environment::{self, Env, is_on};
use crate::{Host, Need, NotReady, Readiness};

const TOP_EFFORT: &str = "Gemini has no effort above `high`, so that is used";

pub async fn check(host: &Host, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
    if let Some(need) = needs.iter().find(|need| !need.model.provider.starts_with("google")) {
        return Err(PROGRAM.cannot_run(need, "a Gemini"));
    }
    let file = PROGRAM.find(host)?;
    let plain = BTreeMap::new();
    let steps = needs.iter().map(|need| need.env).chain(needs.is_empty().then_some(&plain));
    let payers: BTreeSet<_> =
        steps.map(|step| payer(host, &launch::env(host, step, false))).collect::<Result<_, _>>()?;
    let version = PROGRAM.version(host, &file, &launch::env(host, &plain, false)).await?;
    let mut ready = PROGRAM.ready(&version, payers);
    let is_above = |need: &Need| matches!(need.model.effort.as_deref(), Some("xhigh" | "max"));
    ready.warnings.extend(warning(needs, is_above, TOP_EFFORT));
    Ok(ready)
}

/// The credential that the CLI would choose.
fn payer(host: &Host, env: &Env) -> Result<&'static str, NotReady> {
    const LOGIN: &str = "your Google login";
    const VERTEX: &str = "your Google Vertex AI account";
    const UNCHECKED: &str = "credentials that could not be checked";
    let user = home::of_user(host, env);
    let has_key = environment::value(env, "GEMINI_API_KEY").is_some();
    let has_env_file = || {
        let folders = host.cwd.ancestors().chain([&*user]);
        folders.flat_map(|it| [it.join(".env"), it.join(".gemini/.env")]).any(|file| file.is_file())
    };
    match settings::of_user(&user)?["security"]["auth"]["selectedType"].as_str() {
        Some("oauth-personal") => Ok(LOGIN),
        Some("vertex-ai") => Ok(VERTEX),
        None if is_on(env, "GOOGLE_GENAI_USE_GCA") => Ok(LOGIN),
        None if is_on(env, "GOOGLE_GENAI_USE_VERTEXAI") => Ok(VERTEX),
        Some("gemini-api-key") | None if has_key => Ok("GEMINI_API_KEY"),
        Some(_) => Ok(UNCHECKED),
        None if has_env_file() => Ok(UNCHECKED),
        None => Err(NotReady::new(
            "Gemini CLI has no credentials",
            "set GEMINI_API_KEY, or run `gemini` once and log in",
        )),
    }
}
