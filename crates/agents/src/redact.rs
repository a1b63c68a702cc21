//! Keeps the values of credential variables out of everything that is stored or shown.

use std::cmp::Reverse;
use std::sync::LazyLock;

use memchr::memmem;
use regex::Regex;

use crate::environment::Env;

pub const REDACTED: &str = "[redacted]";

#[derive(Clone, Default)]
pub struct Redactor {
    /// Longest first, so that a secret that contains another goes whole.
    secrets: Vec<Vec<u8>>,
}

impl Redactor {
    /// The secrets in any of `envs`. An agent can read the runtime's even if it was not given them.
    pub fn of(envs: [&Env; 2]) -> Redactor {
        let mut secrets = Vec::new();
        for (name, value) in envs.into_iter().flatten() {
            for secret in secrets_in(&name.to_string_lossy(), &value.to_string_lossy()) {
                let quoted = serde_json::Value::from(secret).to_string().into_bytes();
                secrets.extend([quoted[1..quoted.len() - 1].to_vec(), secret.into()]);
            }
        }
        secrets.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
        secrets.dedup();
        Redactor { secrets }
    }

    pub fn apply(&self, bytes: &mut Vec<u8>) {
        for secret in &self.secrets {
            let mut clean = Vec::new();
            let mut copied = 0;
            for at in memmem::find_iter(bytes, secret) {
                clean.extend_from_slice(&bytes[copied..at]);
                clean.extend_from_slice(REDACTED.as_bytes());
                copied = at + secret.len();
            }
            if copied > 0 {
                clean.extend_from_slice(&bytes[copied..]);
                *bytes = clean;
            }
        }
    }

    pub fn text(&self, text: &str) -> String {
        let mut bytes = text.into();
        self.apply(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Redacts one piece of a line. If `more` follows, what could be the start of a secret waits
    /// in `held` for it.
    pub fn piece(&self, held: &mut Vec<u8>, bytes: &[u8], more: bool) -> Vec<u8> {
        let mut piece = std::mem::take(held);
        piece.extend_from_slice(bytes);
        self.apply(&mut piece);
        if more {
            *held = piece.split_off(piece.len() - self.unfinished(&piece));
        }
        piece
    }

    /// How many bytes at the end of `bytes` are the start of a secret.
    fn unfinished(&self, bytes: &[u8]) -> usize {
        let overlap =
            |secret: &Vec<u8>| (1..secret.len()).rfind(|&n| bytes.ends_with(&secret[..n]));
        self.secrets.iter().filter_map(overlap).max().unwrap_or(0)
    }
}

/// The parts of a variable's value that are secret.
pub fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    static URL_PASSWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://[^\s/:@]*:([^\s/?#]+)@").expect("the pattern is fixed"));
    let is_credential = is_credential(name);
    let mut secrets = Vec::from_iter(value.lines().map(str::trim).filter(|_| is_credential));
    if value.contains('@') {
        secrets.extend(URL_PASSWORD.captures_iter(value).map(|found| found.extract::<1>().1[0]));
    }
    secrets.retain(is_distinctive);
    secrets
}

/// Whether a variable with this name is likely to hold a secret.
pub fn is_credential(name: &str) -> bool {
    const WORDS: [&str; 4] = ["KEY", "PAT", "HEADERS", "AUTHORIZATION"];
    /// These also end a word, as in `PGPASSWORD`.
    const ENDINGS: [&str; 6] = ["APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE"];
    const ABOUT_A_SECRET: [&str; 6] = ["PATH", "FILE", "DIR", "URL", "NAME", "HELPER"];
    let name = name.to_ascii_uppercase();
    let is_secret =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|it| word.ends_with(it));
    let last = name.rsplit('_').next().unwrap_or_default();
    last == "AUTH" || (name.split('_').any(is_secret) && !ABOUT_A_SECRET.contains(&last))
}

/// Replacing a short word or a number, such as a password of `postgres`, would garble the output.
fn is_distinctive(value: &&str) -> bool {
    let is_word = value.len() < 20 && value.bytes().all(|b| b.is_ascii_lowercase() || b == b'_');
    value.len() >= 8 && !is_word && !value.bytes().all(|b| b.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor(variables: &[(&str, &str)]) -> Redactor {
        let env = variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        Redactor::of([&env, &Env::new()])
    }

    #[test]
    fn secrets_go_and_ordinary_values_stay() {
        let redactor = redactor(&[
            ("AWS_BEARER_TOKEN_BEDROCK", "abc-12345"),
            ("my_password", "a\"quote-1"),
            ("SIGNING_KEY", "first-line-1\nsecond-line-2"),
            ("POSTGRES_PASSWORD", "postgres"),
            ("SSH_KEY_PATH", "/keys/id_1"),
        ]);
        assert_eq!(
            redactor.text(r#"abc-12345 a"quote-1 a\"quote-1 second-line-2 postgres /keys/id_1"#),
            "[redacted] [redacted] [redacted] [redacted] postgres /keys/id_1"
        );
    }

    #[test]
    fn a_secret_is_found_wherever_its_line_is_split() {
        let redactor = redactor(&[("API_KEY", "sk-sk-12345")]);
        let line = b"is sk-sk-sk-12345 sk";
        for at in 0..=line.len() {
            let mut held = Vec::new();
            let mut seen = redactor.piece(&mut held, &line[..at], true);
            seen.extend(redactor.piece(&mut held, &line[at..], false));
            assert_eq!(seen, b"is sk-[redacted] sk");
        }
    }

    #[test]
    fn a_password_goes_from_a_url_and_under_a_joined_name() {
        let redactor = redactor(&[
            ("DATABASE_URL", "postgres://app:hunter2@Home@db:5432/app"),
            ("https_proxy", "http://proxy.example:31283128/me@home"),
            ("PGPASSWORD", "pg-12345"),
            ("npm_config__auth", "bWU6cHc="),
            ("SSH_AUTH_SOCK", "/run/agent.1"),
        ]);
        assert_eq!(
            redactor.text("app:hunter2@Home@db :31283128/me pg-12345 bWU6cHc= /run/agent.1"),
            "app:[redacted]@db :31283128/me [redacted] [redacted] /run/agent.1"
        );
    }
}
