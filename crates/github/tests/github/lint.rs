//! LOOP.md against what GitHub requires and reports.

use std::fs;

use lanework_github::lint_loopmd;
use serde_json::json;

use crate::world::{ORIGIN, World, assert_say};

tests![
    the_required_checks_are_those_of_rulesets_and_protection,
    checks_that_cannot_be_read_are_an_error,
    baseline_red_must_agree_with_the_branch,
    another_origin_is_never_asked,
];

/// `keys` start on line 2.
fn lint_at(w: &World, origin: Option<&str>, keys: &str) -> Vec<String> {
    let path = w.path("LOOP.md");
    fs::write(&path, format!("# Loop: app\n{keys}\n")).unwrap();
    lint_loopmd(w, &path, origin).iter().map(ToString::to_string).collect()
}

fn lint(w: &World, keys: &str) -> Vec<String> {
    lint_at(w, Some(ORIGIN), keys)
}

fn the_required_checks_are_those_of_rulesets_and_protection(w: &World) {
    assert_say(lint(w, "ci-required: none"), &[]);
    assert_say(lint(w, "ci-required: test"), &["write `ci-required: none`"]);
    w.serve(json!({
        "default_branch": "release/1", "page_size": 1,
        "rulesets": [["test (a, \"b\")"], ["lint"]], "protection": ["lint", "build it"],
    }));
    let row = r#"ci-required: build it, lint, "test (a, ""b"")""#;
    assert_say(lint(w, row), &[]);
    assert_say(lint(w, r#"ci-required: "test (a, ""b"")" ,lint,build it"#), &[]);
    let differs = format!(
        ":2 `ci-required` differs from the checks that GitHub requires on release/1; change those, or write `{row}`"
    );
    for keys in ["ci-required: none", "ci-required: lint", &format!("{row}, extra")] {
        assert_say(lint(w, keys), &[&differs]);
    }
    // The offline lint reports these.
    for keys in ["", "ci-required:", "ci-required: a,,b"] {
        assert_say(lint(w, keys), &[]);
    }
}

fn checks_that_cannot_be_read_are_an_error(w: &World) {
    let refuse = |path: &str, status: u16, message: &str| {
        let fault = json!({"match": path, "status": status, "message": message});
        w.serve(json!({"protection": ["test"], "faults": [fault]}));
        lint(w, "ci-required: test")
    };
    let unreadable = [":2 GitHub's required checks are unreadable: "];
    assert_say(refuse("/rules/", 403, "Upgrade to GitHub Pro or make this repository public"), &[]);
    assert_say(refuse("/rules/", 404, "Not Found"), &[]);
    assert_say(refuse("/rules/", 403, "Resource not accessible"), &unreadable);
    assert_say(refuse("app/branches/", 404, "Branch not found"), &unreadable);
    assert_say(refuse("", 401, "Bad credentials"), &unreadable);
    assert_say(refuse("BranchState", 502, ""), &["warning: cannot tell whether main is green"]);
}

fn baseline_red_must_agree_with_the_branch(w: &World) {
    let (red, green) = (&[":1 warning: main is red"][..], &[":3 warning: main is green"][..]);
    let both = ["test", "ci"];
    for (required, checks, statuses, without, with) in [
        (&[][..], json!({}), json!({}), &[][..], &[][..]),
        (&[], json!({"test": "SUCCESS"}), json!({}), &[], green),
        (&[], json!({"test": "SUCCESS"}), json!({"ci": "ERROR"}), red, &[]),
        (
            &both,
            json!({"test": "SKIPPED", "other": "FAILURE"}),
            json!({"ci": "SUCCESS"}),
            &[],
            green,
        ),
        (&both, json!({"test": "PENDING"}), json!({"ci": "SUCCESS"}), &[], &[]),
        (&both, json!({"test": "TIMED_OUT"}), json!({}), red, &[]),
    ] {
        w.serve(json!({"protection": required, "checks": checks, "statuses": statuses}));
        let keys = if required.is_empty() { "ci-required: none" } else { "ci-required: test, ci" };
        assert_say(lint(w, keys), without);
        assert_say(lint(w, &format!("{keys}\nbaseline-red: GH-1 - a flaky clock")), with);
    }
}

fn another_origin_is_never_asked(w: &World) {
    for origin in ["git@forge.localhost:acme/app.git", "../app.git"].map(Some) {
        assert_say(
            lint_at(w, origin, "ci-required: test"),
            &[":2 warning: `ci-required` names checks"],
        );
        assert_say(lint_at(w, origin, "ci-required: test\nci-status: ci {sha}"), &[]);
        assert_say(lint_at(w, origin, "ci-required: none"), &[]);
    }
    assert_say(lint_at(w, None, "ci-required: test"), &[]);
    assert_say(lint_loopmd(w, &w.path("absent.md"), Some(ORIGIN)), &[]);
    assert_say(w.requests(), &[]);
}
