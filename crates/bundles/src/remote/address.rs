//! What a git URL names: a repository, and a ref and a path in it.

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::Error;

const SCHEMES: [&str; 7] = ["https", "http", "ssh", "git", "file", "git+ssh", "ssh+git"];

/// Displays without credentials. It has no `Debug`, which would show them.
pub struct Address {
    /// Without credentials.
    pub repository: String,
    /// A ref and then a path, with only a `/` between them. Empty for the defaults.
    pub(super) place: String,
    /// As git is to be given it.
    pub(super) with_credentials: String,
    credentials: String,
}

impl Address {
    pub fn is_one(text: &str) -> bool {
        match text.split_once("://") {
            Some((scheme, _)) => SCHEMES.contains(&&*scheme.to_ascii_lowercase()),
            // `user@host:path`
            None => text.split_once(':').is_some_and(|(start, _)| {
                start.contains('@') && !start.contains('/') && !start.starts_with('-')
            }),
        }
    }

    /// No error repeats `text`.
    pub fn parse(text: &str) -> Result<Address, Error> {
        let invalid = |why: &str, fix: &str| Error::new(format!("the URL {why}"), fix);
        if text.contains(char::is_control) {
            return Err(invalid("holds a control character", "type it again"));
        }
        let (url, fragment) = text.split_once('#').unwrap_or((text, ""));
        let Some((scheme, rest)) = url.split_once("://") else {
            return Address::at(url.to_owned(), url.to_owned(), "", fragment);
        };
        let scheme = scheme.to_ascii_lowercase();
        let is_web = scheme.starts_with("http");
        let rest = if is_web { rest.split('?').next().unwrap_or(rest) } else { rest };
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let (credentials, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        // What follows a colon here, unless it is a port, is the start of a password.
        let port = host.rsplit(']').next().and_then(|rest| rest.split_once(':'));
        let has_no_port = port.is_some_and(|(_, port)| port.parse::<u16>().is_err());
        if has_no_port || path.trim_matches('/').is_empty() {
            return Err(invalid(
                "does not have the form SCHEME://HOST/REPOSITORY",
                "correct it, writing any `/`, `#` or `?` in a password as %2F, %23 or %3F",
            ));
        }
        let (path, page) = if is_web { split_page(host, path) } else { (path, None) };
        // Over HTTP a user's name alone is often a token.
        let (user, credentials) = match credentials.split_once(':') {
            _ if is_web => ("", credentials),
            Some(both) => both,
            None => (credentials, ""),
        };
        let at = if user.is_empty() { "" } else { "@" };
        let path = path.trim_end_matches('/');
        let repository = format!("{scheme}://{user}{at}{host}/{path}");
        // On a page's address, a fragment is a line or a heading.
        let place = page.map_or(fragment.into(), |it| percent_decode_str(it).decode_utf8_lossy());
        Address::at(repository, format!("{scheme}://{authority}/{path}"), credentials, &place)
    }

    fn at(
        repository: String,
        with_credentials: String,
        credentials: &str,
        place: &str,
    ) -> Result<Address, Error> {
        let names = Vec::from_iter(place.split('/').filter(|name| !matches!(*name, "" | ".")));
        if names.contains(&"..") || place.contains(char::is_control) {
            let fix = "write it as URL#REF/PATH, with the path from the top of the repository";
            return Err(Error::new("the URL's path leads out of the repository", fix));
        }
        let (place, credentials) = (names.join("/"), credentials.to_owned());
        Ok(Address { repository, place, with_credentials, credentials })
    }

    /// The repository's own name, fit for a folder.
    pub(super) fn name(&self) -> &str {
        let last = self.repository.trim_end_matches("/.git").rsplit(['/', ':']).next();
        let name = last.map(|name| name.trim_end_matches(".git"));
        name.filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or("repository")
    }

    pub(super) fn has_password(&self) -> bool {
        self.credentials.contains(':')
    }

    /// What git said, without the credentials that it may repeat.
    pub(super) fn scrub(&self, said: &str) -> String {
        let said = said.replace(&self.with_credentials, &self.repository);
        let secrets = self.credentials.split(':').filter(|secret| !secret.is_empty());
        secrets.fold(said, |said, secret| {
            let decoded = percent_decode_str(secret).decode_utf8_lossy();
            said.replace(secret, "***").replace(&*decoded, "***")
        })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mark = if self.place.is_empty() { "" } else { "#" };
        write!(f, "{}{mark}{}", self.repository, self.place)
    }
}

/// Splits the address of a forge's page into the repository and the ref and path shown.
fn split_page<'a>(host: &str, path: &'a str) -> (&'a str, Option<&'a str>) {
    let marks: &[&str] = match host.to_ascii_lowercase() {
        _ if path.ends_with(".git") => &[],
        _ if path.contains("/-/") => &["/-/tree/", "/-/blob/"],
        host if host.ends_with("bitbucket.org") => &["/src/", "/tree/", "/blob/"],
        _ => &["/tree/", "/blob/"],
    };
    // The first slash comes after the owner, and a repository may be called `tree`.
    let split = |(at, _)| {
        let (repository, rest) = path.split_at(at);
        Some((repository, Some(marks.iter().find_map(|mark| rest.strip_prefix(mark))?)))
    };
    path.match_indices('/').skip(1).find_map(split).unwrap_or((path, None))
}

#[cfg(test)]
mod tests {
    use lanework_testkit::{PUNCTUATION, for_each_mutant};

    use super::*;

    #[test]
    fn every_form_gives_its_repository_and_place() {
        for (written, expected) in [
            ("git@host:o/r", "git@host:o/r"),
            ("git@host:o/r.git#feature/x/a.json", "git@host:o/r.git#feature/x/a.json"),
            ("https://github.com/o/r/", "https://github.com/o/r"),
            ("https://github.com/o/r/tree/v1/a%20b/", "https://github.com/o/r#v1/a b"),
            ("https://github.com/o/r/blob/x/h.json?plain=1#L3", "https://github.com/o/r#x/h.json"),
            ("https://github.com/o/tree/tree/x/blob/y", "https://github.com/o/tree#x/blob/y"),
            ("https://gitlab.com/g/s/tree/-/tree/x/d", "https://gitlab.com/g/s/tree#x/d"),
            ("https://bitbucket.org/o/r/src/x/d", "https://bitbucket.org/o/r#x/d"),
            ("https://host/a/b/tree/r.git", "https://host/a/b/tree/r.git"),
            ("HTTPS://me:p@ss@host:8443/o/r#x", "https://host:8443/o/r#x"),
            ("https://token@[::1]/o/r", "https://[::1]/o/r"),
            ("ssh://git:pass@host:22/o/r", "ssh://git@host:22/o/r"),
            ("file:///srv/o/tree/r#x", "file:///srv/o/tree/r#x"),
        ] {
            assert!(Address::is_one(written), "{written}");
            assert_eq!(Address::parse(written).unwrap().to_string(), expected);
        }
        for local in ["hank.json", "a:b", "dir/me@host:x", "ext::sh -c x", "-oX@h:r", "ftp://h/r"] {
            assert!(!Address::is_one(local), "{local}");
        }
    }

    #[test]
    fn a_bad_one_is_refused_without_being_repeated() {
        for bad in [
            "https://me:hunter/2@host/o/r",
            "https://me:hunter#2@host/o/r",
            "https://hunter?2@host/o/r",
            "https://hunter@host/o/r#main/../x",
            "https://hunter@host/o/r/tree/main/%2E%2E/x",
            "https://hunter@host/o/r\n",
        ] {
            assert!(!Address::parse(bad).err().unwrap().problem.contains("hunter"), "{bad}");
        }
    }

    #[test]
    fn a_mangled_one_is_refused_or_stays_inside_its_repository() {
        const ADDRESSES: &[&str] = &[
            "https://me:pass@host:8443/o/é/tree/v1/a%20b?plain=1#L3",
            "https://gitlab.com/g/s/-/blob/x/%2E/d",
            "ssh://git@[::1]:22/o/r.git#main/./x",
            "git@host:o/r.git#feature/x/a.json",
        ];
        for_each_mutant(2000, PUNCTUATION, |mutator| {
            let clean = mutator.pick(ADDRESSES);
            let text = mutator.text(clean);
            let Ok(address) = Address::parse(&text) else { return false };
            assert!(address.place.split('/').all(|name| name != ".."), "{text:?}");
            assert!(!address.to_string().contains(char::is_control), "{text:?}");
            assert!(!address.name().contains('/') && address.name() != "..", "{text:?}");
            true
        });
    }
}
