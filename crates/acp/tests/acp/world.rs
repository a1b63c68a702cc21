//! The conformance suite's world, whose agent is the stub until a test chooses another.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use lanework_agents::{Call, Choice, Continue, Report};
use lanework_conformance::{DUMMY_KEY, Played, World as Shared};
use lanework_models::{Price, Tier};
use lanework_types::{Activity, FailureKind};
use serde_json::{Value, json};

use crate::stub;

pub struct World(Shared);

impl From<Shared> for World {
    fn from(mut shared: Shared) -> World {
        shared.set("GEMINI_API_KEY", DUMMY_KEY);
        shared.choice = Choice::Acp(stub::command());
        shared.model = "google/gemini-2.5-pro";
        shared.report_capacity = 1;
        shared.make = |choice, host| match choice {
            Choice::Acp(command) => lanework_acp::harness(command, host),
            other => panic!("{other:?} is not an ACP agent"),
        };
        World(shared)
    }
}

impl Deref for World {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Shared {
        &mut self.0
    }
}

impl World {
    /// Gives the stub its script, over one that opens a session and says `done`.
    pub fn script(&self, moves: Value) {
        let mut script = json!({
            "initialize": stub::able(json!({})),
            "session/new": [{ "result": { "sessionId": "s1" } }],
            "session/prompt": [stub::say("done"), stub::stop("end_turn")],
            "session/cancel": [stub::stop("cancelled")],
        });
        script.as_object_mut().unwrap().extend(moves.as_object().unwrap().clone());
        self.write("script", script.to_string());
    }

    pub fn on_prompt(&self, moves: Value) {
        self.script(json!({ "session/prompt": moves }));
    }

    pub fn json_lines(&self, file: &str) -> Vec<Value> {
        let log = self.read(file);
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The parameters of each `method` that the stub last heard.
    pub fn heard(&self, method: &str) -> Vec<Value> {
        let calls = self.json_lines("heard").into_iter().filter(|m| m["method"] == method);
        calls.map(|mut call| call["params"].take()).collect()
    }

    pub fn heard_prompt(&self) -> String {
        self.heard("session/prompt")[0]["prompt"][0]["text"].as_str().unwrap().into()
    }

    /// Its model costs $1.25 in and $10 out per million tokens, and $2.50 in past 200,000.
    pub fn call(&self, prompt: &str) -> Call {
        let rates = |input| Price { input, output: 10.0, ..Price::default() };
        let tiers = vec![Tier { above: 200_000, price: rates(2.5) }];
        let mut call = Call { idle_timeout: Duration::from_secs(200), ..self.0.call(prompt) };
        call.model.price = Some(Price { tiers, ..rates(1.25) });
        call
    }

    pub async fn ask(&self, prompt: &str) -> Played {
        self.run(self.call(prompt)).await
    }

    pub async fn go_on(&self, conversation: Continue, prompt: &str) -> Played {
        self.run(Call { conversation, ..self.call(prompt) }).await
    }
}

/// The kind of failure, and whether it may be retried.
#[track_caller]
pub fn failure(played: &Played) -> (FailureKind, bool) {
    let failure = played.failed();
    (failure.kind, failure.retriable)
}

pub fn activities(played: &Played) -> Vec<Value> {
    played.activities().map(|activity| json!(activity)).collect()
}

pub fn is_tool_use(report: &Report) -> bool {
    matches!(report, Report::Activity(Activity::ToolUse { .. }))
}
