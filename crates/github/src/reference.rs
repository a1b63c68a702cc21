//! The ways that people name an issue.

use std::fmt;

use crate::Repository;

/// The id, such as `GH-12`, of an issue written as `12`, `#12` or `GH-12`.
pub fn issue_id(written: &str) -> Option<String> {
    number(written).map(id)
}

pub(crate) fn number(written: &str) -> Option<u64> {
    let found = pattern!(r"^(?:#|(?i:gh)-)?([0-9]+)$").captures(written.trim())?;
    found[1].parse().ok().filter(|&number| number > 0)
}

pub(crate) fn id(number: u64) -> String {
    format!("GH-{number}")
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reference {
    /// `owner/repo`, unless it is the repository in hand.
    pub elsewhere: Option<String>,
    pub number: u64,
}

impl Reference {
    pub fn here(number: u64) -> Reference {
        Reference { elsewhere: None, number }
    }

    pub fn new(name: &str, number: u64, home: &Repository) -> Reference {
        let elsewhere = (!name.eq_ignore_ascii_case(&home.name)).then(|| name.to_owned());
        Reference { elsewhere, number }
    }

    /// What [`issue_id`] reads, `owner/repo#12`, or a URL on the same host.
    pub fn parse(written: &str, home: &Repository) -> Option<Reference> {
        if let Some(number) = number(written) {
            return Some(Reference::here(number));
        }
        let form = pattern!(
            r"(?-u)^(?:https?://([\w.-]+)/)?([\w.-]+/[\w.-]+)(?:#|/issues/|/pull/)(\d+)(?:[/#?][[:graph:]]*)?$"
        );
        let found = form.captures(written.trim())?;
        let is_home =
            found.get(1).is_none_or(|host| host.as_str().eq_ignore_ascii_case(&home.host));
        is_home.then_some(Reference::new(&found[2], number(&found[3])?, home))
    }

    pub fn number_here(&self) -> Option<u64> {
        self.elsewhere.is_none().then_some(self.number)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.elsewhere {
            Some(name) => write!(f, "{name}#{}", self.number),
            None => f.write_str(&id(self.number)),
        }
    }
}
