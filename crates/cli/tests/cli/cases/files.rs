//! Case files that are wrong, and folders that have none.

use lanework_testkit::assert_has;

use super::playing::{case, project};

#[test]
fn a_mistake_is_reported_with_its_line_and_its_fix() {
    let w = project();
    let rows = [
        ("expcet: {}", "2:1: unknown field `expcet`", "such as"),
        ("", "1:1: this case expects nothing", "under `expect`"),
        ("expect: {state: any, path: [...]}", "2:9: this case expects nothing", "under `expect`"),
        ("expect: {state: any, cost_usd: {min: 0}}", "2:9: this case expects nothing", "`state`"),
        ("expect: {says: ''}", "2:9: an empty `says` or `contains`", "the text"),
        ("expect:\n  files: {x: {contains: ''}}", "3:14: an empty `says` or", "the text"),
        ("expect:\n  state: finished", "3:10: unknown variant `finished`", "such as"),
        ("expect:\n  cost_usd: cheap", "a number such as 0.25", "such as"),
        ("expect:\n  cost_usd: {min: 2, max: 1}", "3:13: `cost_usd` is out", "in that order"),
        ("expect:\n  files: {../x: a}", "3:17: `../x` is not a path inside", "without `..`"),
        ("expect:\n  files: {x: {}}", "3:14: what is expected of `x` is empty", "`contains`"),
        ("expect:\n  files: {x: {file: y}}", "3:14: cannot read `y`", "relative"),
        ("fixture: none\nexpect: {exit: 0}", "2:10: there is no folder `none`", "relative"),
        ("script: none", "2:9: there is no script `none`", "relative"),
        ("command: work", "2:10: this case names no one workflow", "plan, work, team"),
        ("args: [--agent, claude]", "2:8: a case cannot give `--agent`", "--lanes"),
        ("args: [--lane=2]", "2:8: a case cannot give `--lane`", "did you mean `--lanes`"),
        ("args: [--output, /x]", "2:8: `/x` is not a path inside", "relative"),
        ("env: {LANEWORK_HOME: x}", "a case cannot set `LANEWORK_HOME`", "leave it out"),
        ("inherit_env: [OPENAI_API_KEY]", "2:15: `OPENAI_API_KEY` may be a key", "dummy"),
        ("inject: [{fault: hang, point: 1}]", "2:10: this fault has no one place", "a `step`"),
        ("inject: [{fault: fire}]", "unknown variant `fire`", "such as"),
        ("timeout: 5m", "2:10: invalid floating point", "a plain number"),
        ("timeout: -1", "2:10: `timeout` is out of range", "above 0"),
    ];
    for (index, (text, ..)) in rows.iter().enumerate() {
        case(&w, &format!("{index:02}"), text);
    }
    let played = w.lanework("test --json").exits(1).json();
    assert_eq!(played["failed"], rows.len());
    for ((_, problem, fix), case) in rows.iter().zip(played["cases"].as_array().unwrap()) {
        let [file, said, advised] =
            [&case["case"], &case["error"]["problem"], &case["error"]["fix"]]
                .map(|it| it.as_str().unwrap());
        assert_has(said, &[&format!("{file}:"), problem]);
        assert_has(advised, &[fix]);
    }
}

#[test]
fn a_scripts_mistake_is_reported_in_the_script() {
    let w = project();
    case(&w, "one", "expect: {state: done}");
    w.project.write("tests/script.yaml", "replies:\n  - patch: {notes: words}");
    w.lanework("test").exits(1).says("tests/script.yaml:2:20: the patch of `notes` cannot be read");
}

#[test]
fn to_find_no_case_is_an_error() {
    let w = project();
    w.project.write("tests/fixture/case.yaml", "Another project's");
    w.lanework("test").exits(1).says("no case in .");
    case(&w, "one", "expect: {state: done}");
    w.lanework("test tests data").exits(1).says("no case in data");
    w.lanework("test nowhere").exits(1).says("nowhere");
    w.lanework("test -k two").exits(1).says("case has `two` in its path");
}

#[test]
fn a_workflow_that_does_not_load_is_not_the_failure_that_a_case_expects() {
    let w = crate::world();
    w.project.write("broken.yaml", "steps: [{id: a, rnu: 'false'}]");
    w.project.write("case.yaml", "{workflow: broken.yaml, expect: {exit: 1}}");
    w.lanework("test").exits(1).says("expected  the workflow starts");
    w.project.write("case.yaml", "{workflow: broken.yaml, expect: {exit: 1, says: rnu}}");
    w.lanework("test").exits(0);
}
