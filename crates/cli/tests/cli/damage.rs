//! A journal that is damaged, or cannot grow.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use lanework_testkit::{Folder, codon, json, repeat};
use rusqlite::Connection;

use crate::{run_count, world, world_of};

fn execute(journal: &Path, sql: &str) {
    Connection::open(journal).unwrap().execute_batch(sql).unwrap();
}

/// Reading a database may leave SQLite's own scratch files beside it.
fn contents(run: &Folder) -> BTreeMap<String, String> {
    let mut files = run.files();
    files.retain(|name, text| {
        !(name.ends_with("-shm") || name.ends_with("-wal") && text.is_empty())
    });
    files
}

#[test]
fn damage_is_named_and_changes_nothing_and_a_good_copy_resumes() {
    type Harm = fn(&Path);
    let harms: [(Harm, &str); 7] = [
        (|db| execute(db, "UPDATE facts SET body = replace(body, '0.25', '0.01')"), "was changed"),
        (|db| execute(db, "DELETE FROM facts WHERE seq = 5"), "is missing"),
        (
            |db| execute(db, "DELETE FROM facts WHERE seq > 8; DELETE FROM activity"),
            "ends at record 8",
        ),
        (|db| execute(db, "PRAGMA user_version = 99"), "has format 99"),
        (|db| fs::write(db, "garbage ".repeat(2000)).unwrap(), "is damaged"),
        (|db| fs::write(db, &fs::read(db).unwrap()[..5000]).unwrap(), "is damaged"),
        (|db| fs::remove_file(db).unwrap(), "is gone"),
    ];
    for (harm, cause) in harms {
        let w = world_of(&["a", "b"], "spend 0.25; echo $step >> log; [ $step.$n != b.1 ]");
        w.run("").exits(1);
        let run = w.status().directory;
        let journal = run.path(".lanework/journal.db");
        let good = fs::read(&journal).unwrap();
        harm(&journal);
        let before = contents(&run);
        for refused in [w.run(""), w.lanework("resume"), w.lanework("status"), w.lanework("logs")] {
            refused.exits(1).says("journal.db").says(cause).says("fix:");
        }
        w.lanework("runs").exits(0).says("unreadable");
        assert!(contents(&run) == before, "{cause}");
        assert_eq!((run_count(&w), w.calls().len()), (1, 2));

        fs::write(&journal, good).unwrap();
        w.run("").exits(0);
        assert_eq!(w.called(), ["a", "b", "b"]);
    }
}

#[test]
fn a_file_size_limit_stops_the_run_and_lifting_it_loses_nothing() {
    let w = world();
    w.hank([repeat("many", 60, [codon("a", json!({"checkpointedFiles": ["log"]}))], json!({}))]);
    w.stub(r#"spend 0.25; echo "$step" >> log"#);
    // In blocks of 512 bytes or, in some shells, 1024.
    let limited =
        w.shell("ulimit -f 1100; exec lanework hank.json data --agent exec:stub").exits(1);
    limited.says("cannot write").says("fix:");
    assert!((1..60).contains(&w.calls().len()), "{limited}");

    w.run("").exits(0);
    let (status, calls) = (w.status(), w.calls());
    let steps = Vec::from_iter((0..60).map(|round| format!("a#{round}")));
    assert_eq!(Vec::from_iter(status.workspace.read("log").lines()), steps);
    assert_eq!(status.events().completed(), steps);
    assert_eq!(status.cost_usd, calls.iter().map(|call| call.spent).sum::<f64>());
    assert!(calls.len() <= 61);
}
