//! Which issues a run takes, and in what order.

use std::path::Path;

use lanework_boards::Charter;
use lanework_github::{Selection, Wanted, issue_id};
use serde_json::json;

use crate::world::{ALL, World, assert_say, home, left, strings, taken};

tests![
    hundreds_of_issues_take_few_requests,
    only_open_issues_with_the_label_are_wanted,
    named_issues_are_taken_or_explained,
    dependencies_come_from_the_relation_and_the_text,
    an_issue_that_waits_for_an_outsider_is_left,
    a_cycle_or_a_missing_dependency_is_a_snag,
    the_charter_excludes_and_ranks,
    an_older_server_is_asked_for_less,
];

fn after(selection: &Selection) -> Vec<String> {
    selection.taken.iter().map(|issue| issue.after.join(" ")).collect()
}

fn snags(selection: &Selection) -> Vec<&str> {
    selection.taken.iter().map(|issue| issue.snag.as_deref().unwrap_or("no snag")).collect()
}

fn hundreds_of_issues_take_few_requests(w: &World) {
    let open = (1..=320).map(|n| {
        let comments = [json!({"by": format!("passer-{n}"), "body": "+1"})];
        json!({"number": n, "body": format!("Depends on #{}", 1000 + n % 150), "comments": comments})
    });
    let closed = (1000..1150).map(|n| json!({"number": n, "closed": true}));
    w.serve(json!({"issues": open.chain(closed).collect::<Vec<_>>()}));
    let selection = w.select(&ALL);
    assert_eq!(taken(&selection), (1..=320).collect::<Vec<_>>());
    assert_eq!(snags(&selection), ["no snag"; 320]);
    // Seven pages, one person, and two batches of dependencies.
    assert_eq!(w.requests().len(), 10);
}

fn only_open_issues_with_the_label_are_wanted(w: &World) {
    w.serve(json!({"issues": [
        {"number": 1, "title": "Add a flag", "body": "Call it `--all`.", "labels": ["Lanework"]},
        {"number": 2, "closed": true},
        {"number": 3, "pull_request": true},
        {"number": 4, "labels": ["say \"go\""]},
        {"number": 5, "labels": ["lanework", "Needs-Owner"]},
        {"number": 6},
    ]}));
    let selection = w.select(&Wanted { landed: &strings(&["GH-6", "TASK-1"]), ..ALL });
    let [issue] = &selection.taken[..] else { panic!("{selection:?}") };
    assert_eq!([&issue.id, &issue.title, &issue.brief], ["GH-1", "Add a flag", "Call it `--all`."]);
    assert_say(
        left(&selection),
        &["GH-5: it is labelled needs-owner", "GH-6: it has already landed"],
    );
    assert_say(selection.problems, &[]);
    assert_eq!(taken(&w.select(&Wanted { label: "say \"go\"", ..ALL })), [4]);
    assert_say(w.select(&Wanted { label: "lanewrok", ..ALL }).problems, &["has no label lanewrok"]);
}

fn named_issues_are_taken_or_explained(w: &World) {
    let ids = ["12", " #12", "gh-012", "0", "TASK-12", "+12", "99999999999999999999"].map(issue_id);
    assert_eq!(ids.map(Option::unwrap_or_default), ["GH-12", "GH-12", "GH-12", "", "", "", ""]);
    w.serve(json!({"issues": [
        {"number": 1}, {"number": 2}, {"number": 3, "blocked_by": [1, 2]},
        {"number": 4, "closed": true}, {"number": 5, "labels": []}, {"number": 6, "pull_request": true},
    ]}));
    let select = |named| home().issues(w, &Wanted { named: &strings(named), ..ALL });
    let selection = select(&["2", "#3", "GH-3", "4", "5"]).unwrap();
    assert_eq!((taken(&selection), after(&selection)), (vec![2, 3], strings(&["", "GH-2"])));
    assert_say(
        snags(&selection),
        &["no snag", "depends on GH-1, which is not done and not in this run"],
    );
    assert_say(left(&selection), &["GH-4: it is closed", "GH-5: it lacks the label lanework"]);
    assert_say(select(&["6"]).err(), &["GH-6 is not an issue in acme/app; it is a pull request"]);
    assert_say(select(&["1", "7"]).err(), &["GH-7 is not an issue in acme/app; check the number"]);
    assert_say(select(&["9999999999"]).err(), &["check the number"]);
    assert_say(select(&["TASK-1"]).err(), &["`TASK-1` does not name an issue"]);
}

fn dependencies_come_from_the_relation_and_the_text(w: &World) {
    for (body, expected) in [
        ("Depends on #1", "GH-1"),
        (
            "Intro\r\n\r\n- [ ] **Blocked by:** #1 (the parser), GH-2 and Acme/App#3.",
            "GH-1 GH-2 GH-3",
        ),
        ("depends on [that](http://github.localhost/acme/app/issues/2), unlike #3", "GH-2"),
        ("## Blocked by\n\n- #1: like #2\n- #3\n\nSee also:\n- #2", "GH-1 GH-3"),
        ("Depends on #4, #5, #6 and acme/lib#1", ""),
        ("It no longer depends on #1.\nDepends on 2 things\n> Depends on #3", ""),
        ("```\nDepends on #1\n```\n<!--\nDepends on #2\n-->", ""),
    ] {
        w.serve(json!({"issues": [
            {"number": 1}, {"number": 2}, {"number": 3}, {"number": 4, "closed": true}, {"number": 5},
            {"number": 6, "pull_request": true, "closed": true},
            {"number": 1, "repository": "acme/lib", "closed": true},
            {"number": 7, "body": body},
            {"number": 8, "body": "Depends on #2", "blocked_by": [2, 1, 4, 5, "acme/lib#1"]},
        ]}));
        let selection = w.select(&Wanted { landed: &strings(&["GH-5"]), ..ALL });
        assert_eq!(after(&selection), ["", "", "", expected, "GH-1 GH-2"], "{body}");
        assert_eq!(snags(&selection), ["no snag"; 5], "{body}");
    }
}

fn an_issue_that_waits_for_an_outsider_is_left(w: &World) {
    w.serve(json!({"issues": [
        {"number": 1, "blocked_by": [2]}, {"number": 2, "body": "Blocked by #3"}, {"number": 3, "labels": []},
        {"number": 4, "blocked_by": ["acme/lib#5"]}, {"number": 5}, {"number": 5, "repository": "acme/lib"},
    ]}));
    let selection = w.select(&ALL);
    assert_eq!(taken(&selection), [5]);
    let reasons =
        ["GH-1: it depends on GH-2", "GH-2: it depends on GH-3", "GH-4: it depends on acme/lib#5"];
    assert_say(left(&selection), &reasons);
}

fn a_cycle_or_a_missing_dependency_is_a_snag(w: &World) {
    w.serve(json!({"issues": [
        {"number": 1, "blocked_by": [2, 4]}, {"number": 2, "body": "Depends on #1"},
        {"number": 3, "blocked_by": [1]}, {"number": 4, "body": "Depends on #4"},
        {"number": 5, "body": "Depends on #99"}, {"number": 6, "blocked_by": ["acme/secret#1"]},
    ]}));
    let selection = w.select(&ALL);
    assert_eq!(after(&selection), ["GH-4", "", "GH-1", "", "", ""]);
    let cycle = "GH-1, GH-2 depend on each other in a cycle";
    let missing = "GH-5 depends on GH-99, which is missing";
    assert_say(
        snags(&selection),
        &[cycle, cycle, "no snag", "GH-4 depends on itself", missing, "cannot see"],
    );
}

fn the_charter_excludes_and_ranks(w: &World) {
    let text = "# Charter: app loop1\n\
                priorities: #6 > milestone:v2 > type:bug, priority:low\n\
                exclude: GH-1, label:later, #2 until its follow-up (see #4), GH-99, TASK-1\n\
                ## First wave\n| Task | Scope | Route |\n|---|---|---|\n| #7 (a title) | only src | senior |\n";
    let charter = Charter::from_text(Path::new("charter.md"), text).unwrap();
    w.serve(json!({"issues": [
        {"number": 1}, {"number": 2}, {"number": 3, "labels": ["lanework", "later"]},
        {"number": 4, "type": "Bug"}, {"number": 5, "milestone": "V2"}, {"number": 6}, {"number": 7},
        {"number": 8, "labels": ["lanework", "P1", "route:senior"]},
        {"number": 9, "labels": ["lanework", "priority: low"]},
    ]}));
    let mut selection = w.select(&Wanted { charter: Some(&charter), ..ALL });
    let reasons = [
        "GH-1: the charter excludes it",
        "GH-2: the charter",
        "GH-3: the charter excludes its label",
    ];
    assert_say(left(&selection), &reasons);
    assert_say(&selection.problems, &["names GH-99, which is not an issue", "names TASK-1"]);
    selection.taken.sort_by_key(|issue| issue.rank);
    assert_eq!(taken(&selection), [6, 5, 9, 4, 8, 7]);
    selection.taken.retain(|issue| issue.senior);
    assert_eq!(taken(&selection), [8, 7]);
    assert_eq!(selection.taken[1].scope.as_deref(), Some("only src"));
}

fn an_older_server_is_asked_for_less(w: &World) {
    let issues = json!([{"number": 1}, {"number": 2, "body": "Depends on #1"}]);
    w.serve(json!({"issues": issues, "lacks": ["blockedBy", "issueType"]}));
    assert_eq!(after(&w.select(&ALL)), ["", "GH-1"]);
    w.serve(json!({"issues": issues, "lacks": ["blockedBy", "userContentEdits"]}));
    assert_say(home().issues(w, &ALL).err(), &["'userContentEdits' doesn't exist"]);
}
