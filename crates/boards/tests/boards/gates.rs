use lanework_boards::PathSet;
use lanework_boards::gate::{self, Restore};

use crate::project::{Project, strings};

trials! {
    the_likely_gate_is_the_projects_own,
    gate_files_are_those_named_and_the_runners_definition,
    only_the_scripts_of_a_package_go_back,
}

fn the_likely_gate_is_the_projects_own(_: &Project) {
    let tested = ("package.json", r#"{"scripts": {"test": "vitest"}}"#);
    for (files, expected) in [
        (
            &[("justfile", "check := 'x'\nbuild test:\n@test *args: build\n"), tested][..],
            Some("just test"),
        ),
        (
            &[("Makefile", ".PHONY: check\ncheck:=1\n# check:\nall ci: a\n"), ("go.mod", "")],
            Some("make ci"),
        ),
        (&[("Makefile", "all:\n"), ("Cargo.toml", "")], Some("cargo test --workspace")),
        (&[("Taskfile.yml", "tasks:\n  test:\n    check: x\n")], Some("task test")),
        (&[tested], Some("npm test")),
        (&[tested, ("bun.lock", "")], Some("bun run test")),
        (
            &[(
                "package.json",
                r#"{"packageManager": "pnpm@9", "scripts": {"check": "tsc", "test": "x"}}"#,
            )],
            Some("pnpm run check && pnpm test"),
        ),
        (&[("package.json", r#"{"scripts": {"test": "echo no test specified"}}"#)], None),
        (&[("package.json", "[1]"), ("test.sh", "")], Some("sh test.sh")),
        (&[("pyproject.toml", ""), ("uv.lock", "")], Some("uv run pytest")),
        (&[("tests/test_a.py", "")], Some("python3 -m pytest")),
        (&[("gradlew", ""), ("build.gradle", "")], Some("./gradlew check")),
    ] {
        let p = Project::new();
        files.iter().for_each(|(path, content)| drop(p.write(path, content)));
        assert_eq!(gate::likely(p.top()).as_deref(), expected);
    }
}

fn gate_files_are_those_named_and_the_runners_definition(_: &Project) {
    let changed = strings(&[
        "gate.sh",
        "my gate.sh",
        "Makefile",
        "justfile",
        "package.json",
        "lint.toml",
        "tests/a.py",
        "web/Makefile",
        "web/package.json",
        "web/gate.sh",
    ]);
    for (command, expected) in [
        ("sh ./gate.sh&&pytest tests/ tests", &["gate.sh"][..]),
        ("CI=1 bash 'my gate.sh' --config=lint.toml 2>&1|tee log", &["my gate.sh", "lint.toml"]),
        ("/usr/bin/make -C web check", &["web/Makefile"]),
        ("cd web && yarn test; ../gate.sh", &["gate.sh", "web/package.json"]),
        ("(cd web; ./gate.sh) && just check", &["justfile", "web/gate.sh"]),
        ("bash -ec 'cd web && make'", &["web/Makefile"]),
        ("npm --prefix=web test", &["web/package.json"]),
        ("pnpm -r test", &["package.json", "web/package.json"]),
        ("$PWD/gate.sh \"unclosed", &["gate.sh"]),
        ("cargo test", &[]),
    ] {
        assert_eq!(gate::files(command, &PathSet::default(), &changed), expected, "{command}");
    }
    assert_eq!(
        gate::files("true", &PathSet::new(&strings(&["*.toml"])).unwrap(), &changed),
        ["lint.toml"]
    );
}

fn only_the_scripts_of_a_package_go_back(_: &Project) {
    let base = Some(&br#"{"scripts": {"a": "1", "test": "jest"}}"#[..]);
    let restore = |path, candidate: &str| gate::restore(path, base, Some(candidate.as_bytes()));
    let same = r#"{"x": 1, "scripts": {"test": "jest", "a": "1"}}"#;
    assert_eq!(restore("web/package.json", same), Restore::Unneeded);
    assert_eq!(
        restore("package.json", r#"{"scripts": {"test": "true"}, "x": 1}"#),
        Restore::Content(
            "{\n  \"scripts\": {\n    \"a\": \"1\",\n    \"test\": \"jest\"\n  },\n  \"x\": 1\n}\n"
                .into()
        )
    );
    assert_eq!(gate::restore("package.json", None, base), Restore::Content("{}\n".into()));
    let whole = [
        restore("Makefile", same),
        restore("package.json", "{"),
        gate::restore("package.json", base, None),
    ];
    assert_eq!(whole, [Restore::Base, Restore::Base, Restore::Base]);
    assert_eq!(gate::restore("Makefile", base, base), Restore::Unneeded);
}
