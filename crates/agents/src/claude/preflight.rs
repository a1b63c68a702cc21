//! Whether Claude Code can run these steps. Neither question put to the CLI uses the network.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::PROGRAM;
use super::launch::{self, BEDROCK};
use crate::cli::program::ask;
use crate::environment::{self, Env, is_on};
use crate::{Host, Need, NotReady, Readiness};

pub async fn check(host: &Host, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
    needs.iter().try_for_each(check_model)?;
    let file = launch::program(host)?;
    let plain = launch::env(host, &BTreeMap::new(), None, false);
    let version = PROGRAM.version(host, &file, &offline(&plain)).await?;

    let mut steps: Vec<_> = needs
        .iter()
        .map(|need| (Some(need.step), launch::env(host, need.env, Some(need.model), false)))
        .collect();
    steps.extend(needs.is_empty().then_some((None, plain)));
    let mut payers = BTreeSet::new();
    let mut logins = BTreeMap::new();
    for (step, env) in steps {
        if let Some(payer) = payer_in(&env) {
            payers.insert(payer);
            continue;
        }
        let place = ["HOME", "CLAUDE_CONFIG_DIR"]
            .map(|name| environment::value(&env, name).map(ToOwned::to_owned));
        if !logins.contains_key(&place) {
            logins.insert(place.clone(), login(host, &file, &env).await);
        }
        payers.insert(match &logins[&place] {
            Login::Found(payer) => payer,
            Login::Unclear => "credentials that could not be checked",
            Login::Missing => {
                let step = step.filter(|step| !step.is_empty());
                let whose = step.map(|step| format!(" for step `{step}`")).unwrap_or_default();
                return Err(NotReady::new(
                    format!("Claude Code has no credentials{whose}"),
                    "set ANTHROPIC_API_KEY, or run `claude auth login`",
                ));
            }
        });
    }
    let mut ready = PROGRAM.ready(&version, payers);
    if logins.values().any(|login| matches!(login, Login::Unclear)) {
        ready
            .warnings
            .push("`claude auth status` did not say whether you are logged in".to_owned());
    }
    Ok(ready)
}

fn check_model(need: &Need) -> Result<(), NotReady> {
    let model = need.model;
    let on_bedrock = model.id.contains("anthropic.") || model.id.starts_with("arn:");
    if model.provider == "anthropic" || (model.provider == BEDROCK && on_bedrock) {
        return Ok(());
    }
    Err(PROGRAM.cannot_run(need, "a Claude"))
}

/// The credential that the CLI would choose from `env`.
fn payer_in(env: &Env) -> Option<&'static str> {
    let clouds = [
        ("CLAUDE_CODE_USE_BEDROCK", "your Amazon Bedrock account"),
        ("CLAUDE_CODE_USE_VERTEX", "your Google Vertex AI account"),
        ("CLAUDE_CODE_USE_FOUNDRY", "your Microsoft Foundry account"),
    ];
    let cloud = clouds.into_iter().find(|(switch, _)| is_on(env, switch)).map(|(_, payer)| payer);
    let keys = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"];
    cloud.or(keys.into_iter().find(|name| environment::value(env, name).is_some()))
}

enum Login {
    Found(&'static str),
    Missing,
    Unclear,
}

async fn login(host: &Host, file: &Path, env: &Env) -> Login {
    let answer = ask(host, file, &["auth", "status"], &offline(env)).await.ok();
    let status = answer.and_then(|(stdout, _)| serde_json::from_str::<Value>(&stdout).ok());
    let status = status.unwrap_or_default();
    let is_login = status["apiKeySource"].is_null() && status["apiProvider"] == "firstParty";
    match status["loggedIn"].as_bool() {
        Some(true) if is_login => Login::Found("your Claude login"),
        Some(true) => Login::Found("the credentials in your Claude Code settings"),
        Some(false) => Login::Missing,
        None => Login::Unclear,
    }
}

fn offline(env: &Env) -> Env {
    let mut env = env.clone();
    env.insert("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into());
    env
}
