//! The address, the port and the browser.

use std::net::TcpListener;

use lanework_testkit::{json, wait_for};

use super::client::Ui;
use super::waiting;
use crate::world;

#[test]
fn it_opens_on_the_newest_run_here_or_on_the_list() {
    let empty = world();
    let ui = Ui::start(&empty);
    assert!(ui.host.starts_with("127.0.0.1:"));
    assert_eq!(ui.process.stdout(), format!("http://{}/#token={}\n", ui.host, ui.token));
    assert_eq!(ui.get("/api/runs")["runs"], json!([]));
    empty.lanework("ui --no-open --run 1999").exits(1).says("there is no run `1999`");

    let w = waiting();
    assert!(Ui::start(&w).process.stdout().ends_with(&format!("&run={}\n", w.status().run)));
}

#[test]
fn a_port_that_is_taken_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    world()
        .lanework(&format!("ui --port {port}"))
        .exits(1)
        .says(&format!("127.0.0.1:{port}"))
        .says("--port");
}

#[test]
fn the_browser_is_given_an_address_that_works_once() {
    let w = world();
    w.stub(r#"echo "$1" > "$OUT/part"; mv "$OUT/part" "$OUT/url""#);
    let ui = Ui::of(w.lanework("ui").env("BROWSER", "stub").env("LANEWORK_STEP", "browser"));
    wait_for("the browser", || w.out.has("url"));
    let url = w.out.read("url");
    assert!(!url.contains(&ui.token), "{url}");
    let visit = |path: &str| {
        let reply = ui.send(&format!("GET {path}"), &[("Authorization", "")], "").is(303);
        reply.header("location").unwrap().to_owned()
    };
    let path = url.trim().strip_prefix(&format!("http://{}", ui.host)).unwrap();
    assert_eq!(visit("/open/guess"), "/");
    assert_eq!(visit(path), format!("/#token={}", ui.token));
    assert_eq!(visit(path), "/");
}
