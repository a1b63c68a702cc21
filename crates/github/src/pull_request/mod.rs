//! Opening a run's one pull request.

mod body;
mod defuse;

use serde::Deserialize;
use serde_json::json;

use crate::api::encode;
use crate::error::{Error, Result};
use crate::remote::{Remote, owner_and_repo};
use crate::{Gh, Repository};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proposal {
    /// A branch that has been pushed. One in a fork is `owner:branch`: see [`Repository::head`].
    pub head: String,
    /// The run's id, by which a resumed run knows its pull request.
    pub marker: String,
    pub title: String,
    pub goal: String,
    pub tasks: Vec<Proposed>,
    /// Each is `#12`, `GH-12`, `owner/repo#12` or an issue's URL.
    pub closes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proposed {
    pub id: String,
    pub title: String,
    pub commit: Option<String>,
    pub summary: String,
    /// Lines, which are shown as they are.
    pub evidence: Vec<String>,
}

#[derive(Deserialize)]
struct PullRequest {
    html_url: String,
    state: String,
    body: Option<String>,
}

impl Repository {
    /// The [`Proposal::head`] for a branch that was pushed to `remote_url`, which may be a fork's.
    pub fn head(&self, remote_url: &str, branch: &str) -> String {
        match Remote::parse(remote_url).filter(|remote| remote.host == self.host) {
            Some(remote) if !remote.name.eq_ignore_ascii_case(&self.name) => {
                format!("{}:{branch}", owner_and_repo(&remote.name).0)
            }
            _ => branch.to_owned(),
        }
    }

    /// The URL of the pull request from the head to the default branch, or `None` if there is nothing
    /// to merge. If the head has one that is open, or one in any state with the marker, that is the
    /// answer and it is left as it is.
    pub fn open_pull_request(&self, gh: &dyn Gh, proposal: &Proposal) -> Result<Option<String>> {
        if let Some(url) = self.opened_already(gh, proposal)? {
            return Ok(Some(url));
        }
        let request = json!({
            "head": proposal.head,
            "base": self.default_branch,
            "title": body::title(proposal),
            "body": body::write(proposal, self)?,
        });
        let path = format!("repos/{}/pulls", self.name);
        match self.api(gh).post("open the pull request", &path, &request) {
            Ok(PullRequest { html_url, .. }) => Ok(Some(html_url)),
            // A branch that is missing is also said to have no commits.
            Err(Error::Refused { status: 422, message, .. })
                if pattern!("head is invalid|Head sha can't be blank").is_match(&message) =>
            {
                Err(Error::NoBranch { head: proposal.head.clone(), repository: self.name.clone() })
            }
            Err(Error::Refused { status: 422, message, .. })
                if message.contains("No commits between") =>
            {
                Ok(None)
            }
            // Someone else may have been quicker, or only the reply may have been lost.
            Err(error) => self.opened_already(gh, proposal).ok().flatten().map(Some).ok_or(error),
        }
    }

    /// Only the head's own pull requests count, since anyone can copy a marker into theirs.
    fn opened_already(&self, gh: &dyn Gh, proposal: &Proposal) -> Result<Option<String>> {
        let head = match proposal.head.contains(':') {
            true => proposal.head.clone(),
            false => format!("{}:{}", owner_and_repo(&self.name).0, proposal.head),
        };
        let path = format!("repos/{}/pulls?state=all&head={}", self.name, encode(&head));
        let all: Vec<PullRequest> = self.api(gh).list("list the pull requests", &path)?;
        let marker = body::marker(proposal);
        let is_marked =
            |pull: &&PullRequest| pull.body.as_ref().is_some_and(|b| b.contains(&marker));
        let open = all.iter().find(|pull| pull.state == "open");
        Ok(open.or_else(|| all.iter().find(is_marked)).map(|pull| pull.html_url.clone()))
    }
}
