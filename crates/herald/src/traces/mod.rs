//! Traces, over OTLP.

mod describe;
mod settings;
mod spans;
mod trace;

use std::fs;
use std::ops::ControlFlow::{Break, Continue};
use std::time::Duration;

use lanework_runtime::{RunDir, Surroundings, write_atomically};
use opentelemetry::KeyValue;
use opentelemetry_otlp::tonic_types::transport::ClientTlsConfig;
use opentelemetry_otlp::{
    Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig,
};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkError;
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};

use self::describe::Content;
use self::settings::Settings;
use self::spans::Spans;
use crate::outlet::{Deadline, Planned, Tail, Work, brief};
use crate::{Warn, http};

/// No more of the journal is read while so many spans wait.
const BATCH: usize = 256;
/// The longest wait before a collector that is down is tried again.
const MAX_BACKOFF: Duration = Duration::from_secs(60);

pub(crate) fn plan(around: &Surroundings, warn: &Warn) -> Option<Planned> {
    let refused = |problem| warn(format!("no trace is sent, because {problem}"));
    let settings = Settings::of(around).map_err(refused).ok()??;
    let work = Box::new(|tail, deadline| -> Work { Box::pin(serve(settings, tail, deadline)) });
    // Or else later sessions would be under a root that was never sent.
    Some(Planned { name: "traces", backfills: true, work })
}

async fn serve(settings: Settings, mut tail: Tail, deadline: Deadline) {
    let (host, warn, mut has_warned) = (http::host(&settings.endpoint), tail.warn.clone(), false);
    let mut complain = |why: String| {
        if !std::mem::replace(&mut has_warned, true) {
            warn(format!("the trace is not reaching the collector at {host}: {}", brief(why)));
        }
    };
    let followed = deadline.bound(settings.timeout, follow(&settings, &mut tail, &mut complain));
    followed.await.unwrap_or(Err("it did not answer in time".into())).unwrap_or_else(complain);
}

async fn follow(
    settings: &Settings,
    tail: &mut Tail,
    complain: &mut impl FnMut(String),
) -> Result<(), String> {
    tail.cursor.take_over().await;
    let caller = first_caller(&tail.dir, &settings.caller);
    let mut spans = Spans::new(tail.dir.clone(), caller, Content(settings.captures_content));
    let (exporter, mut wait) = (exporter(settings)?, settings.delay);
    loop {
        let is_last = tail.pause(wait).await.is_some();
        match catch_up(tail, &mut spans, &exporter, settings.timeout, complain).await {
            sent if is_last => return sent,
            Ok(()) => wait = settings.delay,
            Err(why) => {
                complain(why);
                wait = (wait * 2).min(MAX_BACKOFF).max(settings.delay);
            }
        }
    }
}

/// Sends every span that has ended. After an error, those in hand are kept for the next try.
async fn catch_up(
    tail: &mut Tail,
    spans: &mut Spans,
    exporter: &SpanExporter,
    timeout: Duration,
    complain: &mut impl FnMut(String),
) -> Result<(), String> {
    let sent = tail.cursor.sent();
    loop {
        if spans.ended.len() < BATCH {
            let read = tail.read(|record, state| {
                spans.note(record, state);
                if record.seq <= sent {
                    spans.ended.clear();
                }
                if spans.ended.len() < BATCH { Continue(()) } else { Break(()) }
            });
            read.await.map_err(brief)?;
        }
        let has_more = spans.ended.len() >= BATCH;
        match export(exporter, &spans.ended, timeout).await {
            Err(why) if is_about_the_batch(&why) => complain(why),
            result => result?,
        }
        spans.ended.clear();
        tail.cursor.advance(tail.position());
        if !has_more {
            return Ok(());
        }
    }
}

async fn export(to: &SpanExporter, spans: &[SpanData], timeout: Duration) -> Result<(), String> {
    if spans.is_empty() {
        return Ok(());
    }
    match tokio::time::timeout(timeout, to.export(spans.to_vec())).await {
        Ok(Ok(())) => Ok(()),
        Ok(Err(OTelSdkError::InternalFailure(why))) => Err(why),
        Ok(Err(error)) => Err(error.to_string()),
        Err(_) => Err("it did not answer in time".into()),
    }
}

/// Such a batch would hold up all the rest for good. The exporter gives its errors only as text.
fn is_about_the_batch(why: &str) -> bool {
    ["code: 400", "code: 413", "code: InvalidArgument"].iter().any(|it| why.contains(it))
}

/// The trace that the run was first part of, which it stays in however it is resumed.
fn first_caller(dir: &RunDir, present: &str) -> String {
    let file = dir.sent("traceparent");
    fs::read_to_string(&file).unwrap_or_else(|_| {
        // Without it, a later session begins a trace of its own.
        let _ = write_atomically(&file, present.as_bytes());
        present.to_owned()
    })
}

fn exporter(settings: &Settings) -> Result<SpanExporter, String> {
    let Settings { endpoint, protocol, timeout, .. } = settings;
    let built = if *protocol == Protocol::Grpc {
        let mut builder = SpanExporter::builder().with_tonic();
        if endpoint.scheme() == "https" {
            http::choose_cryptography();
            builder = builder.with_tls_config(ClientTlsConfig::new().with_enabled_roots());
        }
        builder.with_endpoint(endpoint.as_str()).with_timeout(*timeout).build()
    } else {
        let builder = SpanExporter::builder().with_http().with_protocol(*protocol);
        let builder = builder.with_http_client(http::client(endpoint, *timeout)?);
        builder.with_endpoint(endpoint.as_str()).with_timeout(*timeout).build()
    };
    let mut exporter = built
        .map_err(|error| error.to_string().replace(endpoint.as_str(), &http::host(endpoint)))?;
    let ours = [("service.name", "lanework"), ("service.version", env!("CARGO_PKG_VERSION"))];
    let ours = ours.map(|(key, value)| KeyValue::new(key, value));
    let ours = ours.into_iter().filter(|_| !settings.is_service_named);
    exporter.set_resource(&Resource::builder().with_attributes(ours).build());
    Ok(exporter)
}
