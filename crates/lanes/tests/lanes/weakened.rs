use lanework_lanes::weakened_tests;
use lanework_testkit::{PUNCTUATION, for_each_mutant};

use crate::world::World;

tests![deleted_tests, skipped_and_focused_tests, harmless_changes, mangled_diffs];

fn findings(w: &World, before: &str, change: &str) -> Vec<String> {
    let (from, to) = (w.commit(before), w.commit(change));
    let found = weakened_tests(&w.open().diff(&from, &to, usize::MAX).unwrap().text);
    assert_eq!(found, weakened_tests(&w.sh(&format!("git diff --no-renames {from} {to}"))));
    found
}

fn deleted_tests(w: &World) {
    let before = "mkdir tests; echo 'def test_x():\n  pass\ndef test_y():\n  pass' > tests/a.py; echo data > tests/b.sh
        echo '#[test]\nfn one() {}\n#[tokio::test]\nasync fn two() {}' > a.rs; echo 'func TestGo(t *testing.T) {}' > a_test.go
        echo \"it('adds up', () => {})\" > a.js; echo '@Test\npublic void sums() {}' > A.java";
    let change = "sed -i 1,2d tests/a.py; rm tests/b.sh a.js; sed -i '1d;3,4d' a.rs; : > a_test.go; sed -i 1d A.java";
    let expected = [
        "A.java: sums is deleted",
        "a.js: adds up is deleted",
        "a.rs: one is deleted",
        "a.rs: two is deleted",
        "a_test.go: TestGo is deleted",
        "tests/a.py: test_x is deleted",
        "tests/b.sh: the test file is deleted",
    ];
    assert_eq!(findings(w, before, change), expected);
}

fn skipped_and_focused_tests(_: &World) {
    let diff = |line| format!("diff --git a/t b/t\n--- a/t\n+++ b/t\n@@ -0,0 +1 @@\n+  {line}\n");
    for line in [
        "#[ignore = \"slow\"]",
        "@pytest.mark.skip",
        "@unittest.skipIf(x)",
        "it.skip('a')",
        "xit('a')",
        "t.Skip()",
        "@Disabled",
        "[Fact(Skip = \"x\")]",
    ] {
        assert_eq!(weakened_tests(&diff(line)), [format!("t: `{line}` skips a test")]);
    }
    assert_eq!(
        weakened_tests(&diff("describe.only('a')")),
        ["t: `describe.only('a')` focuses a test, which skips the others"]
    );
    for line in ["items.iter().skip(1)", "model.fit('x')", "query.only('id')", "exit('é')"] {
        assert!(weakened_tests(&diff(line)).is_empty(), "{line}");
    }
}

fn harmless_changes(w: &World) {
    let before = "mkdir tests; echo '@pytest.mark.skip\ndef test_x():\n  pass' > tests/a.py
        echo '#[test]\nfn one() {}\nfn helper() {}' > a.rs";
    let change = "git mv tests/a.py tests/b.py; echo '#[test]\nfn one() -> R {}' > a.rs; echo 'Use it.skip' > a.md";
    assert_eq!(findings(w, before, change), [""; 0]);
}

fn mangled_diffs(_: &World) {
    const DIFF: &str = "diff --git a/é.py b/é.py\n@@ -1,2 +1,2 @@\n-def test_é():\n+@skip\n";
    for_each_mutant(300, PUNCTUATION, |mutator| {
        let diff = mutator.text(DIFF);
        let found = weakened_tests(&diff);
        let changed = diff.lines().filter(|line| line.starts_with(['-', '+'])).count();
        assert!(found.len() <= changed, "{found:?} in {diff:?}");
        !found.is_empty()
    });
}
