//! The host and the repository in a remote's URL.

#[derive(Debug, PartialEq, Eq)]
pub struct Remote {
    pub host: String,
    /// `owner/repo`.
    pub name: String,
}

impl Remote {
    /// `None` for a local path, and for anything else that is not a host, an owner and a name.
    pub fn parse(url: &str) -> Option<Remote> {
        let form = pattern!(
            r"(?x-u) ^(?: (?:https?|git|ssh|git\+ssh):// (?:[[:graph:]--/]*@)? (\w[\w.-]*) (?::\d+)? /
                        | (?:[\w.-]+@)? (\w[\w.-]*) :/? )
              (\w[\w.-]*/[\w.-]+?) (?:\.git)? /? $"
        );
        let (_, [host, name]) = form.captures(url.trim())?.extract();
        let host = host.to_lowercase();
        // People with several accounts give each an SSH alias, such as `github.com-work`.
        let is_main =
            pattern!(r"^((www|ssh)\.github\.com|github(\.com)?([-_][^.]+)?)$").is_match(&host);
        Some(Remote { host: if is_main { "github.com".into() } else { host }, name: name.into() })
    }

    /// Judged by the host's name alone.
    pub fn is_github(&self) -> bool {
        self.host.starts_with("github.") || self.host.ends_with(".ghe.com")
    }
}

pub fn owner_and_repo(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or((name, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_url_names_the_same_repository() {
        for url in [
            "https://github.com/acme/my.app",
            "https://user:se@cret@GitHub.com:443/acme/my.app.git/",
            "git@github.com:acme/my.app.git\n",
            "ssh://git@ssh.github.com:443/acme/my.app.git",
            "github.com-work:/acme/my.app",
        ] {
            let expected = Remote { host: "github.com".into(), name: "acme/my.app".into() };
            assert_eq!(Remote::parse(url), Some(expected), "{url}");
        }
    }

    #[test]
    fn other_places_are_not_github() {
        for url in [
            "/srv/github.com/acme/app",
            "file:///acme/app",
            "../app.git",
            "git@forge.example:acme/app.git",
            "https://github.com@forge.example/acme/app",
            "https://forge.example/github.com/app",
        ] {
            assert!(!Remote::parse(url).is_some_and(|remote| remote.is_github()), "{url}");
        }
    }
}
