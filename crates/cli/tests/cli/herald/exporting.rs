//! The standard variables, and collectors that misbehave.

use lanework_testkit::{json, wait_for};

use super::collector::{ENDPOINT, collect};
use super::server::{HANG, OK, Server};
use super::{ASKING, ONE_AGENT, flow};

const PROTOCOL: &str = "OTEL_EXPORTER_OTLP_PROTOCOL";
const GRPC_PATH: &str = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
const WARNING: &str = "the trace is not reaching the collector at 127.0.0.1:";
const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";

fn speaking(protocol: &str, answer: &str) -> Server {
    if protocol == "grpc" { Server::grpc(&[answer]) } else { Server::http(&[answer]) }
}

#[test]
fn each_protocol_carries_the_trace_with_its_headers_and_resource() {
    let mut w = flow(ONE_AGENT, "spend 0.25");
    w.set("OTEL_EXPORTER_OTLP_HEADERS", "authorization=Bearer%20abc,x-team=a");
    w.set("OTEL_SERVICE_NAME", "nightly");
    w.set("OTEL_RESOURCE_ATTRIBUTES", "team=core");
    for (protocol, path, content_type, encoding) in [
        ("http/protobuf", "/v1/traces", "application/x-protobuf", "content-encoding"),
        ("http/json", "/v1/traces", "application/json", "content-encoding"),
        ("grpc", GRPC_PATH, "application/grpc", "grpc-encoding"),
    ] {
        for compression in ["none", "gzip"] {
            let collector = speaking(protocol, OK);
            let run = w.start("").env(ENDPOINT, &collector.url).env(PROTOCOL, protocol);
            run.env("OTEL_EXPORTER_OTLP_COMPRESSION", compression).exits(0).never_says("collector");
            let (request, spans) = (collector.requests().remove(0), collector.spans());
            let header = |name| request.headers.get(name).map_or("none", String::as_str);
            let seen =
                [&request.path, header("content-type"), header(encoding), header("authorization")];
            assert_eq!(seen, [path, content_type, compression, "Bearer abc"]);
            let resource = &spans.root().resource;
            assert_eq!([&resource["service.name"], &resource["team"]], ["nightly", "core"]);
            spans
                .only("invoke_agent a")
                .has(json!({"lanework.cost_usd": 0.25, "lanework.attempt": 1}));
        }
    }
}

#[test]
fn the_endpoint_for_traces_wins_and_is_taken_as_written() {
    let mut w = flow(ONE_AGENT, "");
    let collector = collect(&mut w);
    w.start("").env(ENDPOINT, format!("{}/otlp/", collector.url)).exits(0);
    w.start("")
        .env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("{}/own", collector.url))
        .exits(0);
    let mut paths = Vec::from_iter(collector.requests().into_iter().map(|it| it.path));
    paths.dedup();
    assert_eq!(paths, ["/otlp/v1/traces", "/own"]);
}

#[test]
fn nothing_is_sent_when_it_is_off_unsampled_or_misspelt() {
    let mut w = flow(ONE_AGENT, "");
    let collector = collect(&mut w);
    for (name, value) in
        [(ENDPOINT, ""), ("OTEL_SDK_DISABLED", "TRUE"), ("OTEL_TRACES_EXPORTER", "none")]
    {
        w.start("").env(name, value).exits(0).never_says("trace");
        assert!(!w.status().directory.has(".lanework/sent"), "{name}");
    }
    w.start("")
        .env("OTEL_TRACES_SAMPLER", "traceidratio")
        .env("OTEL_TRACES_SAMPLER_ARG", "0")
        .exits(0);
    w.start("").env("TRACEPARENT", format!("00-{TRACE}-{CALLER}-00")).exits(0);
    w.start("").env(PROTOCOL, "udp").exits(0).says("OTLP_PROTOCOL is not http/protobuf");
    w.start("").env(ENDPOINT, "s3cret").exits(0).says("ENDPOINT is not a URL").never_says("s3cret");
    assert!(collector.requests().is_empty());
}

#[test]
fn a_run_stays_in_the_trace_that_it_was_started_from() {
    let mut w = flow(ASKING, "");
    let collector = collect(&mut w);
    w.start("").env("TRACEPARENT", format!("00-{TRACE}-{CALLER}-01")).exits(3);
    w.lanework("answer ship land").exits(0);
    w.lanework("resume").exits(0);
    let spans = collector.spans();
    assert_eq!((&*spans.root().trace, &*spans.root().parent), (TRACE, CALLER));
    spans.only("invoke_agent b");
}

#[test]
fn a_hanging_collector_costs_one_warning_and_a_later_session_sends_it_all() {
    for protocol in ["http/protobuf", "grpc"] {
        let (mut w, hanging, mended) =
            (flow(ONE_AGENT, ""), speaking(protocol, HANG), speaking(protocol, OK));
        w.set(PROTOCOL, protocol);
        let run = w.start("").env(ENDPOINT, &hanging.url).env("OTEL_EXPORTER_OTLP_TIMEOUT", "300");
        assert_eq!(run.exits(0).stderr.matches(WARNING).count(), 1);
        w.lanework("resume").env(ENDPOINT, &mended.url).exits(0).never_says(WARNING);
        assert_eq!(mended.spans().0.len(), 3);
    }
}

#[test]
fn spans_go_out_during_a_run_in_bounded_batches_and_outlast_an_outage() {
    let many = "steps:
  - { id: many, loop: 300, steps: [{ id: skip, if: 'false', run: 'true' }] }
  - { id: a, agent: Work. }";
    let mut w = flow(many, "await go");
    let collector = collect(&mut w);
    collector.answer(&["401 Unauthorized"]);
    let running = w.start("").env("OTEL_BSP_SCHEDULE_DELAY", "20").spawn();
    collector.wait_for(3);
    w.wait_for_calls(1);
    collector.answer(&[OK]);
    wait_for("the loop's span", || !collector.spans().named("step many").is_empty());
    assert!(collector.requests().iter().filter(|it| it.is_taken).count() >= 3);
    w.out.write("go", "");
    assert_eq!(running.exits(0).stderr.matches(WARNING).count(), 1);
    let spans = collector.spans();
    assert_eq!((&*spans.root().parent, spans.named("step skip").len()), ("", 300));
}

#[test]
fn a_batch_that_is_refused_as_such_does_not_hold_up_the_next() {
    let mut w = flow(ASKING, "");
    let collector = collect(&mut w);
    w.set("OTEL_BSP_SCHEDULE_DELAY", "600000");
    collector.answer(&["413 Content Too Large", OK]);
    w.start("").exits(3).says(WARNING).says("413");
    w.lanework("resume").exits(3).never_says(WARNING);
    let spans = collector.spans();
    assert_eq!((spans.named("step a").len(), spans.named("step ship").len()), (0, 1));
}
