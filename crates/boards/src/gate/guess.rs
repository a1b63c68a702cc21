//! A project's likely gate and set-up command, from the files at its top.

use std::path::Path;

use serde_json::Value;

use super::{JUSTFILES, MAKEFILES, PACKAGE_JSON, TASKFILES};
use crate::files;

/// In order of preference.
const TARGETS: [&str; 3] = ["check", "test", "ci"];

/// The first of these files that a project has gives its gate.
const BY_FILE: [(&str, &str); 14] = [
    ("Cargo.toml", "cargo test --workspace"),
    ("go.mod", "go test ./..."),
    ("gradlew", "./gradlew check"),
    ("build.gradle", "gradle check"),
    ("build.gradle.kts", "gradle check"),
    ("mvnw", "./mvnw verify"),
    ("pom.xml", "mvn verify"),
    ("mix.exs", "mix test"),
    ("Package.swift", "swift test"),
    ("build.zig", "zig build test"),
    ("deno.json", "deno test"),
    (".rspec", "bundle exec rspec"),
    ("tox.ini", "tox"),
    ("noxfile.py", "nox"),
];

const SCRIPTS: [&str; 7] = [
    "test.sh",
    "check.sh",
    "ci.sh",
    "run_tests.sh",
    "scripts/test.sh",
    "scripts/test",
    "script/test",
];

/// A command that the project wrote for itself goes before its language's usual one.
pub fn likely(top: &Path) -> Option<String> {
    let by_file = BY_FILE.iter().find(|(file, _)| top.join(file).is_file());
    target(top, "just", JUSTFILES)
        .or_else(|| target(top, "make", MAKEFILES))
        .or_else(|| target(top, "task", TASKFILES))
        .or_else(|| package_scripts(top))
        .or_else(|| script(top))
        .or_else(|| by_file.map(|&(_, gate)| gate.to_owned()))
        .or_else(|| python(top))
}

/// What makes a fresh checkout ready for the gate, where the gate does not see to that itself.
pub fn likely_setup(top: &Path) -> Option<String> {
    let has = |file| top.join(file).is_file();
    let node = package(top).and_then(|package| match manager(top, &package) {
        "npm" if has("package-lock.json") => Some("npm ci"),
        "npm" if package.get("dependencies").or(package.get("devDependencies")).is_none() => None,
        // A lock file that the project does not have would end up in every candidate.
        "npm" => Some("npm install --no-package-lock"),
        "pnpm" => Some("pnpm install --frozen-lockfile"),
        "yarn" if has(".yarnrc.yml") => Some("yarn install --immutable"),
        "yarn" => Some("yarn install --frozen-lockfile"),
        _ => Some("bun install --frozen-lockfile"),
    });
    let others = [
        ("uv.lock", "uv sync --frozen"),
        ("poetry.lock", "poetry install"),
        ("Gemfile.lock", "bundle install"),
        ("composer.lock", "composer install"),
        ("mix.lock", "mix deps.get"),
    ];
    let others = others.into_iter().filter(|(file, _)| has(file)).map(|(_, command)| command);
    let commands: Vec<&str> = node.into_iter().chain(others).collect();
    (!commands.is_empty()).then(|| commands.join(" && "))
}

fn target(top: &Path, runner: &str, names: &[&str]) -> Option<String> {
    let text = names.iter().find_map(|name| files::read_text(&top.join(name)).ok())?;
    let defines = |line: &str, target: &str| {
        // A Taskfile's tasks are one level in.
        let line =
            if runner == "task" { line.strip_prefix("  ").unwrap_or_default() } else { line };
        let Some((head, rest)) = line.split_once(':') else { return false };
        let mut words = head.trim_start_matches('@').split(' ');
        let is_rule = !rest.starts_with(['=', ':']) && !line.starts_with([' ', '\t', '#']);
        // A rule may make several targets, where a recipe's later words are its parameters.
        is_rule
            && if runner == "make" {
                words.any(|word| word == target) && !head.contains('=')
            } else {
                words.next() == Some(target)
            }
    };
    let target = TARGETS.iter().find(|target| text.lines().any(|line| defines(line, target)))?;
    Some(format!("{runner} {target}"))
}

fn package(top: &Path) -> Option<Value> {
    serde_json::from_str(&files::read_text(&top.join(PACKAGE_JSON)).ok()?).ok()
}

fn manager(top: &Path, package: &Value) -> &'static str {
    let managers = [
        ("pnpm", "pnpm-lock.yaml"),
        ("yarn", "yarn.lock"),
        ("bun", "bun.lock"),
        ("bun", "bun.lockb"),
        ("npm", "package-lock.json"),
    ];
    let declared = package["packageManager"].as_str().and_then(|name| name.split('@').next());
    let manager = managers.iter().find(|&&(name, _)| Some(name) == declared);
    manager.or(managers.iter().find(|(_, lock)| top.join(lock).is_file())).map_or("npm", |m| m.0)
}

fn package_scripts(top: &Path) -> Option<String> {
    let package = package(top)?;
    let script =
        |name: &str| package["scripts"][name].as_str().filter(|s| !s.contains("no test specified"));
    // A `check` script often checks only types or style.
    let scripts: &[&str] = match TARGETS.map(script) {
        [Some(check), Some(_), _] if !check.contains("test") => &["check", "test"],
        [Some(_), ..] => &["check"],
        [_, Some(_), _] => &["test"],
        [.., Some(_)] => &["ci"],
        _ => return None,
    };
    let command = |name: &&str| match (manager(top, &package), *name) {
        // `bun test` is Bun's own runner, not the script.
        (manager, "test") if manager != "bun" => format!("{manager} test"),
        (manager, name) => format!("{manager} run {name}"),
    };
    Some(scripts.iter().map(command).collect::<Vec<_>>().join(" && "))
}

fn script(top: &Path) -> Option<String> {
    let script = SCRIPTS.iter().find(|script| top.join(script).is_file())?;
    Some(if is_executable(&top.join(script)) {
        format!("./{script}")
    } else {
        format!("sh {script}")
    })
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|file| file.permissions().mode() & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    false
}

fn python(top: &Path) -> Option<String> {
    let has = |file: &str| top.join(file).is_file();
    let is_test = |name: String| name.starts_with("test_") && name.ends_with(".py");
    let has_tests = |folder| {
        files::list(&top.join(folder))
            .is_ok_and(|paths| paths.iter().any(|p| is_test(files::name(p))))
    };
    let is_python =
        ["pyproject.toml", "pytest.ini", "setup.py", "conftest.py"].into_iter().any(has)
            || [".", "tests"].into_iter().any(has_tests);
    let runner = match (has("uv.lock"), has("poetry.lock")) {
        (true, _) => "uv run",
        (_, true) => "poetry run",
        _ => "python3 -m",
    };
    is_python.then(|| format!("{runner} pytest"))
}
