use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// An MCP server that a step's agent is given. It speaks on stdio, and starts in the step's workspace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct McpServer {
    pub command: String,
    pub args: Vec<String>,
    /// Over the agent's own.
    pub env: BTreeMap<String, String>,
}
