//! docs/hankweave.md names all that the code knows. The form's own unit test holds it to the flags.

use std::collections::BTreeSet;

use lanework_testkit::{Folder, in_repository};

fn page() -> String {
    Folder(in_repository("docs")).read("hankweave.md")
}

/// The code under these paths, without tests and without what only native workflows have.
fn code(paths: &[&str]) -> String {
    let is_left_out =
        |path: &str| ["tests", "mcp", "roles", "/act."].iter().any(|it| path.contains(it));
    let files = paths.iter().flat_map(|path| {
        let files = Folder(in_repository("crates")).sub(path).files().into_iter();
        files.map(move |(name, text)| (format!("{path}/{name}"), text))
    });
    let kept = files.filter(|(path, _)| path.ends_with(".rs") && !is_left_out(path));
    kept.map(|(_, text)| text.split("#[cfg(test)]").next().unwrap().to_owned()).collect()
}

/// The string literals in `code` that are one name each.
fn names(code: &str) -> impl Iterator<Item = &str> {
    let is_name =
        |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "._$".contains(c));
    code.split('"').filter(|text| text.len() > 1).filter(is_name)
}

/// `at_least` shows that the search for them still works.
#[track_caller]
fn assert_listed<'a>(known: impl Iterator<Item = &'a str>, at_least: usize) {
    let (page, known) = (page(), BTreeSet::from_iter(known));
    assert!(known.len() >= at_least, "found only {known:?}");
    let rows = page.lines().filter(|line| line.starts_with('|'));
    let spans = rows.flat_map(|row| row.split('`').skip(1).step_by(2));
    let listed: BTreeSet<_> = spans
        .flat_map(|span| span.split(['/', '=']).flat_map(|it| it.split('.').chain([it])))
        .collect();
    let missing = Vec::from_iter(known.difference(&listed));
    assert!(missing.is_empty(), "docs/hankweave.md lacks {missing:?}");
}

#[test]
fn it_has_every_field() {
    let code = code(&["workflow/src/hank", "workflow/src/fields", "workflow/src/sentinel"]);
    let shapes = ["Shape::strict(&[", "Shape::loose(&["].map(|start| code.split(start).skip(1));
    let lists = shapes.into_iter().flatten().map(|rest| rest.split(']').next().unwrap());
    assert_listed(lists.flat_map(names), 90);
}

#[test]
fn it_has_every_key_and_variable() {
    assert_listed(lanework_workflow::hankweave_keys(), 20);
    let code = code(&["runtime/src", "agents/src", "hankweave/src", "cli/src"]);
    let is_variable = |name: &&str| name.starts_with("HANKWEAVE_") && !name.ends_with('_');
    assert_listed(names(&code).filter(is_variable), 2);
}

#[test]
fn it_has_every_event_command_transition_and_file() {
    let code = code(&["hankweave/src"]);
    let is_dotted = |name: &&str| name.contains('.') && name.starts_with(char::is_lowercase);
    assert_listed(names(&code).filter(is_dotted), 50);
    let is_transition = |name: &&str| {
        name.starts_with(char::is_uppercase)
            && name.contains(char::is_lowercase)
            && name.matches(char::is_uppercase).count() > 1
    };
    assert_listed(names(&code).filter(is_transition), 10);
}

#[test]
fn every_row_is_same_different_or_absent() {
    let page = page();
    let rows = page.lines().filter(|line| line.starts_with("| ") && !line.contains("| Status |"));
    for row in rows {
        let cells = Vec::from_iter(row.split(" |").map(str::trim));
        let needs_why = matches!(cells[1], "different" | "absent");
        assert!(cells[1] == "same" || (needs_why && !cells[2].is_empty()), "{row}");
    }
}
