//! How notices get out, and who may not learn or choose where to.

use std::os::unix::fs::PermissionsExt;

use lanework_testkit::{Signal, assert_has, assert_lacks, json, wait_for};

use super::collector::{ENDPOINT, collect};
use super::server::{HANG, OK, Server};
use super::{ASKING, KEEP, ONE_AGENT, board, flow, kinds, told};
use crate::{plain, run_count};

#[test]
fn a_webhook_gets_what_the_command_does_and_its_url_stays_out_of_the_run() {
    let (w, server) = (flow(ASKING, ""), Server::http(&[OK]));
    let first =
        w.start(&format!("--webhook {}/hooks/s3cret --notify", server.url)).arg(KEEP).exits(3);
    first.never_says("s3cret").says("and the webhook at 127.0.0.1:");
    w.lanework("answer ship land").exits(0);
    w.lanework("resume").exits(0).never_says("s3cret");
    assert_eq!((server.notices(), kinds(&told(&w))), (told(&w), vec!["question", "done"]));
    let request = &server.requests()[0];
    assert_eq!(
        (&*request.path, &*request.headers["content-type"]),
        ("/hooks/s3cret", "application/json")
    );

    let file = format!("recipients/{}", w.status().run);
    assert_eq!(w.state.path(&file).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(w.state.files_with("s3cret"), [file]);
    std::fs::remove_dir_all(w.status().directory.0).unwrap();
    w.start("--notify true").exits(3);
    assert!(w.state.files_with("s3cret").is_empty());
}

#[test]
fn the_variables_reach_a_detached_run_but_no_agent_gate_or_file() {
    let (mut w, server) =
        (board(1, "worker() { env > $OUT/agent; build; }", "env > $OUT/gate"), Server::http(&[OK]));
    w.set("LANEWORK_WEBHOOK", format!("{}/s3cret", server.url));
    w.set("LANEWORK_NOTIFY", format!("{KEEP} # s3cret"));
    w.work("--detach").exits(0);
    wait_for("the end", || told(&w).len() == 1 && server.requests().len() == 1);
    w.assert_nothing_survives();
    for seen in ["agent", "gate"].map(|name| w.out.read(name)) {
        assert_has(&seen, &["LANEWORK_HOME"]);
        assert_lacks(&seen, &["s3cret"]);
    }
    assert!(w.state.files_with("s3cret").is_empty());
}

#[test]
fn an_empty_flag_silences_a_run_for_good_and_a_fork_inherits_nothing() {
    let w = flow(ASKING, "");
    w.start("--notify=").env("LANEWORK_NOTIFY", KEEP).exits(3).never_says("notices go");
    w.lanework("answer ship land").exits(0);
    w.lanework("resume").env("LANEWORK_NOTIFY", KEEP).exits(0);
    assert!(told(&w).is_empty());
    w.lanework("fork --at a --notify").arg(KEEP).exits(3);
    w.lanework("fork --at a").exits(3);
    assert_eq!(kinds(&told(&w)), ["question"]);
}

#[test]
fn bad_settings_are_refused_before_there_is_a_run() {
    let w = flow(ONE_AGENT, "");
    for url in ["hooks/s3cret", "ftp://127.0.0.1/s3cret", "http://", "http://127.0.0.1:x/s3cret"] {
        let refused = w.start("--webhook").arg(url).exits(1);
        refused.says("--webhook is not an http or https URL").says("fix:").never_says("s3cret");
    }
    w.start("--detach").env("LANEWORK_WEBHOOK", "s3cret").exits(1).says("LANEWORK_WEBHOOK is not");
    w.start("").env("LANEWORK_NOTIFY_TIMEOUT", "0").exits(1).says("from 1 to 3600");
    assert_eq!(run_count(&w), 0);
}

#[test]
fn a_busy_server_is_tried_again_and_one_that_refuses_or_redirects_is_not() {
    let elsewhere = Server::http(&[OK]);
    let moved = format!("307 Temporary Redirect\r\nlocation: {}", elsewhere.url);
    for (answers, tries, warning) in [
        (&["429 Too Many Requests\r\nretry-after: 1", "503 Busy", OK][..], 3, None),
        (&["500 Broken"], 3, Some("answered 500")),
        (&["404 Not Found"], 1, Some("answered 404")),
        (&[&moved], 1, Some("no redirect is followed")),
    ] {
        let (w, server) = (flow(ONE_AGENT, ""), Server::http(answers));
        let ran = w.start(&format!("--webhook {}/s3cret", server.url)).exits(0);
        match warning {
            Some(warning) => ran.says("did not reach the webhook at 127.0.0.1:").says(warning),
            None => ran.never_says("did not reach"),
        };
        ran.never_says("s3cret");
        w.lanework("resume").exits(0);
        assert_eq!(server.notices(), vec![server.notices().remove(0); tries]);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_command_that_fails_is_tried_three_times_and_named() {
    let w = flow(ONE_AGENT, "");
    let command = format!(r"{KEEP}; setsid sleep 300 & printf 'No \033[2J route\n' >&2; exit 7");
    w.start("--notify").arg(command).exits(0).says("exit code 7: No ␛[2J route");
    assert_eq!(kinds(&told(&w)), ["done"; 3]);
    assert!(w.survivors().is_empty());
}

#[test]
fn what_hangs_is_given_up_on_and_nothing_is_left() {
    let (w, server) = (flow(ONE_AGENT, ""), Server::http(&[HANG]));
    let running = w.start(&format!("--webhook {} --notify", server.url)).arg("setsid sleep 300");
    let ran = running.env("LANEWORK_NOTIFY_TIMEOUT", "1").exits(0);
    assert_has(&ran.stderr, &["the notify command", "the webhook at"]);
    w.assert_nothing_survives();
}

#[test]
fn a_hanging_server_holds_up_neither_the_run_nor_its_lock_nor_ctrl_c() {
    let (mut w, server) = (flow(ASKING, ""), Server::http(&[HANG, OK]));
    w.set("LANEWORK_NOTIFY_TIMEOUT", "3600");
    let mut first = w.start(&format!("--webhook {}", server.url)).spawn();
    server.wait_for(1);
    wait_for("the first session's end", || first.stdout().contains("Waiting for an answer"));
    w.lanework("answer ship land").exits(0);
    let second = w.lanework("resume").spawn();
    wait_for("the second session's end", || second.stdout().contains("Done."));
    assert!(!first.has_ended() && server.requests().len() == 1);

    first.signal(Signal::INT);
    first.exits(3).says("was not told all in time");
    second.exits(0);
    assert_eq!(kinds(&server.notices()), ["question", "done"]);
}

#[test]
fn an_interrupted_run_does_not_wait_long_to_say_so() {
    let (mut w, server) = (flow(ONE_AGENT, "[ $n != 1 ] || hang"), Server::http(&[HANG]));
    w.set("LANEWORK_NOTIFY_TIMEOUT", "3600");
    let running = w.start(&format!("--webhook {}", server.url)).spawn();
    w.wait_for_hang();
    running.signal(Signal::TERM);
    running.exits(143);
    let mended = Server::http(&[OK]);
    w.lanework(&format!("resume --webhook {}", mended.url)).exits(0);
    assert_eq!(kinds(&mended.notices()), ["stopped", "done"]);
}

#[test]
fn a_hank_tells_and_is_traced_but_its_replay_and_a_case_are_not() {
    let mut w = flow(ONE_AGENT, "");
    let (server, collector) = (Server::http(&[OK]), collect(&mut w));
    w.set("LANEWORK_WEBHOOK", &server.url);
    w.hank([plain("a")]);
    w.run("-e run").exits(0);
    let heard = || (server.requests().len(), collector.spans().0.len());
    assert_eq!(heard(), (1, 3));

    w.lanework("--replay run --headless").exits(0).never_says("notices go");
    let env = json!({ENDPOINT: collector.url});
    w.project.write("tests/script.yaml", "replies: [{ say: Done. }]");
    let case = format!("workflow: ../workflow.yaml\nenv: {env}\nexpect: {{ state: done }}\n");
    w.project.write("tests/one.case.yaml", case);
    w.lanework("test tests").exits(0).says("1 passed");
    assert_eq!(heard(), (1, 3));
}

#[test]
fn a_run_that_names_nobody_sends_nothing() {
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    proxy.set_nonblocking(true).unwrap();
    let mut w = crate::world_of(&["a"], "spend 0.25");
    for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"] {
        w.set(name, format!("http://{}", proxy.local_addr().unwrap()));
    }
    w.run("").exits(0);
    assert_eq!(proxy.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
