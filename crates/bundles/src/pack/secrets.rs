//! Which of a bundle's files its author may not mean to give away.

use std::fs;
use std::path::Path;

use super::Contents;

/// A larger file is judged by its name alone.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;
const PRIVATE_KEY: &str = "PRIVATE KEY-----";
const CREDENTIAL_FILES: [&str; 7] =
    [".env", ".envrc", ".netrc", ".pypirc", ".pgpass", ".git-credentials", "credentials"];
const BLANK_FORMS: [&str; 4] = ["example", "sample", "template", "dist"];

impl Contents {
    /// The files that are named as credentials are, or hold a private key or one of `secrets`.
    pub fn revealing(&self, secrets: &[&str]) -> Vec<String> {
        let files = self.sources.files.iter();
        let found = files.filter(|(name, path)| is_for_credentials(name) || holds(path, secrets));
        found.map(|(name, _)| name.clone()).collect()
    }
}

fn is_for_credentials(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    CREDENTIAL_FILES.contains(&name)
        || name.strip_prefix(".env.").is_some_and(|kind| !BLANK_FORMS.contains(&kind))
}

fn holds(path: &Path, secrets: &[&str]) -> bool {
    let is_small = path.metadata().is_ok_and(|found| found.len() <= MAX_SEARCHED_BYTES);
    is_small
        && fs::read(path).is_ok_and(|bytes| {
            let text = String::from_utf8_lossy(&bytes);
            text.contains(PRIVATE_KEY) || secrets.iter().any(|secret| text.contains(secret))
        })
}
