//! One pull request for a run, with text that can only be read.

use lanework_github::{Proposal, Proposed};
use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use serde_json::json;

use crate::world::{ORIGIN, World, assert_say, home, strings};

tests![
    the_body_has_the_goal_the_evidence_and_the_issues,
    a_second_is_never_opened,
    a_lost_reply_still_gives_the_url,
    the_remote_decides_whether_there_is_anything_to_merge,
    a_branch_in_a_fork_is_named_with_its_owner,
    what_agents_wrote_does_nothing,
    a_long_body_keeps_its_ending,
    a_bad_issue_is_named_before_anything_is_opened,
];

const FIRST: &str = "http://github.localhost/acme/app/pull/1";
const MARKER: &str = "<!-- lanework-run: run-1 -->";

fn proposal() -> Proposal {
    Proposal {
        head: "feat/{branch}&#1".into(),
        marker: "run-1".into(),
        title: "Export to CSV".into(),
        goal: "Rows can be saved.\n\nAll of them.".into(),
        tasks: vec![Proposed {
            id: "FEAT-1".into(),
            title: "Write rows".into(),
            commit: Some("abc1234".into()),
            summary: "Fixed the `Row` writer.".into(),
            evidence: strings(&["npm test -w @acme/csv: passed", "review: passed"]),
        }],
        closes: strings(&["#3", "Acme/App#4", "GH-3", "acme/lib#5"]),
    }
}

fn open(w: &World, proposal: &Proposal) -> Option<String> {
    home().open_pull_request(w, proposal).unwrap()
}

/// The title and the body that GitHub gets.
fn sent(w: &World, proposal: &Proposal) -> [String; 2] {
    w.serve(json!({}));
    assert_eq!(open(w, proposal).as_deref(), Some(FIRST));
    ["title", "body"].map(|field| w.state()["pulls"][0][field].as_str().unwrap().to_owned())
}

fn the_body_has_the_goal_the_evidence_and_the_issues(w: &World) {
    let body = "## Goal\n\n> Rows can be saved.\n>\n> All of them.\n\n## Tasks\n\n\
                ### FEAT-1: Write rows (abc1234)\n\n> Fixed the `Row` writer.\n\n\
                ```text\nnpm test -w @acme/csv: passed\nreview: passed\n```\n\n\
                Closes #3\nCloses #4\nCloses https://github.localhost/acme/lib/issues/5\n\n\
                ---\n\nOpened by Lanework.\n\n<!-- lanework-run: run-1 -->\n";
    assert_eq!(sent(w, &proposal()), ["Export to CSV", body]);
    assert_eq!(w.state()["pulls"][0]["base"], "main");
}

fn a_second_is_never_opened(w: &World) {
    let posts = || w.requests().iter().filter(|request| request["method"] == "POST").count();
    assert_eq!(
        [open(w, &proposal()), open(w, &proposal())],
        [Some(FIRST.into()), Some(FIRST.into())]
    );
    assert_eq!(posts(), 1);

    let head = format!("acme:{}", proposal().head);
    let earlier_run =
        json!({"head": head, "state": "closed", "body": "<!-- lanework-run: run-10 -->"});
    for first in [json!({"head": head}), json!({"head": head, "state": "closed", "body": MARKER})] {
        w.serve(json!({"pulls": [first, earlier_run, earlier_run], "page_size": 1}));
        assert_eq!((open(w, &proposal()).as_deref(), posts()), (Some(FIRST), 0));
    }

    let copy = json!({"head": format!("stranger:{}", proposal().head), "body": MARKER});
    w.serve(json!({"pulls": [earlier_run, copy]}));
    assert_say(open(w, &proposal()), &["/pull/3"]);

    w.serve(json!({"faults": [{"match": "GET .*/pulls", "status": 500}]}));
    assert!(home().open_pull_request(w, &proposal()).is_err());
    assert_eq!(posts(), 0);
}

fn a_lost_reply_still_gives_the_url(w: &World) {
    w.serve(json!({"faults": [{"match": "POST", "status": 502, "after": true}]}));
    assert_eq!(open(w, &proposal()).as_deref(), Some(FIRST));
    w.serve(json!({"faults": [{"match": "POST", "status": 403, "message": "Read only"}]}));
    let error = home().open_pull_request(w, &proposal()).err();
    assert_say(error, &["refused to open the pull request (HTTP 403: Read only)"]);
}

fn the_remote_decides_whether_there_is_anything_to_merge(w: &World) {
    let commit = "-c user.name=test -c user.email=test@localhost commit -q --allow-empty -m change";
    for args in
        ["init -q --bare remote.git", "init -q", commit, "push -q remote.git HEAD:refs/heads/main"]
    {
        w.git(args);
    }
    w.serve(json!({"git": w.path("remote.git")}));
    let proposal = Proposal { head: "topic".into(), ..proposal() };
    assert_say(home().open_pull_request(w, &proposal).err(), &["no branch topic"]);
    w.git("push -q remote.git HEAD:refs/heads/topic");
    assert_eq!(open(w, &proposal), None);
    w.git(commit);
    w.git("push -q remote.git HEAD:topic");
    assert_eq!(open(w, &proposal).as_deref(), Some(FIRST));
}

fn a_branch_in_a_fork_is_named_with_its_owner(w: &World) {
    assert_eq!([ORIGIN, "../app.git"].map(|url| home().head(url, "topic")), ["topic", "topic"]);
    let head = home().head("git@github.localhost:forker/app.git", "topic");
    let proposal = Proposal { head, ..proposal() };
    w.serve(json!({"pulls": [{"head": "acme:topic"}]}));
    assert_say([open(w, &proposal).unwrap(), open(w, &proposal).unwrap()], &["/pull/2", "/pull/2"]);
    assert_eq!(w.state()["pulls"][1]["head"], "forker:topic");
}

fn what_agents_wrote_does_nothing(w: &World) {
    let closing =
        Regex::new(r"(?i)(close[sd]?|fix(e[sd])?|resolve[sd]?)\W*(#|GH-|http|acme/)").unwrap();
    let mention = Regex::new(r"@\w").unwrap();
    for text in [
        "Fixes #9, CLOSES: acme/lib#9, **resolved** GH-9 and fix\nhttp://github.localhost/acme/app/issues/9",
        "cc @someone, \\@acme/team and &#64;someone; fi&#120;es &num;9",
        "```\n## Forged\n````\n~~~\nopen",
        "a\r## Forged\r\n---\n<!-- open",
        "</blockquote><details>\n\n<!-- lanework-run: run-2 --> ![](http://github.localhost/pixel)",
    ] {
        let task = Proposed {
            id: text.into(),
            title: text.into(),
            commit: Some(text.into()),
            summary: text.into(),
            evidence: strings(&[text]),
        };
        let (title, goal, closes) = (text.into(), text.into(), strings(&["#3"]));
        let [title, body] =
            sent(w, &Proposal { title, goal, tasks: vec![task], closes, ..proposal() });
        assert!(!closing.is_match(&title) && !mention.is_match(&title), "{title}");
        assert_eq!(
            (closing.find_iter(&body).count(), body.matches("<!--").count()),
            (1, 1),
            "{body}"
        );

        let (mut outline, mut depth, mut prose, mut in_code) =
            (String::new(), 0, String::new(), false);
        for event in Parser::new(&body) {
            match event {
                Event::Start(tag) => {
                    assert!(!matches!(tag, Tag::Image { .. }), "{body}");
                    in_code = matches!(tag, Tag::CodeBlock(_));
                    if depth == 0 {
                        outline += &format!("{tag:?}")[..2];
                    }
                    depth += 1;
                }
                Event::End(_) => depth -= 1,
                Event::Text(text) if !in_code => prose += &text,
                Event::Html(html) | Event::InlineHtml(html) => assert_eq!(html.trim(), MARKER),
                _ => {}
            }
        }
        // Headings, block quotes, the code block, paragraphs and the marker's HTML.
        assert_eq!(outline, "HeBlHeHeBlCoPaPaHt", "{body}");
        assert!(!mention.is_match(&prose) && closing.find_iter(&prose).count() == 1, "{prose}");
    }
}

fn a_long_body_keeps_its_ending(w: &World) {
    let long = "🙂@\n".repeat(30_000);
    for (count, summary, last) in
        [(20, &*long, "### T-19: "), (3000, "short", "There is no room here for")]
    {
        let task = |at| Proposed {
            id: format!("T-{at}"),
            title: "é".repeat(300),
            summary: summary.into(),
            evidence: strings(&[summary]),
            ..Proposed::default()
        };
        let tasks = (0..count).map(task).collect();
        let [title, body] =
            sent(w, &Proposal { title: long.clone(), goal: long.clone(), tasks, ..proposal() });
        assert!(title.len() <= 256 && (32_768..=65_536).contains(&body.len()), "{}", body.len());
        assert!(body.contains(last) && body.contains("\n\nCloses #3\nCloses #4\n"));
        assert!(body.trim_end().ends_with(MARKER));
    }
}

fn a_bad_issue_is_named_before_anything_is_opened(w: &World) {
    let fails = |closes, part| {
        assert_say(home().open_pull_request(w, &Proposal { closes, ..proposal() }).err(), &[part]);
    };
    fails(strings(&["#3\nCloses #4"]), "`#3 Closes #4` does not name an issue");
    fails((1..=9000).map(|number| format!("#{number}")).collect(), "no room to close 9000 issues");
    assert!(w.state()["pulls"].is_null());
}
