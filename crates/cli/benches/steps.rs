//! What a journaled, checkpointed step costs, beside a shell loop that commits after each step,
//! and whether an item of a `forEach` costs more in a longer list.

use std::time::{Duration, Instant};

use lanework_testkit::{Invocation, World, codon, copy, json, repeat};

const FILES: usize = 200;
const STEPS: u32 = 200;
const MANY_STEPS: u32 = 2_000;
const ITEMS: u32 = 100;
const MANY_ITEMS: u32 = 1_000;

struct Measured {
    seconds_a_step: f64,
    /// `None` without Linux's `/proc`.
    peak_kb: Option<u32>,
}

fn main() {
    let [bare, confined] = ["off", "require"].map(|sandbox| {
        let ratio = |()| journaled(STEPS, sandbox).seconds_a_step / shell_loop().seconds_a_step;
        let mut ratios = [(); 3].map(ratio);
        ratios.sort_by(f64::total_cmp);
        ratios[1]
    });
    println!("{bare:6.2}  a step / a shell step with git add and commit (target: at most 0.75)");
    println!("{confined:6.2}  a step in the sandbox / the same shell step, which has none");

    let (few, many) = (journaled(STEPS, "off"), journaled(MANY_STEPS, "off"));
    let growth = many.seconds_a_step / few.seconds_a_step;
    println!("{growth:6.2}  a step of {MANY_STEPS} / a step of {STEPS} (target: at most 1.3)");
    if let Some(peak_kb) = many.peak_kb {
        let peak_mb = f64::from(peak_kb) / 1024.0;
        println!("{peak_mb:6.2}  MB at the peak of {MANY_STEPS} steps (target: under 40)");
    }

    for (who, access) in [("reader", "read"), ("writer", "write")] {
        let [few, many] = [ITEMS, MANY_ITEMS].map(|items| for_each(items, access).seconds_a_step);
        let growth = many / few;
        println!("{growth:6.2}  a {who} of {MANY_ITEMS} / a {who} of {ITEMS} (target: at most 1)");
    }
}

/// Its agent does less than the test stub, so that the orchestration is what is measured.
fn world() -> World {
    let w = World::new(env!("CARGO_BIN_EXE_lanework"));
    for number in 0..FILES {
        w.project.write(&format!("src/{number}.txt"), format!("{number}\n").repeat(300));
    }
    w.shell(
        r#"printf '#!/bin/sh\necho "$LANEWORK_STEP" >> log\n' > ../bin/step; chmod +x ../bin/step"#,
    )
    .exits(0);
    w
}

fn journaled(steps: u32, sandbox: &str) -> Measured {
    let w = world();
    w.hank([
        codon("first", json!({"rigSetup": [copy("src", "src")], "checkpointedFiles": ["**"]})),
        repeat("rest", steps - 1, [codon("next", json!({}))], json!({})),
    ]);
    let run = w.lanework(&format!("hank.json data --agent exec:step --sandbox {sandbox}"));
    let measured = measure(run, steps);
    assert_eq!(w.workspace().read("log").lines().count(), steps as usize);
    measured
}

/// Each writer changes one of the files that are there, so the tree does not grow with the list.
fn for_each(items: u32, access: &str) -> Measured {
    let w = world();
    let edit = if access == "write" { r#"sed -i "${LINE}s/.*/edited/" src/$FILE.txt"# } else { "" };
    w.root.write("edit.sh", edit);
    let env = json!({"FILE": format!("{{{{ item % {FILES} }}}}"),
        "LINE": format!("{{{{ item // {FILES} * 10 + 1 }}}}")});
    let step = json!({"id": "one", "agent": "Do {{ item }}.", "access": access, "env": env,
        "harness": format!("exec:sh {}/edit.sh", w.root)});
    let each = json!({"id": "all", "forEach": Vec::from_iter(0..items), "steps": [step]});
    w.workflow(&json!({ "steps": [each] }).to_string());
    w.commit_all();
    let measured = measure(w.lanework("run workflow.yaml"), items);
    assert_eq!(w.status().steps.len(), items as usize);
    let edited: usize =
        w.project.sub("src").files().values().map(|text| text.matches("edited").count()).sum();
    assert_eq!(edited, if edit.is_empty() { 0 } else { items as usize });
    measured
}

fn shell_loop() -> Measured {
    let w = world();
    w.commit_all();
    let each = "LANEWORK_STEP=$n step; git add -A; git commit -qm $n";
    measure(w.shell(&format!("set -e; for n in $(seq {STEPS}); do {each}; done")), STEPS)
}

fn measure(invocation: Invocation, steps: u32) -> Measured {
    let (start, mut peak_kb) = (Instant::now(), None);
    let mut running = invocation.spawn();
    while !running.has_ended() {
        peak_kb = peak_kb.max(high_water_kb(running.id()));
        std::thread::sleep(Duration::from_millis(5));
    }
    let seconds_a_step = start.elapsed().as_secs_f64() / f64::from(steps);
    running.exits(0);
    Measured { seconds_a_step, peak_kb }
}

fn high_water_kb(pid: u32) -> Option<u32> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}
