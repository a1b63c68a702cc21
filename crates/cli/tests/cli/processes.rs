//! Signals, streams and misbehaving agents.

use std::io::{Read, Write};

use lanework_testkit::{KILLED, Signal, codon, command, json, repeat, wait_for};

use crate::{plain, retried, world, world_of};

/// Starts a process that ignores SIGTERM and, where the system can, leaves its group.
const STRAY: &str = r#"$(command -v setsid) sh -c 'trap "" TERM; touch "$OUT/$0"; exec sleep 300' stray.$$ &
until [ -e "$OUT/stray.$$" ]; do sleep 0.01; done"#;

#[test]
fn no_signal_leaves_a_descendant_and_each_can_be_resumed_from() {
    for (signal, exit) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::KILL, KILLED)] {
        let w = world();
        w.hank([plain("a"), codon("b", json!({"rigSetup": [command(STRAY)]}))]);
        w.stub(&format!("[ $step.$n != b.1 ] || {{ {STRAY}; hang; }}"));
        let running = w.run("").spawn();
        w.wait_for_hang();
        let strays = w.survivors().iter().filter(|(_, line)| line.contains("sleep 300")).count();
        assert!(strays >= 2 || !cfg!(target_os = "linux"));
        running.signal(signal);
        running.exits(exit);
        w.assert_nothing_survives();
        assert_eq!(w.status().state, "stopped");
        w.lanework("resume").exits(0);
        assert_eq!(w.called(), ["a", "b", "b"]);
    }
}

#[test]
fn an_interrupt_ends_a_rig_or_the_wait_for_a_retry() {
    let waiting = json!({"onFailure": "retry", "retryConfig": {"delayMs": 60_000}});
    let rigged = json!({"rigSetup": [command("touch \"$OUT/rigging\"; sleep 300")]});
    for fields in [waiting, rigged] {
        let w = world();
        w.hank([codon("a", fields)]);
        w.stub("exit 1");
        let running = w.run("").spawn();
        wait_for("the pause", || {
            w.out.has("rigging") || running.stdout().contains("will try again")
        });
        let calls = w.calls().len();
        running.signal(Signal::INT);
        running.exits(130).says("lanework resume");
        assert_eq!(w.calls().len(), calls);
        w.assert_nothing_survives();
    }
}

#[test]
fn silence_is_timed_out_and_retried_with_the_edits_kept() {
    let w = world();
    w.hank([retried("a", json!({"checkpointedFiles": ["log"]}))]);
    w.stub(&format!("echo $n >> log; {STRAY}; hang"));
    w.run("--shim-idle-timeout 2").exits(1);
    w.assert_nothing_survives();
    assert_eq!(w.workspace().read("log"), "1\n2\n");
    let reasons = w.events().field("codon.completed", "failureReason");
    assert_eq!(Vec::from_iter(reasons.iter().map(|reason| &reason["type"])), ["timeout"; 2]);
}

#[test]
fn a_child_that_holds_stdout_is_gone_before_the_next_step() {
    let w = world_of(
        &["a", "b"],
        r#"case $step in a) sleep 300 & echo $! > child; echo answered ;; b) ! kill -0 "$(cat child)" ;; esac"#,
    );
    w.run("").exits(0);
    w.lanework("logs").exits(0).says("answered");
}

#[test]
fn a_big_prompt_and_a_big_line_pass_whole() {
    let w = world();
    let prompt = "é".repeat(100_000);
    w.hank([codon("a", json!({"promptText": prompt, "name": "é".repeat(300)}))]);
    w.stub(r"head -c 12000000 /dev/zero | tr '\0' x");
    w.run("").exits(0);
    assert!(w.calls()[0].prompt.trim_end() == prompt);
}

#[test]
fn the_runtimes_open_stdin_is_not_inherited() {
    let w = world();
    let reads = [command("cat >> heard")];
    w.hank([codon(
        "a",
        json!({"rigSetup": reads, "outputFiles": [{"beforeCopy": reads, "copy": ["heard"]}]}),
    )]);
    w.stub("cat >> heard");
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"mine").unwrap();
    w.run("-o results").stdin(reader.try_clone().unwrap()).exits(0);
    drop(writer);
    let mut unread = String::new();
    reader.read_to_string(&mut unread).unwrap();
    assert_eq!([unread, w.project.read("results/heard")], ["mine", ""]);
}

#[test]
fn a_closed_stdout_does_not_stop_the_run() {
    let w = world_of(&["a", "b"], "echo reply");
    let closed = || std::io::pipe().unwrap().1;
    w.run("").stdout(closed()).exits(0);
    assert_eq!(w.status().state, "done");
    for look in ["status", "logs", "cost", "runs --json"] {
        assert_eq!(w.lanework(look).stdout(closed()).exits(0).stderr, "");
    }
}

#[test]
fn a_stalled_stdout_does_not_stop_the_run() {
    let w = world();
    let mut noisy = command("seq 1000; exit 1");
    noisy["allowFailure"] = json!(true);
    w.hank([repeat("many", 5, [codon("a", json!({"rigSetup": vec![noisy; 8]}))], json!({}))]);
    w.stub("");
    let (mut reader, writer) = std::io::pipe().unwrap();
    let running = w.run("").stdout(writer).spawn();
    wait_for("the run to end unread", || w.calls().len() == 5 && w.status().state == "done");
    let mut printed = String::new();
    reader.read_to_string(&mut printed).unwrap();
    assert!(printed.len() > 100_000, "{} bytes would not fill a pipe", printed.len());
    running.exits(0);
}
