use lanework_workflow::{Brief, Prompt, prompt};
use serde_json::json;

use crate::project::{Project, assert_problems, root};

const RELAXED: &str = r#"// A comment
{ "hank": [ /* another */
  { "id": "é🙂", "name": "a // b", "model": "haiku", "continuationMode": "fresh",
    "promptFile": "p.md", },
], }
"#;

fn encodings(text: &str) -> [Vec<u8>; 9] {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = |bom: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("{bom}{crlf}").encode_utf16().flat_map(bytes).collect()
    };
    [
        text.into(),
        crlf.clone().into(),
        text.replace('\n', "\r").into(),
        format!("\u{feff}\u{feff}{text}").into(),
        format!("\u{feff}{text}").into(),
        utf16("\u{feff}", u16::to_le_bytes),
        utf16("\u{feff}", u16::to_be_bytes),
        utf16("", u16::to_le_bytes),
        utf16("", u16::to_be_bytes),
    ]
}

#[test]
fn every_file_may_have_any_common_encoding() {
    let project = Project::new();
    let prompts = encodings("---\nname: P\n---\nOne\ntwo é");
    let configs = encodings("{ \"shimIdleTimeout\": 7, // why\n}");
    let prices = encodings("models:\n  - id: haiku\n    cost: { input: 9 }\n");
    for (index, hank) in encodings(RELAXED).iter().enumerate() {
        let file = project.write("p.md", &prompts[index]);
        project.write("hankweave.json", &configs[index]);
        project.write("lanework.yaml", &prices[index]);
        let step = project.load_text(hank).unwrap().workflow.steps.remove(0);
        assert_eq!((step.id.as_str(), step.name.as_str()), ("é🙂", "a // b"));
        let agent = step.agent().unwrap();
        assert_eq!(agent.idle_timeout_seconds, 7);
        assert_eq!(agent.model.price.as_ref().unwrap().input, 9.0);
        let files = Prompt::Files(vec![file]);
        assert_eq!(agent.prompt, Brief::Prompt(files.clone()));
        let places = prompt::Places { workspace: &project.env.cwd };
        assert_eq!(prompt::user(&files, places).unwrap().text, "One\ntwo é");
    }
}

#[test]
fn positions_are_the_same_in_every_encoding() {
    let project = Project::new();
    project.write("p.md", "Plan.");
    for hank in encodings(&RELAXED.replace("haiku", "haikuu")) {
        assert_problems(project.load_text(hank), &["error: unknown model … hank.json:3:44 "]);
    }
}

#[test]
fn other_liberties_are_refused_where_they_stand() {
    let project = Project::new();
    let cases: [(&[u8], &str); 13] = [
        (b"", "the file must hold an object, but is empty … :1:1"),
        (b"[]", "the file must hold an object, but is an array (wrap"),
        (b"{\"a\": 1\n \"b\": 2}", "expected comma (add a `,` here) hank.json:1:8"),
        (b"{hank: []}", "straight double quotes) hank.json:1:2"),
        (b"{'hank': []}", "straight double quotes) hank.json:1:2"),
        (b"{\"a\": 0x10}", "plain decimal number"),
        (b"{\"a\": 010}", "not valid JSON"),
        (b"{\"a\": NaN}", "not valid JSON"),
        (b"{\"a\": \"\\d\"}", "write a backslash as"),
        (b"{\"a\": \"b,\n \"c\": \"d\"}", "not closed on its line … hank.json:1:7"),
        (b"{\"a\": [1,,2]}", "not valid JSON"),
        (b"{} {}", "more than one json value … hank.json:1:4"),
        (b"{\n\"a\": \"caf\xe9\"}", "neither UTF-8 nor UTF-16 … hank.json:2:10"),
    ];
    for (text, expected) in cases {
        assert_problems(project.load_text(text), &[&format!("error: … {expected}")]);
    }
}

#[test]
fn a_repeated_key_is_an_error_unless_it_changes_nothing() {
    let project = Project::new();
    let with_second = |model: &str| {
        let second = format!("\"model\":\"{model}\",\"promptText\"");
        project.load_text(root(json!({})).to_string().replace("\"promptText\"", &second))
    };
    assert_problems(
        with_second("opus"),
        &["error: `model` is written twice, with … [Codon 1 (a)]"],
    );
    assert_problems(with_second("haiku"), &["warning: `model` is written twice"]);
}

#[test]
fn yaml_problems_are_located() {
    let project = Project::new();
    for (text, expected) in [
        ("models:\n  - id: [a\n", "not valid YAML … lanework.yaml:"),
        ("# é\nmodel: []", "unknown key `model` (did you mean `models`?) lanework.yaml:2:1"),
        ("models: [{id: haiku, cost: {inptu: 1}}]", "unknown key `inptu` … lanework.yaml:1:29"),
        ("models: [{id: haiku, cost: {input: '1'}}]", "(remove the quotes)"),
        ("models: []\n---\nmodels: []", "second YAML document … lanework.yaml:3:1"),
        ("models: !x []", "tags are not supported"),
        ("[a]: 1", "a key must be text"),
        ("models: &a [*a]", "alias"),
    ] {
        project.write("lanework.yaml", text);
        assert_problems(project.load(&root(json!({}))), &[&format!("error: … {expected}")]);
    }
}

#[test]
fn a_file_whose_name_only_looks_the_same_is_offered() {
    let project = Project::new();
    project.write("Cafe\u{301} plan.MD", "Plan.");
    // A file system that ignores these differences finds the file.
    if !project.path("café plan.md").exists() {
        let loaded = project.load_text(RELAXED.replace("p.md", "café plan.md"));
        assert_problems(loaded, &["does not exist … did you mean `Cafe\u{301} plan.MD`?"]);
    }
}

#[test]
fn a_non_breaking_space_in_a_template_is_named() {
    let loaded = Project::new().load_yaml("steps:\n  - id: a\n    agent: \"a {{\u{a0}1 }}\"\n");
    assert_problems(loaded, &["error: not a valid template: this is a non-breaking space"]);
}

#[test]
fn a_folder_with_no_workflow_is_named() {
    let p = Project::new();
    p.write("flow/Workflow.YAML.txt", "");
    assert_problems(p.load_file("flow"), &["the folder has no workflow.yaml or hank.json"]);
}
