//! A run's trace: its ids, which are derived so that every session arrives at the same ones.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{
    SpanContext, SpanId, SpanKind, Status, TraceContextExt, TraceFlags, TraceId,
};
use opentelemetry::{Context, InstrumentationScope, KeyValue, Value};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{Config, SamplingDecision, SpanData};

pub(super) struct Trace {
    pub(super) run: String,
    is_rehearsal: bool,
    id: TraceId,
    /// Invalid, unless the run was started from inside a trace.
    caller: Context,
}

/// One that has begun.
pub(super) struct Span {
    pub(super) id: SpanId,
    /// With none, it is the root, or else under the caller.
    pub(super) parent: Option<SpanId>,
    pub(super) name: String,
    pub(super) kind: SpanKind,
    pub(super) start_ms: i64,
    attributes: Vec<KeyValue>,
    status: Status,
}

impl Trace {
    /// `caller` is as [`Settings`](super::settings::Settings) has it.
    pub(super) fn new(run: &str, is_rehearsal: bool, caller: &str) -> Trace {
        let names = ["traceparent", "tracestate"].map(String::from);
        let carrier: HashMap<_, _> =
            names.into_iter().zip(caller.lines().map(String::from)).collect();
        let caller = TraceContextPropagator::new().extract_with_context(&Context::new(), &carrier);
        let id = match caller.span().span_context() {
            outer if outer.is_valid() => outer.trace_id(),
            _ => TraceId::from_bytes(digest(run)),
        };
        Trace { run: run.into(), is_rehearsal, id, caller }
    }

    /// By `OTEL_TRACES_SAMPLER`. A run is kept or dropped whole.
    pub(super) fn is_sampled(&self) -> bool {
        let (sampler, kind) = (Config::default().sampler, SpanKind::Internal);
        let result = sampler.should_sample(Some(&self.caller), self.id, "", &kind, &[], &[]);
        result.decision == SamplingDecision::RecordAndSample
    }

    /// `origin` names the record that it begins with, and tells it from others that do too.
    pub(super) fn begin(
        &self,
        origin: (u64, u32),
        parent: Option<SpanId>,
        name: String,
        start_ms: i64,
    ) -> Span {
        let id = SpanId::from_bytes(digest(&format!("{}/{}/{}", self.run, origin.0, origin.1)));
        let mut attributes = vec![KeyValue::new("lanework.run.id", self.run.clone())];
        attributes.extend(self.is_rehearsal.then(|| KeyValue::new("lanework.rehearsed", true)));
        let (kind, status) = (SpanKind::Internal, Status::Unset);
        Span { id, parent, name, kind, start_ms, attributes, status }
    }

    pub(super) fn end(&self, span: Span, end_ms: i64) -> SpanData {
        let time =
            |ms: i64| SystemTime::UNIX_EPOCH + Duration::from_millis(ms.max(0).cast_unsigned());
        let caller = self.caller.span();
        let caller = caller.span_context();
        let state = caller.trace_state().clone();
        SpanData {
            span_context: SpanContext::new(self.id, span.id, TraceFlags::SAMPLED, false, state),
            parent_span_id: span.parent.unwrap_or(caller.span_id()),
            parent_span_is_remote: span.parent.is_none() && caller.is_valid(),
            span_kind: span.kind,
            name: span.name.into(),
            start_time: time(span.start_ms),
            // The wall clock can be put back.
            end_time: time(end_ms.max(span.start_ms)),
            attributes: span.attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: span.status,
            instrumentation_scope: InstrumentationScope::builder("lanework")
                .with_version(env!("CARGO_PKG_VERSION"))
                .build(),
        }
    }
}

impl Span {
    pub(super) fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.attributes.retain(|it| it.key.as_str() != key);
        self.attributes.push(KeyValue::new(key, value));
    }

    pub(super) fn text(&mut self, key: &'static str, value: &str) {
        self.set(key, value.to_owned());
    }

    pub(super) fn count(&mut self, key: &'static str, value: u64) {
        self.set(key, i64::try_from(value).unwrap_or(i64::MAX));
    }

    pub(super) fn outcome(&mut self, word: &str) {
        self.text("lanework.outcome", word);
    }

    pub(super) fn fail(&mut self, error_type: &str, description: String) {
        self.outcome("failed");
        self.text("error.type", error_type);
        self.status = Status::error(description);
    }
}

fn digest<const BYTES: usize>(text: &str) -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    blake3::Hasher::new().update(text.as_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}
