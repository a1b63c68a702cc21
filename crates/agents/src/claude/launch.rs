//! The CLI's program, environment and arguments.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use lanework_models::Model;
use lanework_process::{Command, find_program};
use lanework_types::Failure;
use serde_json::{Value, json};

use super::PROGRAM;
use crate::cli::mcp;
use crate::cli::program::not_ready;
use crate::environment::{self, Env, is_on};
use crate::{Call, Continue, Host, NotReady, files};

pub const BEDROCK: &str = "amazon-bedrock";
const PROGRAM_VARIABLE: &str = "CLAUDE_PATH_TO_CLAUDE_EXECUTABLE";

/// The CLI's own variables.
const OWN: &[&str] =
    &["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_*", "ANTHROPIC_*", "IS_SANDBOX", "DISABLE_*"];
/// Each cloud's switch, and the variables that are passed only when it is on.
const CLOUDS: [(&str, &[&str]); 3] = [
    ("CLAUDE_CODE_USE_BEDROCK", &["AWS_*"]),
    ("CLAUDE_CODE_USE_VERTEX", &["GOOGLE_*", "GCLOUD_*", "CLOUDSDK_*", "CLOUD_ML_*", "VERTEX_*"]),
    ("CLAUDE_CODE_USE_FOUNDRY", &["AZURE_*"]),
];

const ALLOWED_TOOLS: &str = "Bash,Read,Glob,Grep,WebFetch,WebSearch,Agent,Task,Skill,ToolSearch";
const EDIT_TOOLS: &str = "Edit,Write,NotebookEdit";
/// These would carry work past the end of the call, or out of its workspace.
const DENIED_TOOLS: &str = "CronCreate,ScheduleWakeup,Monitor,EnterWorktree";

/// The field that holds a result which is not an object, since a tool's input must be one.
const WRAPPER_FIELD: &str = "value";

pub fn program(host: &Host) -> Result<PathBuf, NotReady> {
    let env = environment::layered(host, &BTreeMap::new(), |_| true);
    let named = environment::value(&env, PROGRAM_VARIABLE);
    let name = match named {
        Some(path) if path.as_encoded_bytes().contains(&b'/') => host.cwd.join(path).into(),
        _ => OsString::from(named.unwrap_or(OsStr::new("claude"))),
    };
    let found = find_program(&name, environment::value(&env, "PATH"));
    found.map(|file| host.cwd.join(file)).ok_or_else(|| match named {
        Some(path) => NotReady::new(
            format!("{PROGRAM_VARIABLE} is `{}`, which is not an executable file", path.display()),
            "correct it, or unset it to use the `claude` on PATH",
        ),
        None => NotReady::new(
            "Claude Code is not installed: there is no `claude` on PATH",
            format!(
                "run `{}`, set {PROGRAM_VARIABLE}, choose another agent with `--agent`, or try `--rehearse SCRIPT`",
                PROGRAM.install()
            ),
        ),
    })
}

pub fn env(
    host: &Host,
    step: &BTreeMap<String, String>,
    model: Option<&Model>,
    inherit: bool,
) -> Env {
    let mut switches =
        environment::layered(host, step, |name| name.starts_with("CLAUDE_CODE_USE_"));
    let on_bedrock = model.is_some_and(|model| model.provider == BEDROCK);
    let bedrock_switch = on_bedrock.then(|| (CLOUDS[0].0.into(), "1".into()));
    switches.extend(bedrock_switch.clone());
    let clouds = CLOUDS.iter().filter(|(switch, _)| is_on(&switches, switch));
    let own: Vec<_> = clouds.flat_map(|(_, names)| *names).chain(OWN).copied().collect();
    let mut env =
        environment::layered(host, step, |name| inherit || environment::is_needed(name, &own));
    env.extend(bedrock_switch);
    if on_bedrock {
        let region = environment::value(&env, "AWS_DEFAULT_REGION").map(OsString::from);
        env.entry("AWS_REGION".into()).or_insert(region.unwrap_or("us-east-1".into()));
    }
    env
}

/// Creates the call's directory and the files that its command names.
pub fn command(host: &Host, call: &Call) -> Result<Command, Failure> {
    let program = program(host).map_err(not_ready)?;
    let mut env = env(host, &call.env, Some(&call.model), call.inherit_env);
    // The CLI's own ten retries take three minutes, unseen by the workflow's failure policy.
    env.entry("CLAUDE_CODE_MAX_RETRIES".into()).or_insert("2".into());
    env.insert("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS".into(), "1".into());
    if call.auto_compact {
        env.remove(OsStr::new("DISABLE_AUTO_COMPACT"));
    } else {
        env.insert("DISABLE_AUTO_COMPACT".into(), "1".into());
    }

    let mut args = Vec::from(
        ["--print", "--output-format=stream-json", "--verbose", "--include-partial-messages"]
            .map(OsString::from),
    );
    let mut set = |flag: &str, value: &dyn AsRef<OsStr>| {
        args.push([OsStr::new(flag), value.as_ref()].join(OsStr::new("=")));
    };
    set("--model", &model_name(host, &call.model));
    if let Some(effort) = call.effort.as_ref().or(call.model.effort.as_ref()) {
        set("--effort", effort);
    }
    // Root may bypass permissions only by claiming to be in a sandbox, which is not ours to claim.
    let may_bypass = !rustix::process::geteuid().is_root()
        || environment::value(&env, "IS_SANDBOX").is_some_and(|value| value == "1");
    set("--permission-mode", if may_bypass { &"bypassPermissions" } else { &"dontAsk" });
    set("--allowedTools", &ALLOWED_TOOLS);
    set("--disallowedTools", &DENIED_TOOLS);
    set(if call.read_only { "--disallowedTools" } else { "--allowedTools" }, &EDIT_TOOLS);
    if !call.inherit_env {
        set("--setting-sources", &"user");
    }
    files::create_dir(&call.dir)?;
    // By default a conversation keeps its first system prompt for ever.
    set("--system-prompt-snapshot", &"off");
    if let Some(text) = &call.system_prompt {
        let file = call.dir.join("system-prompt.md");
        files::write(&file, text)?;
        set("--append-system-prompt-file", &file);
    }
    if !call.mcp.is_empty() {
        let file = call.dir.join("mcp.json");
        let servers = mcp::expandable(&call.mcp, &mut env);
        for name in servers.keys() {
            set("--allowedTools", &format!("mcp__{name}"));
        }
        files::write(&file, json!({ "mcpServers": servers }).to_string())?;
        set("--mcp-config", &file);
    }
    if let Some(schema) = &call.result_schema {
        set("--json-schema", &tool_schema(schema).to_string());
    }
    if let Some(earlier) = call.conversation.earlier() {
        set("--resume", &earlier.id);
    }
    if matches!(call.conversation, Continue::Fork(_)) {
        args.push("--fork-session".into());
    }
    // The CLI runs a prompt that starts with a slash as one of its own commands.
    let guard = if call.prompt.starts_with('/') { "\n" } else { "" };
    let stdin = [guard, &call.prompt].concat().into_bytes();
    Ok(Command { args, stdin, ..Command::new(program, &call.workspace, env) })
}

/// A family goes by the CLI's own alias, so that the user's provider settings choose its member.
/// If the user priced the member that we chose, that member is what they expect to run.
fn model_name<'a>(host: &Host, model: &'a Model) -> &'a str {
    let alias = model.family().and_then(|family| family.strip_prefix("claude-"));
    alias.filter(|_| !host.catalog.is_declared(model)).unwrap_or(&model.id)
}

pub fn tool_schema(schema: &Value) -> Value {
    let mut inner = schema.clone();
    let mut take = |key: &str| inner.as_object_mut()?.remove_entry(key);
    // The CLI's validator refuses a schema that names a dialect other than its own.
    take("$schema");
    if schema["type"] == "object" {
        return inner;
    }
    let definitions = ["$defs", "definitions"].map(take);
    let mut wrapper = json!({ "type": "object", "required": [WRAPPER_FIELD], "properties": { WRAPPER_FIELD: inner } });
    for (key, value) in definitions.into_iter().flatten() {
        wrapper[key] = value;
    }
    wrapper
}

/// Undoes the wrapping that `schema` needed.
pub fn unwrap_result(schema: &Value, mut result: Value) -> Value {
    match result.get_mut(WRAPPER_FIELD) {
        Some(value) if schema["type"] != "object" => value.take(),
        _ => result,
    }
}
