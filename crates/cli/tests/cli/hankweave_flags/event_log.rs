//! `--diet-journal`, `--restore-journal` and `dietOnFinalize`.

use std::fs;

use lanework_testkit::World;

use crate::world_of;

const EVENTS: &str = "run/.hankweave/events";
const LOG: &str = "run/.hankweave/events/events.jsonl";
const PACKED: &str = "run/.hankweave/events/events.jsonl.zst";
const AT_REST: [&str; 2] = ["events.jsonl.zst", "journal.meta.json"];

fn names(w: &World) -> Vec<String> {
    w.project.sub(EVENTS).names()
}

#[test]
fn the_log_comes_back_byte_for_byte() {
    let w = world_of(&["a"], "");
    w.run("-e run").exits(0);
    let original = w.project.read(LOG);
    // The journal could not give this line back.
    let noted = format!("{original}{{\"mine\": 1}}\n");
    w.project.write(LOG, &noted);
    w.lanework("--restore-journal run").exits(0).says("already");
    w.lanework("--diet-journal run").exits(0).says("Compressed");
    w.lanework("--diet-journal run").exits(0).says("already");
    assert_eq!(names(&w), AT_REST);
    let packed = fs::read(w.project.path(PACKED)).unwrap();
    assert_eq!(zstd::decode_all(&*packed).unwrap(), noted.as_bytes());
    w.lanework("--restore-journal run").exits(0).says("Restored");
    assert_eq!((w.project.read(LOG), names(&w).len()), (noted, 1));

    w.lanework("--diet-journal run").exits(0);
    w.project.write(PACKED, zstd::encode_all(&b"other\n"[..], 1).unwrap());
    w.lanework("--restore-journal run").exits(0).says("recorded hash").says("Rebuilt");
    assert_eq!((w.project.read(LOG), names(&w).len()), (original, 1));
}

#[test]
fn a_run_can_compress_its_own_and_a_resume_restores_it() {
    let w = world_of(&["a", "b"], "[ $step$n != b1 ]");
    w.run("-e run").env("HANKWEAVE_RUNTIME_DIET_ON_FINALIZE", "true").exits(1);
    assert_eq!(names(&w), AT_REST);
    w.lanework("resume").exits(0);
    assert_eq!(names(&w), ["events.jsonl"]);
    assert_eq!(w.events().field("codon.completed", "codonId"), ["a", "b", "b"]);
}

#[test]
fn a_live_run_and_a_folder_that_is_not_ours_are_left_alone() {
    let w = world_of(&["a"], "hang");
    let _running = w.run("-e run").spawn();
    w.wait_for_hang();
    w.project.write("theirs/.hankweave/events/events.jsonl", "{}\n");
    for flag in ["--diet-journal", "--restore-journal"] {
        w.lanework(flag).arg("run").exits(1).says("the run is live");
        w.lanework(flag).arg("data").exits(1).says("has no event log");
        w.lanework(flag).arg("theirs").exits(1).says("Lanework did not start");
    }
    assert_eq!((names(&w).len(), w.project.sub("theirs").names().len()), (1, 1));
}
