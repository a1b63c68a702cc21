use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use lanework_agents::Redactor;
use lanework_process::{Access, Reach, Sandbox};
use serde_json::json;
use tempfile::TempDir;

use super::files::{edit, read, write};
use super::find::{list, search};
use super::{OUTPUT_BYTES, Workspace};

/// A workspace, `work`, with `outside/secret` beside it.
fn scratch(files: &[(&str, &str)]) -> (TempDir, Workspace) {
    let top = TempDir::new().unwrap();
    for (path, content) in files.iter().chain(&[("../outside/secret", "hidden")]) {
        let path = top.path().join("work").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    let env = [("A_KEY".into(), "key-0123456789".into())].into();
    let workspace = Workspace::new(&top.path().join("work"), Redactor::of([&env, &env])).unwrap();
    (top, workspace)
}

#[test]
fn no_tool_leaves_the_workspace_or_enters_git() {
    let (top, work) = scratch(&[("a", "plain"), (".git/config", "hidden"), ("sub/.git", "hidden")]);
    let outside = top.path().join("outside");
    for (name, target) in [
        ("folder", "../outside"),
        ("file", "../outside/secret"),
        ("dangling", "../outside/new"),
        ("git", ".git"),
        ("loop", "loop"),
    ] {
        symlink(target, work.root().join(name)).unwrap();
    }
    let absolute = outside.join("secret").display().to_string();
    let paths = "../outside/secret ../outside/new folder/secret folder/new/deep file dangling loop \
                 folder/../outside/secret new/../../outside/secret .git/config .GIT/hooks/x \
                 git/config sub/.git nul\0";
    for path in paths.split(' ').chain([absolute.as_str()]) {
        let arguments = json!({ "file_path": path, "path": path, "pattern": ".", "content": "x",
                                "old_string": "hidden", "new_string": "x" });
        for tool in [read, list, search, edit, write] {
            assert!(tool(&work, &arguments).is_err(), "{path}");
        }
    }
    assert_eq!(search(&work, &json!({ "pattern": "." })).unwrap(), "a:1:plain\n");

    fs::hard_link(outside.join("secret"), work.root().join("twin")).unwrap();
    write(&work, &json!({ "file_path": "twin", "content": "x" })).unwrap();
    assert_eq!(fs::read_to_string(outside.join("secret")).unwrap(), "hidden");
    assert_eq!(fs::read_dir(outside).unwrap().count(), 1);
}

#[test]
fn any_spelling_of_a_place_inside_is_taken() {
    let (_top, work) = scratch(&[("src/a", "one\n")]);
    symlink("src", work.root().join("link")).unwrap();
    let absolute = work.root().join("src/a").display().to_string();
    for path in ["./src/a", "src/../src/a", "link/a", "../work/src/a", &absolute] {
        assert_eq!(read(&work, &json!({ "file_path": path })).unwrap(), "1\tone\n");
    }
    write(&work, &json!({ "file_path": "./link/new/b", "content": "two" })).unwrap();
    assert_eq!(fs::read_to_string(work.root().join("src/new/b")).unwrap(), "two");
}

#[test]
fn a_long_file_is_read_in_pages_without_its_secrets() {
    let long = format!("{}key-0123456789\n{}", "日".repeat(3990), "line\n".repeat(9999));
    let (_top, work) = scratch(&[("long", &long), ("binary", "a\0b")]);
    let page = read(&work, &json!({ "file_path": "long" })).unwrap();
    assert!(page.len() < OUTPUT_BYTES + 100 && !page.contains("key-0"));
    let next = page.lines().count();
    assert!(page.ends_with(&format!("[10000 lines in all; go on with offset {next}]")));
    let rest = read(&work, &json!({ "file_path": "long", "offset": next, "limit": 1 }));
    assert_eq!(rest.unwrap(), format!("{next}\tline\n"));
    assert!(read(&work, &json!({ "file_path": "long", "offset": u64::MAX })).is_err());
    assert_eq!(
        read(&work, &json!({ "file_path": "binary" })).unwrap_err(),
        "binary: not a text file"
    );
}

#[test]
fn an_edit_must_be_exact_and_keeps_line_ends_and_mode() {
    let (_top, work) = scratch(&[("run", "a\r\nb\r\na\r\n")]);
    let file = work.root().join("run");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o750)).unwrap();
    let replace = |old: &str, new: &str, all: bool| {
        let arguments =
            json!({ "file_path": "run", "old_string": old, "new_string": new, "replace_all": all });
        edit(&work, &arguments)
    };
    assert!(replace("a", "x", false).unwrap_err().contains("2 times"));
    assert!(replace("z", "x", true).unwrap_err().contains("is not in"));
    assert!(replace("", "x", true).is_err());
    replace("a\nb", "a\nc\nd", false).unwrap();
    replace("a", "x", true).unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), "x\r\nc\r\nd\r\nx\r\n");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o750);
}

#[test]
fn listing_and_searching_pass_over_what_git_ignores() {
    let (_top, work) = scratch(&[
        ("../.gitignore", "*"),
        (".git/HEAD", ""),
        (".gitignore", "*.log"),
        ("src/a.log", "needle"),
        ("src/a.rs", "hay\nneedle"),
        ("src/deep/b.rs", "Needle"),
    ]);
    assert_eq!(list(&work, &json!({})).unwrap(), ".gitignore\nsrc/\nsrc/a.rs\nsrc/deep/\n");
    assert_eq!(list(&work, &json!({ "glob": "*.rs" })).unwrap(), "src/a.rs\nsrc/deep/b.rs\n");
    let found = search(&work, &json!({ "pattern": "(?i)needle", "path": "src" }));
    assert_eq!(found.unwrap(), "src/a.rs:2:needle\nsrc/deep/b.rs:1:Needle\n");
    assert!(search(&work, &json!({ "pattern": "(" })).is_err());
}

#[test]
fn linked_data_is_read_by_its_name_and_never_written() {
    let (top, work) = scratch(&[("a", ""), ("../data/sub/b.txt", "given\n")]);
    let data = top.path().join("data").canonicalize().unwrap();
    symlink(&data, work.root().join("in")).unwrap();
    symlink("../outside/secret", data.join("out")).unwrap();
    let work = work.bounded(Some(data), Reach::default());
    let file =
        json!({ "file_path": "in/sub/b.txt", "content": "", "old_string": "g", "new_string": "" });
    assert_eq!(read(&work, &file).unwrap(), "1\tgiven\n");
    for tool in [edit, write] {
        assert_eq!(tool(&work, &file).unwrap_err(), "in/sub/b.txt is read-only");
    }
    let everything = json!({ "path": "in", "pattern": ".", "glob": "in/sub/*" });
    assert_eq!(search(&work, &everything).unwrap(), "in/sub/b.txt:1:given\n");
    assert_eq!(list(&work, &json!({ "path": "in/sub/" })).unwrap(), "in/sub/b.txt\n");
    assert!(read(&work, &json!({ "file_path": "in/out" })).is_err());
}

#[test]
fn the_sandboxs_rules_hold_inside_the_workspace() {
    let (_top, work) = scratch(&[("kept/a", "seen"), ("private/b", "unseen"), (".env", "unseen")]);
    let mut sandbox = Sandbox::new("bwrap");
    sandbox.rule(work.root().join("kept"), Access::ReadOnly);
    sandbox.rule(work.root().join("private"), Access::Hidden);
    sandbox.rule(work.root().join(".env"), Access::Masked("blank".into()));
    symlink(".env", work.root().join("alias")).unwrap();
    let work = work.bounded(None, sandbox.reach());
    assert_eq!(search(&work, &json!({ "pattern": "seen" })).unwrap(), "kept/a:1:seen\n");
    for path in ["kept/a", "kept/new", "private/b", "private/new", ".env", "alias"] {
        let file = json!({ "file_path": path, "content": "" });
        assert!(write(&work, &file).is_err(), "{path}");
        assert_eq!(read(&work, &file).is_ok(), path == "kept/a", "{path}");
    }
    write(&work, &json!({ "file_path": "new", "content": "" })).unwrap();
}
