//! Naming the hank and the data, and what is refused.

use std::fs::File;

use lanework_testkit::{codon, json, repeat};

use crate::{plain, run_count, world, world_of};

#[test]
fn the_hank_and_the_data_can_be_named_in_many_ways() {
    let w = world_of(&["here"], "");
    for (path, id) in [("other/hank.json", "other"), ("named.json", "named")] {
        w.project.write(path, json!({"hank": [plain(id)]}).to_string());
    }
    for (line, step, data) in [
        ("run hank.json", "here", ""),
        ("run other data", "other", "/data"),
        ("named.json", "named", ""),
        ("named.json data/", "named", "/data"),
        ("data", "here", "/data"),
        ("other", "other", "/other"),
        ("--config other --data data", "other", "/data"),
        ("--config=named.json --data=other --headless", "named", "/other"),
    ] {
        w.lanework(line).words("--start-new --agent exec:stub").exits(0);
        let link = w.workspace().files().remove("read_only_data_source");
        assert_eq!(
            (w.called().pop().unwrap(), link),
            (step.into(), Some(format!("-> {}{data}", w.project))),
            "{line}"
        );
    }
}

#[test]
fn data_is_linked_or_copied_and_may_be_a_file_or_text() {
    let w = world_of(&["a"], "");
    w.project.write("piped", "From a pipe.");
    let link = format!("-> {}/data/brief.md", w.project);
    for (data, name, content) in [
        ("data --copy", "brief.md", "Plan a small library.\n"),
        ("data/brief.md", "brief.md", &link),
        ("data -i Typed.", "input-", "Typed."),
        ("-", "stdin-", "From a pipe."),
    ] {
        let run = || {
            let piped = File::open(w.project.path("piped")).unwrap();
            w.lanework("hank.json --agent exec:stub").words(data).stdin(piped).exits(0)
        };
        run().says("Done.");
        let given = w.workspace().sub("read_only_data_source");
        let [(found, text)] = &Vec::from_iter(given.files())[..] else { panic!("{data}") };
        assert!(
            found.starts_with(name) && text == content && !given.0.is_symlink(),
            "{data}: {found}, {text}"
        );
        run().says("already finished");
    }
}

#[test]
fn a_hank_in_any_encoding_runs_and_is_never_rewritten() {
    let text = format!("\u{feff}// A note\r\n{{\"hank\": [{},],}}\r\n", codon("é", json!({})));
    let wide = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    for bytes in [text.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)] {
        let w = world_of(&["a"], "");
        w.project.write("hank.json", &bytes);
        w.run("").exits(0);
        assert_eq!(w.called(), ["é"]);
        assert_eq!(std::fs::read(w.project.path("hank.json")).unwrap(), bytes);
        assert_eq!(w.project.names(), ["data/brief.md", "hank.json"]);
    }
}

#[test]
fn every_problem_is_reported_at_once_with_its_place_and_fix() {
    let w = world();
    let broken =
        codon("b", json!({"model": "sonet", "promptFile": "absent.md", "trackedFiles": []}));
    w.hank([repeat("rounds", 2, [plain("a"), broken], json!({}))]);
    let report = w.lanework("check hank.json --json").exits(1).json();
    assert_eq!(report["ok"], false);
    let problems = report["problems"].as_array().unwrap();
    let errors = Vec::from_iter(problems.iter().filter(|problem| problem["severity"] == "error"));
    let (hank, refused) = (w.project.read("hank.json"), w.run("").exits(1));
    assert_eq!(errors.len(), 3, "{report:#}");
    for (error, culprit) in errors.iter().zip(["\"sonet\"", "\"absent.md\"", "\"trackedFiles\""]) {
        let [line, column] = ["line", "column"].map(|key| error[key].as_u64().unwrap() as usize);
        assert!(hank.lines().nth(line - 1).unwrap()[column - 1..].starts_with(culprit), "{error}");
        assert_eq!(error["place"], "Loop 1 (rounds) > Codon 2 (b)");
        refused.says(&format!("hank.json:{line}:{column}")).says(error["fix"].as_str().unwrap());
    }
    refused.says("sonnet").says("checkpointedFiles");

    w.hank([plain("a")]);
    let report = w.lanework("check hank.json --json").exits(0).json();
    assert_eq!((&report["ok"], &report["problems"]), (&json!(true), &json!([])));
    assert_eq!(report["agent"]["summary"], "not ready on this machine");
    assert_eq!(run_count(&w), 0);
}

#[test]
fn bad_input_names_its_cause_and_creates_no_run() {
    let w = world_of(&["a"], "");
    w.project.write("torn.json", "{\"hank\": [\n");
    w.project.write("deep.json", "[".repeat(100_000));
    File::create(w.project.path("huge.json")).unwrap().set_len(1 << 30).unwrap();
    w.project.write("script.yaml", "replies:\n  - sai: Done.\n");
    let many = Vec::from_iter((0..10_001).map(|number| plain(&number.to_string())));
    w.project.write("many.json", json!({ "hank": many }).to_string());
    for (line, exit, cause) in [
        ("", 2, "Usage"),
        ("stauts", 2, "status"),
        ("run", 2, "WORKFLOW"),
        ("run hank.json --bogus", 2, "--bogus"),
        ("run hank.json --max-cost 0", 2, "above zero"),
        ("run hank.json --agent robot", 2, "exec:"),
        ("hank.json --bogus", 1, "--bogus"),
        ("hank.json --max-time -1", 1, "above zero"),
        ("hank.json data more", 1, "more"),
        ("absent.json", 1, "absent.json"),
        ("torn.json", 1, "torn.json:"),
        ("deep.json", 1, "64"),
        ("huge.json", 1, "16 MiB"),
        ("many.json", 1, "10000"),
        ("hank.json absent --agent exec:stub", 1, "the data absent"),
        ("hank.json data --agent exec:absent", 1, "absent"),
        ("hank.json data --agent exec:stub -m hiaku", 1, "haiku"),
        ("hank.json data --agent exec:stub -e data", 1, "is the data folder"),
        ("hank.json data --rehearse script.yaml", 1, "script.yaml:2"),
        ("hank.json data -e fresh", 1, "claude"),
        ("hank.json data --validate", 1, "claude"),
        ("resume", 1, "no run"),
    ] {
        w.lanework(line).exits(exit).says(cause).never_says("panicked");
    }
    w.run("--validate").exits(0).says("GOOD TO RUN!");
    assert!(
        w.state.sub("runs").names().is_empty() && !w.project.has("fresh") && w.calls().is_empty()
    );
}
