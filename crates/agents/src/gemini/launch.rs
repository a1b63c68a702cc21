//! The CLI's environment, arguments and prompt.

use std::collections::BTreeMap;
use std::ffi::OsString;

use lanework_process::Command;
use lanework_types::Failure;

use super::{PROGRAM, chat, home, settings};
use crate::cli::program::not_ready;
use crate::environment::{self, Env};
use crate::{Call, Host, files, typed};

/// The CLI cuts a longer prompt short.
const STDIN_BYTES: usize = 8 << 20;
/// Sent in place of a prompt that is already in the conversation.
const GO_AHEAD: &str = "<system-reminder>Act on the user's message above.</system-reminder>";

pub fn env(host: &Host, step: &BTreeMap<String, String>, inherit: bool) -> Env {
    let mut env = environment::layered(host, step, |name| {
        inherit || environment::is_needed(name, &["GEMINI_*", "GOOGLE_*", "CLOUDSDK_*"])
    });
    // A second copy of itself costs a second to start, and keeps signals from its commands.
    env.insert("GEMINI_CLI_NO_RELAUNCH".into(), "true".into());
    env
}

/// Creates the call's directory, and its home in there.
pub fn command(host: &Host, call: &Call) -> Result<Command, Failure> {
    let program = PROGRAM.find(host).map_err(not_ready)?;
    let mut env = env(host, &call.env, call.inherit_env);
    let (user, own) = (home::of_user(host, &env), home::of_call(&call.dir));
    let settings = settings::of_call(settings::of_user(&user).map_err(not_ready)?, call, &mut env);
    env.insert(home::VARIABLE.into(), own.clone().into());
    if call.sandbox.is_some() {
        env.insert("GEMINI_SANDBOX".into(), "false".into());
    }
    let mut args = Vec::from(
        ["--output-format=stream-json", "--skip-trust", "--approval-mode=yolo"].map(OsString::from),
    );
    args.push(format!("--model={}", call.model.id).into());

    // It runs, or drops from the history, a message that starts as its commands do, even after a space.
    let guard = if call.prompt.trim_start().starts_with(['/', '?']) { "\u{200b}" } else { "" };
    let prompt = format!("{guard}{}", typed::prompt(call));
    // In a prompt, `@word` pulls in any file with such a name. Imported messages are left alone.
    let is_imported = prompt.contains('@') || prompt.len() >= STDIN_BYTES;
    let earlier = call.conversation.earlier();
    let import = (is_imported || earlier.is_some())
        .then(|| chat::to_import(earlier, is_imported.then_some(&prompt)))
        .transpose()?;
    files::create_dir(&call.dir)?;
    home::create(&own, &user, &settings, call.system_prompt.as_deref())?;
    if let Some(import) = import {
        let file = own.join(home::FOLDER).join("lanework-import.jsonl");
        files::write(&file, import)?;
        args.extend(["--session-file".into(), file.into()]);
    }
    let stdin = if is_imported { GO_AHEAD.into() } else { prompt.into_bytes() };
    Ok(Command { args, stdin, ..Command::new(program, &call.workspace, env) })
}
