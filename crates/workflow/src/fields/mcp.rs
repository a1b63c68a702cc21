//! The MCP servers of a step.

use std::collections::BTreeMap;

use lanework_types::McpServer;

use super::process;
use crate::document::{Field, Shape};
use crate::wording::quote;

pub(crate) fn servers(field: Field) -> Option<BTreeMap<String, McpServer>> {
    let members = field.members()?.into_iter().filter_map(|member| {
        // It becomes part of its tools' names, which every agent restricts.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        if !(1..=40).contains(&member.key.len()) || !member.key.chars().all(is_plain) {
            let message = format!("{} cannot be the name of an MCP server", quote(member.key));
            field.report.error(
                member.key_site,
                message,
                "use up to 40 letters, digits, `-` and `_`",
            );
        }
        Some((member.key.to_owned(), server(member.field)?))
    });
    Some(members.collect())
}

fn server(field: Field) -> Option<McpServer> {
    let server = field.object(Shape::strict(&["command", "args", "env"]))?;
    let word = |field: Field| Some(process::passable(field, &field.scalar()?, 0)?.to_owned());
    let command = server.require("command", "\"npx\"").filter(|it| it.non_empty_text().is_some());
    let args = server.items("args").into_iter().filter_map(word).collect();
    let env = server.read("env", Field::members).unwrap_or_default().into_iter();
    let env =
        env.filter_map(|it| Some((process::env_name(it).to_owned(), word(it.field)?))).collect();
    Some(McpServer { command: word(command?)?, args, env })
}
