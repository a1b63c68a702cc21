use lanework_testkit::{Value, assert_has, json, wait_for};

use super::{connected, workflow};

const ASKS_BESIDE_WORK: &str = "
    steps:
      - id: both
        parallel:
          - { id: slow, agent: Go. }
          - { id: ship, ask: Land it?, choices: [land, hold] }";

#[test]
fn a_wait_ends_at_a_new_question_or_the_end_and_holds_up_no_other_call() {
    let (w, mut client) = connected(ASKS_BESIDE_WORK, "await go");
    let run = client.call("start", workflow(json!({})))["run"].take();
    let asking = client.call("status", json!({"wait_s": 600}));
    assert_eq!(
        json!([asking["state"], asking["questions"][0]["id"], asking["questions"][0]["choices"]]),
        json!(["running", "ship", ["land", "hold"]])
    );
    let put_off = json!({"wait_s": 1, "seen_questions": ["ship"]});
    assert_eq!(client.call("status", put_off)["state"], "running");

    let arguments = json!({"wait_s": 600, "seen_questions": ["ship"]});
    let wait = client.send("tools/call", json!({"name": "status", "arguments": arguments}));
    let answer = |text| json!({"run": run, "question": "ship", "answer": text});
    assert_has(&client.refused("answer", answer("sink")), &["answer one of: land, hold"]);
    assert_eq!(client.call("answer", answer("LAND"))["answer"], "land");
    assert_has(&client.refused("answer", answer("hold")), &["no open question"]);
    // A run that ended before it read the answer would have to be resumed.
    wait_for("the run to read it", || w.lanework("logs").exits(0).stdout.contains("was answered"));
    w.out.write("go", "");
    assert_eq!(client.reply_to(wait)["result"]["structuredContent"]["state"], "done");
}

#[test]
fn a_run_is_stopped_resumed_with_a_new_cap_and_forked() {
    let yaml = "workspace: fresh\nsteps: [{ id: a, agent: Go. }, { id: b, agent: Go. }]";
    let (w, mut client) = connected(yaml, "spend 0.25; [ $step.$n != b.1 ] || hang");
    let run = client.call("start", workflow(json!({})))["run"].take();
    w.wait_for_hang();
    client.call("control", json!({"run": run, "action": "stop"}));
    let stopped = client.settled(&run);
    assert_eq!(stopped["state"], "stopped");
    assert_has(&client.refused("control", json!({"run": run, "action": "pause"})), &["not live"]);

    client.call("control", json!({"run": run, "action": "resume", "max_cost_usd": 7}));
    let done = client.settled(&run);
    assert_eq!(json!([done["state"], done["max_cost_usd"]]), json!(["done", 7.0]));

    let fork = client.call("control", json!({"run": run, "action": "fork", "step": "a"}));
    assert_eq!(client.settled(&fork["run"])["forked_from"], run);
    assert_eq!(w.called(), ["a", "b", "b", "b"]);
    let listed = client.call("status", json!({"list": true}));
    assert_eq!([&listed["runs"][0]["run"], &listed["runs"][1]["run"]], [&fork["run"], &run]);
}

#[test]
fn an_answer_to_a_run_that_has_exited_says_how_to_go_on() {
    let (w, mut client) = connected("steps: [{ id: why, ask: Why? }]", "");
    w.start("").exits(3);
    let asked_at = client.call("status", json!({}))["questions"][0]["asked_at"].as_i64().unwrap();
    let run = w.status().run;
    let answer =
        |at: i64| json!({"run": run, "question": "why", "answer": "--because", "asked_at": at});
    assert_has(&client.refused("answer", answer(asked_at - 1)), &["`why` has been asked anew"]);
    let answered = client.call("answer", answer(asked_at));
    assert_eq!(answered["answer"], "--because");
    assert_has(answered["next"].as_str().unwrap(), &["`resume`"]);
}

#[test]
fn a_large_run_comes_in_bounded_pages_that_miss_nothing() {
    let yaml = r#"
        steps:
          - { id: loud, agent: Go. }
          - { id: many, forEach: range(150), steps: [{ id: one, ask: "{{ 'Why? ' * 900 }}" }], limit: 150 }
        outputs: { x: "1" }"#;
    let (w, mut client) =
        connected(yaml, r"yes '日本語' | head -n 9000; printf '\033]0;taken\007'");
    w.start("").exits(3);
    let status = client.call("status", json!({}));
    let shown = status["questions"].as_array().unwrap().len() as u64;
    assert_eq!(shown + status["questions_left_out"].as_u64().unwrap(), 150);
    let whole = client.call("status", json!({"question": "one[149]"}));
    assert_eq!(whole["questions"][0]["text"].as_str().unwrap().matches("Why?").count(), 900);

    let seq = |line: &Value| line["seq"].as_u64().unwrap();
    let (mut paged, mut cursor, mut pages) = (Vec::new(), json!(0), 0);
    loop {
        let page = client.call("logs", json!({"after": cursor}));
        assert!(!page.to_string().contains("\\u001b"));
        paged.extend(page["lines"].as_array().unwrap().iter().map(seq));
        (cursor, pages) = (page["cursor"].clone(), pages + 1);
        if page["more"] == false {
            break;
        }
    }
    let all = Vec::from_iter(w.lanework("logs --json").exits(0).json_lines().iter().map(seq));
    assert_eq!(paged, all);
    assert!(pages > 2);

    let newest = client.call("logs", json!({"limit": 2}));
    let newest = Vec::from_iter(newest["lines"].as_array().unwrap().iter().map(seq));
    assert_eq!(newest, all[all.len() - 2..]);
    let of_step = client.call("logs", json!({"step": "loud"}));
    let lines = of_step["lines"].as_array().unwrap();
    assert!(!lines.is_empty() && lines.iter().all(|line| line["step"] == "loud"), "{of_step}");
    assert_has(&client.refused("logs", json!({"step": "quiet"})), &["`quiet`"]);
}
