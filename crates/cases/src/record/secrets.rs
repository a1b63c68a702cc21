//! Takes credentials out of a recording, and keeps track of what went from where.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use lanework_agents::environment::Env;
use lanework_agents::{REDACTED, Redactor, secrets_in};
use lanework_workflow::{Argument, StepKind, Workflow};
use regex::bytes::Regex;
use serde_json::Value;

/// What a group named `keep` matches stays, in front of the mark.
const SHAPES: [(&str, &str); 12] = [
    ("a private key", r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?-----END [A-Z ]+-----"),
    ("an API key", r"\bsk-[A-Za-z0-9_-]*[0-9A-Z][A-Za-z0-9_-]{19,}"),
    ("an API key", r"\b(?:gsk_|xai-|hf_|npm_|[sr]k_live_)[A-Za-z0-9]{24,}"),
    ("an AWS key", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("an AWS key", r#"(?i)(?<keep>aws_secret_access_key["' ]*[=:]["' ]*)[A-Za-z0-9/+]{40}"#),
    ("a Google key", r"\b(?:AIza[A-Za-z0-9_-]{35}|ya29\.[A-Za-z0-9_-]{20,})"),
    ("a GitHub token", r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9_]{30,})"),
    ("a GitLab token", r"\bglpat-[A-Za-z0-9_-]{20,}"),
    ("a Slack token", r"\bxox[abeprs]-[A-Za-z0-9-]{20,}"),
    ("a signed token", r"\beyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}"),
    ("a bearer token", r"(?<keep>\bBearer )[A-Za-z0-9._~+/-]*[0-9][A-Za-z0-9._~+/=-]{19,}"),
    ("a password in a URL", r"(?<keep>://[A-Za-z0-9._%-]+:)[A-Za-z0-9._%!*+=~-]{12,}(?<at>@)"),
];

pub struct Secrets {
    variables: Vec<(String, Redactor)>,
    /// What was removed, and from where.
    pub removed: BTreeMap<String, BTreeSet<String>>,
}

impl Secrets {
    pub fn among(variables: impl IntoIterator<Item = (String, String)>) -> Secrets {
        let holds_one = |(name, value): &(String, String)| !secrets_in(name, value).is_empty();
        let mut secret: Vec<_> = variables.into_iter().filter(holds_one).collect();
        // A value that contains another goes whole.
        secret.sort_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let named = |(name, value): (String, String)| {
            (format!("the value of {name}"), redactor(&name, &value))
        };
        Secrets { variables: secret.into_iter().map(named).collect(), removed: BTreeMap::new() }
    }

    pub fn bytes(&mut self, place: &str, bytes: &[u8]) -> Vec<u8> {
        static PATTERNS: LazyLock<[Regex; SHAPES.len()]> = LazyLock::new(|| {
            SHAPES.map(|(_, it)| Regex::new(&format!("(?-u){it}")).expect("the pattern is fixed"))
        });
        let mut clean = bytes.to_vec();
        let mut note =
            |what: &str| self.removed.entry(what.into()).or_default().insert(place.into());
        for (what, redactor) in &self.variables {
            let before = clean.clone();
            redactor.apply(&mut clean);
            if clean != before {
                note(what);
            }
        }
        for (name, value) in dotenv(place, &clean) {
            let before = clean.clone();
            redactor(&name, &value).apply(&mut clean);
            if clean != before {
                note(&format!("the value of {name}"));
            }
        }
        for ((what, _), pattern) in SHAPES.iter().zip(&*PATTERNS) {
            if pattern.is_match(&clean) {
                let mark = format!("${{keep}}{REDACTED}${{at}}");
                clean = pattern.replace_all(&clean, mark.as_bytes()).into_owned();
                note(what);
            }
        }
        clean
    }

    pub fn text(&mut self, place: &str, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(place, text.as_bytes())).into_owned()
    }

    pub fn value(&mut self, place: &str, value: &Value) -> Value {
        map_text(value, &mut |text| self.text(place, text))
    }
}

fn redactor(name: &str, value: &str) -> Redactor {
    Redactor::of([&Env::from([(name.into(), value.into())]), &Env::new()])
}

/// The variables that a file such as `.env` sets, which the environment need not have.
fn dotenv(path: &str, bytes: &[u8]) -> Vec<(String, String)> {
    static LINE: LazyLock<regex::Regex> = LazyLock::new(|| {
        let line = r#"(?m)^[ \t#]*(?:export )?(\w+) *= *(?:"([^"\n]*)|'([^'\n]*)|(\S*))"#;
        regex::Regex::new(line).expect("the pattern is fixed")
    });
    let name = path.rsplit('/').next().unwrap_or(path);
    if !(name.ends_with(".env") || name.starts_with(".env.") || name == ".envrc") {
        return Vec::new();
    }
    let text = String::from_utf8_lossy(bytes);
    let lines = LINE.captures_iter(&text).map(|line| line.extract().1);
    lines.map(|[name, value]| (name.into(), value.into())).collect()
}

/// The variables and inputs whose values `workflow` spells out.
pub fn written_in(workflow: &Workflow) -> Vec<(String, String)> {
    let mut found = Vec::<(&String, &str)>::new();
    let mut inputs = Vec::from_iter(workflow.native.iter().flat_map(|it| &it.inputs));
    for step in workflow.all_steps() {
        match &step.kind {
            StepKind::Agent(agent) => {
                let served = agent.extras.mcp.values().flat_map(|server| &server.env);
                found.extend(agent.env.iter().chain(served).map(|(name, it)| (name, &**it)));
                found.extend(agent.extras.env.iter().map(|(name, it)| (name, &*it.source)));
            }
            StepKind::Run(run) => {
                found.extend(run.env.iter().map(|(name, it)| (name, &*it.source)))
            }
            StepKind::Use(used) => inputs.extend(used.given.iter().chain(&used.defaults)),
            _ => {}
        }
    }
    found.extend(inputs.into_iter().filter_map(|input| match &input.value {
        Argument::Literal(value) => Some((&input.name, value.as_str()?)),
        Argument::Text(text) => Some((&input.name, &*text.source)),
        Argument::Computed(_) => None,
    }));
    found.retain(|(_, value)| !value.starts_with("{{") && !value.starts_with("${"));
    found.into_iter().map(|(name, value)| (name.clone(), value.into())).collect()
}

/// `value` with each of its strings and keys changed.
pub fn map_text(value: &Value, change: &mut impl FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_text(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (change(key), map_text(field, change))).collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_go_and_words_that_look_a_little_like_them_stay() {
        let mut secrets = Secrets::among([]);
        let tail = "a1B2".repeat(10);
        for key in ["sk-ant-api03-", "sk-", "ghp_", "glpat-", "xoxb-", "hf_"] {
            assert_eq!(secrets.text("here", &format!("use {key}{tail}.")), "use [redacted].");
        }
        let url = format!("postgres://app:{tail}@db, Bearer {tail}");
        assert_eq!(secrets.text("here", &url), "postgres://app:[redacted]@db, Bearer [redacted]");
        let prose = "task-1-with-a-rather-long-name-to-it, sk-learn-is-a-library-for-python, \
                     Bearer $TOKEN, http://host:8080/a@b";
        assert_eq!(secrets.text("there", prose), prose);
        assert!(secrets.removed.values().all(|places| !places.contains("there")));
    }
}
