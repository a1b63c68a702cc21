//! The flags, variables and keys of Hankweave's that do something other than steer a run.

mod cleanup;
mod event_log;
mod page;
mod replay;

use crate::{run_count, world, world_of};

#[test]
fn init_writes_a_hank_that_runs() {
    let w = world();
    w.lanework("--init").exits(0).says("Wrote 5 files");
    w.lanework("check hank.json").exits(0).never_says("warning");
    w.lanework("hank.json data --rehearse rehearsal.yaml -o results").exits(0);
    assert!(w.project.read("results/summary.md").contains("still open"));
    w.lanework("--init").exits(0).says("Wrote 0 files");
}

#[test]
fn init_writes_nothing_if_anything_is_in_the_way() {
    for (mine, name) in [
        ("echo mine > hank.json", "hank.json"),
        ("echo mine > prompts", "prompts"),
        ("ln -s $OUT/elsewhere rehearsal.yaml", "rehearsal.yaml"),
    ] {
        let w = world();
        w.shell(mine).exits(0);
        let before = w.project.files();
        w.lanework("--init").exits(1).says(&format!("{name} already exists"));
        assert_eq!((w.project.files(), w.out.names()), (before, vec![]));
    }
}

#[test]
fn what_means_nothing_here_is_noted_and_the_run_goes_on() {
    let mut w = world_of(&["a"], "");
    let file = r#"{"withoutProxy": false, "telemetry": {"enabled": true}, "logParsingInterval": 9,
        "journalDietThresholdBytes": 1, "noOnlineModelChecks": true, "sentinel": {}}"#;
    w.project.write("hankweave.json", file);
    let variables = [
        "HANKWEAVE_TRACE_LANGFUSE",
        "HANKWEAVE_TELEMETRY",
        "HANKWEAVE_RUNTIME_TELEMETRY_ENABLED",
        "HANKWEAVE_RUNTIME_WITHOUT_PROXY",
        "HANKWEAVE_RUNTIME_SENTINEL_WAIT_FOR_ALL_HEALTH_CHECKS",
    ];
    variables.iter().for_each(|name| w.set(name, "1"));
    let flags = ["--proxy", "--without-proxy", "--config=x.json", "--data=x"];
    let ran = w.run(&flags.join(" ")).exits(0);
    for flag in flags {
        ran.says(&format!("{} has no effect", flag.split('=').next().unwrap()));
    }
    for name in variables {
        ran.says(&format!("Lanework ignores `{name}`: "));
    }
    ran.says("Lanework ignores `withoutProxy`, `telemetry`, `logParsingInterval`, `journalDietThresholdBytes`, `noOnlineModelChecks` and `sentinel`: there is never a proxy; there is no telemetry;");
    assert_eq!(w.called(), ["a"]);
}

#[test]
fn an_argument_that_changes_nothing_is_named() {
    let w = world_of(&["a"], "");
    w.run("-e run --headless").exits(0).never_says("note:");
    for (line, note) in [
        ("hank.json data --agent exec:stub --no-wipe", "--no-wipe has no effect"),
        ("hank.json data --agent exec:stub -i text", "the data has no effect"),
        ("hank.json --agent exec:stub -v -p 0 -m haiku", "--validate has no use for --port\n"),
        ("--replay run --copy --headless", "--replay has no use for --copy\n"),
        ("--diet-journal run -o out", "--diet-journal has no use for --output\n"),
        ("--cleanup -e run -y --max-cost 1", "--cleanup has no use for --max-cost\n"),
    ] {
        w.lanework(line).exits(0).says(note);
    }
    w.lanework("--attach data").exits(1).says("--attach has no use for a path\n");
    world().lanework("--init folder -f").exits(0).says("--init has no use for a path, --force\n");
    w.workflow("steps:\n  - id: a\n    run: 'true'\n");
    w.lanework("--config workflow.yaml -p 0").exits(0).says("there is no socket");
}

#[test]
fn asking_for_no_telemetry_needs_no_note() {
    let w = world_of(&["a"], "");
    w.run("")
        .env("HANKWEAVE_TELEMETRY", "0")
        .env("DO_NOT_TRACK", "1")
        .exits(0)
        .never_says("ignores");
}

#[test]
fn show_costs_adds_a_line_for_each_report_of_spend() {
    let w = world_of(&["a", "b"], "spend 0.25");
    w.run("").exits(0).never_says("this call has cost");
    let shown = w.run("-n").env("HANKWEAVE_RUNTIME_SHOW_COSTS", "1").exits(0);
    shown.says("this call has cost $0.25 for 0 tokens, and the run $0.50");
}

#[test]
fn the_sockets_settings_reach_it_and_the_flags_win() {
    let w = world_of(&["a"], "");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    w.project.write("hankweave.json", format!(r#"{{"port": {port}}}"#));
    w.run("").exits(1).says(&port.to_string());
    w.run("-p 0").exits(0).says("Listening on");
    w.lanework("run hank.json data --agent exec:stub -n").exits(0).says("`port` has no effect");

    w.project.write("hankweave.json", r#"{"autostart": false}"#);
    let waiting = w.run("-n").spawn();
    lanework_testkit::wait_for("the socket", || waiting.stdout().contains("Listening on"));
    waiting.signal(lanework_testkit::Signal::TERM);
    waiting.exits(143);
    assert_eq!(w.calls().len(), 2);
}

#[test]
fn bad_usage_exits_1_and_starts_nothing() {
    let w = world_of(&["a"], "");
    for (flags, message) in [
        ("--bogus", "--bogus"),
        ("more", "more"),
        ("--copy=yes", "--copy"),
        ("--model --headless", "--model"),
        ("--port 65536", "65536"),
        ("--idle-timeout 256", "256"),
        ("--shim-idle-timeout 0", "1..=1800"),
        ("--max-cost 0", "above zero"),
        ("--anthropic-base-url localhost:8080", "https://host/path"),
        ("--max-time -1", "above zero"),
        ("--replay x -e y", "cannot be used with"),
        ("--cleanup --init", "cannot be used with"),
        ("--diet-journal", "--diet-journal"),
    ] {
        w.lanework("hank.json data").words(flags).exits(1).says(message);
    }
    assert_eq!(run_count(&w), 0);
}
