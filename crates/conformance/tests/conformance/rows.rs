//! The harnesses, and every way in which one may differ from the others.

use std::path::Path;

use lanework_agents::Asks;
use lanework_conformance::{HAIKU, World};
use serde_json::{Value, json};

pub const ROWS: &[&Row] = &[&CLAUDE, &CODEX, &GEMINI];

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
    /// The model's turn that calls the tool `ping` of the MCP server `demo`.
    pub mcp: Expect<fn() -> Value>,
    pub live_cost: Expect<()>,
    pub no_compaction: Expect<()>,
    /// A wait that comes with a 429 reaches the failure. If not, only the agent's retries heed it.
    pub tells_wait: bool,
    /// The API counts tokens written to its cache apart from other input.
    pub counts_cache_writes: bool,
}

pub enum Expect<T> {
    Works(T),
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
    mcp: Expect::Works(|| json!({"tool": "mcp__demo__ping"})),
    live_cost: Expect::Works(()),
    no_compaction: Expect::Works(()),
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
    mcp: Expect::Works(|| json!({"tool": "mcp__demo.ping"})),
    live_cost: Expect::Works(()),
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
    mcp: Expect::Works(|| json!({"tool": "mcp_demo_ping"})),
    live_cost: Expect::Works(()),
    no_compaction: Expect::Works(()),
    tells_wait: true,
    counts_cache_writes: false,
};

impl Row {
    pub fn choose(&self, w: &mut World) {
        w.choice = self.agent.parse().unwrap();
        w.model = self.model;
    }
}

impl<T> Expect<T> {
    /// What works; or `None`, once preflight has owned up to a step that `asks` for it.
    pub async fn checked(&self, w: &World, asks: Asks) -> Option<&T> {
        let words = match self {
            Expect::Works(how) => return Some(how),
            Expect::Unsupported(words) => words,
        };
        let said = match w.preflight_asking(&w.call(""), asks).await {
            Ok(ready) => ready.warnings.join("\n"),
            Err(refusal) => refusal.to_string(),
        };
        assert!(said.contains(words), "{said}");
        None
    }
}
