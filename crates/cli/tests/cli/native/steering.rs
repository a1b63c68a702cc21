//! `pause`, `drain` and `stop`.

use lanework_testkit::{Running, Signal, World, wait_for};

use super::{flow, kill, sorted_calls};

/// Two of three items are at their first step, until `$OUT/go` exists.
fn under_way() -> (World, Running) {
    let w = flow(
        r#"
        steps:
          - { id: all, forEach: [x, y, z], limit: 2, steps: [{ id: a, agent: Go. }, { id: b, agent: Go. }] }
          - { id: last, agent: Go. }"#,
        r#"echo $n >> "$step"; touch "$OUT/$step"; await go"#,
    );
    let running = w.start("").spawn();
    wait_for("two items", || w.out.has("a[0]") && w.out.has("a[1]"));
    (w, running)
}

fn halted_gently(command: &str, notice: &str, finished: &[&str]) {
    let (w, running) = under_way();
    w.lanework(command).exits(0).says("will exit");
    wait_for("the notice", || running.stdout().contains(notice));
    w.out.write("go", "");
    running.exits(3).says("Paused.");
    let status = w.status();
    assert_eq!(sorted_calls(&w), finished);
    assert!(finished.iter().all(|id| status.step(id).state == "done"), "{status:?}");
    assert_eq!(status.state, "paused");
    w.lanework(command).exits(0).says("not live: it is paused");

    w.lanework("resume").exits(0);
    assert_eq!(w.calls().len(), 7);
    assert!(w.called().iter().all(|step| w.project.read(step) == "1\n"));
}

#[test]
fn pause_lets_the_running_steps_finish() {
    halted_gently("pause", "pausing", &["a[0]", "a[1]"]);
}

#[test]
fn drain_finishes_the_items_in_hand() {
    halted_gently("drain", "draining", &["a[0]", "a[1]", "b[0]", "b[1]"]);
}

#[test]
fn stop_ends_agents_now_even_after_a_pause() {
    let (w, running) = under_way();
    w.lanework("pause").exits(0);
    w.lanework("stop").exits(0).says("has stopped");
    assert_eq!(w.status().state, "stopped");
    running.exits(3).says("Stopped.");
    w.assert_nothing_survives();
    w.out.write("go", "");
    w.lanework("resume").exits(0);
    assert_eq!((w.project.read("a[0]").as_str(), w.calls().len()), ("1\n2\n", 9));
}

#[test]
fn a_request_that_a_dead_runtime_never_read_does_not_halt_the_next() {
    let (w, running) = under_way();
    running.signal(Signal::STOP);
    w.lanework("pause").output();
    kill(&w, running);
    w.lanework("stop").exits(0).says("not live");
    w.out.write("go", "");
    w.lanework("resume").exits(0).never_says("pausing");
}

#[test]
fn there_is_nothing_to_steer_without_a_run() {
    let w = crate::world();
    for command in ["pause", "drain", "stop", "answer a b"] {
        w.lanework(command).exits(1).says("no run");
    }
}
