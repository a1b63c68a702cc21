//! Whether Claude Code can run these steps. Neither question put to the CLI uses the network.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use lanework_process::{Command, Event};
use lanework_types::Stream;
use lanework_types::text::one_line;
use serde_json::Value;

use super::launch::{self, BEDROCK, INSTALL};
use crate::bounds::Tail;
use crate::environment::{self, Env, is_on};
use crate::redact::Redactor;
use crate::{Host, Need, NotReady, Readiness};

const TESTED_VERSION: &str = "2.1.358";
const PATIENCE: Duration = Duration::from_secs(20);
const ANSWER_BYTES: usize = 64 * 1024;

pub async fn check(host: &Host, needs: &[Need<'_>]) -> Result<Readiness, NotReady> {
    needs.iter().try_for_each(check_model)?;
    let cli = Cli { host, program: &launch::program(host)? };
    let plain = launch::env(host, &BTreeMap::new(), None, false);
    let version = cli.version(&plain).await?;
    let mut warnings = Vec::new();
    if version != TESTED_VERSION {
        warnings.push(format!(
            "Claude Code {version} is untested; Lanework was tested with {TESTED_VERSION}"
        ));
    }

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
            logins.insert(place.clone(), cli.login(&env).await);
        }
        payers.insert(match &logins[&place] {
            Login::Found(payer) => payer,
            Login::Unclear => "credentials that could not be checked",
            Login::Missing => {
                let whose = step.map(|step| format!(" for step `{step}`")).unwrap_or_default();
                return Err(NotReady::new(
                    format!("Claude Code has no credentials{whose}"),
                    "set ANTHROPIC_API_KEY, or run `claude auth login`",
                ));
            }
        });
    }
    if logins.values().any(|login| matches!(login, Login::Unclear)) {
        warnings.push("`claude auth status` did not say whether you are logged in".to_owned());
    }
    let payers = Vec::from_iter(payers).join(" and ");
    Ok(Readiness { summary: format!("Claude Code {version}, paid by {payers}"), warnings })
}

fn check_model(Need { step, model, .. }: &Need) -> Result<(), NotReady> {
    let on_bedrock = model.id.contains("anthropic.") || model.id.starts_with("arn:");
    if model.provider == "anthropic" || (model.provider == BEDROCK && on_bedrock) {
        return Ok(());
    }
    Err(NotReady::new(
        format!("step `{step}` uses `{}`, which Claude Code cannot run", model.written),
        "run it with `--agent exec:COMMAND`, or choose a Claude model with `--model`",
    ))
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

struct Cli<'a> {
    host: &'a Host,
    program: &'a Path,
}

impl Cli<'_> {
    async fn version(&self, env: &Env) -> Result<String, NotReady> {
        let version = self.ask(&["--version"], env).await.and_then(|(stdout, stderr)| {
            let is_version = |word: &&str| word.starts_with(|c: char| c.is_ascii_digit());
            let version = stdout.split_whitespace().next().filter(is_version);
            version.map(|version| one_line(version, 40)).ok_or(stderr.after("no version".into()))
        });
        version.map_err(|cause| {
            let cause = one_line(&Redactor::of([&self.host.env, env]).text(&cause), 500);
            NotReady::new(
                format!("`{} --version` failed: {cause}", self.program.display()),
                format!("reinstall Claude Code with `{INSTALL}`"),
            )
        })
    }

    async fn login(&self, env: &Env) -> Login {
        let answer = self.ask(&["auth", "status"], env).await.ok();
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

    /// The CLI's stdout, and the end of its stderr.
    async fn ask(&self, args: &[&str], env: &Env) -> Result<(String, Tail), String> {
        let mut command = Command::new(self.program, &self.host.cwd, env.clone());
        command.args = args.iter().map(Into::into).collect();
        command.env.insert("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into());
        let answer = async {
            let mut child = self.host.supervisor.spawn(command).await?;
            let (mut stdout, mut stderr) = (Vec::new(), Tail::default());
            while let Event::Output { stream, bytes, .. } = child.next().await? {
                match stream {
                    Stream::Stdout if stdout.len() < ANSWER_BYTES => stdout.extend(bytes),
                    Stream::Stdout => {}
                    Stream::Stderr => stderr.push(&[&bytes, &b" "[..]].concat()),
                }
            }
            child.finish().await?;
            Ok((String::from_utf8_lossy(&stdout).into_owned(), stderr))
        };
        match tokio::time::timeout(PATIENCE, answer).await {
            Ok(answer) => answer.map_err(|error: lanework_process::Error| error.to_string()),
            Err(_) => Err(format!("no answer in {} s", PATIENCE.as_secs())),
        }
    }
}
