//! A scratch project to load workflows from, and a short notation for writing them.

use std::fs;
use std::path::{Path, PathBuf};

use lanework_workflow::{
    Diagnostics, Environment, Loaded, Overrides, Requirements, Severity, load,
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Project {
    _folder: TempDir,
    pub env: Environment,
    pub flags: Overrides,
    pub requirements: Requirements,
}

impl Project {
    pub fn new() -> Project {
        let folder = TempDir::new().unwrap();
        let cwd = folder.path().canonicalize().unwrap().join("project");
        fs::create_dir(&cwd).unwrap();
        Project {
            _folder: folder,
            env: Environment { cwd, vars: Default::default() },
            flags: Overrides::default(),
            requirements: Requirements::Enforce,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.env.cwd.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn link(&self, name: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.path(name)).unwrap();
    }

    pub fn fifo(&self, name: &str) {
        let made = std::process::Command::new("mkfifo").arg(self.path(name)).status().unwrap();
        assert!(made.success());
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.vars.insert(name.to_owned(), value.to_owned());
    }

    pub fn load_file(&self, file: &str) -> Result<Loaded, Diagnostics> {
        load(Path::new(file), &self.flags, &self.env, self.requirements)
    }

    pub fn load_text(&self, text: impl AsRef<[u8]>) -> Result<Loaded, Diagnostics> {
        self.write("hank.json", text);
        self.load_file("hank.json")
    }

    pub fn load(&self, root: &Value) -> Result<Loaded, Diagnostics> {
        self.load_text(format!("{root:#}"))
    }

    pub fn load_yaml(&self, text: impl AsRef<[u8]>) -> Result<Loaded, Diagnostics> {
        self.write("flow.yaml", text);
        self.load_file("flow.yaml")
    }

    /// Loads what `build` makes of each row's first part, and compares the problems with the rest.
    #[track_caller]
    pub fn check_table(&self, table: &str, build: impl Fn(Value) -> Value) {
        self.check_rows(table, |input| {
            let value = serde_json::from_str(input).unwrap_or_else(|e| panic!("{input}: {e}"));
            self.load(&build(value))
        });
    }

    /// As [`Project::check_table`], with each row's first part as text.
    #[track_caller]
    pub fn check_rows(&self, table: &str, load: impl Fn(&str) -> Result<Loaded, Diagnostics>) {
        let mut wrong = Vec::new();
        for row in table.trim().split("\n\n") {
            let (input, expected): (Vec<&str>, Vec<&str>) =
                row.lines().partition(|line| !line.trim().starts_with("=> "));
            let input = input.join("\n");
            let expected: Vec<&str> = expected
                .iter()
                .map(|line| &line.trim()[3..])
                .filter(|line| *line != "ok")
                .collect();
            let found = problems(load(&input));
            if !agree(&found, &expected) {
                wrong.push(format!("{input}\n  expected {expected:#?}\n  found {found:#?}"));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
    }
}

pub fn diagnostics(result: Result<Loaded, Diagnostics>) -> Diagnostics {
    let failed = result.is_err();
    let diagnostics = result.map_or_else(|errors| errors, |loaded| loaded.warnings);
    assert_eq!(failed, diagnostics.error_count() > 0, "{diagnostics}");
    diagnostics
}

/// One line for each problem.
pub fn problems(result: Result<Loaded, Diagnostics>) -> Vec<String> {
    let line = |d: &lanework_workflow::Diagnostic| {
        let severity = if d.severity == Severity::Error { "error" } else { "warning" };
        let position = d.line.zip(d.column).map(|(l, c)| format!(":{l}:{c}")).unwrap_or_default();
        let place = d.place.as_deref().unwrap_or("");
        format!("{severity}: {} ({}) {}{position} [{place}]", d.message, d.fix, d.file)
    };
    diagnostics(result).iter().map(line).collect()
}

/// Whether there are just these problems, in this order. `…` in one stands for any text.
fn agree(found: &[String], expected: &[&str]) -> bool {
    let fits = |(line, pattern): (&String, &&str)| {
        let after = |rest: &'_ str, piece: &str| rest.find(piece).map(|at| at + piece.len());
        let mut pieces = pattern.split('…').map(str::trim);
        pieces.try_fold(0, |at, piece| Some(at + after(&line[at..], piece)?)).is_some()
    };
    found.len() == expected.len() && found.iter().zip(expected).all(fits)
}

#[track_caller]
pub fn assert_problems(result: Result<Loaded, Diagnostics>, expected: &[&str]) {
    let found = problems(result);
    assert!(agree(&found, expected), "expected {expected:#?}\nfound {found:#?}");
}

/// `base` with `changes` laid over it. The text `"-"` removes a key.
pub fn with(mut base: Value, changes: Value) -> Value {
    let object = base.as_object_mut().unwrap();
    object.extend(changes.as_object().unwrap().clone());
    object.retain(|_, value| value != "-");
    base
}

pub fn codon(id: &str, changes: Value) -> Value {
    let base = json!({
        "id": id, "name": id, "model": "haiku", "continuationMode": "fresh", "promptText": "Go.",
    });
    with(base, changes)
}

/// A hank of one codon with these changes.
pub fn one_codon(changes: Value) -> Value {
    json!({ "hank": [codon("a", changes)] })
}

/// A hank of one plain codon with these changes to its root.
pub fn root(changes: Value) -> Value {
    with(one_codon(json!({})), changes)
}

/// Fills in a root whose items give only an id and what is unusual about them.
pub fn sketch(mut root: Value) -> Value {
    fn fill(items: &mut Value, in_loop: bool) {
        for item in items.as_array_mut().unwrap() {
            let id = item["id"].as_str().unwrap().to_owned();
            let base = if item.get("codons").is_some() {
                fill(&mut item["codons"], true);
                let until = json!({ "type": "iterationLimit", "limit": 2 });
                json!({ "type": "loop", "id": id, "name": id, "terminateOn": until })
            } else {
                let on_failure = if in_loop { "retry" } else { "-" };
                codon(&id, json!({ "onFailure": on_failure, "checkpointedFiles": ["*.md"] }))
            };
            *item = with(base, item.take());
        }
    }
    if root.is_array() {
        root = json!({ "hank": root });
    }
    fill(&mut root["hank"], false);
    root
}
