//! A step's MCP servers. Their variables may be keys, so these travel in the CLI's environment, and
//! never in a file or on a command line.

use std::collections::BTreeMap;

use lanework_types::McpServer;
use serde_json::{Map, Value, json};

use crate::environment::Env;

/// Puts a value of the server at `index` in `env`, and returns the variable that holds it. That
/// ends in `name`, so a key is still known for one.
pub fn carry(env: &mut Env, index: usize, name: &str, value: &str) -> String {
    let carrier = format!("LANEWORK_MCP_{index}_{name}");
    env.insert(carrier.clone().into(), value.into());
    carrier
}

/// The `mcpServers` object for a CLI that expands `${NAME}` in it. A word with a dollar sign of its
/// own is carried too, which keeps it as it was written.
pub fn expandable(servers: &BTreeMap<String, McpServer>, env: &mut Env) -> Map<String, Value> {
    let entries = servers.iter().enumerate().map(|(index, (name, server))| {
        let mut refer = |name: &str, value| format!("${{{}}}", carry(env, index, name, value));
        let words: Vec<_> = ([&server.command].into_iter().chain(&server.args).enumerate())
            .map(|(at, word)| match word.contains('$') {
                true => refer(&at.to_string(), word),
                false => word.clone(),
            })
            .collect();
        let variables: BTreeMap<_, _> =
            server.env.iter().map(|(name, value)| (name, refer(name, value))).collect();
        (name.clone(), json!({ "command": words[0], "args": words[1..], "env": variables }))
    });
    entries.collect()
}
