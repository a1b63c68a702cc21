//! What every harness does when the model answers.

use std::fs;
use std::path::Path;

use lanework_agents::{Call, Continue, Ending, Report};
use lanework_conformance::{DUMMY_KEY, World, is_spend};
use lanework_types::{Activity, McpServer, Tokens};
use serde_json::json;

use crate::model::{CODEX_CONFIG, GEMINI_SETTINGS, last_request, logged, serve, turns};
use crate::rows::{Expect, Row};

pub async fn edit(w: &mut World, row: &Row) {
    let write = (row.write)(&w.path("work/a.txt"));
    let shell = format!("echo two >> a.txt; echo {DUMMY_KEY}");
    let _server =
        turns(w, json!([write, {"text": "Adding.", "shell": shell}, {"text": "All done."}]));
    let settings = || [CODEX_CONFIG, GEMINI_SETTINGS].map(|file| w.read(file));
    let before = settings();
    let played = w.ask("Edit.").await;
    assert_eq!((played.text(), &*w.read("work/a.txt")), ("All done.", "one\ntwo\n"));
    assert_eq!(fs::read_dir(w.path("work")).unwrap().count(), 1);
    assert_eq!(settings(), before);
    assert!(matches!(played.reports[0], Report::Started { .. }), "{:?}", played.reports);
    let results = played.activities().filter(|it| matches!(it, Activity::ToolResult { .. }));
    assert_eq!(results.count(), 2);
    played.assert_key_was_redacted();
    assert_no_key_under(&w.path("calls"));
}

fn assert_no_key_under(path: &Path) {
    match fs::read_dir(path) {
        Ok(entries) => entries.for_each(|entry| assert_no_key_under(&entry.unwrap().path())),
        Err(_) => {
            let content = fs::read(path).unwrap();
            assert!(!String::from_utf8_lossy(&content).contains(DUMMY_KEY), "{}", path.display());
        }
    }
}

pub async fn cost_to_the_token(w: &mut World, row: &Row) {
    let usage = json!({"input": 3, "output": 100, "cache_read": 1000, "cache_write": 30_000});
    let wait = "for i in $(seq 200); do [ -e paid ] && break; sleep 0.1; done; mv paid live";
    let is_live = matches!(row.live_cost, Expect::Works);
    let shell = if is_live { wait } else { "true" };
    let _server =
        turns(w, json!([{"shell": shell, "usage": usage}, {"text": "ok", "usage": usage}]));
    let each = match row.counts_cache_writes {
        true => Tokens { input: 3, output: 100, cache_read: 1000, cache_write: 30_000 },
        false => Tokens { input: 30_003, output: 100, cache_read: 1000, cache_write: 0 },
    };
    let call = w.call("Spend.");
    let price = call.model.price.clone().unwrap();
    let watch = |report: &Report| {
        if is_live && matches!(report, Report::Spent(spend) if spend.tokens == each) {
            w.write("work/paid", "");
        }
        false
    };
    let played = w.run_until(call, watch).await;
    let spend = played.reply.spend;
    assert_eq!(played.text(), "ok");
    assert_eq!((spend.tokens, spend.usd), (each + each, price.of(each) + price.of(each)));
    assert!(spend.estimated.is_zero() && !spend.unknown, "{spend:?}");
    assert_eq!(played.recovered, Some(spend));
    assert_eq!(played.reports.iter().rfind(|it| is_spend(it)), Some(&Report::Spent(spend)));
    if is_live {
        assert!(w.path("work/live").exists(), "the first model call was reported late");
        assert_eq!(spend.peak_context, each.total());
    }
}

pub async fn continues(w: &mut World, _: &Row) {
    let usage = json!({"input": 10_000, "output": 0});
    let _server = serve(
        w,
        json!([
        {"match": "Bravo[.]$", "turns": [{"shell": "touch here", "usage": usage}, {"text": "ok", "usage": usage}]},
        {"turns": [{"text": "ok", "usage": usage}]}]),
    );
    fs::create_dir(w.path("elsewhere")).unwrap();
    let go = async |prompt, conversation, folder, heard: [bool; 3], input| {
        let played =
            w.run(Call { conversation, workspace: w.path(folder), ..w.call(prompt) }).await;
        assert_eq!(played.text(), "ok");
        let request = last_request(w);
        assert_eq!(
            ["Alpha.", "Bravo.", "Charlie."].map(|it| request.contains(it)),
            heard,
            "{prompt}"
        );
        assert_eq!(played.reply.spend.tokens, Tokens { input, ..Tokens::default() }, "{prompt}");
        played
    };
    let first = go("Alpha.", Continue::Fresh, "work", [true, false, false], 10_000).await;
    let fork = go("Bravo.", first.fork(), "elsewhere", [true, true, false], 20_000).await;
    assert!(w.path("elsewhere/here").exists());
    go("Charlie.", fork.resume(), "work", [true, true, true], 10_000).await;
    go("Delta.", first.fork(), "work", [true, false, false], 10_000).await;
}

pub async fn typed_result(w: &mut World, row: &Row) {
    let good = match row.result_tool {
        Some(tool) => json!([{"tool": tool, "input": {"n": 3}}, {"text": "ok"}]),
        None => json!([{"text": "```json\n{\"n\": 3}\n```"}]),
    };
    let prose = json!([{"text": "It is not {\"n\": 3}."}]);
    let _server = serve(w, json!([{"match": "Count[.]", "turns": good}, {"turns": prose}]));
    let schema = json!({"type": "object", "required": ["n"],
        "properties": {"n": {"type": "integer"}, "optional_remark": {"type": "string"}}});
    let ask = async |prompt| {
        let played = w.run(Call { result_schema: Some(schema.clone()), ..w.call(prompt) }).await;
        assert_eq!(played.reply.ending, Ending::Success);
        played.reply.result
    };
    assert_eq!(ask("Count.").await, Some(Ok(json!({"n": 3}))));
    assert!(last_request(w).contains("optional_remark"));
    assert!(!matches!(ask("Chat.").await, Some(Ok(_))));
}

pub async fn read_only(w: &mut World, row: &Row) {
    let _server = turns(w, json!([(row.write)(&w.path("work/a.txt")), {"text": "ok"}]));
    let played = w.run(Call { read_only: true, own_sandbox: true, ..w.call("Look.") }).await;
    assert_eq!(played.text(), "ok");
    assert!(!w.path("work/a.txt").exists());
}

pub async fn system_prompt(w: &mut World, _: &Row) {
    let _server = turns(w, json!([{"text": "ok"}]));
    let mut conversation = Continue::Fresh;
    for rule in ["First-rule", "Second-rule"] {
        let call = Call { conversation, system_prompt: Some(rule.into()), ..w.call("Go.") };
        let played = w.run(call).await;
        assert_eq!(played.text(), "ok");
        assert!(last_request(w).contains(rule), "{rule}");
        conversation = played.fork();
    }
}

pub async fn mcp(w: &mut World, row: &Row) {
    let _server = turns(w, json!([{"tool": row.mcp_tool}, {"text": "ok"}]));
    w.write("server.py", include_str!("mcp_server.py"));
    let server = McpServer {
        command: "python3".into(),
        args: vec![w.path("server.py").to_str().unwrap().into(), "a $HOME".into()],
        env: [("GREETING".into(), "it's me".into())].into(),
    };
    let played = w.run(Call { mcp: [("demo".into(), server)].into(), ..w.call("Ping.") }).await;
    assert_eq!(played.text(), "ok");
    assert!(last_request(w).contains("it's me|a $HOME|work"), "{:?}", played.reports);
}

/// A leading slash, a mention and sheer size all reach the model as they were written.
pub async fn text_stays_text(w: &mut World, _: &Row) {
    let _server = turns(w, json!([{"text": "seen"}]));
    w.write("work/override.txt", "File-content");
    let prompt = format!("/about @override \\@ $HOME\n@@ -1 +1 @@\n{}", "é".repeat(100_000));
    assert_eq!(w.ask(&prompt).await.text(), "seen");
    assert!(logged(w, "prompt")[0].as_str().unwrap().ends_with(&prompt));
    assert!(!last_request(w).contains("File-content"));
}
