//! From giving the command until the first agent runs.

use std::time::SystemTime;

use lanework_testkit::{Invocation, World, codon, json};

use crate::measure::{FEW_FILES, Pair, install, project};

const TURNS: usize = 21;

pub fn measure() {
    let w = project(FEW_FILES);
    install(&w, "step", r#"date +%s.%N > "$OUT/started""#);
    w.hank([codon("first", json!({}))]);
    w.workflow("steps: [{ id: first, agent: Begin. }]");
    w.commit_all();
    let shell_loop =
        "for n in $(seq 1); do step; git add -A; git commit --allow-empty -qm $n; done";
    for (what, command, target) in [
        ("a hank", "hank.json data --sandbox off", Some(3.0)),
        ("a hank in the sandbox", "hank.json data --sandbox require", None),
        ("a workflow in a checkout", "run workflow.yaml --sandbox off", None),
    ] {
        let turn = || {
            let ours = w.lanework(command).words("--start-new --agent exec:step");
            let shell = w.program("bash").arg("-ec").arg(shell_loop);
            Pair(until_the_agent(&w, ours), until_the_agent(&w, shell))
        };
        let what = format!("launch to the first agent of {what} / a shell loop's");
        Pair::median_of(TURNS, turn).report(&what, target);
    }
}

fn until_the_agent(w: &World, invocation: Invocation) -> f64 {
    let start = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    invocation.spawn().exits_unhurried(0);
    w.out.read("started").trim().parse::<f64>().unwrap() - start
}
