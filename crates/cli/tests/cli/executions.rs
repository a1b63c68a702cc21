//! Which run a command means, and what is in its folder.

use lanework_testkit::{Value, World, json, wait_for};

use crate::{plain, retried, run_count, world, world_of};

/// A world whose step `b` fails until `$OUT/mended` exists.
fn stuck_at_b() -> World {
    world_of(&["a", "b"], r#"echo $step >> log; [ $step = a ] || [ -e "$OUT/mended" ]"#)
}

#[test]
fn a_run_is_known_by_its_workflow_data_and_directory() {
    let w = world_of(&["a"], "");
    w.run("").exits(0).says("Done.");
    w.project.write("data/new.md", "Touching the data starts nothing.");
    w.project.write("twin.json", w.project.read("hank.json"));
    w.project.write("other/script.yaml", "replies: [{say: ok}]");
    for line in ["run ./hank.json other/../data/ --agent exec:stub", "resume"] {
        w.lanework(line).exits(0).says("already finished");
    }
    assert_eq!((run_count(&w), w.calls().len()), (1, 1));
    for (folder, line) in [
        (".", "twin.json data --agent exec:stub"),
        (".", "hank.json other --agent exec:stub"),
        ("other", "../hank.json ../data --agent exec:stub"),
        (".", "hank.json data --rehearse other/script.yaml"),
    ] {
        let (before, run) =
            (run_count(&w), || w.lanework(line).cwd(w.project.path(folder)).exits(0));
        run().never_says("already finished");
        run().says("already finished");
        assert_eq!(run_count(&w), before + 1, "{line}");
    }
    w.run("--start-new").exits(0).says("Done.");
    assert_eq!((run_count(&w), w.calls().len()), (6, 5));
}

#[test]
fn a_rehearsal_never_goes_on_as_a_real_run() {
    let w = world_of(&["a", "b"], "");
    w.project.write("script.yaml", "replies: [{step: b, fail: broken}, {say: ok}]");
    w.lanework("hank.json data --rehearse script.yaml").exits(1);
    w.lanework("resume --agent exec:stub").exits(1).says("is a rehearsal");
    w.run("").exits(0);
    assert_eq!(w.called(), ["a", "b"]);
}

#[test]
fn resuming_remembers_the_flags_from_any_directory() {
    let w = stuck_at_b();
    let failed = w.run("-m opus").exits(1);
    let resume = format!("resume --run {}", w.status().run);
    failed.says(&resume);
    w.out.write("mended", "");
    w.lanework(&resume).cwd(&w.out.0).exits(0).says("--agent exec:stub --model opus");
    assert_eq!(w.called(), ["a", "b", "b"]);
    assert_eq!(w.calls()[2].model, "opus");
}

#[test]
fn a_chosen_folder_guards_against_other_data_and_another_hank() {
    let w = stuck_at_b();
    w.run("-e run").exits(1);
    assert_eq!(w.status().directory, w.project.sub("run"));
    w.project.edit("hank.json", "Do b.", "Do b well.");
    w.run("-e run").exits(1).says("workflow has changed").says("--yes");
    w.run("-e run -y").exits(1).says("b failed");
    w.project.write("other/new.md", "");
    let with_other_data =
        |flags| w.lanework("hank.json other --agent exec:stub -e run").words(flags);
    with_other_data("-y").exits(1).says("the data is not");
    with_other_data("-f").exits(1).says("b failed");
    w.out.write("mended", "");
    w.lanework("hank.json -e run").exits(0);
    assert_eq!(w.called(), ["a", "b", "b", "b", "b"]);
    assert!(w.calls()[2].prompt.contains("Do b well."));
    assert!(w.workspace().has("read_only_data_source/new.md"));
    assert_eq!(run_count(&w), 1);
}

#[test]
fn starting_anew_in_a_used_folder_needs_force_and_deletes_nothing() {
    let w = world_of(&["a"], "echo $n >> log");
    w.project.write("run/mine.txt", "mine");
    w.run("-e run -n").exits(1).says("is not empty");
    w.run("-e run -n -y").exits(0);
    w.run("-e run -n").exits(1).says("holds a run");
    w.run("-e run -n -f --no-wipe").exits(0);
    assert_eq!(w.project.read("run/agentRoot/log"), "1\n2\n");
    w.run("-e run -n -f").exits(0).says(".hankweave.backup-");
    let files = w.project.sub("run").files();
    let logs = files.iter().filter(|(name, _)| name.ends_with("agentRoot/log"));
    assert_eq!(Vec::from_iter(logs.map(|(_, text)| text)), ["1\n2\n", "3\n"]);
    assert_eq!(files["mine.txt"], "mine");
}

#[test]
fn state_json_follows_a_live_run_and_is_exact_at_exit() {
    let w = world();
    w.hank([retried("a", json!({})), plain("b")]);
    w.stub("spend 0.25; [ $step = a ] || await go; [ $n = 2 ]");
    let own = w.project.sub("run/.hankweave");
    let running = w.run("-e run").spawn();
    wait_for("b's cost in state.json", || {
        own.has("state.json")
            && own.json("state.json")["runs"][0]["codons"][2]["currentCost"] == 0.25
    });
    assert_eq!(own.json("runtime.lock")["pid"], running.id());
    w.out.write("go", "");
    running.exits(1);
    w.run("-e run").exits(0);

    let state = own.json("state.json");
    let runs = state["runs"].as_array().unwrap();
    assert_eq!(Vec::from_iter(runs.iter().map(|run| &run["status"])), ["completed", "failed"]);
    let attempts =
        Vec::from_iter(runs.iter().rev().flat_map(|run| run["codons"].as_array().unwrap()));
    let statuses = attempts.iter().map(|attempt| &attempt["status"]);
    assert_eq!(Vec::from_iter(statuses), ["failed", "completed", "failed", "completed"]);
    let cost = |attempt: &&Value| {
        attempt["finalCost"].as_f64().or(attempt["partialCost"].as_f64()).unwrap()
    };
    assert_eq!([attempts.iter().map(cost).sum(), w.status().cost_usd], [1.0; 2]);
    assert_eq!((&state["currentRunId"], own.has("runtime.lock")), (&Value::Null, false));
    assert_eq!(own.json("execution-meta.json")["linkType"], "symlink");
    let last = w.events().0.pop().unwrap();
    assert_eq!(last["data"]["transitionType"], "RunCompleted");
    assert_eq!(last["data"]["resultingState"]["totalCost"], 1.0);
}

#[test]
fn two_commands_at_once_make_one_run_with_one_owner() {
    let w = world_of(&["a"], "await go");
    let mut both = vec![w.run("").spawn(), w.run("").spawn()];
    wait_for("one to give way", || both.iter_mut().any(|running| running.has_ended()));
    let loser = both.iter_mut().position(|running| running.has_ended()).unwrap();
    both.remove(loser).exits(1).says("already running");
    w.lanework("resume").exits(1).says("already running");
    w.out.write("go", "");
    both.remove(0).exits(0);
    assert_eq!((run_count(&w), w.calls().len()), (1, 1));
}
