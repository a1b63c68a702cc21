//! `check --estimate`.

use lanework_testkit::{Value, World, codon, json, repeat};

use crate::{plain, world};

fn estimate(w: &World, workflow: &str) -> Value {
    w.lanework("check --estimate --json").arg(workflow).exits(0).json()["estimate"].clone()
}

fn range(of: &Value) -> Value {
    json!([of["low_usd"], of["median_usd"], of["high_usd"], of["runs"]])
}

#[test]
fn a_range_rests_on_real_runs_of_the_same_path_or_content() {
    let w = world();
    w.hank([plain("plan"), repeat("twice", 2, [plain("review")], json!({}))]);
    w.stub("[ $step$n = 'review#13' ] && { echo 401 >&2; exit 1; }; spend $n");
    w.project.write("script.yaml", "replies: [{cost_usd: 50}]");
    w.lanework("hank.json data --rehearse script.yaml").exits(0);
    let check = || w.lanework("check hank.json --estimate").exits(0);
    check().says("No estimate: there is no earlier run").says("Not counted: 1 rehearsal");
    assert_eq!(range(&estimate(&w, "hank.json")["total"]), json!([null, null, null, 0]));

    for exit in [0, 0, 1] {
        w.run("--start-new").exits(exit);
    }
    check().says("Estimate: $3.00 to $6.00, from 2 finished runs");
    w.project.write("copy/hank.json", w.project.read("hank.json"));
    w.project.write("other/hank.json", w.project.read("hank.json") + "\n");
    w.project.edit("hank.json", "Do plan", "Do plan well");
    for workflow in ["hank.json", "copy"] {
        let found = estimate(&w, workflow);
        assert_eq!(range(&found["total"]), json!([3.0, 4.5, 6.0, 2]));
        assert_eq!(range(&found["steps"][0]), json!([1.0, 2.0, 3.0, 3]));
        assert_eq!(range(&found["steps"][1]), json!([2.0, 3.0, 4.0, 2]));
    }
    assert_eq!(estimate(&w, "other")["runs"], json!([]));
    assert_eq!(w.lanework("check hank.json --json").exits(0).json().get("estimate"), None);
}

#[test]
fn rollbacks_and_forks_do_not_raise_it() {
    let w = world();
    w.hank(["a", "b"].map(|id| codon(id, json!({"checkpointedFiles": ["log"]}))));
    w.stub("spend 1");
    w.run("").exits(0);
    w.shell("lanework rollback --to a && lanework resume && lanework fork --at a").exits(0);
    let found = estimate(&w, "hank.json");
    assert_eq!(range(&found["total"]), json!([2.0, 2.0, 2.0, 1]));
    assert_eq!(range(&found["steps"][1]), json!([1.0, 1.0, 1.0, 1]));
    assert_eq!(found["left_out"]["forks"], 1);
}

#[test]
fn an_unknown_price_is_never_shown_as_nothing() {
    let w = world();
    w.hank([plain("known"), codon("new", json!({"model": "pi/local/unpriced"}))]);
    w.stub(r#"echo '{"input_tokens": 1000000}' >> "$LANEWORK_USAGE""#);
    w.run("").exits(0);
    w.lanework("check hank.json --estimate")
        .exits(0)
        .says("Estimate: unknown, because some calls in 1 run");
    let found = estimate(&w, "hank.json");
    assert!(found["steps"][0]["low_usd"].as_f64().unwrap() > 0.0);
    assert_eq!(range(&found["steps"][1]), json!([null, null, null, 0]));
    assert_eq!(found["total"]["unpriced_runs"], 1);
}

#[test]
fn a_bundled_workflow_is_estimated_by_its_name() {
    let w = world();
    w.board(2);
    w.commit_all();
    w.crew("worker() { spend 0.2; build; }; reviewer() { spend 0.05; pass; }");
    w.work("").exits(0);
    w.lanework("check work --estimate").exits(0).says("Estimate: $0.50, from 1 finished run.");
}
