//! Looking at a long run without folding all of its journal.

use std::fs;

use lanework_testkit::{Value, World};
use rusqlite::Connection;

use crate::world;

const WORKFLOW: &str = "
steps:
  - { id: all, loop: 80, steps: [{ id: count, value: iteration }] }
  - { id: first, agent: Work. }
  - { id: more, ask: More? }
  - { id: last, agent: Work. }
";

fn status(w: &World) -> Value {
    w.lanework("status --json").exits(0).json()
}

#[test]
fn a_look_from_the_bookmark_is_the_same_as_a_whole_fold() {
    let w = world();
    w.workflow(WORKFLOW);
    w.stub("spend 0.25");
    w.start("").exits(3);
    let own = w.status().directory.sub(".lanework");
    let (journal, bookmark) = (own.path("journal.db"), own.path("journal.bookmark"));
    let (early_journal, early) = (fs::read(&journal).unwrap(), status(&w));
    w.lanework("answer more yes").exits(0);
    assert!(w.status().questions.is_empty());
    w.start("").exits(0);
    let whole = status(&w);
    assert_eq!((&whole["state"], whole["cost_usd"].as_f64()), (&"done".into(), Some(0.5)));

    let good = fs::read_to_string(&bookmark).unwrap();
    let another_builds = good.replacen('[', "[1", 1).replace("count", "x");
    for unusable in ["", &good[..good.len() / 2], &another_builds] {
        fs::write(&bookmark, unusable).unwrap();
        assert_eq!(status(&w), whole);
    }

    // Only a look that starts at the bookmark, which the last one has made again, can miss this.
    let harm = "UPDATE facts SET body = '' WHERE seq = 5";
    Connection::open(&journal).unwrap().execute_batch(harm).unwrap();
    assert_eq!(status(&w), whole);
    w.lanework("resume").exits(1).says("record 5 was changed");

    // The journal is put back to before the bookmark.
    fs::write(&journal, early_journal).unwrap();
    fs::remove_file(own.path("journal.head")).unwrap();
    assert_eq!(status(&w), early);
}
