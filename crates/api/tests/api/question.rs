//! The one-shot call.

use lanework_api::{Question, Said, Speaker, ask};
use lanework_types::{FailureKind, Usd};
use serde_json::json;

use crate::world::{ALL, World};

trials![a_question_is_one_request on ALL];

async fn a_question_is_one_request(world: &mut World) {
    world.serve(json!([
        { "match": "plain", "turns": [{ "text": "Noted." }] },
        { "match": "typed", "turns": [{ "tool": "StructuredOutput", "input": { "ok": true } }] },
        { "match": "written", "turns": [{ "text": { "ok": false } }] },
        { "match": "busy", "turns": [{ "error": 503, "times": 1 }, { "text": "Late." }] },
    ]));
    let put = async |prompt: &str, schema| {
        let messages =
            [(Speaker::User, "Hi."), (Speaker::Assistant, "Yes?"), (Speaker::User, prompt)];
        let question = Question {
            model: world.model(world.wire),
            system: Some("Watch.".into()),
            messages: messages.map(|(speaker, text)| (speaker, text.to_owned())).into(),
            temperature: Some(0.5),
            max_output_tokens: Some(64),
            schema,
        };
        ask(&world.host.env, question).await
    };
    let answer = put("plain", None).await;
    assert_eq!(answer.outcome, Ok(Said { text: "Noted.".into(), json: None }));
    assert_eq!(answer.spend.usd, Usd::new(0.0002));
    let request = &world.requests()[0];
    assert_eq!((&request["tools"], &request["prior_assistant"]), (&json!([]), &json!(1)));

    for (prompt, ok) in [("typed", true), ("written", false)] {
        let said = put(prompt, Some(json!({ "type": "object" }))).await.outcome.unwrap();
        assert_eq!(said.json, Some(json!({ "ok": ok })));
    }
    assert_eq!(put("busy", None).await.outcome.unwrap_err().kind, FailureKind::Server);
    assert_eq!(world.requests().len(), 4);
}
