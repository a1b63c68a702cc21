//! Asking GitHub for issues, in few requests.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use crate::error::{Error, Result};
use crate::reference::Reference;
use crate::remote::owner_and_repo;
use crate::{Gh, Repository};

/// An issue's text and its history come in one answer, so no edit can fall between them. A page has
/// 50 issues because GitHub ends a query after ten seconds.
const LABELLED: &str = "query Labelled($owner: String!, $repo: String!, $label: String!, $after: String) {
  repository(owner: $owner, name: $repo) {
    label(name: $label) { name }
    issues(labels: [$label], states: [OPEN], first: 50, after: $after, orderBy: {field: CREATED_AT, direction: ASC}) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number title body lastEditedAt
        milestone { title }
        issueType { name }
        labels(first: 100) { totalCount nodes { name } }
        blockedBy(first: 100) { totalCount nodes { number closed repository { nameWithOwner } } }
        userContentEdits(first: 100) { totalCount nodes { editedAt editor { ...Who } } }
        timelineItems(last: 100, itemTypes: [LABELED_EVENT, RENAMED_TITLE_EVENT]) { nodes {
          __typename
          ... on LabeledEvent { createdAt actor { ...Who } label { name } }
          ... on RenamedTitleEvent { createdAt actor { ...Who } }
        } }
        comments(last: 100) { totalCount nodes {
          body isMinimized authorAssociation lastEditedAt author { ...Who } editor { ...Who }
        } }
      }
    }
  }
}
fragment Who on Actor { __typename login }";

/// Fields that older Enterprise servers lack. Each has a line of the query to itself.
const RECENT_FIELDS: [&str; 2] = ["issueType", "blockedBy"];
const LOOKUPS_PER_QUERY: usize = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fetched {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub last_edited_at: Option<Timestamp>,
    pub milestone: Option<Named>,
    pub issue_type: Option<Named>,
    pub labels: Nodes<Named>,
    pub blocked_by: Option<Nodes<Blocker>>,
    pub user_content_edits: Option<Nodes<Edit>>,
    /// Oldest first.
    pub timeline_items: Nodes<Event>,
    pub comments: Nodes<Comment>,
}

/// Some of a list. A node that may not be seen is `None`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Nodes<T> {
    #[serde(default)]
    total_count: usize,
    pub nodes: Vec<Option<T>>,
}

impl<T> Nodes<T> {
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.nodes.iter().flatten()
    }

    pub fn is_whole(&self) -> bool {
        self.iter().count() >= self.total_count.max(self.nodes.len())
    }
}

#[derive(Deserialize)]
pub struct Named {
    #[serde(alias = "title", alias = "nameWithOwner")]
    pub name: String,
}

#[derive(Deserialize)]
pub struct Blocker {
    pub number: u64,
    pub closed: bool,
    pub repository: Named,
}

#[derive(Deserialize)]
pub struct Actor {
    #[serde(rename = "__typename")]
    pub kind: String,
    pub login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    pub edited_at: Timestamp,
    pub editor: Option<Actor>,
}

#[derive(Deserialize)]
#[serde(tag = "__typename", rename_all_fields = "camelCase")]
pub enum Event {
    #[serde(rename = "LabeledEvent")]
    Labelled { created_at: Timestamp, actor: Option<Actor>, label: Named },
    #[serde(rename = "RenamedTitleEvent")]
    Renamed { created_at: Timestamp, actor: Option<Actor> },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub body: String,
    pub is_minimized: bool,
    pub author_association: String,
    pub last_edited_at: Option<Timestamp>,
    pub author: Option<Actor>,
    pub editor: Option<Actor>,
}

#[derive(Default)]
pub struct Listing {
    pub issues: BTreeMap<u64, Fetched>,
    pub label_exists: bool,
    /// How many issues GitHub listed but would not show.
    pub withheld: usize,
}

/// The open issues that have `label`.
pub fn labelled(gh: &dyn Gh, home: &Repository, label: &str) -> Result<Listing> {
    #[derive(Deserialize)]
    struct Data {
        repository: Option<Found>,
    }
    #[derive(Deserialize)]
    struct Found {
        label: Option<Named>,
        issues: Page,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Page {
        page_info: PageInfo,
        nodes: Vec<Option<Fetched>>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct PageInfo {
        has_next_page: bool,
        end_cursor: Option<String>,
    }

    let (owner, repo) = owner_and_repo(&home.name);
    let (mut query, mut after, mut listing) = (LABELLED.to_owned(), None, Listing::default());
    loop {
        let variables = json!({"owner": owner, "repo": repo, "label": label, "after": after});
        let answer = home.api(gh).query::<Data>("list the issues", &query, variables);
        if let Err(Error::Refused { message, .. }) = &answer
            && let Some(simpler) = without_unknown_fields(&query, message)
        {
            query = simpler;
            continue;
        }
        let Found { label, issues } = answer?.repository.ok_or_else(|| home.missing())?;
        listing.label_exists = label.is_some();
        listing.withheld += issues.nodes.iter().filter(|node| node.is_none()).count();
        listing
            .issues
            .extend(issues.nodes.into_iter().flatten().map(|issue| (issue.number, issue)));
        after = issues.page_info.end_cursor.filter(|_| issues.page_info.has_next_page);
        if after.is_none() {
            return Ok(listing);
        }
    }
}

fn without_unknown_fields(query: &str, complaint: &str) -> Option<String> {
    let is_unknown = |line: &&str| {
        RECENT_FIELDS.iter().any(|field| {
            line.contains(field) && complaint.contains(&format!("'{field}' doesn't exist"))
        })
    };
    let (unknown, known): (Vec<_>, Vec<_>) = query.lines().partition(is_unknown);
    (!unknown.is_empty()).then(|| known.join("\n"))
}

#[derive(Clone, Deserialize)]
pub struct State {
    #[serde(rename = "__typename")]
    kind: String,
    pub closed: bool,
}

impl State {
    pub fn is_issue(&self) -> bool {
        self.kind == "Issue"
    }
}

/// The state of each of these issues or pull requests that exists and may be seen.
pub fn states(
    gh: &dyn Gh,
    home: &Repository,
    wanted: &BTreeSet<Reference>,
) -> Result<BTreeMap<Reference, State>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Found {
        issue_or_pull_request: Option<State>,
    }
    let lookup = |(at, reference): (usize, &&Reference)| {
        let (owner, repo) = owner_and_repo(reference.elsewhere.as_ref().unwrap_or(&home.name));
        format!(
            "r{at}: repository(owner: {}, name: {}) {{ issueOrPullRequest(number: {}) {{ ...State }} }}\n",
            json!(owner),
            json!(repo),
            reference.number
        )
    };
    // A number past GraphQL's `Int` would fail the whole query.
    let wanted: Vec<_> = wanted.iter().filter(|one| i32::try_from(one.number).is_ok()).collect();
    let mut states = BTreeMap::new();
    for some in wanted.chunks(LOOKUPS_PER_QUERY) {
        let query = format!(
            "query States {{\n{}}}\nfragment State on Closable {{ __typename closed }}",
            some.iter().enumerate().map(lookup).collect::<String>()
        );
        let mut data: BTreeMap<String, Option<Found>> =
            home.api(gh).query("look up the issues", &query, json!({}))?;
        states.extend(some.iter().enumerate().filter_map(|(at, &reference)| {
            Some((reference.clone(), data.remove(&format!("r{at}"))??.issue_or_pull_request?))
        }));
    }
    Ok(states)
}
