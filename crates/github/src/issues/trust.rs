//! Whose word an issue's text stands on.

use std::collections::HashMap;

use jiff::Timestamp;
use lanework_types::lookalike::same_name;
use serde::Deserialize;

use super::fetch::{Actor, Comment, Event, Fetched};
use crate::api::encode;
use crate::error::{Error, Result};
use crate::{Gh, Repository};

/// Who has write access. GitHub is asked once about each person.
pub struct Writers<'a> {
    gh: &'a dyn Gh,
    home: &'a Repository,
    /// For each login, why it does not count, if it does not.
    doubts: HashMap<String, Option<String>>,
}

impl<'a> Writers<'a> {
    pub fn new(gh: &'a dyn Gh, home: &'a Repository) -> Writers<'a> {
        Writers { gh, home, doubts: HashMap::new() }
    }

    /// Why the issue may not be taken, and the fix. It may if a writer was the last to apply `label`,
    /// and only writers have changed its title or its body since.
    pub fn objection(&mut self, issue: &Fetched, label: &str) -> Result<Option<String>> {
        let fix = format!(
            "have someone with write access read it, then remove and add the label {label}"
        );
        Ok(self.fault(issue, label)?.map(|fault| format!("{fault}; {fix}")))
    }

    fn fault(&mut self, issue: &Fetched, label: &str) -> Result<Option<String>> {
        // Nothing before an event that may not be seen is known to be the latest.
        let events = issue.timeline_items.nodes.iter().rev().map_while(Option::as_ref);
        let labelling = events.clone().find_map(|event| match event {
            Event::Labelled { created_at, actor, label: own } if same_name(&own.name, label) => {
                Some((*created_at, actor))
            }
            _ => None,
        });
        let Some((labelled_at, labeller)) = labelling else {
            return Ok(Some("GitHub does not show who labelled it".to_owned()));
        };
        let Some(editors) = editors_since(issue, labelled_at) else {
            return Ok(Some("GitHub does not show every edit since it was labelled".to_owned()));
        };
        let renamers = events.filter_map(|event| match event {
            Event::Renamed { created_at, actor } if *created_at >= labelled_at => Some(actor),
            _ => None,
        });
        let deeds = [("it was labelled", labeller)]
            .into_iter()
            .chain(renamers.map(|actor| ("after it was labelled, its title was changed", actor)))
            .chain(
                editors.into_iter().map(|actor| ("after it was labelled, it was edited", actor)),
            );
        for (deed, actor) in deeds {
            if let Some(who) = self.doubt(actor.as_ref())? {
                return Ok(Some(format!("{deed} by {who}")));
            }
        }
        Ok(None)
    }

    /// The author, if the comment is on show and only writers had a hand in it.
    pub fn author_of<'c>(&mut self, comment: &'c Comment) -> Result<Option<&'c str>> {
        let Some(author) = comment.author.as_ref() else { return Ok(None) };
        // This proves nothing, but it saves a request for each passer-by.
        let may_write = matches!(&*comment.author_association, "OWNER" | "MEMBER" | "COLLABORATOR")
            || self.doubts.contains_key(&author.login);
        let counts = may_write
            && !comment.is_minimized
            && self.doubt(Some(author))?.is_none()
            && (comment.last_edited_at.is_none() || self.doubt(comment.editor.as_ref())?.is_none());
        Ok(counts.then_some(&author.login))
    }

    /// Who this is and why they do not count, unless they have write access.
    fn doubt(&mut self, actor: Option<&Actor>) -> Result<Option<String>> {
        let Some(Actor { kind, login }) = actor else {
            return Ok(Some("an account that no longer exists".to_owned()));
        };
        // An app acts for whoever sets it off, and may share its login with a person.
        if kind != "User" {
            return Ok(Some(format!("{login}, which is not a person")));
        }
        if !self.doubts.contains_key(login) {
            self.doubts.insert(login.clone(), self.ask(login)?);
        }
        Ok(self.doubts[login].clone())
    }

    fn ask(&self, login: &str) -> Result<Option<String>> {
        #[derive(Deserialize)]
        struct Access {
            /// `maintain` is given as `write` here, and `triage` as `read`.
            permission: String,
        }
        let path = format!("repos/{}/collaborators/{}/permission", self.home.name, encode(login));
        match self.home.api(self.gh).get::<Access>("show a person's access", &path) {
            Ok(access) if matches!(&*access.permission, "admin" | "write") => Ok(None),
            Ok(_) => Ok(Some(format!("{login}, who has no write access"))),
            Err(Error::Refused { message, .. }) => Ok(Some(format!(
                "{login}, whose access GitHub does not show to this account ({message})"
            ))),
            Err(error) => Err(error),
        }
    }
}

/// Who has edited the body since `time`, if that is known. Times are whole seconds, so an edit in the
/// same second counts.
fn editors_since(issue: &Fetched, time: Timestamp) -> Option<Vec<&Option<Actor>>> {
    let Some(latest) = issue.last_edited_at.filter(|&latest| latest >= time) else {
        return Some(Vec::new());
    };
    let edits = issue.user_content_edits.as_ref()?;
    // GitHub promises no order, so part of the history will do only if it spans the whole period.
    let is_enough = edits.nodes.iter().all(Option::is_some)
        && edits.iter().any(|edit| edit.edited_at >= latest)
        && (edits.is_whole() || edits.iter().any(|edit| edit.edited_at < time));
    let since = edits.iter().filter(|edit| edit.edited_at >= time);
    is_enough.then(|| since.map(|edit| &edit.editor).collect())
}
