//! One question to a model, with no tools and no retries.

use std::time::Duration;

use genai::chat::{ChatMessage, ChatRequest};
use lanework_agents::environment::Env;
use lanework_agents::{Redactor, bounds, typed};
use lanework_models::Model;
use lanework_types::{Failure, FailureKind, Spend};
use serde_json::Value;

use crate::client::{self, Client, Settings};
use crate::fault;
use crate::meter::{Meter, Size};
use crate::provider::Route;
use crate::tools::result;

const IDLE_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone, Debug)]
pub struct Question {
    pub model: Model,
    pub system: Option<String>,
    pub messages: Vec<(Speaker, String)>,
    /// Left out for a model that is known to refuse one.
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    /// The JSON Schema that the answer should fit.
    pub schema: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    pub spend: Spend,
    pub outcome: Result<Said, Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Said {
    pub text: String,
    /// For a question with a schema, the value that the model gave, if any. It is not validated.
    pub json: Option<Value>,
}

/// Makes one request, with the key and the server that `env` names. Dropping the future cancels it.
pub async fn ask(env: &Env, question: Question) -> Answer {
    let mut meter = Meter::new(question.model.price.clone());
    let outcome = exchange(env, question, &mut meter).await;
    Answer { spend: meter.total, outcome }
}

async fn exchange(env: &Env, question: Question, meter: &mut Meter) -> Result<Said, Failure> {
    let Question { model, system, messages, temperature, max_output_tokens, schema } = question;
    let route = Route::of(&model, env)
        .map_err(|problem| Failure::fatal(FailureKind::Auth, problem.to_string()))?;
    let redactor = Redactor::of([env, &Env::new()]);
    let client = Client::new(route, env, redactor.clone())?;

    let instruction = schema.as_ref().map(|_| result::INSTRUCTION.to_owned());
    let system = system.into_iter().chain(instruction).collect::<Vec<_>>().join("\n\n");
    let messages = messages.into_iter().map(|(speaker, text)| match speaker {
        Speaker::User => ChatMessage::user(text),
        Speaker::Assistant => ChatMessage::assistant(text),
    });
    let mut request = ChatRequest::new(messages.collect());
    request.system = Some(system).filter(|system| !system.trim().is_empty());
    request.tools = schema.as_ref().map(|schema| vec![result::tool(schema)]);
    let settings = Settings {
        effort: client::effort(model.effort.as_ref()),
        temperature,
        max_output_tokens,
        cache_key: None,
        must_call_tool: schema.is_some(),
        idle_timeout: IDLE_TIMEOUT,
    };

    let mut size = Size::of(&request);
    let turn = client.send(request, &settings, &mut size.heard).await.map_err(|fault| {
        if fault.may_be_billed {
            meter.charge(size, None);
        }
        fault.failure
    })?;
    meter.charge(size, turn.tokens);
    fault::of_stop(turn.stop.as_ref())?;

    let text = bounds::reply_text(&redactor.text(&turn.text()));
    let json = schema.and_then(|schema| {
        let call = turn.content.tool_calls().into_iter().find(|call| call.fn_name == result::NAME);
        let given = call.map(|call| result::read(&schema, &call.fn_arguments, &redactor));
        given.or_else(|| typed::parse(&text))?.ok()
    });
    let text = match &json {
        Some(json) if text.is_empty() => json.to_string(),
        _ => text,
    };
    Ok(Said { text, json })
}
