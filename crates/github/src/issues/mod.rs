//! Labelled issues as a board: which of them a run takes, and why it leaves the others.

mod charter;
mod dependencies;
mod fetch;
mod trust;
mod visible;

use std::collections::{BTreeMap, BTreeSet};

use lanework_boards::Charter;
use lanework_types::text;

use self::dependencies::{Graph, Needs};
use self::fetch::{Fetched, Listing, State};
use self::trust::Writers;
use crate::error::{Error, Result};
use crate::reference::{self, Reference};
use crate::{Gh, Repository};

/// GitHub's own limit.
const MAX_TITLE_CHARS: usize = 256;

#[derive(Clone, Copy, Debug)]
pub struct Wanted<'a> {
    pub label: &'a str,
    /// Just these, each as `12`, `#12` or `GH-12`. They need the label like any other.
    pub named: &'a [String],
    pub charter: Option<&'a Charter>,
    /// Ids that count as done because the target has their commit.
    pub landed: &'a [String],
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// By number.
    pub taken: Vec<Issue>,
    /// Wanted but not taken, by number: the id, and why.
    pub left: Vec<(String, String)>,
    /// What the owner should hear of, though a run can go on.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Issue {
    /// Such as `GH-12`.
    pub id: String,
    pub number: u64,
    pub title: String,
    /// Markdown for an agent: what can be seen of the body, and of comments by people with write access.
    pub brief: String,
    /// The taken issues that it waits for. These never form a cycle: a cycle is a `snag`.
    pub after: Vec<String>,
    /// Lower goes first: by the charter's priorities, then by a label such as `priority: high`.
    pub rank: u32,
    pub senior: bool,
    /// The scope and note that the charter's first wave gives it.
    pub scope: Option<String>,
    /// Why it cannot start until a person mends its dependencies.
    pub snag: Option<String>,
}

/// An issue that is taken unless its dependencies prevent it.
struct Candidate<'a> {
    issue: &'a Fetched,
    /// What can be seen of it.
    body: String,
    /// The dependencies that the body names.
    written: BTreeSet<Reference>,
}

/// What is known of the repository's issues.
struct Known<'a> {
    home: &'a Repository,
    listing: &'a Listing,
    /// Those outside the listing that something names.
    others: BTreeMap<Reference, State>,
    landed: BTreeSet<u64>,
}

impl Repository {
    /// Takes one request for each 50 labelled issues, one for each person whose access matters, and
    /// one for each 100 other issues that are named. A named issue that does not exist is an error.
    pub fn issues(&self, gh: &dyn Gh, wanted: &Wanted) -> Result<Selection> {
        let number = |written: &String| {
            let wrong = || Error::NotAnIssue(text::one_line(written, MAX_TITLE_CHARS));
            reference::number(written).ok_or_else(wrong)
        };
        let named = wanted.named.iter().map(number).collect::<Result<BTreeSet<_>>>()?;
        let landed = wanted.landed.iter().filter_map(|id| reference::number(id)).collect();
        let no_charter = Charter::default();
        let charter = wanted.charter.unwrap_or(&no_charter);
        let listing = fetch::labelled(gh, self, wanted.label)?;
        let mut known = Known { home: self, listing: &listing, others: BTreeMap::new(), landed };
        let mut writers = Writers::new(gh, self);

        let (mut candidates, mut left) = (Vec::new(), BTreeMap::new());
        for issue in
            listing.issues.values().filter(|i| named.is_empty() || named.contains(&i.number))
        {
            let reason = match charter::reason_to_leave(issue, charter) {
                _ if known.landed.contains(&issue.number) => {
                    Some("it has already landed on the target".to_owned())
                }
                None => writers.objection(issue, wanted.label)?,
                reason => reason,
            };
            if let Some(reason) = reason {
                left.insert(issue.number, reason);
            } else {
                let body = visible::markdown(&issue.body);
                candidates.push(Candidate {
                    issue,
                    written: dependencies::written(&body, self),
                    body,
                });
            }
        }

        let numbers =
            named.iter().copied().chain(charter::ids(charter).filter_map(reference::number));
        let mentioned =
            numbers.map(Reference::here).chain(candidates.iter().flat_map(|c| c.written.clone()));
        known.others =
            fetch::states(gh, self, &mentioned.filter(|one| !known.lists(one)).collect())?;
        for &number in named.iter().filter(|number| !listing.issues.contains_key(number)) {
            left.insert(number, known.why_unlisted(number, wanted.label)?);
        }

        let mut graph =
            Graph(candidates.iter().map(|c| (c.issue.number, known.needs(c))).collect());
        left.extend(graph.leave_the_blocked(&named));
        graph.cut_cycles();
        let taken = candidates.into_iter().filter_map(|candidate| {
            let needs = graph.0.get(&candidate.issue.number)?;
            Some(candidate.take(needs, charter, &mut writers))
        });
        Ok(Selection {
            taken: taken.collect::<Result<_>>()?,
            left: left.into_iter().map(|(number, why)| (reference::id(number), why)).collect(),
            problems: known.problems(wanted.label, charter),
        })
    }
}

impl Candidate<'_> {
    fn take(self, needs: &Needs, charter: &Charter, writers: &mut Writers) -> Result<Issue> {
        let Candidate { issue, body: mut brief, .. } = self;
        for comment in issue.comments.iter() {
            if let Some(author) = writers.author_of(comment)? {
                brief +=
                    &format!("\n\n## Comment by {author}\n\n{}", visible::markdown(&comment.body));
            }
        }
        if !issue.comments.is_whole() {
            brief += "\n\nThe issue has earlier comments, which are left out.";
        }
        Ok(Issue {
            id: reference::id(issue.number),
            number: issue.number,
            title: text::one_line(&visible::characters(&issue.title), MAX_TITLE_CHARS),
            brief: brief.trim_start_matches('\n').to_owned(),
            after: needs.waits_for.iter().map(Reference::to_string).collect(),
            rank: charter::rank(issue, charter),
            senior: charter::is_senior(issue, charter),
            scope: charter::wave_row(issue, charter).and_then(|row| row.scope.clone()),
            snag: (!needs.snags.is_empty()).then(|| needs.snags.join(". ")),
        })
    }
}

impl Known<'_> {
    fn lists(&self, issue: &Reference) -> bool {
        issue.number_here().is_some_and(|number| self.listing.issues.contains_key(&number))
    }

    fn why_unlisted(&self, number: u64, label: &str) -> Result<String> {
        let hint = match self.others.get(&Reference::here(number)) {
            None => "check the number",
            Some(state) if !state.is_issue() => "it is a pull request",
            Some(state) if state.closed => return Ok("it is closed".to_owned()),
            Some(_) => {
                return Ok(format!(
                    "it lacks the label {label}; have someone with write access read it and add that"
                ));
            }
        };
        Err(Error::UnknownIssue {
            id: reference::id(number),
            repository: self.home.name.clone(),
            hint,
        })
    }

    fn needs(&self, Candidate { issue, written, .. }: &Candidate) -> Needs {
        let id = reference::id(issue.number);
        let is_closed = |other: &Reference| match self.lists(other) {
            true => Some(false),
            false => self.others.get(other).map(|state| state.closed),
        };
        let related = issue.blocked_by.iter().flat_map(|all| all.iter()).map(|other| {
            (Reference::new(&other.repository.name, other.number, self.home), Some(other.closed))
        });
        let mut needs = Needs::default();
        for (other, closed) in
            written.iter().map(|other| (other.clone(), is_closed(other))).chain(related)
        {
            let has_landed =
                other.number_here().is_some_and(|number| self.landed.contains(&number));
            match closed {
                _ if has_landed => {}
                Some(true) => {}
                Some(false) => _ = needs.waits_for.insert(other),
                None => needs.snags.push(format!(
                    "{id} depends on {other}, which is missing from GitHub; correct or remove the dependency"
                )),
            }
        }
        if issue.blocked_by.as_ref().is_some_and(|all| !all.is_whole()) {
            needs.snags.push(format!(
                "{id} is blocked by an issue that this account cannot see; get access, or remove the dependency"
            ));
        }
        needs
    }

    fn problems(&self, label: &str, charter: &Charter) -> Vec<String> {
        let name = &self.home.name;
        let mut problems = Vec::new();
        if !self.listing.label_exists {
            problems.push(format!(
                "{name} has no label {label}; create it, or set `tracker-label` in LOOP.md"
            ));
        }
        if self.listing.withheld > 0 {
            problems.push(format!(
                "GitHub withheld {} of the labelled issues; check this account's access with `gh auth status`",
                self.listing.withheld
            ));
        }
        // A mistyped exclusion would otherwise let its issue run.
        let exists = |id: &&str| {
            reference::number(id).map(Reference::here).is_some_and(|issue| {
                self.lists(&issue) || self.others.get(&issue).is_some_and(State::is_issue)
            })
        };
        let unknown = charter::ids(charter).filter(|id| !exists(id));
        let unknown: BTreeSet<_> =
            unknown.map(|id| reference::issue_id(id).unwrap_or(id.into())).collect();
        problems.extend(unknown.iter().map(|id| {
            format!("the charter names {id}, which is not an issue in {name}; correct or remove it")
        }));
        problems
    }
}
