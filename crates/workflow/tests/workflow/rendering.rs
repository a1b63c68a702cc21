use lanework_types::text::is_active;
use serde_json::{Value, json};

use crate::project::{Project, codon, diagnostics, one_codon};

const BROKEN: &str = r#"{
  "hank": [
    { "id": "plan", "name": "Plan", "model": "haiku", "continuationMode": "fresh",
      "promptFile": "../outside.md" },
    {
      "type": "loop", "id": "blind-reviews", "name": "Reviews",
      "terminateOn": { "type": "iterationLimit", "limit": 3 },
      "archiveOnSuccess": ["notes/"],
      "codons": [
        { "id": "review", "name": "Review", "model": "haiku", "continuationMode": "fresh",
          "promptFile": "review.md", "onFailure": "retry" },
        { "id": "update", "name": "Update", "model": "sonnet", "onFailure": "retry",
          "continuationMode": "continue-previous",
          "trackedFiles": ["plan.md"], "promptText": "Revise." }
      ]
    }
  ]
}
"#;

#[test]
fn every_problem_is_shown_at_once_in_file_order() {
    let mut project = Project::new();
    project.write("flows/hank.json", BROKEN);
    project.write("flows/review.md", "---\ntitle: Review\n---\nReview it.");
    project.flags.max_time_ms = Some(0);
    let found = diagnostics(project.load_file("flows/hank.json"));
    insta::assert_snapshot!(found.render(false));
    assert!(found.render(true).contains('\x1b'));
    assert_eq!(
        serde_json::to_value(&found).unwrap()[3],
        json!({
            "severity": "error", "file": "flows/hank.json", "line": 14, "column": 11,
            "place": "Loop 2 (blind-reviews) > Codon 2 (update)",
            "message": "unknown key `trackedFiles`", "fix": "did you mean `checkpointedFiles`?",
        })
    );
}

#[test]
fn a_minified_file_is_shown_briefly_with_its_true_column() {
    let mut codons: Vec<Value> = (0..1500).map(|n| codon(&format!("é{n}"), json!({}))).collect();
    codons[1400]["model"] = "sonet".into();
    let text = json!({ "hank": codons }).to_string();
    assert!(text.len() > 100_000);
    let column = text[..text.find("\"sonet\"").unwrap()].chars().count() + 1;
    let shown = diagnostics(Project::new().load_text(text)).to_string();
    assert!(shown.contains(&format!("hank.json:1:{column}\n")), "{shown}");
    insta::assert_snapshot!(shown);
}

#[test]
fn hostile_text_never_reaches_the_terminal() {
    let project = Project::new();
    let hostile = "\x1b]0;x\x07\u{9b}2J\u{202e}\r";
    let escaped = one_codon(json!({ "id": hostile, hostile: 1, "model": hostile })).to_string();
    let name = format!("{hostile}\n.json");
    project.write(&name, escaped.replace("\"id\"", &format!("/* {hostile} */ \"id\"")));
    let found = diagnostics(project.load_file(&name));
    assert_eq!(found.error_count(), 3);
    for text in [found.to_string(), serde_json::to_string(&found).unwrap()] {
        assert!(text.contains('␛') && !text.chars().any(is_active), "{text:?}");
    }
}
