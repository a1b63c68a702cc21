//! Who is let in.

use lanework_testkit::{assert_has, assert_lacks, json};

use super::client::Ui;
use super::waiting;

const ANSWER: &str = r#"{"question": "ship", "answer": "land"}"#;

#[test]
fn every_route_needs_the_token() {
    let w = waiting();
    let (ui, other, run) = (Ui::start(&w), Ui::start(&w), w.status().run);
    let document = ui.get("/api/openapi.json");
    let mut lines = vec!["GET /api/openapi.json".to_owned(), "GET /api/nothing".to_owned()];
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.replace("{run}", &run).replace(['{', '}'], "");
        lines.extend(
            methods.as_object().unwrap().keys().map(|it| format!("{} {path}", it.to_uppercase())),
        );
    }
    assert!(lines.len() > 15, "{lines:?}");
    let wrong = [
        "",
        "Bearer",
        &ui.token,
        &format!("Bearer {}", other.token),
        &format!("Bearer {}", &ui.token[..8]),
    ];
    for line in &lines {
        for given in wrong {
            let body = if line.starts_with("POST") { ANSWER } else { "" };
            let refused = ui.send(line, &[("Authorization", given)], body).is(401);
            assert_eq!(refused.header("www-authenticate"), Some("Bearer"));
        }
    }
    ui.send(&format!("GET /api/runs?token={}", ui.token), &[("Authorization", "")], "").is(401);
    assert_eq!(w.status().asking(), ["ship"]);
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let w = waiting();
    let ui = Ui::start(&w);
    let answer = format!("POST /api/runs/{}/answers", w.status().run);
    for host in [
        "",
        "elsewhere.example",
        "127.0.0.1.elsewhere.example",
        "localhost.example:80",
        "a@localhost",
    ] {
        ui.send(&answer, &[("Host", host)], ANSWER).is(421);
        ui.send("GET /", &[("Host", host)], "").is(421);
    }
    for origin in
        ["null", "http://elsewhere.example", "http://127.0.0.1:1", &format!("https://{}", ui.host)]
    {
        let refused = ui.send(&answer, &[("Origin", origin)], ANSWER).is(403);
        assert_eq!(refused.header("access-control-allow-origin"), None);
    }
    assert_eq!(w.status().asking(), ["ship"]);

    // As a browser asks through a tunnel.
    let tunnel = [("Host", "localhost:8080"), ("Origin", "http://localhost:8080")];
    assert_eq!(
        ui.send(&answer, &tunnel, ANSWER).is(200).json(),
        json!({"answer": "land", "live": false})
    );
}

#[test]
fn the_page_needs_no_token_and_every_response_has_the_policy() {
    let w = waiting();
    let ui = Ui::start(&w);
    for (path, status) in [("/", 200), ("/app.js", 200), ("/app.css", 200), ("/api/runs", 401)] {
        let reply = ui.send(&format!("GET {path}"), &[("Authorization", "")], "").is(status);
        let policy = reply.header("content-security-policy").unwrap();
        assert_has(policy, &["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"]);
        assert_lacks(policy, &["unsafe", "*", "http"]);
        assert_eq!(reply.header("x-content-type-options"), Some("nosniff"));
        assert_lacks(&reply.body, &[&ui.token, &w.status().run]);
    }
}

#[test]
fn bad_requests_are_told_what_is_wrong() {
    let w = waiting();
    let ui = Ui::start(&w);
    let run = format!("/api/runs/{}", w.status().run);
    w.root.write("secret.log", "not the run's");
    for (line, body, status, words) in [
        ("GET /api/runs/1999".to_owned(), "", 404, "there is no run `1999`"),
        (format!("GET {run}/nothing"), "", 404, "there is no GET"),
        (format!("GET {run}/answers"), "", 405, "there is no GET"),
        (format!("GET {run}/steps/first"), "", 400, "first"),
        (format!("GET {run}/steps/4000000000"), "", 404, "no such step"),
        (format!("GET {run}/steps/4000000000/transcript"), "", 404, "no such step"),
        (format!("GET {run}/steps/4000000000/diff"), "", 404, "no such step"),
        (format!("GET {run}/graph?node=99"), "", 404, "no such node"),
        (format!("GET {run}/tasks/TASK-1"), "", 404, "no such task"),
        (format!("GET {run}/logs/..%2F..%2F..%2F..%2F..%2Fsecret.log"), "", 404, "no such log"),
        (format!("GET {run}/log?wieght=progress"), "", 400, "wieght"),
        (
            format!("POST {run}/answers"),
            r#"{"question": "ship", "answer": "land", "asked_at": 1}"#,
            409,
            "asked anew",
        ),
        (
            format!("POST {run}/control"),
            r#"{"action": "resume", "max_cost_usd": 0.1}"#,
            409,
            "has spent $0.25",
        ),
        (format!("GET {run}/log?limit=-1"), "", 400, "limit"),
        (format!("GET {run}/events?weight=heavy"), "", 400, "heavy"),
        (format!("POST {run}/answers"), "{", 400, "JSON"),
        (format!("POST {run}/answers"), r#"{"question": "ship"}"#, 400, "missing field `answer`"),
        (format!("POST {run}/control"), r#"{"action": "explode"}"#, 400, "expected one of"),
        (
            format!("POST {run}/control"),
            r#"{"action": "resume", "max_cost": 5}"#,
            400,
            "max_cost_usd",
        ),
    ] {
        let problem = ui.send(&line, &[], body).is(status).says(words).json();
        assert!(problem["error"].is_string() && problem["fix"].is_string(), "{line}: {problem}");
    }
}
