use std::fs::File;

use lanework_workflow::limits::*;
use serde_json::{Value, json};

use crate::project::{Project, assert_problems, codon, diagnostics, one_codon, root};

#[test]
fn only_regular_files_of_a_sane_size_are_read() {
    let project = Project::new();
    project.fifo("pipe.json");
    File::create(project.path("huge.json")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    for (file, expected) in [
        ("gone.json", "does not exist … gone.json"),
        ("pipe.json", "is not a regular file"),
        ("/dev/null", "is not a regular file"),
        ("huge.json", "is larger than 16 MiB"),
    ] {
        assert_problems(project.load_file(file), &[&format!("error: the file {expected}")]);
    }
    let huge_prompt = one_codon(json!({ "appendSystemPromptFile": "huge.json" }));
    assert_problems(project.load(&huge_prompt), &["error: … is larger than 16 MiB"]);
    project.fifo("hankweave.json");
    assert_problems(project.load(&root(json!({}))), &["error: … not a regular … hankweave.json"]);
}

#[test]
fn a_folder_with_no_workflow_names_one_in_other_letter_case() {
    let project = Project::new();
    assert_problems(project.load_file("."), &["error: the folder has no workflow.yaml … init"]);
    project.write("Workflow.YAML", "steps: [{ id: a, run: 'true' }]");
    assert_problems(project.load_file("."), &["error: the folder has no … `Workflow.YAML`"]);
    assert!(project.load_file("Workflow.YAML").is_ok());
}

#[test]
fn a_code_fence_around_a_file_is_named() {
    let (project, expected) = (Project::new(), ["error: … Markdown code fence"]);
    assert_problems(project.load_text(format!("\n```json\n{}\n```\n", root(json!({})))), &expected);
    assert_problems(project.load_yaml("```yaml\nsteps: [{ id: a, run: x }]\n```\n"), &expected);
}

#[test]
fn nesting_is_bounded() {
    let project = Project::new();
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    assert_problems(project.load_text(nested(MAX_NESTING)), &["error: … is an array"]);
    for depth in [MAX_NESTING + 1, 500_000] {
        assert_problems(
            project.load_text(nested(depth)),
            &["error: … nested more than 64 … :1:65"],
        );
    }
    project.write("lanework.yaml", "- ".repeat(100_000));
    assert_problems(project.load(&root(json!({}))), &["error: … nested more than 64"]);
    let chain: String = (1..100).map(|n| format!("- &a{n} [*a{}]\n", n - 1)).collect();
    project.write("lanework.yaml", format!("- &a0 x\n{chain}"));
    assert_problems(project.load(&root(json!({}))), &["error: … nested more than 64"]);
}

#[test]
fn values_are_bounded_even_through_aliases() {
    let project = Project::new();
    let zeros = format!("[{}]", "0,".repeat(MAX_VALUES));
    assert_problems(project.load_text(zeros), &["error: … more than 1000000 values"]);
    let levels: String =
        (1..12).map(|n| format!("- &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9))).collect();
    for (leaf, expected) in [("x".to_owned(), "values"), ("x".repeat(10_000), "aliases expand")] {
        project.write("lanework.yaml", format!("- &a0 {leaf}\n{levels}"));
        assert_problems(project.load(&root(json!({}))), &[&format!("error: … {expected}")]);
    }
}

#[test]
fn steps_are_bounded() {
    let project = Project::new();
    let hank = |count| {
        let codons: Vec<Value> = (0..count).map(|n| codon(&format!("c{n}"), json!({}))).collect();
        json!({ "hank": codons })
    };
    assert_eq!(project.load(&hank(MAX_STEPS)).unwrap().workflow.steps.len(), MAX_STEPS);
    assert_problems(project.load(&hank(MAX_STEPS + 1)), &["error: … more than 10000 codons"]);
}

#[test]
fn what_a_step_names_is_bounded() {
    let project = Project::new();
    project.write("p.md", "x".repeat(1 << 20));
    let wide_glob = format!("{{1..1000}}{}", "x".repeat(4000));
    for (changes, expected) in [
        (json!({ "id": "x".repeat(MAX_ID_BYTES + 1) }), "the id is longer"),
        (json!({ "env": { "A": "x".repeat(MAX_PROCESS_STRING_BYTES) } }), "128 KiB or longer"),
        (json!({ "appendSystemPromptFile": vec!["p.md"; 17] }), "come to more than 16 MiB"),
        (json!({ "checkpointedFiles": vec![wide_glob; 100] }), "globs come to more than 4 MiB"),
    ] {
        assert_problems(project.load(&one_codon(changes)), &[&format!("error: … {expected}")]);
    }
    let models = json!({ "models": vec![json!({ "id": "haiku" }); MAX_DECLARED_MODELS + 1] });
    assert_problems(project.load(&root(models)), &["error: more than 1000 models"]);
}

#[test]
fn a_flood_of_warnings_cannot_hide_an_error() {
    let project = Project::new();
    let changes = json!({ "checkpointedFiles": vec!["notes/"; 5000], "autoCompact": 1 });
    let found = diagnostics(project.load(&one_codon(changes)));
    assert_eq!((found.error_count(), found.warning_count()), (1, 5000));
    assert_eq!(found.iter().count(), MAX_DIAGNOSTICS_KEPT + 1);
    let text = found.to_string();
    assert_eq!(text.matches("= fix:").count(), MAX_DIAGNOSTICS_SHOWN);
    assert!(text.contains("error: `autoCompact`") && text.ends_with("… and 4901 more problems"));
}
