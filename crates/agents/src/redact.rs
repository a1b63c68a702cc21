//! Keeps the values of credential variables out of everything that is stored or shown.

use std::cmp::Reverse;

use memchr::memmem;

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
            if is_credential(&name.to_string_lossy()) {
                for line in value.to_string_lossy().lines().map(str::trim).filter(is_distinctive) {
                    let quoted = serde_json::Value::from(line).to_string().into_bytes();
                    secrets.extend([quoted[1..quoted.len() - 1].to_vec(), line.into()]);
                }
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

/// Whether a variable with this name is likely to hold a secret.
pub fn is_credential(name: &str) -> bool {
    const SECRET: [&str; 9] =
        ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "PAT", "HEADERS"];
    const ABOUT_A_SECRET: [&str; 6] = ["PATH", "FILE", "DIR", "URL", "NAME", "HELPER"];
    let name = name.to_ascii_uppercase();
    name.split('_').any(|word| SECRET.contains(&word))
        && name.rsplit('_').next().is_some_and(|last| !ABOUT_A_SECRET.contains(&last))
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
}
