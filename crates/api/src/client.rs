//! One streamed request to a model.

use std::time::Duration;

use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatOptions, ChatRequest, ChatStreamEvent, ContentPart, MessageContent,
    ReasoningEffort, StopReason, StreamEnd, ToolChoice, Usage,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use lanework_agents::Redactor;
use lanework_agents::environment::Env;
use lanework_types::{Failure, FailureKind, Tokens};
use reqwest::redirect::Policy;
use reqwest::{NoProxy, Proxy};
use serde_json::json;

use crate::fault::{self, Fault};
use crate::provider::{Route, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Many times what any model writes in one reply.
const REPLY_BYTES: usize = 8 << 20;

pub struct Client {
    inner: genai::Client,
    route: Route,
    redactor: Redactor,
}

#[derive(Default)]
pub struct Settings {
    pub effort: Option<ReasoningEffort>,
    pub temperature: Option<f64>,
    pub max_output_tokens: Option<u32>,
    /// Set for a conversation that will go on, whose prompt is worth caching.
    pub cache_key: Option<String>,
    pub must_call_tool: bool,
    pub idle_timeout: Duration,
}

/// A reply that arrived whole.
pub struct Turn {
    /// What to send back as the model's part of the conversation.
    pub content: MessageContent,
    pub thinking: Option<String>,
    pub stop: Option<StopReason>,
    pub tokens: Option<Tokens>,
}

impl Turn {
    pub fn text(&self) -> String {
        self.content.texts().concat()
    }
}

/// The level that `written` names.
pub fn effort(written: Option<&String>) -> Option<ReasoningEffort> {
    ReasoningEffort::from_keyword(&written?.to_ascii_lowercase())
}

impl Client {
    pub fn new(route: Route, env: &Env, redactor: Redactor) -> Result<Client, Failure> {
        let cannot = |cause: String| {
            let message = format!("cannot set up a connection to {}: {cause}", route.origin());
            Failure::fatal(FailureKind::Runtime, message)
        };
        let http = http(&route, env).map_err(cannot)?;
        let inner = genai::Client::builder().with_reqwest(http).build();
        let inner = inner.map_err(|error| cannot(error.to_string()))?;
        Ok(Client { inner, route, redactor })
    }

    /// Counts the reply's bytes in `heard` as they come, so that they are known if this is dropped.
    pub async fn send(
        &self,
        mut request: ChatRequest,
        settings: &Settings,
        heard: &mut usize,
    ) -> Result<Turn, Fault> {
        if self.route.wire == AdapterKind::Anthropic && settings.cache_key.is_some() {
            mark_for_caching(&mut request);
        }
        let explain = |error, heard| {
            fault::explain(&error, heard, &self.route, &self.redactor, settings.idle_timeout)
        };
        let options = self.options(settings);
        let response = self.inner.exec_chat_stream(self.target(), request, Some(&options)).await;
        let mut stream = response.map_err(|error| explain(error, false))?.stream;
        let mut argument_bytes = 0;
        while let Some(event) = stream.next().await {
            match event.map_err(|error| explain(error, *heard > 0))? {
                ChatStreamEvent::Chunk(chunk) | ChatStreamEvent::ReasoningChunk(chunk) => {
                    *heard += chunk.content.len();
                }
                // Each of these repeats the arguments so far.
                ChatStreamEvent::ToolCallChunk(chunk) => {
                    let so_far = chunk.tool_call.fn_arguments.as_str().map_or(0, str::len);
                    *heard += so_far.checked_sub(argument_bytes).unwrap_or(so_far);
                    argument_bytes = so_far;
                }
                ChatStreamEvent::End(end) => return self.turn(end),
                _ => {}
            }
            if *heard > REPLY_BYTES {
                return Err(fault::broken("the model's reply did not end within 8 MiB"));
            }
        }
        Err(fault::broken(fault::CUT))
    }

    fn turn(&self, end: StreamEnd) -> Result<Turn, Fault> {
        // For these two, genai reports an end whenever the connection closes.
        let has_no_end_mark =
            matches!(self.route.wire, AdapterKind::OpenAIResp | AdapterKind::Gemini);
        if has_no_end_mark && end.captured_stop_reason.is_none() {
            return Err(fault::broken(fault::CUT));
        }
        let mut parts = end.captured_content.unwrap_or_default().into_parts();
        parts.retain(|part| !matches!(part, ContentPart::Text(text) if text.trim().is_empty()));
        // These servers want their reasoning back, where other imitators of OpenAI refuse it.
        if self.route.wire == AdapterKind::DeepSeek {
            parts.extend(end.captured_reasoning_content.clone().map(ContentPart::ReasoningContent));
        }
        Ok(Turn {
            content: MessageContent::from_parts(parts),
            thinking: end.captured_reasoning_content.filter(|text| !text.trim().is_empty()),
            stop: end.captured_stop_reason,
            tokens: end.captured_usage.and_then(tokens),
        })
    }

    fn target(&self) -> ServiceTarget {
        let Route { wire, id, url, key } = &self.route;
        // genai would take the end of an id such as `qwen-max` for an effort, so it is given
        // another name here, and the true one in the request's body.
        let is_ambiguous = ReasoningEffort::from_model_name(id).0.is_some();
        let disguise = if is_ambiguous && *wire != AdapterKind::Gemini { "." } else { "" };
        ServiceTarget {
            endpoint: Endpoint::from_owned(url.as_str()),
            auth: AuthData::from_single(key.as_ref().map_or("none", |key| &key.secret)),
            model: ModelIden::new(*wire, format!("{id}{disguise}")),
        }
    }

    fn options(&self, settings: &Settings) -> ChatOptions {
        let Route { wire, id, .. } = &self.route;
        let mut options = ChatOptions {
            temperature: settings.temperature,
            max_tokens: settings.max_output_tokens,
            reasoning_effort: settings.effort.clone(),
            tool_choice: settings.must_call_tool.then_some(ToolChoice::Required),
            stream_header_timeout: Some(settings.idle_timeout),
            stream_read_timeout: Some(settings.idle_timeout),
            capture_usage: Some(true),
            capture_content: Some(true),
            capture_tool_calls: Some(true),
            capture_reasoning_content: Some(true),
            extra_body: Some(json!({ "model": id })),
            ..ChatOptions::default()
        };
        if matches!(wire, AdapterKind::OpenAI | AdapterKind::OpenAIResp) && id.starts_with("gpt-") {
            options.prompt_cache_key = settings.cache_key.clone();
        }
        match wire {
            // A model that is thinking cannot be made to call a tool.
            AdapterKind::Anthropic | AdapterKind::DeepSeek => options.tool_choice = None,
            AdapterKind::Gemini => {
                options.extra_body = None;
                options.capture_reasoning_content = Some(settings.effort.is_some());
            }
            AdapterKind::OpenAIResp if is_without_reasoning(id) => {
                options.reasoning_effort = None;
                options.capture_reasoning_content = None;
            }
            AdapterKind::OpenAIResp => {
                // genai would also ask for summaries, which only a verified organisation may have.
                let effort = settings.effort.as_ref().and_then(|effort| match effort {
                    ReasoningEffort::Zero => Some("none"),
                    effort => effort.as_keyword(),
                });
                let reasoning = effort.map_or(json!({}), |effort| json!({ "effort": effort }));
                options.extra_body = Some(json!({ "model": id, "reasoning": reasoning }));
                options.temperature = None;
            }
            _ if matches!(settings.effort, Some(ReasoningEffort::XHigh | ReasoningEffort::Max)) => {
                options.reasoning_effort = Some(ReasoningEffort::High);
            }
            _ => {}
        }
        options
    }
}

fn is_without_reasoning(openai_id: &str) -> bool {
    ["gpt-3", "gpt-4", "chat"].iter().any(|part| openai_id.contains(part))
}

/// The system prompt, which other steps share, and the newest message, which the next turn repeats.
fn mark_for_caching(request: &mut ChatRequest) {
    let newest = request.messages.len().saturating_sub(1);
    for index in [0, newest] {
        if let Some(message) = request.messages.get_mut(index) {
            message.options = Some(CacheControl::Ephemeral.into());
        }
    }
}

/// genai counts cached tokens within the prompt's.
fn tokens(usage: Usage) -> Option<Tokens> {
    let count = |count: Option<i32>| count.and_then(|n| u64::try_from(n).ok()).unwrap_or(0);
    let details = usage.prompt_tokens_details.unwrap_or_default();
    let thinking = usage.completion_tokens_details.and_then(|details| details.reasoning_tokens);
    let (cache_read, cache_write) =
        (count(details.cached_tokens), count(details.cache_creation_tokens));
    Some(Tokens {
        input: count(Some(usage.prompt_tokens?)).saturating_sub(cache_read + cache_write),
        output: count(usage.completion_tokens.or(thinking)),
        cache_read,
        cache_write,
    })
}

fn http(route: &Route, env: &Env) -> Result<reqwest::Client, String> {
    // This fails only if the program has already chosen a provider.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds quickly")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = reqwest::Client::builder()
        .user_agent(concat!("lanework/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(Policy::none())
        .no_proxy();
    let builder = match proxy(route, env)? {
        Some(proxy) => builder.proxy(proxy),
        // A plain server must work on a machine that has no certificates.
        None if route.url.scheme() == "http" => builder.tls_certs_only([]),
        None => builder,
    };
    builder.build().map_err(|error| fault::causes(&error))
}

fn proxy(route: &Route, env: &Env) -> Result<Option<Proxy>, String> {
    let either_case = |name: &str| text(env, name).or_else(|| text(env, &name.to_uppercase()));
    let names = [format!("{}_proxy", route.url.scheme()), "all_proxy".to_owned()];
    let Some((name, url)) = names.iter().find_map(|name| Some((name, either_case(name)?))) else {
        return Ok(None);
    };
    let exempt =
        format!("localhost,127.0.0.0/8,::1,{}", either_case("no_proxy").unwrap_or_default());
    let proxy = Proxy::all(url).map_err(|_| format!("{} is not a URL", name.to_uppercase()))?;
    Ok(Some(proxy.no_proxy(NoProxy::from_string(&exempt))))
}
