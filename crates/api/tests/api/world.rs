//! The conformance suite's world, with a scripted model that is reached through one wire format.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use lanework_agents::{Call, Report};
pub use lanework_conformance::DUMMY_KEY as KEY;
use lanework_conformance::{Played, World as Shared};
use lanework_models::{Model, Price};
use lanework_process::find_program;
use lanework_testkit::ScriptedModel;
use serde_json::{Value, json};

/// A wire format, by the scripted model's name for it, and a model that is reached through it.
#[derive(Clone, Copy)]
pub struct Wire {
    pub name: &'static str,
    pub model: &'static str,
}

pub const ANTHROPIC: Wire = Wire { name: "anthropic", model: "anthropic/claude-haiku-4-5" };
pub const RESPONSES: Wire = Wire { name: "responses", model: "openai/gpt-5.5" };
pub const GEMINI: Wire = Wire { name: "gemini", model: "google/gemini-2.5-pro" };
pub const CHAT: Wire = Wire { name: "chat", model: "pi/my-box/qwen-max" };
pub const ALL: [Wire; 4] = [ANTHROPIC, RESPONSES, GEMINI, CHAT];

pub struct World {
    pub wire: Wire,
    server: Option<ScriptedModel>,
    shared: Shared,
}

pub fn python() -> Option<PathBuf> {
    find_program("python3".as_ref(), None)
}

impl From<Shared> for World {
    fn from(mut shared: Shared) -> World {
        shared.host.env.retain(|name, _| name == "PATH");
        shared.make = |_, host| Ok(lanework_api::harness(host));
        World { wire: ANTHROPIC, server: None, shared }
    }
}

impl Deref for World {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.shared
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Shared {
        &mut self.shared
    }
}

impl World {
    /// Answers every prompt with `turns`.
    pub fn script(&mut self, turns: Value) {
        self.serve(json!([{ "turns": turns }]));
    }

    pub fn serve(&mut self, rules: Value) {
        let server = ScriptedModel::start_in(self.path("model"), rules);
        for (prefix, path) in
            [("ANTHROPIC", ""), ("OPENAI", "/v1"), ("GOOGLE_GEMINI", ""), ("MY_BOX", "/v1")]
        {
            self.set(&format!("{prefix}_BASE_URL"), format!("{}{path}", server.url));
        }
        for prefix in ["ANTHROPIC", "OPENAI", "GEMINI"] {
            self.set(&format!("{prefix}_API_KEY"), KEY);
        }
        self.server = Some(server);
    }

    /// The scripted model's log.
    pub fn requests(&self) -> Vec<Value> {
        self.server.as_ref().unwrap().requests()
    }

    pub fn last_body(&self) -> Value {
        let bodies = self.server.as_ref().unwrap().bodies();
        serde_json::from_str(bodies.last().unwrap()).unwrap()
    }

    /// $1 in, $10 out, $0.10 cache read and $2 cache write, per million.
    pub fn model(&self, wire: Wire) -> Model {
        let price = Price {
            input: 1.0,
            output: 10.0,
            cache_read: 0.1,
            cache_write: 2.0,
            tiers: Vec::new(),
        };
        Model { price: Some(price), ..self.host.catalog.resolve(wire.model).unwrap() }
    }

    pub fn call(&self, prompt: &str) -> Call {
        let model = self.model(self.wire);
        Call { model, inherit_env: true, idle_pauses_in_tools: true, ..self.shared.call(prompt) }
    }

    pub async fn run(&self, call: Call) -> Played {
        self.run_until(call, |_| false).await
    }

    /// Also asserts that the call's files hold all that it spent.
    pub async fn run_until(&self, call: Call, is_enough: impl Fn(&Report) -> bool) -> Played {
        let played = self.shared.run_until(call, is_enough).await;
        assert_eq!(played.recovered.unwrap_or_default(), played.reply.spend);
        played
    }
}
