use std::sync::Arc;

use lanework_sentinels::Objection;
use lanework_types::{Failure, FailureKind, Unloading};
use serde_json::{Value, json};

use crate::world::{World, numbered};

fn busy() -> Result<Value, Failure> {
    Err(Failure { retry_after_ms: Some(1), ..Failure::retriable(FailureKind::Server, "busy") })
}

fn chatty(trimming: Value) -> Value {
    json!({ "systemPromptText": "Be brief.", "conversational": { "trimmingStrategy": trimming } })
}

#[tokio::test]
async fn a_conversation_is_trimmed_and_outlives_a_load() {
    for trimming in [
        json!({ "type": "maxTurns", "maxTurns": 2 }),
        json!({ "type": "maxTokens", "maxTokens": 5 }),
    ] {
        let w = World::new();
        w.watch(chatty(trimming.clone()), numbered(3)).await;
        w.watch(chatty(trimming), numbered(1)).await;
        let question = w.books().asked[0].clone();
        let texts: Vec<_> = question.messages.iter().map(|(_, text)| text).collect();
        assert_eq!(texts, ["2", "2", "3", "3", "1"]);
        assert_eq!(question.system.as_deref(), Some("Be brief."));
    }
}

#[tokio::test]
async fn every_try_is_paid_for_and_failures_in_a_row_unload() {
    let w = World::new();
    w.books().answers.extend([
        busy(),
        busy(),
        busy(),
        Ok(json!("fine")),
        busy(),
        busy(),
        busy(),
        busy(),
    ]);
    let config = json!({
        "llmParams": { "maxRetries": 1, "temperature": 0.5, "maxOutputTokens": 9 },
        "errorHandling": { "maxConsecutiveFailures": 2 },
    });
    assert_eq!(w.watch(config, numbered(6)).await.concat(), "11223344");
    assert_eq!((w.unloading(), w.errors().len()), (Unloading::ConsecutiveFailures, 3));
    let books = w.books();
    let first = &books.asked[0];
    assert_eq!(
        (books.paid.len(), first.temperature, first.max_output_tokens),
        (8, Some(0.5), Some(9))
    );
}

#[tokio::test]
async fn a_fatal_error_unloads_unless_told_not_to() {
    let mut forgiving = chatty(json!({ "type": "maxTurns", "maxTurns": 2 }));
    forgiving["conversational"]["continueOnError"] = json!(true);
    for (config, calls, reason) in [
        (json!({}), 1, Unloading::FatalError),
        (json!({ "errorHandling": { "unloadOnFatalError": false } }), 2, Unloading::CodonComplete),
        (forgiving, 2, Unloading::CodonComplete),
    ] {
        let w = World::new();
        w.books().answers.push_back(Err(Failure::fatal(FailureKind::Auth, "bad key")));
        assert_eq!((w.watch(config, numbered(2)).await.len(), w.unloading()), (calls, reason));
    }
}

#[tokio::test]
async fn a_render_error_skips_only_its_call() {
    let w = World::new();
    let template = "<%= it.events[0].data.n < 5 ? it.no.such : 'five' %>";
    assert_eq!(w.watch(json!({ "userPromptText": template }), numbered(5)).await, ["five"]);
    assert_eq!(w.errors().len(), 4);
}

#[tokio::test]
async fn no_call_starts_without_a_permit() {
    let w = World::new();
    w.books().refuses = true;
    assert!(w.watch(json!({}), numbered(2)).await.is_empty());
    assert_eq!(w.unloading(), Unloading::Shutdown);
    assert!(w.books().paid.is_empty());
}

#[tokio::test]
async fn a_stop_abandons_the_call_and_charges_an_estimate() {
    let w = World::new();
    w.books().hangs = true;
    let watcher = w.start(json!({})).await.unwrap();
    numbered(2).into_iter().for_each(|event| watcher.offer(&Arc::new(event)));
    let drained = watcher.drain();
    w.is_called().await;
    w.stop.cancel();
    drained.await;
    assert_eq!(w.unloading(), Unloading::Shutdown);
    let paid = w.books().paid.clone();
    assert!(
        matches!(paid[..], [only] if only.estimated == only.usd && !only.usd.is_zero()),
        "{paid:?}"
    );
}

#[tokio::test]
async fn what_cannot_load_says_why() {
    for (config, why) in [
        (json!({ "model": "deepseek/deepseek-chat" }), "deepseek"),
        (json!({ "model": "no-such-model" }), "no-such-model"),
        (json!({ "userPromptText": "<% if ( %>" }), "user prompt is faulty"),
        (json!({ "systemPromptFile": ["gone.md"] }), "gone.md"),
        (json!({ "structuredOutput": { "output": "object", "schemaStr": "z.map()" } }), "z.map"),
    ] {
        let refusal = World::new().start(config).await.err().unwrap();
        assert!(refusal.why.contains(why) && !refusal.required, "{refusal:?}");
    }
}

#[tokio::test]
async fn a_guard_objects_when_its_test_holds_and_when_it_gives_up() {
    let config = json!({ "structuredOutput": { "output": "enum", "enumValues": ["1", "2", "3"] } });
    for (act, words, asks) in [
        (json!({ "if": "output == '2'", "then": "stop" }), "2", false),
        (json!({ "if": "output == '2'", "then": "ask", "say": "saw {{ output }}" }), "saw 2", true),
        (json!({ "if": "output.risk", "then": "stop" }), "it can no longer watch", false),
    ] {
        let mut w = World::new();
        w.settings = json!({ "act": act });
        w.watch(config.clone(), numbered(3)).await;
        let objections = w.books().objections.clone();
        assert_eq!(w.books().misses, if act["if"] == "output.risk" { 3 } else { 0 });
        let is_right = |it: &Objection| it.words.starts_with(words) && it.asks == asks;
        assert!(matches!(&objections[..], [only] if is_right(only)), "{objections:?}");
    }
}
