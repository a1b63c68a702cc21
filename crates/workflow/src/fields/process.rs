//! Commands and environment variables, which must be fit to hand to a new process.

use std::collections::BTreeMap;

use crate::document::{Field, Member, Object, Shape};
use crate::limits::MAX_PROCESS_STRING_BYTES;
use crate::wording::quote;

pub(crate) struct Command<'a, T> {
    pub(crate) run: &'a str,
    pub(crate) field: Field<'a>,
    pub(crate) directory: Option<T>,
}

/// The `command` of a rig or `beforeCopy` item, whose working directory is one of `directories`.
pub(crate) fn command<'a, T: Copy>(
    item: &Object<'a>,
    directories: &[(&str, T)],
) -> Option<Command<'a, T>> {
    let command = item.require("command", "{ \"run\": \"make\" }")?;
    if command.as_text().is_some() {
        return command.mismatch("an object", "write `\"command\": { \"run\": \"…\" }`");
    }
    let command = command.object(Shape::loose(&["run", "workingDirectory"]))?;
    let directory = command.read("workingDirectory", |field| field.choice(directories));
    let field = command.require("run", "\"make\"")?;
    let run = passable(field, field.text()?, 0)?;
    if run.trim().is_empty() {
        return field.reject("the command is blank", "write a command, or remove the item");
    }
    Some(Command { run, field, directory })
}

pub(crate) fn env(field: Field) -> Option<BTreeMap<String, String>> {
    let mut vars = BTreeMap::new();
    for member in field.members()? {
        let (name, field) = (env_name(member), member.field);
        if let Some(value) = field.text().and_then(|text| passable(field, text, name.len() + 1)) {
            vars.insert(name.to_owned(), value.to_owned());
        }
    }
    Some(vars)
}

/// The key of one member of an `env`, which is reported if it can be no variable's name.
pub(crate) fn env_name(member: Member<'_>) -> &str {
    if !is_variable_name(member.key) {
        member.field.report.error(member.key_site, bad_name(member.key), NAME_FIX);
    }
    member.key
}

/// The name of an environment variable, without the spaces around it.
pub(crate) fn variable_name(field: Field<'_>) -> Option<&str> {
    let name = field.text()?.trim();
    if is_variable_name(name) { Some(name) } else { field.reject(bad_name(name), NAME_FIX) }
}

const NAME_FIX: &str = "use a name that is not empty and has no `=` or NUL";

fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && !name.contains(['=', '\0'])
}

fn bad_name(name: &str) -> String {
    format!("{} cannot be the name of an environment variable", quote(name))
}

/// `text`, which is written at `field`, if a process can be given it.
pub(crate) fn passable<'t>(field: Field, text: &'t str, bytes_before: usize) -> Option<&'t str> {
    let (fault, fix) = if text.contains('\0') {
        ("holds a NUL", "remove the `\\u0000`")
    } else if bytes_before + text.len() > MAX_PROCESS_STRING_BYTES {
        ("is 128 KiB or longer", "put it in a file, and copy that in with a rig")
    } else {
        return Some(text);
    };
    field.reject(format!("{} {fault}, so no process can be given it", field.subject()), fix)
}
