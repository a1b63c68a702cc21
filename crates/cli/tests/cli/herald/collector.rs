//! The spans that a server has taken.

use std::collections::BTreeSet;
use std::io::Read;

use lanework_testkit::{Value, World, json};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use prost::Message;

use super::server::{OK, Request, Server};

pub const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

#[derive(Debug)]
pub struct Span {
    pub trace: String,
    pub id: String,
    pub parent: String,
    pub name: String,
    pub times: (u64, u64),
    /// The message of an error status.
    pub error: Option<String>,
    pub attributes: Value,
    pub resource: Value,
}

#[derive(Debug)]
pub struct Spans(pub Vec<Span>);

/// A collector that all of the world's runs send to.
pub fn collect(w: &mut World) -> Server {
    let server = Server::http(&[OK]);
    w.set(ENDPOINT, &server.url);
    server
}

impl Server {
    pub fn spans(&self) -> Spans {
        let (requests, mut spans) = (self.requests(), Vec::new());
        let taken = requests.iter().filter(|it| it.is_taken);
        for group in taken.flat_map(|it| decode(it).resource_spans) {
            let resource = object(&group.resource.unwrap().attributes);
            spans.extend(group.scope_spans.into_iter().flat_map(|it| it.spans).map(|span| Span {
                trace: hex(&span.trace_id),
                id: hex(&span.span_id),
                parent: hex(&span.parent_span_id),
                times: (span.start_time_unix_nano, span.end_time_unix_nano),
                error: span.status.filter(|it| it.code == 2).map(|it| it.message),
                attributes: object(&span.attributes),
                resource: resource.clone(),
                name: span.name,
            }));
        }
        Spans(spans)
    }
}

impl Spans {
    pub fn named(&self, name: &str) -> Vec<&Span> {
        self.0.iter().filter(|span| span.name == name).collect()
    }

    #[track_caller]
    pub fn only(&self, name: &str) -> &Span {
        let [span] = self.named(name)[..] else { panic!("not one {name} in {self:#?}") };
        span
    }

    /// The names from the root down to `span`.
    pub fn path(&self, span: &Span) -> String {
        match self.0.iter().find(|it| it.id == span.parent) {
            Some(parent) => format!("{} > {}", self.path(parent), span.name),
            None => span.name.clone(),
        }
    }

    pub fn sum(&self, attribute: &str) -> f64 {
        self.0.iter().filter_map(|span| span.attributes[attribute].as_f64()).sum()
    }

    /// Asserts one trace, one root, no id twice, and each span but a session's within its parent.
    #[track_caller]
    pub fn root(&self) -> &Span {
        let distinct = |of: fn(&Span) -> &String| BTreeSet::from_iter(self.0.iter().map(of)).len();
        assert_eq!(
            (distinct(|it| &it.trace), distinct(|it| &it.id)),
            (1, self.0.len()),
            "{self:#?}"
        );
        let mut roots = Vec::new();
        for span in &self.0 {
            match self.0.iter().find(|it| it.id == span.parent) {
                None => roots.push(span),
                Some(_) if span.name.starts_with("invoke_workflow") => {}
                Some(parent) => assert!(
                    parent.times.0 <= span.times.0 && span.times.1 <= parent.times.1,
                    "{span:#?} is outside {parent:#?}"
                ),
            }
        }
        assert_eq!(roots.len(), 1, "{roots:#?}");
        roots[0]
    }
}

impl Span {
    #[track_caller]
    pub fn has(&self, expected: Value) -> &Span {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&self.attributes[key], value, "{key} of {self:#?}");
        }
        self
    }
}

fn decode(request: &Request) -> ExportTraceServiceRequest {
    let kind = request.headers["content-type"].as_str();
    let (is_compressed, mut body) = match kind {
        "application/grpc" => (request.body[0] == 1, &request.body[5..]),
        _ => (request.headers.contains_key("content-encoding"), &request.body[..]),
    };
    let mut plain = Vec::new();
    if is_compressed {
        flate2::read::GzDecoder::new(body).read_to_end(&mut plain).unwrap();
        body = &plain;
    }
    match kind {
        "application/json" => serde_json::from_slice(body).unwrap(),
        _ => ExportTraceServiceRequest::decode(body).unwrap(),
    }
}

fn object(attributes: &[KeyValue]) -> Value {
    attributes.iter().map(|it| (it.key.clone(), value(it.value.as_ref().unwrap()))).collect()
}

fn value(any: &AnyValue) -> Value {
    match any.value.as_ref().unwrap() {
        any_value::Value::StringValue(it) => json!(it),
        any_value::Value::BoolValue(it) => json!(it),
        any_value::Value::IntValue(it) => json!(it),
        any_value::Value::DoubleValue(it) => json!(it),
        any_value::Value::ArrayValue(list) => list.values.iter().map(value).collect(),
        other => panic!("unexpected {other:?}"),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
