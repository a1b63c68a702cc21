//! What the mirror leaves on disk.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use lanework_engine::NodeId;
use lanework_runtime::{Observer, RunDir};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::sim::*;
use crate::Mirror;

const EVENTS: &str = "events/events.jsonl";

struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    fn dir(&self) -> RunDir {
        RunDir::at(self.0.path().to_owned())
    }

    fn path(&self, file: &str) -> PathBuf {
        self.dir().hankweave().join(file)
    }

    fn text(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_str(&self.text(file)).unwrap()
    }

    fn open(&self, journal: &Sim) -> Mirror {
        Mirror::open_from(&self.dir(), None, &|_, visit| journal.replay(visit)).unwrap()
    }

    fn assert_shows(&self, journal: &Sim) {
        let text = self.text(EVENTS);
        let events: Vec<Value> =
            text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let view = journal.view();
        assert_eq!(events, view.events);
        assert_eq!(self.json("state.json"), view.state);
    }
}

fn close(mirror: Mirror, journal: &Sim) {
    mirror.close_from(&|_, visit| journal.replay(visit)).unwrap();
}

fn observe_after(count: u64, mirror: &mut Mirror, sim: &Sim) {
    let observed = sim.replay(&mut |record, state| {
        if record.seq > count {
            mirror.observe(record, state);
        }
        Ok(())
    });
    observed.unwrap();
}

fn example() -> Sim {
    Sim::run(&plan_review_update(), &smoothly)
}

#[test]
fn a_live_run_leaves_every_file() {
    let (folder, sim) = (Folder::new(), example());
    let transcript = folder.dir().transcript(sim.state.node(NodeId(4)));
    fs::create_dir_all(transcript.parent().unwrap()).unwrap();
    fs::write(transcript, "raw").unwrap();
    let mut mirror = folder.open(&sim.cut(2));
    observe_after(2, &mut mirror, &sim);
    assert_eq!(folder.text(EVENTS), "");
    mirror.publish(&sim.state).unwrap();
    folder.assert_shows(&sim);
    close(mirror, &sim);

    assert!(!folder.path("runtime.lock").exists() && folder.dir().archives().is_dir());
    assert_eq!(folder.json("state.json.bak")["runs"], json!([]));
    assert_eq!(folder.text("runs/s2/review-0-claude.log"), "raw");
    assert_eq!(fs::read_dir(folder.path("runs/s2")).unwrap().count(), 1);
    let entry = &folder.json("archive-manifest.json")["entries"][0];
    assert_eq!(entry["archivePath"], "rigArchive/reviews-loop/notes/0.md");
    let meta = folder.json("execution-meta.json");
    assert_eq!(meta["dataHash"], "0123456789ab");
    assert_eq!(meta["hankHash"], sim.state.workflow().digest);
}

#[test]
fn a_log_cut_anywhere_or_deleted_is_made_whole() {
    let (folder, sim) = (Folder::new(), example());
    close(folder.open(&sim), &sim);
    folder.assert_shows(&sim);
    let whole = folder.text(EVENTS);
    let line_ends = whole.match_indices('\n').map(|(at, _)| at).step_by(7);
    for length in line_ends.flat_map(|at| [at - 9, at, at + 1]).chain([0, 5, whole.len()]) {
        fs::write(folder.path(EVENTS), &whole[..length]).unwrap();
        close(folder.open(&sim), &sim);
        assert!(folder.text(EVENTS) == whole, "cut at byte {length}");
    }
    fs::remove_dir_all(folder.dir().hankweave()).unwrap();
    close(folder.open(&sim), &sim);
    folder.assert_shows(&sim);
}

#[test]
fn whole_lines_stay_as_they_are() {
    let (folder, sim) = (Folder::new(), example());
    close(folder.open(&sim), &sim);
    let whole = folder.text(EVENTS);
    let (first, rest) = whole.split_once('\n').unwrap();
    let kept = format!("{}\n{}\n", first.replace("s2", "edited"), "note ".repeat(40_000));
    fs::write(folder.path(EVENTS), format!("{kept}{}", "\0".repeat(200_000))).unwrap();
    close(folder.open(&sim), &sim);
    assert!(folder.text(EVENTS) == kept + rest);
}

#[test]
fn a_log_ahead_of_its_journal_is_set_aside() {
    let (folder, sim) = (Folder::new(), example());
    close(folder.open(&sim), &sim);
    let older = sim.cut(30);
    close(folder.open(&older), &older);
    folder.assert_shows(&older);
    assert_eq!(fs::read_dir(folder.path("events")).unwrap().count(), 2);
}

#[test]
fn closing_shows_only_what_reached_the_journal() {
    let (folder, sim) = (Folder::new(), example());
    let mut mirror = folder.open(&sim.cut(2));
    observe_after(2, &mut mirror, &sim);
    close(mirror, &sim.cut(30));
    folder.assert_shows(&sim.cut(30));
}

#[test]
fn the_state_and_the_heartbeat_wait_for_their_time() {
    let (folder, sim) = (Folder::new(), example().cut(30));
    let start = Instant::now();
    let mut mirror = folder.open(&sim.cut(2));
    observe_after(2, &mut mirror, &sim);
    mirror.publish_at(&sim.state, start).unwrap();
    assert_eq!(folder.json("state.json")["runs"], json!([]));
    let lock = folder.json("runtime.lock");
    assert_eq!((&lock["runId"], lock.get("port")), (&json!("s2"), Some(&Value::Null)));

    fs::remove_file(folder.path("runtime.lock")).unwrap();
    mirror.publish_at(&sim.state, start + Duration::from_secs(29)).unwrap();
    assert!(!folder.path("runtime.lock").exists());
    mirror.publish_at(&sim.state, start + Duration::from_secs(3600)).unwrap();
    assert_eq!(folder.json("runtime.lock")["lockId"], lock["lockId"]);
    folder.assert_shows(&sim);
}

#[test]
fn a_write_error_names_the_file() {
    let (folder, sim) = (Folder::new(), example());
    let mut mirror = folder.open(&sim.cut(2));
    fs::create_dir(folder.path("state.json.partial")).unwrap();
    observe_after(2, &mut mirror, &sim);
    let error = mirror.publish(&sim.state).unwrap_err().to_string();
    assert!(error.starts_with(&format!("cannot write {}:", folder.path("state.json").display())));
    assert!(mirror.close().is_err() && !folder.path("runtime.lock").exists());
}
