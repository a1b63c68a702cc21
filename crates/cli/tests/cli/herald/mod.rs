//! Notices and traces.

mod collector;
mod delivery;
mod exporting;
mod notices;
mod server;
mod spans;

use lanework_testkit::{Value, World};

const ONE_AGENT: &str = "{ name: demo, steps: [{ id: a, agent: Work., model: haiku }] }";
const ASKING: &str = "name: demo
steps:
  - { id: a, agent: Work., model: haiku }
  - { id: ship, ask: Land it?, choices: [land, hold], default: hold }
  - { id: b, agent: Work., model: haiku }";

/// A notify command whose notices [`told`] reads.
const KEEP: &str = r#"cat >> "$OUT/notices""#;

fn flow(yaml: &str, stub: &str) -> World {
    let mut w = crate::world();
    // So that a loaded machine cuts nothing short.
    w.set("LANEWORK_NOTIFY_TIMEOUT", "100");
    w.set("OTEL_EXPORTER_OTLP_TIMEOUT", "100000");
    w.workflow(yaml);
    w.stub(stub);
    w
}

fn board(count: u32, roles: &str, gate: &str) -> World {
    let w = flow("", "");
    w.board(count);
    w.crew(roles);
    w.gate(gate);
    w.commit_all();
    w
}

fn told(w: &World) -> Vec<Value> {
    let all = if w.out.has("notices") { w.out.read("notices") } else { String::new() };
    let whole = all.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn kinds(notices: &[Value]) -> Vec<&str> {
    notices.iter().map(|notice| notice["kind"].as_str().unwrap()).collect()
}

fn text(notice: &Value) -> &str {
    notice["text"].as_str().unwrap()
}
