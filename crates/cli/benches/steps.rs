//! What a journaled, checkpointed step costs, beside a shell loop that commits after each step.

use std::time::{Duration, Instant};

use lanework_testkit::{Invocation, World, codon, copy, json, repeat};

const FILES: usize = 200;
const STEPS: u32 = 200;
const MANY_STEPS: u32 = 2_000;

struct Measured {
    seconds_a_step: f64,
    /// `None` without Linux's `/proc`.
    peak_kb: Option<u32>,
}

fn main() {
    let mut ratios =
        [(); 3].map(|()| journaled(STEPS).seconds_a_step / shell_loop().seconds_a_step);
    ratios.sort_by(f64::total_cmp);
    println!(
        "{:6.2}  a step / a shell step with git add and commit (target: at most 0.75)",
        ratios[1]
    );

    let (few, many) = (journaled(STEPS), journaled(MANY_STEPS));
    let growth = many.seconds_a_step / few.seconds_a_step;
    println!("{growth:6.2}  a step of {MANY_STEPS} / a step of {STEPS} (target: at most 1.3)");
    if let Some(peak_kb) = many.peak_kb {
        let peak_mb = f64::from(peak_kb) / 1024.0;
        println!("{peak_mb:6.2}  MB at the peak of {MANY_STEPS} steps (target: under 40)");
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

fn journaled(steps: u32) -> Measured {
    let w = world();
    w.hank([
        codon("first", json!({"rigSetup": [copy("src", "src")], "checkpointedFiles": ["**"]})),
        repeat("rest", steps - 1, [codon("next", json!({}))], json!({})),
    ]);
    let measured = measure(w.lanework("hank.json data --agent exec:step"), steps);
    assert_eq!(w.workspace().read("log").lines().count(), steps as usize);
    measured
}

fn shell_loop() -> Measured {
    let w = world();
    w.shell("git init -q && git add -A && git commit -qm start").exits(0);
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
