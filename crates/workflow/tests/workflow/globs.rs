use lanework_workflow::glob::Globs;

/// Patterns, then paths that match, then paths that do not.
const CASES: &[(&str, &str, &str)] = &[
    ("*.md", "a.md .md .hidden.md", "a.mdx docs/a.md"),
    ("./plan.md", "plan.md", "Plan.md x/plan.md plan.md/x"),
    ("**", "a .env a/b/c .gitignore", ".git/config a/.git/HEAD read_only_data_source/a"),
    ("**/*.rs", "a.rs a/b/c.rs .cargo/x.rs", "a.rs/b"),
    ("src/**/test/*", "src/test/a src/a/test/b/test/c", "src/test src/test/a/b"),
    ("notes/**", "notes/a notes/a/b", "notes notes2/a"),
    ("notes", "notes", "notes/a"),
    ("notes/ /abs", "", "notes notes/a abs"),
    ("a**b ?.é*", "ab axxb 日.é", "a/b .é"),
    ("[a-c]x [!a-y]z []]w [[:digit:]_]n", "bx zz ]w 7n _n", "dx az an"),
    ("[abc a{b", "[abc a{b", "a ab"),
    (r"\*\[x\] \{a,b}", "*[x] {a,b}", "a[x] a"),
    ("{src,lib/{a,b}}/*.{c,h}", "src/x.c lib/b/y.h", "lib/x.c src/x.o"),
    ("n{8..10} p{08..10} {c..a} s{9..1..4} {x}", "n9 n10 p08 b s5 {x}", "n7 p8 d s4 x"),
    ("@(a|b).x ?(c)d +(ab|c)e f*(g)", "a.x d cd abcabe f fgg", "ab.x ccd e fh"),
    ("!(*.log|tmp)", "a.md tmp2", "a.log tmp a/b"),
    ("src/!(*.test).js", "src/a.js", "src/a.test.js"),
    ("f-(1|2) app/(shop)/*", "f-1 app/(shop)/a", "f-3 app/shop/a"),
    ("!**/*.log ** !build/** !**/node_modules", "a b/c", "a/b.log build/x a/node_modules/b/c"),
    ("** !*", "a/b", "a"),
    ("!*.log", "", "a.md a.log"),
];

fn globs(patterns: &str) -> Globs {
    Globs::new(&patterns.split(' ').collect::<Vec<_>>()).unwrap()
}

#[test]
fn the_dialect() {
    for (patterns, matching, others) in CASES {
        let globs = globs(patterns);
        for path in matching.split_whitespace() {
            assert!(globs.matches(path), "{patterns} should match {path}");
            for (end, _) in path.match_indices('/') {
                assert!(globs.may_match_under(&path[..end]), "{patterns} hides {path}");
            }
        }
        for path in others.split_whitespace() {
            assert!(!globs.matches(path), "{patterns} should not match {path}");
        }
        assert_eq!(globs.is_empty(), matching.is_empty());
        assert_eq!(globs.may_match_under(""), !matching.is_empty());
    }
}

#[test]
fn directories_without_a_match_are_pruned() {
    for (patterns, dirs) in [
        ("*.md", "docs a.md"),
        ("src/*/a.rs", "lib src/a/b"),
        (
            "** !target/** !**/node_modules",
            "target target/a a/node_modules .git read_only_data_source",
        ),
    ] {
        for dir in dirs.split(' ') {
            assert!(!globs(patterns).may_match_under(dir), "{patterns} should skip {dir}");
        }
    }
}

/// A backtracking matcher would never finish any of these.
#[test]
fn no_pattern_takes_exponential_time() {
    let name = "a".repeat(60);
    let nested = format!("{}a{}b", "+(*(!(".repeat(5), ")))".repeat(5));
    for pattern in [format!("{}b", "*a".repeat(30)), "+(a|aa|+(a))b".to_owned(), nested] {
        assert!(!globs(&pattern).matches(&name));
    }
    assert!(!globs(&format!("{}b", "**/a/".repeat(30))).matches(&["a"; 80].join("/")));
}

#[test]
fn oversized_and_unclosed_patterns_are_refused() {
    for (pattern, expected) in [
        ("{a,b}".repeat(11), "expands to more than 1024"),
        (format!("{{{}..{}}}", i64::MIN, i64::MAX), "expands to more than 1024"),
        (format!("{}x{}", "{a,".repeat(500), "}".repeat(500)), "nests more than 16"),
        (format!("{}x{}", "@(".repeat(500), ")".repeat(500)), "nests more than 16"),
        ("x".repeat(4097), "longer than 4096"),
        ("@(a/b|c)".to_owned(), "{a/b,c}"),
    ] {
        let error = Globs::new(&[pattern]).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
