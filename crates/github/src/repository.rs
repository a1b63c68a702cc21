//! Which repository a checkout belongs to.

use lanework_types::text;
use serde::Deserialize;

use crate::api::Api;
use crate::error::{Error, Result};
use crate::gh::{self, Gh, MAX_MESSAGE_CHARS};
use crate::remote::Remote;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub host: String,
    /// `owner/repo`.
    pub name: String,
    pub default_branch: String,
}

impl Repository {
    /// The one that `gh` would use: from GH_REPO, `gh repo set-default` or the remotes. Finding it
    /// proves that `gh` is logged in.
    pub fn find(gh: &dyn Gh) -> Result<Repository> {
        // `gh repo view` ignores GH_REPO, and `gh api` ignores the remote's host.
        let output = gh::run(gh, &["browse", "--no-browser", "--settings"], &[])?;
        let remote_of = |url: &str| url.trim().strip_suffix("/settings").and_then(Remote::parse);
        if !output.success {
            let said = String::from_utf8_lossy(&output.stderr);
            let absent = pattern!(r"(\S+) doesn't exist").captures(&said);
            return Err(match absent.and_then(|absent| remote_of(&absent[1])) {
                Some(Remote { host, name }) => Error::NoRepository { host, name },
                None => gh::failure(&output),
            });
        }
        let url = String::from_utf8_lossy(&output.stdout);
        let remote = remote_of(&url).ok_or_else(|| Error::Unreadable {
            action: "find the repository",
            cause: text::one_line(&url, MAX_MESSAGE_CHARS),
        })?;
        Repository::at(gh, remote)
    }

    pub(crate) fn at(gh: &dyn Gh, Remote { host, name }: Remote) -> Result<Repository> {
        #[derive(Deserialize)]
        struct Found {
            full_name: String,
            default_branch: String,
        }
        match (Api { gh, host: &host }).get("show the repository", &format!("repos/{name}")) {
            Ok(Found { full_name, default_branch }) => {
                Ok(Repository { host, name: full_name, default_branch })
            }
            Err(Error::Refused { status: 404, .. }) => Err(Error::NoRepository { host, name }),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn api<'a>(&'a self, gh: &'a dyn Gh) -> Api<'a> {
        Api { gh, host: &self.host }
    }

    pub(crate) fn missing(&self) -> Error {
        Error::NoRepository { host: self.host.clone(), name: self.name.clone() }
    }
}
