//! An agent reads only what someone with write access saw and vouched for.

use serde_json::{Value, json};

use crate::world::{ALL, World, assert_say, home, left, taken};

tests![
    the_last_to_apply_the_label_must_have_write_access,
    a_later_change_by_an_outsider_needs_a_new_label,
    a_history_too_long_to_read_is_not_trusted,
    access_that_cannot_be_read_is_not_assumed,
    only_the_comments_of_writers_are_in_the_brief,
    what_the_labeller_could_not_see_is_removed,
    what_the_labeller_saw_is_kept,
];

fn label(by: &str) -> Value {
    json!({"by": by, "label": "lanework"})
}

fn edit(by: &str) -> Value {
    json!({"by": by, "edit": true})
}

fn rename(by: &str) -> Value {
    json!({"by": by, "rename": true})
}

/// Checks that an issue with each history is taken, or else left for the reason given.
fn judge(w: &World, cases: &[(Vec<Value>, Option<&str>)]) {
    let issues: Vec<_> =
        cases.iter().zip(1..).map(|(case, n)| json!({"number": n, "history": case.0})).collect();
    let permissions =
        json!({"owner": "admin", "keeper": "maintain", "writer": "write", "sorter": "triage"});
    w.serve(json!({"issues": issues, "permissions": permissions}));
    let selection = w.select(&ALL);
    let trusted = cases.iter().zip(1..).filter(|(case, _)| case.1.is_none()).map(|(_, n)| n);
    assert_eq!(taken(&selection), trusted.collect::<Vec<_>>());
    assert_say(left(&selection), &cases.iter().filter_map(|case| case.1).collect::<Vec<_>>());
    assert!(left(&selection).iter().all(|why| why.ends_with("remove and add the label lanework")));
}

fn the_last_to_apply_the_label_must_have_write_access(w: &World) {
    judge(
        w,
        &[
            (vec![label("keeper")], None),
            (
                vec![label("outsider"), label("writer"), json!({"by": "outsider", "label": "bug"})],
                None,
            ),
            (vec![label("outsider")], Some("labelled by outsider, who has no write access")),
            (
                vec![label("owner"), label("sorter")],
                Some("labelled by sorter, who has no write access"),
            ),
            (vec![label("owner[bot]")], Some("not a person")),
            (vec![json!({"by": null, "label": "lanework"})], Some("no longer exists")),
            (vec![json!({"by": "owner", "label": "bug"})], Some("does not show who labelled it")),
        ],
    );
}

fn a_later_change_by_an_outsider_needs_a_new_label(w: &World) {
    let same_second = json!({"by": "outsider", "edit": true, "at": 1});
    judge(
        w,
        &[
            (
                vec![
                    edit("outsider"),
                    rename("outsider"),
                    label("owner"),
                    edit("writer"),
                    rename("writer"),
                ],
                None,
            ),
            (vec![label("owner"), edit("outsider"), label("owner")], None),
            (vec![label("owner"), edit("outsider")], Some("it was edited by outsider")),
            (
                vec![label("owner"), edit("outsider"), edit("owner")],
                Some("it was edited by outsider"),
            ),
            (
                vec![label("owner"), rename("outsider"), rename("owner")],
                Some("title was changed by outsider"),
            ),
            (vec![label("owner"), same_second], Some("it was edited by outsider")),
        ],
    );
}

fn a_history_too_long_to_read_is_not_trusted(w: &World) {
    let start = || vec![label("owner"), edit("outsider")];
    judge(
        w,
        &[
            ([vec![edit("outsider"); 150], vec![label("owner"), edit("owner")]].concat(), None),
            ([start(), vec![edit("owner"); 100]].concat(), Some("does not show every edit")),
            ([start(), vec![rename("owner"); 100]].concat(), Some("does not show who labelled it")),
        ],
    );
}

fn access_that_cannot_be_read_is_not_assumed(w: &World) {
    let refuse = |status: u16, message: &str| {
        let fault = json!({"match": "/permission", "status": status, "message": message});
        w.serve(json!({"issues": [{"number": 1}], "faults": [fault]}));
    };
    for status in [403, 404] {
        refuse(status, "Must have push access");
        let selection = w.select(&ALL);
        assert!(selection.taken.is_empty());
        assert_say(left(&selection), &["does not show to this account (Must have push access)"]);
    }
    refuse(403, "API rate limit exceeded");
    assert!(home().issues(w, &ALL).unwrap_err().is_transient());
}

fn only_the_comments_of_writers_are_in_the_brief(w: &World) {
    w.serve(json!({"permissions": {"owner": "admin", "writer": "write"}, "issues": [{
        "number": 1, "body": "The task.", "comments": [
            {"by": "writer", "body": "First.<!-- no -->", "edited_by": "owner"},
            {"by": "outsider", "body": "no"},
            {"by": "reader", "body": "no", "association": "MEMBER"},
            {"by": "owner[bot]", "body": "no"},
            {"by": null, "body": "no"},
            {"by": "owner", "body": "no", "minimized": true},
            {"by": "owner", "body": "no", "edited_by": "outsider"},
            {"by": "owner", "body": "Second.", "association": "CONTRIBUTOR"},
        ],
    }]}));
    let brief = "The task.\n\n## Comment by writer\n\nFirst.\n\n## Comment by owner\n\nSecond.";
    assert_eq!(w.select(&ALL).taken[0].brief, brief);
}

fn briefs<'a>(w: &World, bodies: impl Iterator<Item = &'a str>) -> Vec<String> {
    let issue =
        |(body, n): (&str, u32)| json!({"number": n, "title": "T\u{200b}o\u{e0041}", "body": body});
    w.serve(json!({"issues": bodies.zip(1..).map(issue).collect::<Vec<_>>()}));
    let taken = w.select(&ALL).taken;
    assert!(taken.iter().all(|issue| issue.title == "To"));
    taken.into_iter().map(|issue| issue.brief).collect()
}

fn what_the_labeller_could_not_see_is_removed(w: &World) {
    let cases = [
        ("<!-- hidden\r\n\r\nhidden -->\r\na <!-- hidden --> b", "a  b"),
        ("a\n\n<!-- hidden\n\nhidden", "a"),
        ("<div>a<!-- hidden\n\nhidden", "a"),
        ("<div title='hidden\n\nhidden", ""),
        ("> a <!-- hidden\n> hidden --> b", "> a  b"),
        ("a\u{200b}\u{202e}\u{e0068}\u{fe01}\u{3164}b&#xE0068;c", "abc"),
        ("<p>a&#xE0068;&#98;</p>", "ab"),
        ("a\n\n[//]: # (hidden)\n[//]: #\n  'hidden'\n\n- [x]: hidden", "a"),
        (
            "[a](/u \"hidden\") [b][c] [c][] [](/hidden)\n\n[c]: /v 'hidden'",
            "[a](/u) [b](/v) [c](/v)",
        ),
        (
            "[![hidden](/i.png)](/u) <img alt=\"hidden > hidden\" src=\"/j.png\">",
            "[![](/i.png)](/u) ![](/j.png)",
        ),
        ("a<?hidden ?><b title=\"hidden\">b</b><![CDATA[hidden]]>", "ab"),
        ("> a <b\n> title='hidden'>\n>\n> <p\n> title='hidden'>b", "> a \n>\n> b"),
        ("a[^1]\n\n[^1]: b c\n\n[^2]: hidden too", "a[^1]\n\n[^1]: b c"),
        ("```sh hidden\nls\n```", "```sh\nls\n```"),
        ("| a |\n|---|\n| b | hidden |\n| c |", "| a |\n|---|\n| b |\n| c |"),
    ];
    assert_eq!(briefs(w, cases.iter().map(|case| case.0)), cases.map(|case| case.1));
}

fn what_the_labeller_saw_is_kept(w: &World) {
    let bodies = [
        "Remove `<!-- this -->` from:\n\n```html\n<!-- this -->\n<b title=\"x\">\n```\n\n    [a]: b",
        "# é 日本\n\nTitle\n===\n\n- [ ] a < b && c\n  1. _d_ \\<e>\n\n> f\n>\n> g\n\n---",
        "See <http://github.localhost/a>, [`b` *c*](/d) and [e].\n\na | b\n-|-\nc | d\n| e |",
    ];
    assert_eq!(briefs(w, bodies.into_iter()), bodies);
}
