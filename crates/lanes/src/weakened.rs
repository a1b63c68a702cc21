//! Finds the tests that a diff takes away. It points a reviewer at them, and decides nothing.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&patterns.join("|")).expect("the patterns in this file are valid")
}

static TEST_FILE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(^|/)(tests?|specs?|__tests__)/",
        r"(^|/)test_[^/]*$",
        r"[._-](tests?|spec)\.\w+$",
        r"(Tests?|Spec)\.\w+$",
    ])
});

/// A line that starts a test and names it.
static NAMED_TEST: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\s*(?:async\s+)?def\s+(test\w*)",
        r"^\s*func\s+(?:\([^)]*\)\s*)?((?:Test|Fuzz|test)\w*)\s*\(",
        r"\b(?:function|void)\s+(test\w+)\s*\(",
        r#"^\s*[xf]?(?:it|test|specify|scenario|@test)(?:\.\w+)*[\s(]+(?:"([^"]+)"|'([^']+)'|`([^`]+)`)"#,
        r"^\s*TEST(?:_F|_P|_CASE)?\(([^)]+)\)",
    ])
});

/// A line that makes the next function a test.
static TEST_MARK: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\s*#\[(\w+::)*(test|rstest)\b",
        r"^\s*@(Parameterized)?Test\b",
        r"^\s*\[(Fact|Theory|Test|TestMethod)\b",
    ])
});

static FUNCTION: LazyLock<Regex> =
    LazyLock::new(|| any_of(&[r"\b(?:fn|fun|func|void|Task)\s+(?:(\w+)|`([^`]+)`)\s*[(<]"]));

static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\s*#\[(cfg_attr\(.*,\s*)?ignore\b",
        r"\bpytest\.(mark\.)?(skip|skipif|xfail|importorskip)\b",
        r"^\s*@(unittest\.)?(skip|skipIf|skipUnless|expectedFailure)\b",
        r"\b(skipTest|markTestSkipped|markTestIncomplete|GTEST_SKIP|XCTSkip\w*)\(",
        r"\b(it|test|describe|context|suite)(\.\w+)*\.(skip|skipIf|todo|fixme)\b",
        r#"^\s*(xit|xtest|xdescribe|xcontext|skip|pending)[\s(]+["'`]"#,
        r"\b[tb]\.Skip(f|Now)?\(",
        r"^\s*(@(Disabled|Ignore)|\[Ignore|@tag :skip)",
        r"\[(Fact|Theory)\(.*\bSkip\s*=",
        r"\bTEST(_F|_P)?\(.*\bDISABLED_",
    ])
});

static FOCUS: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(it|test|describe|context|suite)(\.\w+)*\.only\b",
        r#"^\s*(fit|fdescribe|fcontext)[\s(]+["'`]"#,
    ])
});

#[derive(Default)]
struct File<'a> {
    path: &'a str,
    is_deleted: bool,
    /// Each with its sign. A hunk's header is among them, with `@`.
    lines: Vec<(char, &'a str)>,
}

impl<'a> File<'a> {
    fn signed(&self, sign: char) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter(move |line| line.0 == sign).map(|line| line.1)
    }

    /// The tests that one side of the diff shows, changed or not.
    fn tests(&self, side: char) -> Vec<&'a str> {
        let (mut tests, mut is_marked) = (Vec::new(), false);
        for &(sign, line) in &self.lines {
            if sign == '@' {
                is_marked = false;
            } else if sign == side || sign == ' ' {
                is_marked |= TEST_MARK.is_match(line);
                let name = name_in(if is_marked { &FUNCTION } else { &NAMED_TEST }, line);
                is_marked &= name.is_none();
                tests.extend(name);
            }
        }
        tests
    }
}

fn name_in<'a>(pattern: &Regex, line: &'a str) -> Option<&'a str> {
    pattern.captures(line)?.iter().skip(1).flatten().next().map(|name| name.as_str())
}

fn files(diff: &str) -> Vec<File<'_>> {
    let mut files = Vec::<File>::new();
    for line in diff.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            let new = names.rsplit_once(" b/").or(names.rsplit_once(" \"b/"));
            let path = new.map_or(names, |(_, path)| path.trim_end_matches('"'));
            files.push(File { path, ..File::default() });
        } else if let Some(file) = files.last_mut() {
            if line.starts_with("@@") || !file.lines.is_empty() {
                let mut rest = line.chars();
                file.lines.push((rest.next().unwrap_or(' '), rest.as_str()));
            } else {
                file.is_deleted |= line.starts_with("deleted file mode");
            }
        }
    }
    files
}

/// One line for each test that a diff in git's format deletes, or newly skips or focuses. A test that
/// only moves to another file is not listed.
pub fn weakened_tests(diff: &str) -> Vec<String> {
    let mut files = files(diff);
    files.retain(|file| ![".md", ".rst", ".adoc"].iter().any(|prose| file.path.ends_with(prose)));
    let (mut gained, mut lost) = (HashMap::<&str, usize>::new(), Vec::new());
    for file in &files {
        let (mut before, mut after) = (file.tests('-'), HashMap::new());
        let had_tests = !before.is_empty();
        file.tests('+').into_iter().for_each(|test| *after.entry(test).or_default() += 1);
        before.retain(|test| !take(&mut after, test));
        after.into_iter().for_each(|(test, count)| *gained.entry(test).or_default() += count);
        lost.push((before, had_tests));
    }
    let mut removed = HashMap::new();
    for line in files.iter().flat_map(|file| file.signed('-')) {
        *removed.entry(line.trim()).or_default() += 1;
    }
    let mut findings = Vec::new();
    for (file, (mut tests, had_tests)) in files.iter().zip(lost) {
        let path = file.path;
        tests.retain(|test| !take(&mut gained, test));
        if file.is_deleted && TEST_FILE.is_match(path) && !(had_tests && tests.is_empty()) {
            findings.push(format!("{path}: the test file is deleted"));
        }
        findings.extend(tests.iter().map(|test| format!("{path}: {test} is deleted")));
        for line in file.signed('+').map(str::trim) {
            let effect = match (SKIP.is_match(line), FOCUS.is_match(line)) {
                (true, _) => "skips a test",
                (_, true) => "focuses a test, which skips the others",
                _ => continue,
            };
            if !take(&mut removed, line) {
                findings
                    .push(format!("{path}: `{}` {effect}", &line[..line.floor_char_boundary(120)]));
            }
        }
    }
    findings
}

/// Takes one `key` out, if there is one.
fn take(counts: &mut HashMap<&str, usize>, key: &str) -> bool {
    counts.get_mut(key).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}
