//! Black-box tests of the `lanework` binary, each in a [`World`] of its own. Every helper panics,
//! with what it saw, when something is not as asked.
//!
//! ```no_run
//! use lanework_testkit::{World, codon, json};
//!
//! let w = World::new("target/debug/lanework");
//! w.hank([codon("plan", json!({}))]);
//! w.stub("spend 0.25; echo drafted > plan.md");
//! w.run("--max-cost 1").exits(0).says("Done.");
//! assert_eq!(w.workspace().read("plan.md"), "drafted\n");
//! assert_eq!(w.status().cost_usd, 0.25);
//! ```

mod board;
mod folder;
mod hank;
mod model;
mod mutation;
mod native;
mod process;
mod status;
mod stub;
mod temporal;
mod terminal;
mod world;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use board::task_file;
pub use folder::Folder;
pub use hank::{codon, command, copy, repeat};
pub use model::{DUMMY_KEY, ScriptedModel, codex_config, gemini_settings};
pub use mutation::{Mutator, PUNCTUATION, for_each_mutant};
pub use process::{Invocation, KILLED, Output, Running};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use status::{Events, Question, Status, Step, Task};
pub use stub::Call;
pub use temporal::Temporal;
pub use terminal::Terminal;
pub use world::World;

/// Only a hang takes this long, however loaded the machine.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_for(what: &str, holds: impl FnMut() -> bool) {
    assert!(holds_within(PATIENCE, holds), "timed out waiting for {what}");
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}

fn holds_within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    true
}

/// A path from the root of Lanework's repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// Looks on the test's own `PATH`, which a world does not inherit.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file())
}

/// The values of a JSON Lines text. A last line that is still being written is left out.
#[track_caller]
fn json_lines(text: &str) -> Vec<Value> {
    let whole = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(parse).collect()
}

#[track_caller]
fn parse<T: serde::de::DeserializeOwned>(text: &str) -> T {
    match serde_json::from_str(text) {
        Ok(value) => value,
        Err(error) => panic!("{error}, in:\n{text}"),
    }
}
