//! The standard variables. The exporter and the SDK read the rest of them by themselves.

use std::time::Duration;

use lanework_runtime::Surroundings;
use opentelemetry_otlp::Protocol;
use reqwest::Url;

use crate::http;

pub(super) struct Settings {
    pub(super) endpoint: Url,
    pub(super) protocol: Protocol,
    pub(super) timeout: Duration,
    /// How long spans gather before they are sent.
    pub(super) delay: Duration,
    pub(super) captures_content: bool,
    pub(super) is_service_named: bool,
    /// `TRACEPARENT` and `TRACESTATE`, a line each.
    pub(super) caller: String,
}

impl Settings {
    /// `None` unless an endpoint is named: the standard's default of localhost is not taken.
    pub(super) fn of(around: &Surroundings) -> Result<Option<Settings>, String> {
        let text = |name: &str| Some(around.var(name)?.to_str()?.trim().to_owned());
        let word = |name: &str| text(name).map(|it| it.to_ascii_lowercase());
        let otlp = |ending: &str| {
            let names = ["TRACES_", ""].map(|it| format!("OTEL_EXPORTER_OTLP_{it}{ending}"));
            names.into_iter().find_map(|name| Some((text(&name)?, name)))
        };
        let is_off = word("OTEL_SDK_DISABLED").is_some_and(|it| it == "true")
            || word("OTEL_TRACES_EXPORTER")
                .is_some_and(|list| !list.split(',').any(|it| it.trim() == "otlp"));
        let Some((mut address, place)) = otlp("ENDPOINT").filter(|_| !is_off) else {
            return Ok(None);
        };
        let protocol = match otlp("PROTOCOL") {
            None => Protocol::HttpBinary,
            Some((protocol, place)) => match protocol.to_ascii_lowercase().as_str() {
                "http/protobuf" => Protocol::HttpBinary,
                "http/json" => Protocol::HttpJson,
                "grpc" => Protocol::Grpc,
                _ => return Err(format!("{place} is not http/protobuf, http/json or grpc")),
            },
        };
        if protocol == Protocol::Grpc && !address.contains("://") {
            let is_plain = otlp("INSECURE").is_some_and(|(it, _)| it.eq_ignore_ascii_case("true"));
            address.insert_str(0, if is_plain { "http://" } else { "https://" });
        }
        let mut endpoint = http::web_address(&address)
            .ok_or_else(|| format!("{place} is not a URL such as https://host:4318"))?;
        if protocol != Protocol::Grpc && !place.contains("TRACES") {
            endpoint.set_path(&format!("{}/v1/traces", endpoint.path().trim_end_matches('/')));
        }
        let milliseconds = |text: Option<String>, usual| {
            let given = text.and_then(|it| it.parse::<u32>().ok()).filter(|&it| it > 0);
            Duration::from_millis(given.unwrap_or(usual).into())
        };
        let capture = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
        Ok(Some(Settings {
            endpoint,
            protocol,
            timeout: milliseconds(otlp("TIMEOUT").map(|(it, _)| it), 10_000),
            delay: milliseconds(text("OTEL_BSP_SCHEDULE_DELAY"), 5_000),
            captures_content: matches!(
                capture.as_deref(),
                Some("true" | "span_only" | "span_and_event")
            ),
            is_service_named: text("OTEL_SERVICE_NAME").is_some()
                || text("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|list| {
                    list.split(',')
                        .any(|it| it.split('=').next().map(str::trim) == Some("service.name"))
                }),
            caller: ["TRACEPARENT", "TRACESTATE"].map(|it| text(it).unwrap_or_default()).join("\n"),
        }))
    }
}
