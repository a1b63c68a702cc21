//! The harnesses, and every way in which one may differ from the others.

use std::path::Path;

use lanework_agents::{Asks, Choice};
use lanework_conformance::{HAIKU, World};
use serde_json::{Value, json};

pub const ROWS: &[&Row] = &[&CLAUDE, &CODEX, &GEMINI, &API_ANTHROPIC, &API_OPENAI, &ACP];

pub struct Row {
    pub name: &'static str,
    /// As `--agent` takes it.
    pub agent: &'static str,
    pub model: &'static str,
    /// The pinned CLI that it runs.
    pub program: Option<&'static str>,
    /// The model's turn that creates a file, holding `one` and a newline, with an edit tool.
    pub write: fn(&Path) -> Value,
    /// The tool that takes a typed result. Without one, the last message is the result.
    pub result_tool: Option<&'static str>,
    /// What the model calls the tool `ping` of the MCP server `demo`.
    pub mcp_tool: &'static str,
    pub live_cost: Expect,
    pub no_compaction: Expect,
    /// A wait that comes with a 429 reaches the failure. If not, only the agent's retries heed it.
    pub tells_wait: bool,
    /// The API counts tokens written to its cache apart from other input.
    pub counts_cache_writes: bool,
}

pub enum Expect {
    Works,
    /// Preflight refuses it, or warns of it, in these words.
    Unsupported(&'static str),
}

pub const CLAUDE: Row = Row {
    name: "claude",
    agent: "claude",
    model: HAIKU,
    program: Some("claude"),
    write: |file| json!({"tool": "Write", "input": {"file_path": file, "content": "one\n"}}),
    result_tool: Some("StructuredOutput"),
    mcp_tool: "mcp__demo__ping",
    live_cost: Expect::Works,
    no_compaction: Expect::Works,
    tells_wait: false,
    counts_cache_writes: true,
};

pub const CODEX: Row = Row {
    name: "codex",
    agent: "codex",
    model: "openai/gpt-5.5",
    program: Some("codex"),
    write: |file| {
        let patch =
            format!("*** Begin Patch\n*** Add File: {}\n+one\n*** End Patch", file.display());
        json!({"tool": "apply_patch", "input": patch})
    },
    result_tool: None,
    mcp_tool: "mcp__demo.ping",
    live_cost: Expect::Works,
    no_compaction: Expect::Unsupported("cannot be kept from compacting"),
    tells_wait: false,
    counts_cache_writes: false,
};

pub const GEMINI: Row = Row {
    name: "gemini",
    agent: "gemini",
    model: "google/gemini-2.5-pro",
    program: Some("gemini"),
    write: |file| json!({"tool": "write_file", "input": {"file_path": file, "content": "one\n"}}),
    result_tool: None,
    mcp_tool: "mcp_demo_ping",
    live_cost: Expect::Works,
    no_compaction: Expect::Works,
    tells_wait: true,
    counts_cache_writes: false,
};

const API_ANTHROPIC: Row = Row {
    name: "api_anthropic",
    agent: "api",
    model: HAIKU,
    program: None,
    write: |file| json!({"tool": "write", "input": {"file_path": file, "content": "one\n"}}),
    result_tool: Some("StructuredOutput"),
    mcp_tool: "mcp__demo__ping",
    live_cost: Expect::Works,
    no_compaction: Expect::Works,
    tells_wait: true,
    counts_cache_writes: true,
};

const API_OPENAI: Row =
    Row { name: "api_openai", model: CODEX.model, counts_cache_writes: false, ..API_ANTHROPIC };

const ACP: Row = Row {
    name: "acp",
    agent: "acp:gemini --acp --skip-trust -m gemini-2.5-pro",
    live_cost: Expect::Unsupported("only at the end"),
    no_compaction: Expect::Unsupported("cannot be told not to compact"),
    ..GEMINI
};

impl Row {
    pub fn choose(&self, w: &mut World) {
        w.choice = self.agent.parse().unwrap();
        w.model = self.model;
        w.make = |choice, host| match choice {
            Choice::Api => Ok(lanework_api::harness(host)),
            Choice::Acp(command) => lanework_acp::harness(command, host),
            _ => lanework_agents::harness(choice, host),
        };
    }
}

impl Expect {
    /// If it does not, asserts that preflight owns up to a step that `asks` for it.
    pub async fn works(&self, w: &World, asks: Asks) -> bool {
        let Expect::Unsupported(words) = self else { return true };
        let said = match w.preflight_asking(&w.call(""), asks).await {
            Ok(ready) => ready.warnings.join("\n"),
            Err(refusal) => refusal.to_string(),
        };
        assert!(said.contains(words), "{said}");
        false
    }
}
