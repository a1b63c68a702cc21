//! The binary from the outside, with only `sh` and `git`.

mod bookmark;
mod budgets;
mod bundles;
mod cases;
mod cautions;
mod checkpoints;
mod completions;
mod damage;
mod example;
mod executions;
mod hankweave_flags;
mod herald;
mod history;
mod init;
mod inputs;
mod kills;
mod looking;
mod manual;
mod mcp;
mod native;
mod newcomers;
mod outputs;
mod plan;
mod processes;
mod repositories;
mod resuming;
mod review;
mod rigs;
mod settings;
mod socket;
mod steps;
mod stored;
mod team;
mod ui;
mod views;
mod work;

use lanework_testkit::{Value, World, codon, json};

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_lanework"))
}

/// A world whose hank is these plain codons, and whose agent runs `stub`.
fn world_of(ids: &[&str], stub: &str) -> World {
    let w = world();
    w.hank(ids.iter().map(|id| plain(id)).collect::<Vec<_>>());
    w.stub(stub);
    w
}

fn plain(id: &str) -> Value {
    codon(id, json!({}))
}

/// A codon that is retried once, at once.
fn retried(id: &str, mut fields: Value) -> Value {
    fields["onFailure"] = json!("retry");
    fields["retryConfig"] = json!({"maxAttempts": 1, "delayMs": 0});
    codon(id, fields)
}

fn run_count(w: &World) -> usize {
    w.lanework("runs --all --json").exits(0).json().as_array().unwrap().len()
}

const EXAMPLE: &str = "plan-review-update";
const EXAMPLE_STEPS: [&str; 7] =
    ["plan", "review#0", "update#0", "review#1", "update#1", "review#2", "update#2"];
