//! One step, its transcript, diff and log, and the run's events.

use lanework_testkit::{assert_has, json};
use lanework_views::narration::Weight;
use lanework_views::{EventQuery, LogQuery, TranscriptQuery};

use super::{around, dir, each, flow, node, view};

#[test]
fn each_call_has_its_prompt_without_credentials_and_its_result() {
    let mut w = flow(
        "steps:
          - id: a
            agent: Use key-0123456789
            appendSystemPromptText: Be brief
            result: { type: object, required: [size], properties: { size: { type: number } } }",
        r#"echo "Said **$n**"; echo $n > made; spend 0.1; [ $n = 1 ] || result '{"size": 3}'"#,
    );
    w.set("SOME_API_KEY", "key-0123456789");
    w.start("").exits(0);
    let view = view(&w);
    let step = view.step(node(&view, "a")).unwrap().unwrap();
    assert_eq!(each(&step.calls.items, "kind"), json!(["prompt", "repair"]));
    assert_eq!(each(&step.calls.items, "state"), json!(["failed", "done"]));
    assert_eq!(each(&step.calls.items, "cost_usd"), json!([0.1, 0.1]));
    let (first, second) = (json!(step.calls.items[0]), json!(step.calls.items[1]));
    assert_eq!(
        (&first["prompt"]["text"], &first["system_prompt"]["text"]),
        (&json!("Use [redacted]"), &json!("Be brief"))
    );
    assert_has(second["prompt"]["text"].as_str().unwrap(), &["Your result cannot be used"]);
    assert_has(&second["text"].to_string(), &["Said **2**", "strong"]);
    assert_eq!(second["result"]["text"], "{\n  \"size\": 3\n}");

    let said = view.transcript(step.node, &TranscriptQuery::default()).unwrap().unwrap();
    assert_eq!(each(said.entries, "call"), json!([1, 2]));
    let diff = json!(view.diff(&around(&w), step.node).unwrap().files.items);
    assert_eq!(
        (each(&diff, "path"), &diff[0]["hunks"][0]["lines"][0]["text"]),
        (json!(["made"]), &json!("2"))
    );
    assert!(view.step(9_999).unwrap().is_none());
}

#[test]
fn a_hank_shows_its_last_words_and_a_run_that_kept_no_prompt_says_so() {
    let w = crate::world_of(&["a"], "echo Finished");
    w.run("").exits(0);
    let call = || json!(view(&w).step(1).unwrap().unwrap().calls.items[0]);
    assert_eq!(call()["prompt"]["text"], "Do a.");
    assert_has(call()["text"]["source"].as_str().unwrap(), &["Finished"]);
    let journal = rusqlite::Connection::open(dir(&w).journal()).unwrap();
    journal.execute("DELETE FROM activity WHERE body LIKE '%prompted%'", []).unwrap();
    assert_eq!(
        (&call()["prompt"], &call()["prompt_note"]),
        (&json!(null), &json!("its prompt was not kept"))
    );
}

#[test]
fn a_log_and_a_transcript_come_in_pages_and_a_handle_names_no_other_file() {
    let w = flow(
        "steps: [{ id: a, run: 'for n in 1 2 3 4 5; do echo 日本$n; done' }, { id: b, run: 'true' }]",
        "",
    );
    w.start("").exits(0);
    let view = view(&w);
    let handle =
        |id| view.step(node(&view, id)).unwrap().unwrap().calls.items[0].log.clone().unwrap();
    let (mut text, mut next) = (String::new(), Some(0));
    while let Some(offset) = next {
        let query = LogQuery { offset, limit: Some(5), newest: false };
        let page = view.log(&handle("a"), &query).unwrap().unwrap();
        (text, next) = (text + &page.text, page.next);
    }
    assert_eq!(text, "日本1\n日本2\n日本3\n日本4\n日本5\n");
    let end = view
        .log(&handle("a"), &LogQuery { offset: 0, limit: Some(7), newest: true })
        .unwrap()
        .unwrap();
    assert_eq!(end.text, "本5\n");
    assert_eq!(view.log(&handle("b"), &LogQuery::default()).unwrap().unwrap().size, 0);
    for other in
        ["../journal.db", &end.name, "1-0", "18446744073709551615-0", &format!("{}1", handle("a"))]
    {
        assert!(view.log(other, &LogQuery::default()).unwrap().is_none(), "{other}");
    }
    let file = w.status().directory.sub(".lanework/logs").path(&end.name);
    std::fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink(w.project.path("workflow.yaml"), &file).unwrap();
    assert!(view.log(&handle("a"), &LogQuery::default()).is_err());

    let page = |after, newest| {
        let query = TranscriptQuery { after, limit: Some(3), newest };
        let page = view.transcript(node(&view, "a"), &query).unwrap().unwrap();
        (each(each(&page.entries, "body"), "text"), page.more, page.cursor)
    };
    let (first, more, cursor) = page(0, false);
    assert_eq!((first, more), (json!(["日本1", "日本2", "日本3"]), true));
    assert_eq!((page(cursor, false).0, page(cursor, false).1), (json!(["日本4", "日本5"]), false));
    assert_eq!(page(0, true).0, json!(["日本3", "日本4", "日本5"]));
}

#[test]
fn events_are_those_of_logs_from_any_cursor() {
    let w = flow(
        "steps: [{ id: twice, loop: 2, steps: [{ id: a, agent: Do a }] }, { id: b, run: echo hi }]",
        "echo Hello",
    );
    w.start("").exits(0);
    let (view, logged) = (view(&w), w.lanework("logs --json").exits(0).json_lines());
    let (mut events, mut after, mut more) = (Vec::new(), 0, true);
    while more {
        let page =
            view.events(&EventQuery { after, limit: Some(4), ..EventQuery::default() }).unwrap();
        (after, more) = (page.cursor, page.more);
        events.extend(page.events);
    }
    assert_eq!(after, view.cursor());
    for field in ["seq", "step", "type", "text"] {
        assert_eq!(each(&events, field), each(&logged, field), "{field}");
    }
    let (step, weight) = (Some("a".into()), Some(Weight::Success));
    let query = EventQuery { step, weight, ..EventQuery::default() };
    assert_eq!(each(view.events(&query).unwrap().events, "step"), json!(["a#0", "a#1"]));
    let last = view.events(&EventQuery { limit: Some(1), newest: true, ..query }).unwrap();
    assert_eq!(each(last.events, "step"), json!(["a#1"]));
}
