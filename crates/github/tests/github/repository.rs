//! Finding the repository, and what each failure says.

use std::{fs, io};

use lanework_github::{Gh, Output, Repository};
use serde_json::json;

use crate::world::{ALL, ORIGIN, World, assert_say, home};

tests![
    the_repository_is_the_one_that_gh_would_use,
    settings_for_a_terminal_do_not_spoil_the_output,
    a_checkout_that_is_not_ready_is_told_the_fix,
    a_missing_gh_is_named,
    a_passing_failure_is_told_from_a_lasting_one,
];

fn checkout(w: &World) {
    w.git("init -q");
    w.git(&format!("remote add origin {ORIGIN}"));
}

fn the_repository_is_the_one_that_gh_would_use(w: &World) {
    checkout(w);
    assert_eq!(Repository::find(w).unwrap(), home());

    w.serve(json!({"name": "Up/Stream", "default_branch": "trunk"}));
    w.git("remote add other git@github.localhost:up/stream.git");
    w.git("config remote.other.gh-resolved base");
    let found = Repository::find(w).unwrap();
    assert_eq!((&*found.name, &*found.default_branch), ("Up/Stream", "trunk"));

    w.serve(json!({"name": "third/place"}));
    w.set_env("GH_REPO", "github.localhost/third/place");
    assert_eq!(Repository::find(w).unwrap().name, "third/place");
}

fn settings_for_a_terminal_do_not_spoil_the_output(w: &World) {
    checkout(w);
    for (name, value) in [("GH_FORCE_TTY", "80"), ("CLICOLOR_FORCE", "1"), ("GH_PAGER", "false")] {
        w.set_env(name, value);
    }
    assert_eq!(Repository::find(w).unwrap(), home());
}

fn a_checkout_that_is_not_ready_is_told_the_fix(w: &World) {
    let fails = |part| assert_say(Repository::find(w).err(), &[part]);
    fails("no GitHub remote");
    w.git("init -q");
    fails("no GitHub remote");
    w.git("remote add origin ../app.git");
    fails("no GitHub remote");
    w.git("remote set-url origin http://github.localhost/acme/gone");
    fails("acme/gone is not on github.localhost");
    w.set_env("GH_TOKEN", "expired");
    fails("run `gh auth login`");
    w.set_env("GH_TOKEN", "");
    fails("run `gh auth login`");
}

fn a_missing_gh_is_named(_: &World) {
    struct Absent;
    impl Gh for Absent {
        fn run(&self, _: &[String], _: &[(&str, &str)], _: &[u8]) -> io::Result<Output> {
            Err(io::ErrorKind::NotFound.into())
        }
    }
    assert_say(Repository::find(&Absent).err(), &["install GitHub's CLI"]);
}

fn a_passing_failure_is_told_from_a_lasting_one(w: &World) {
    let spent = json!({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1893456000"});
    let limited =
        json!({"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]});
    let partial =
        json!({"data": {"repository": null}, "errors": [{"message": "Something went wrong"}]});
    for (mut fault, part, is_transient) in [
        (json!({"body": limited, "headers": spent}), "try again after 2030-01-01T00:00:00Z", true),
        (json!({"status": 403, "message": "a secondary rate limit"}), "in a few minutes", true),
        (json!({"status": 502, "body": "<html>"}), "out of reach (HTTP 502)", true),
        (json!({"body": partial}), "out of reach", true),
        (json!({"body": {"data": {}}, "headers": {"Content-Length": "999"}}), "out of reach", true),
        (json!({"status": 403, "message": "SAML\u{7}"}), "list the issues (HTTP 403: SAML", false),
        (json!({"body": {"data": {"repository": {"issues": 1}}}}), "unknown form", false),
    ] {
        fault["match"] = json!("Labelled");
        w.serve(json!({"faults": [fault]}));
        let error = home().issues(w, &ALL).unwrap_err();
        assert_say([&error], &[part]);
        assert_eq!(error.is_transient(), is_transient, "{error}");
        assert!(!error.to_string().contains(char::is_control), "{error}");
    }
    fs::remove_file(w.path("gh/socket")).unwrap();
    assert_say(home().issues(w, &ALL).err(), &["out of reach"]);
}
