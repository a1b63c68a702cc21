//! What a journaled, checkpointed step costs, and whether it costs more in a longer run.

use lanework_testkit::{World, codon, copy, json, repeat};

use crate::measure::{FEW_FILES, Pair, install, project, report, seconds, seconds_and_peak};

const STEPS: u32 = 200;
const TURNS: usize = 5;

pub fn measure() {
    let against_shell = |sandbox| {
        Pair::median_of(TURNS, || Pair(journaled(STEPS, sandbox).0, shell_loop())).each_of(STEPS)
    };
    let bare = against_shell("off");
    bare.report("a step / a shell loop's, with git add and commit", Some(0.5));
    against_shell("require").report("a step in the sandbox / the same shell step", None);

    for (steps, most_megabytes) in [(2_000, Some(40.0)), (10_000, None)] {
        let (seconds, peak) = journaled(steps, "off");
        Pair(seconds / f64::from(steps), bare.0)
            .report(&format!("a step of {steps} / a step of {STEPS}"), Some(1.3));
        report(peak, "MB at the peak of that run", most_megabytes);
    }
    for (who, access) in [("reader", "read"), ("writer", "write")] {
        let [many, few] = [1_000, 100].map(|items| for_each(items, access) / f64::from(items));
        Pair(many, few).report(&format!("a {who} of 1000 items / a {who} of 100"), Some(1.0));
    }
}

fn world() -> World {
    let w = project(FEW_FILES);
    install(&w, "step", r#"echo "$LANEWORK_STEP" >> log"#);
    w
}

fn journaled(steps: u32, sandbox: &str) -> (f64, f64) {
    let w = world();
    w.hank([
        codon("first", json!({"rigSetup": [copy("src", "src")], "checkpointedFiles": ["**"]})),
        repeat("rest", steps - 1, [codon("next", json!({}))], json!({})),
    ]);
    let run = w.lanework(&format!("hank.json data --agent exec:step --sandbox {sandbox}"));
    let measured = seconds_and_peak(run);
    assert_eq!(w.workspace().read("log").lines().count(), steps as usize);
    measured
}

fn shell_loop() -> f64 {
    let w = world();
    w.commit_all();
    let each = "LANEWORK_STEP=$n step; git add -A; git commit -qm $n";
    seconds(w.program("bash").arg("-ec").arg(format!("for n in $(seq {STEPS}); do {each}; done")))
}

/// Each writer changes one of the files that are there, so the tree does not grow with the list.
fn for_each(items: u32, access: &str) -> f64 {
    let w = world();
    let writes = access == "write";
    install(
        &w,
        "edit",
        if writes { r#"sed -i "${LINE}s/.*/edited/" src/0/$FILE.txt"# } else { "" },
    );
    let env = json!({"FILE": format!("{{{{ item % {FEW_FILES} }}}}"),
        "LINE": format!("{{{{ item // {FEW_FILES} * 10 + 1 }}}}")});
    let step = json!({"id": "one", "agent": "Do {{ item }}.", "access": access, "env": env});
    let each = json!({"id": "all", "forEach": Vec::from_iter(0..items), "steps": [step]});
    w.workflow(&json!({ "steps": [each] }).to_string());
    w.commit_all();
    let seconds = seconds(w.lanework("run workflow.yaml --agent exec:edit --sandbox off"));
    assert_eq!(w.status().steps.len(), items as usize);
    let edited: usize =
        w.project.sub("src").files().values().map(|text| text.matches("edited").count()).sum();
    assert_eq!(edited, if writes { items as usize } else { 0 });
    seconds
}
