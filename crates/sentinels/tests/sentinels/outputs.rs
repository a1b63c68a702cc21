use std::fs;
use std::os::unix::fs::symlink;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::world::{World, numbered};

#[tokio::test]
async fn text_is_joined_and_a_later_load_appends() {
    let mut w = World::new();
    let output = json!({ "file": "./notes/all.md", "lastValueFile": "unused.md" });
    w.settings = json!({ "outputPaths": { "lastValueFile": "last.md" } });
    w.watch(json!({ "output": output }), numbered(2)).await;
    assert_eq!(w.read("run/.hankweave/sentinels/outputs/s/last.md"), "2");
    w.watch(json!({ "output": output, "joinString": r"\t\\n" }), numbered(1)).await;
    assert_eq!(w.read("run/agentRoot/notes/all.md"), "\n---\n1\n\n---\n2\n\t\\n1\n");
    assert!(!w.path("run/.hankweave/sentinels/outputs/s/unused.md").exists());
}

#[tokio::test]
async fn a_log_with_no_name_gets_one() {
    let w = World::new();
    w.watch(json!({ "output": { "format": "jsonl" } }), numbered(1)).await;
    let mut files = fs::read_dir(w.path("run/.hankweave/sentinels/outputs/s")).unwrap();
    let file = files.next().unwrap().unwrap();
    let name = file.file_name().into_string().unwrap();
    assert!(name.starts_with("s-a-1-") && name.ends_with(".jsonl"), "{name}");
    let line: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap();
    assert_eq!((&line["text"], &line["sentinelId"]), (&json!("1"), &json!("s")));
}

#[tokio::test]
async fn nothing_is_written_through_a_link() {
    let swaps: [fn(&World); 4] = [
        |w| symlink(w.path("outside"), w.path("run/agentRoot/notes")).unwrap(),
        |w| {
            fs::create_dir(w.path("run/agentRoot/notes")).unwrap();
            symlink(w.path("outside/log.md"), w.path("run/agentRoot/notes/log.md")).unwrap();
        },
        |w| {
            fs::create_dir(w.path("run/agentRoot/notes")).unwrap();
            fs::hard_link(w.path("outside/log.md"), w.path("run/agentRoot/notes/log.md")).unwrap();
        },
        |w| {
            fs::remove_dir(w.path("run/agentRoot")).unwrap();
            symlink(w.path("outside"), w.path("run/agentRoot")).unwrap();
        },
    ];
    for swap in swaps {
        let w = World::new();
        fs::create_dir(w.path("outside")).unwrap();
        fs::write(w.path("outside/log.md"), "mine").unwrap();
        let config =
            json!({ "output": { "file": "notes/log.md", "lastValueFile": "notes/last.md" } });
        let watcher = w.start(config.clone()).await.unwrap();
        fs::remove_dir_all(w.path("run/agentRoot/notes")).unwrap();
        swap(&w);
        watcher.offer(&Arc::new(numbered(1).remove(0)));
        watcher.unload().await;
        assert!(w.errors()[0].contains("link"), "{:?}", w.errors());
        assert!(w.start(config).await.is_err());
        assert_eq!(w.read("outside/log.md"), "mine");
        assert_eq!(fs::read_dir(w.path("outside")).unwrap().count(), 1);
    }
}

#[tokio::test]
async fn a_path_stays_in_the_execution_and_off_the_journal() {
    let w = World::new();
    w.watch(json!({ "output": { "file": "../beside.md" } }), numbered(1)).await;
    assert_eq!(w.read("run/beside.md"), "\n---\n1\n");
    for (file, why) in [("../../x.md", "outside"), ("../.lanework/journal.db", "own files")] {
        let refusal = w.start(json!({ "output": { "file": file } })).await.err().unwrap();
        assert!(refusal.why.contains(why), "{refusal:?}");
    }
}

#[tokio::test]
async fn structured_answers_are_checked_and_given_their_defaults() {
    let w = World::new();
    w.books().answers.extend([Ok(json!([{ "n": "one" }])), Ok(json!([{ "n": 2 }]))]);
    let schema = "z.object({ n: z.number(), tag: z.string().default('none') })";
    let config = json!({
        "structuredOutput": { "output": "array", "schemaStr": schema },
        "output": { "file": "./all.ndjson", "lastValueFile": "./last.json" },
        "llmParams": { "maxRetries": 0 },
    });
    w.watch(config, numbered(2)).await;
    assert!(w.errors()[0].contains("at /0/n"), "{:?}", w.errors());
    assert_eq!(w.books().asked[0].schema.as_ref().unwrap()["items"]["required"], json!(["n"]));
    assert_eq!(w.read("run/agentRoot/all.ndjson"), "[{\"n\":2,\"tag\":\"none\"}]\n");
    assert!(w.read("run/agentRoot/last.json").starts_with("[\n  {\n"));
}
