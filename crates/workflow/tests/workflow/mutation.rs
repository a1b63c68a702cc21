//! Damages good input at random. Whatever comes of it must load or be refused, and never panic.

use std::path::Path;

use lanework_testkit::{PUNCTUATION, for_each_mutant};
use lanework_types::text::is_active;
use lanework_workflow::glob::Globs;
use lanework_workflow::prompt::{Places, extension};
use serde_json::{Value, json};

use crate::project::{Project, diagnostics};

const HANK: &str = include_str!("every_field.json");
const YAML: &str = "# é\nmodels:\n  - &m { id: acme/a, cost: { input: 1, output: 2.5 } }\n  - *m\n  \
                    - id: 'acme/b'\n    basedOn: >-\n      haiku\n";

fn project() -> Project {
    let project = Project::new();
    for file in ["p.md", "s.md", "g.md", "seed/x"] {
        project.write(file, "Text.");
    }
    project
}

/// Returns whether the hank loaded.
fn survives(project: &Project, hank: &[u8]) -> bool {
    let found = diagnostics(project.load_text(hank));
    assert!(!found.to_string().chars().any(is_active), "{found}");
    assert!(found.iter().all(|each| each.line.is_some() && !each.fix.is_empty()), "{found}");
    found.error_count() == 0
}

#[test]
fn damaged_text() {
    let project = project();
    for_each_mutant(1500, PUNCTUATION, |mutator| survives(&project, &mutator.bytes(HANK)));
}

#[test]
fn damaged_values() {
    let project = project();
    for_each_mutant(1500, PUNCTUATION, |mutator| {
        let mut hank: Value = serde_json::from_str(HANK).unwrap();
        for _ in 0..=mutator.below(4) {
            mutator.value(&mut hank);
        }
        survives(&project, hank.to_string().as_bytes())
    });
}

#[test]
fn damaged_yaml_and_frontmatter() {
    let project = project();
    for_each_mutant(1000, PUNCTUATION, |mutator| {
        project.write("lanework.yaml", mutator.bytes(YAML));
        project.write("p.md", mutator.bytes("---\nname: é\ntags: [a]\n---\nPlan."));
        survives(&project, HANK.as_bytes())
    });
}

#[test]
fn random_globs_never_prune_their_own_matches() {
    for_each_mutant(20_000, PUNCTUATION, |mutator| {
        let patterns = ["**".to_owned(), format!("!{}", mutator.noise(8))];
        let Ok(globs) = Globs::new(&patterns) else { return false };
        let is_match = globs.matches("a/é/9");
        if is_match {
            assert!(globs.may_match_under("a") && globs.may_match_under("a/é"), "{patterns:?}");
        }
        is_match
    });
}

#[test]
fn damaged_native_workflows() {
    const NATIVE: &str = include_str!("every_kind.json");
    let project = project();
    project.write("lib/check.yaml", crate::native::CHECK);
    for_each_mutant(2000, PUNCTUATION, |mutator| {
        if mutator.below(2) == 0 {
            return survives(&project, &mutator.bytes(NATIVE));
        }
        let mut flow: Value = serde_json::from_str(NATIVE).unwrap();
        mutator.value(&mut flow);
        survives(&project, flow.to_string().as_bytes())
    });
}

#[test]
fn random_templates() {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "{{", "}}", "{%", "%}", "{#", "#}", "-", "steps", "previous", "inputs", ".", "a", "a-b", "[",
        "]", "'", "\"", "(", ")", "|", "is", "not", "if", "endif", "for", "in", "raw", "set", "=",
        ",", "é", "1", "\\", "\n", "result", "~", "{{-", "-}}", " ", " ", " ", " ", " ", " ", " ",
        "\u{a0}",
    ];
    let project = project();
    for_each_mutant(4000, PIECES, |mutator| {
        let text = mutator.noise(11);
        let step = match mutator.below(3) {
            0 => json!({ "id": "a", "value": text }),
            1 => json!({ "id": "a", "agent": text }),
            _ => {
                json!({ "id": "a", "run": format!("{{{{ steps{text}"), "if": format!("{{{{{text}}}}}") })
            }
        };
        let flow = json!({ "steps": [{ "id": "l", "loop": 2, "steps": [step] }] });
        survives(&project, flow.to_string().as_bytes())
    });
}

#[test]
fn a_prompt_loses_only_its_comments() {
    const PIECES: &[&str] = &["<!--", "-->", "<", "!", "-", "\r", "\n", "é", "<%", "%>"];
    for_each_mutant(2000, PIECES, |mutator| {
        let written = mutator.noise(12);
        let sent = extension(&written, Places { workspace: Path::new("/w") });
        let has_comment = written.split_once("<!--").is_some_and(|(_, rest)| rest.contains("-->"));
        assert_eq!(sent != written, has_comment, "{written:?}");
        let mut rest = written.chars();
        assert!(sent.chars().all(|kept| rest.any(|c| c == kept)), "{written:?} gave {sent:?}");
        has_comment
    });
}
