//! Who is told. It is kept apart from the run's folder, which agents read and people pass around,
//! and which a repository can hold.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

use lanework_runtime::{Error, Home, NOTIFY_VARIABLE, Surroundings, WEBHOOK_VARIABLE};
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::http;

const TIMEOUT_VARIABLE: &str = "LANEWORK_NOTIFY_TIMEOUT";
const TIMEOUT: Duration = Duration::from_secs(10);

/// `None` leaves the choice to what is remembered and then to a variable. Empty means nobody.
/// It has no `Debug`, because either may hold a secret.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipients {
    pub command: Option<String>,
    pub webhook: Option<String>,
}

impl Recipients {
    /// Refuses flags and variables that could never work, without repeating them.
    pub fn check(&self, around: &Surroundings) -> Result<(), Error> {
        let all = self.clone().over(Recipients::of_variables(around));
        if all.webhook.as_deref().is_some_and(|it| !it.is_empty()) && all.url().is_none() {
            let place = if self.webhook.is_some() { "--webhook" } else { WEBHOOK_VARIABLE };
            let problem = format!("{place} is not an http or https URL");
            return Err(Error::refused(problem, "write it as https://host/path"));
        }
        timeout(around).map(drop)
    }

    /// Has `run` remember these flags, for its later sessions.
    pub fn remember(&self, around: &Surroundings, run: &str) -> Result<(), Error> {
        if *self == Recipients::default() {
            return Ok(());
        }
        let home = around.home()?;
        let file = home.recipients().join(run);
        let all = self.clone().over(Recipients::remembered(&home, run));
        all.write(&home, &file).map_err(Error::io("write", &file))?;
        forget_deleted_runs(&home);
        Ok(())
    }

    /// These flags, then those that `run` remembers, then the variables.
    pub fn in_force(&self, around: &Surroundings, run: &str) -> Recipients {
        let remembered = around.home().map(|home| Recipients::remembered(&home, run));
        self.clone().over(remembered.unwrap_or_default()).over(Recipients::of_variables(around))
    }

    /// A sentence that gives no secret away, unless nobody is told.
    pub fn describe(&self) -> Option<String> {
        let command = self.script().map(|_| "your notify command".to_owned());
        let webhook = self.url().map(|url| format!("the webhook at {}", http::host(&url)));
        let all = Vec::from_iter(command.into_iter().chain(webhook));
        (!all.is_empty()).then(|| format!("notices go to {}", all.join(" and ")))
    }

    pub(super) fn script(&self) -> Option<&str> {
        self.command.as_deref().filter(|it| !it.trim().is_empty())
    }

    pub(super) fn url(&self) -> Option<Url> {
        http::web_address(self.webhook.as_deref()?)
    }

    fn over(self, other: Recipients) -> Recipients {
        Recipients {
            command: self.command.or(other.command),
            webhook: self.webhook.or(other.webhook),
        }
    }

    fn of_variables(around: &Surroundings) -> Recipients {
        let text = |name| around.var(name).map(|it| it.to_string_lossy().trim().to_owned());
        Recipients { command: text(NOTIFY_VARIABLE), webhook: text(WEBHOOK_VARIABLE) }
    }

    fn remembered(home: &Home, run: &str) -> Recipients {
        let stored = fs::read(home.recipients().join(run)).unwrap_or_default();
        serde_json::from_slice(&stored).unwrap_or_default()
    }

    fn write(&self, home: &Home, file: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(home.recipients())?;
        let partial = file.with_extension("partial");
        let mut options = File::options();
        let mut written =
            options.write(true).create(true).truncate(true).mode(0o600).open(&partial)?;
        written.write_all(&serde_json::to_vec(self)?)?;
        written.sync_all()?;
        fs::rename(partial, file)
    }
}

fn forget_deleted_runs(home: &Home) {
    for file in fs::read_dir(home.recipients()).into_iter().flatten().flatten() {
        let file = file.path();
        if file.file_stem().and_then(|it| it.to_str()).is_some_and(|run| !home.lists(run)) {
            let _ = fs::remove_file(file);
        }
    }
}

/// How long one try may take, and how long the process waits for its last notices.
pub(super) fn patience(around: &Surroundings) -> Duration {
    timeout(around).unwrap_or(TIMEOUT)
}

fn timeout(around: &Surroundings) -> Result<Duration, Error> {
    let Some(text) = around.var(TIMEOUT_VARIABLE) else { return Ok(TIMEOUT) };
    let seconds = text.to_str().and_then(|it| it.trim().parse().ok());
    seconds.filter(|it| (1..=3600).contains(it)).map(Duration::from_secs).ok_or_else(|| {
        let problem = format!("{TIMEOUT_VARIABLE} is not a whole number of seconds");
        Error::refused(problem, "give one from 1 to 3600")
    })
}
