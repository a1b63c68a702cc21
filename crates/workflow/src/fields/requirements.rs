//! The environment variables and programs that a workflow says it needs.

use std::os::unix::fs::PermissionsExt;

use crate::document::{Field, Shape};
use crate::fields::process::variable_name;
use crate::options::OVERLAY_PREFIX;
use crate::wording::quote;
use crate::{Environment, Requirements, Severity};

/// Returns the names of the required variables.
pub(crate) fn check(field: Field, env: &Environment, policy: Requirements) -> Option<Vec<String>> {
    let requirements = field.object(Shape::loose(&["env", "tools"]))?;
    let severity = match policy {
        Requirements::Enforce => Severity::Error,
        Requirements::Warn => Severity::Warning,
    };
    let mut names = Vec::new();
    for item in requirements.items("env") {
        let Some(name) = variable_name(item) else { continue };
        if !is_set(name, env) {
            let message = format!("the required environment variable {} is not set", quote(name));
            let overlaid = quote(&format!("{OVERLAY_PREFIX}{name}"));
            field.report.add(severity, item.site, &message, &format!("export it, or {overlaid}"));
        }
        names.push(name.to_owned());
    }
    for item in requirements.items("tools") {
        let Some(tool) = item.non_empty_text() else { continue };
        if tool.contains(|c: char| c.is_whitespace() || matches!(c, '/' | '\\' | '\0')) {
            let message = format!("{} is not the bare name of a program", quote(tool));
            item.error(message, "write the name alone, with no path or arguments");
        } else if !is_on_path(tool, env) {
            let message = format!("the required program {} is not on PATH", quote(tool));
            field.report.add(
                severity,
                item.site,
                &message,
                "install it, or add its folder to PATH",
            );
        }
    }
    Some(names)
}

fn is_set(name: &str, env: &Environment) -> bool {
    match env.vars.get(&format!("{OVERLAY_PREFIX}{name}")).map(String::as_str) {
        Some("unset") => false,
        Some("") | None => env.vars.get(name).is_some_and(|value| !value.is_empty()),
        Some(_) => true,
    }
}

fn is_on_path(tool: &str, env: &Environment) -> bool {
    env.vars.get("PATH").into_iter().flat_map(std::env::split_paths).any(|folder| {
        let metadata = env.cwd.join(folder).join(tool).metadata();
        metadata.is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    })
}
