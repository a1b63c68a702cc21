use std::path::Path;

use lanework_workflow::Prompt;
use lanework_workflow::prompt::{Places, extension, system, user};
use serde_json::json;

use crate::project::Project;

fn places() -> Places<'static> {
    Places { workspace: Path::new("/w") }
}

#[test]
fn variables_and_then_comments() {
    for (written, sent) in [
        ("<%AGENT_ROOT%> <%PROJECT_DIR%> <%EXECUTION_DIR%>", "/w /w /w"),
        ("<%<%DATA_DIR%>/a", "<%/w/read_only_data_source/a"),
        ("<% DATA_DIR %> <%data_dir%> $& {{x}}", "<% DATA_DIR %> <%data_dir%> $& {{x}}"),
        ("a<!-- x\ny -->\n\nb<!---->\r\nc --> d", "a\nbc --> d"),
        ("```\n<!-- x -->\n```", "```\n```"),
        ("<!-- x -->a <!-- open", "a <!-- open"),
        ("<%DATA<!-- -->_DIR%>", "<%DATA_DIR%>"),
        ("---\nbad: key\n---\n text ", "---\nbad: key\n---\n text "),
    ] {
        let text = Prompt::Text(written.into());
        assert_eq!(user(&text, places()).unwrap().text, sent);
        assert_eq!(system(None, Some(&text), places()).unwrap().unwrap(), sent);
        assert_eq!(extension(written, places()), sent);
    }
}

#[test]
fn files_lose_their_frontmatter_and_the_first_gives_the_metadata() {
    let project = Project::new();
    let header = "name: \"A: b\"\n# x: y\nprose\nother:\ntags: [x, 'y z']\nversion: 1.0";
    let files = vec![
        project.write("a.md", format!("---\n{header}\n---\n\n One \n")),
        project.write("b.md", "--- author: me --- Two"),
        project.write("c.md", "--- Three\n"),
    ];
    let prepared = user(&Prompt::Files(files), places()).unwrap();
    assert_eq!(prepared.text, "One\n\nTwo\n\n--- Three\n");
    let expected = json!({ "name": "A: b", "tags": ["x", "y z"], "version": "1.0" });
    assert_eq!(json!(prepared.metadata), expected);
}

#[test]
fn a_system_prompt_keeps_its_frontmatter_and_follows_the_global_one() {
    let project = Project::new();
    let own = Prompt::Files(vec![project.write("s.md", "---\nx: y\n---\nOwn")]);
    let joined = system(Some("In <%AGENT_ROOT%>"), Some(&own), places()).unwrap();
    assert_eq!(joined.unwrap(), "In /w\n\n---\nx: y\n---\nOwn");
    assert_eq!(system(None, None, places()), Ok(None));
    assert_eq!(system(Some("<!-- later -->\n"), None, places()), Ok(None));
}

#[test]
fn a_file_that_went_bad_after_loading_is_named() {
    let project = Project::new();
    project.write("a.md", "---\nname: x\ntitel: y\n---\n");
    project.write("b.md", b"\n\n\xff");
    project.fifo("pipe");
    for (name, expected) in [
        ("a.md", "a.md:3: unknown frontmatter key `titel`; use `name`"),
        ("b.md", "b.md:3: the prompt file is neither UTF-8 nor UTF-16; save"),
        ("pipe", "pipe: the prompt file is not a regular file"),
        ("gone", "gone: the prompt file does not exist"),
    ] {
        let error = user(&Prompt::Files(vec![project.path(name)]), places()).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
}
