//! Rollback, fork, diff and stale steps.

mod any_step;
mod diffs;
mod forks;
mod here;
mod rollbacks;
mod stale;

use lanework_testkit::{World, codon, json};

/// Adds the step and its model to `log`, for ten cents.
const LOGS: &str = r#"echo "$step-$LANEWORK_MODEL" >> log; spend 0.1"#;

/// A hank of `a`, `b` and `c`, which keeps `log` in its checkpoints.
fn three_codons(stub: &str) -> World {
    let w = crate::world();
    w.hank(["a", "b", "c"].map(|id| codon(id, json!({"checkpointedFiles": ["log"]}))));
    w.stub(stub);
    w
}

fn flow(yaml: &str, stub: &str) -> World {
    let w = crate::world();
    w.workflow(yaml);
    w.stub(stub);
    w
}

fn log(w: &World) -> Vec<String> {
    w.workspace().read("log").lines().map(String::from).collect()
}
