//! The CLI's environment and arguments.

use std::collections::BTreeMap;
use std::ffi::OsString;

use lanework_process::Command;
use lanework_types::{Failure, McpServer};
use serde_json::{Value, json};

use super::PROGRAM;
use super::config::Config;
use crate::cli::mcp;
use crate::cli::program::not_ready;
use crate::environment::{self, Env};
use crate::{Call, Continue, Host, files, typed};

/// Set by a Codex session that Lanework was started from, and true only of that session.
const OUTER_SESSION: &[&str] = &["CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_SANDBOX*"];

/// Instructions can only be given as an argument, and Linux takes none above 128 KiB.
const ARGUMENT_BYTES: usize = 100_000;

/// Gives each carried variable its own name back, and then becomes the server.
const UNCARRY: &str = r#"while [ "$1" != -- ]; do export "${1#LANEWORK_MCP_*_}=$(printenv "$1")"; shift; done; shift; exec "$@""#;

pub fn env(host: &Host, step: &BTreeMap<String, String>, config: &Config, inherit: bool) -> Env {
    let mut env = environment::layered(host, step, |name| {
        let is_needed = environment::is_needed(name, &["CODEX_*", "OPENAI_*"]);
        !environment::matches(name, OUTER_SESSION) && (inherit || is_needed || config.reads(name))
    });
    // A relative path would be taken from the workspace.
    env.entry("CODEX_HOME".into()).and_modify(|home| *home = config.home.clone().into());
    env
}

/// Creates the call's directory.
pub fn command(host: &Host, call: &Call, config: &Config) -> Result<Command, Failure> {
    let program = PROGRAM.find(host).map_err(not_ready)?;
    let mut env = env(host, &call.env, config, call.inherit_env);
    let mut prompt = typed::prompt(call);
    let mut settings = settings(call, config);
    if let Some(text) = &call.system_prompt {
        let all = config.instructions().map_or(text.clone(), |own| format!("{own}\n\n{text}"));
        let fits = toml(&json!(all)).len() <= ARGUMENT_BYTES;
        settings.extend(fits.then(|| ("developer_instructions".into(), all.into())));
        let is_heard = match call.conversation {
            Continue::Fresh => fits,
            // A conversation keeps the instructions that it began with.
            Continue::Fork(_) => false,
            Continue::Resume(_) => true,
        };
        if !is_heard {
            prompt = format!("<system-reminder>\n{text}\n</system-reminder>\n\n{prompt}");
        }
    }
    if !call.mcp.is_empty() {
        let servers = call.mcp.iter().enumerate();
        let servers = servers.map(|(at, (name, it))| (name, server(at, it, &mut env)));
        settings.extend(servers.map(|(name, it)| (format!("mcp_servers.{name}"), it)));
    }

    let uses_own = call.sandbox.is_none() && call.own_sandbox && !config.has_full_access();
    let sandbox = match (uses_own, call.read_only) {
        (false, _) => "danger-full-access",
        (true, false) => "workspace-write",
        (true, true) => "read-only",
    };
    // A continued conversation would otherwise go on with the default model, in its old folder.
    let mut args = Vec::from(
        ["exec", "--json", "--skip-git-repo-check", "--sandbox", sandbox].map(OsString::from),
    );
    args.extend([format!("--model={}", call.model.id).into(), "--cd".into()]);
    args.push(call.workspace.clone().into());
    args.extend(settings.iter().map(|(key, it)| format!("--config={key}={}", toml(it)).into()));
    match &call.conversation {
        Continue::Fresh => {}
        Continue::Fork(earlier) => args.extend(["fork", &earlier.id].map(OsString::from)),
        Continue::Resume(earlier) => args.extend(["resume", &earlier.id].map(OsString::from)),
    }
    args.push("-".into());
    files::create_dir(&call.dir)?;
    Ok(Command { args, stdin: prompt.into_bytes(), ..Command::new(program, &call.workspace, env) })
}

fn settings(call: &Call, config: &Config) -> Vec<(String, Value)> {
    let fixed = [
        ("approval_policy", json!("never")),
        ("sandbox_workspace_write.network_access", json!(true)),
        ("features.unbounded_connection_retries", json!(false)),
        // A sub-agent has a conversation of its own, whose usage the turn's total leaves out.
        ("features.multi_agent", json!(false)),
        ("agents.enabled", json!(false)),
    ];
    let mut settings = Vec::from(fixed.map(|(key, value)| (key.to_owned(), value)));
    let effort = call.effort.as_ref().or(call.model.effort.as_ref());
    settings.extend(effort.map(|effort| ("model_reasoning_effort".into(), json!(effort))));
    // These multiply, to thirty requests by default. A built-in provider's cannot be changed.
    if let Some(name) = config.provider_name().filter(|name| !name.contains('.')) {
        for (key, retries) in [("request_max_retries", 0), ("stream_max_retries", 2)] {
            if config.provider().is_object() && config.provider()[key].is_null() {
                settings.push((format!("model_providers.{name}.{key}"), json!(retries)));
            }
        }
    }
    settings
}

fn server(index: usize, McpServer { command, args, env: own }: &McpServer, env: &mut Env) -> Value {
    // Codex gives a server only a few variables, and those that it is asked to pass on.
    let inherited = env.keys().filter_map(|name| name.to_str());
    let mut passed: Vec<_> =
        inherited.filter(|name| !name.starts_with("LANEWORK_MCP_")).map(str::to_owned).collect();
    let carriers: Vec<_> =
        own.iter().map(|(name, value)| mcp::carry(env, index, name, value)).collect();
    passed.extend(carriers.clone());
    let mut words = vec!["-c", UNCARRY, "sh"];
    words.extend(carriers.iter().map(String::as_str).chain(["--", command]));
    words.extend(args.iter().map(String::as_str));
    json!({
        "command": "/bin/sh", "args": words, "env_vars": passed,
        "required": true, "default_tools_approval_mode": "approve",
    })
}

/// JSON's strings, numbers and lists are TOML's too, but for one control character.
fn toml(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|(key, it)| format!("{key}={}", toml(it))).collect();
            format!("{{{}}}", fields.join(","))
        }
        other => other.to_string().replace('\u{7f}', "\\u007f"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back_from_toml() {
        let text: String = ('\0'..='\u{100}').chain(['🙂']).collect();
        let value = json!({ "text": text, "list": [text], "on": true });
        let read: Value = toml::from_str(&format!("it={}", toml(&value))).unwrap();
        assert_eq!(read["it"], value);
    }
}
