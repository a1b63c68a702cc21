//! Where a URL's ref ends and its path begins, which only the repository's refs can tell.

use std::collections::BTreeMap;

use super::Address;
use crate::Error;
use crate::names::quote;

const DEFAULTS: [&str; 3] = ["refs/heads/main", "refs/heads/master", "HEAD"];

#[derive(Debug, PartialEq)]
pub(super) struct Target<'a> {
    /// A ref's full name, or the start of a commit's id.
    pub(super) name: String,
    pub(super) is_fixed: bool,
    path: &'a str,
}

impl<'a> Target<'a> {
    /// The longest name wins, and a branch wins over a tag.
    pub(super) fn among(
        refs: &BTreeMap<String, String>,
        address: &'a Address,
    ) -> Result<Target<'a>, Error> {
        let (repository, place) = (&address.repository, address.place.as_str());
        if place.is_empty() {
            let name = DEFAULTS.into_iter().find(|name| refs.contains_key(*name));
            let target = name.map(|name| Target { name: name.into(), is_fixed: false, path: "" });
            return target.ok_or_else(|| {
                Error::new(
                    format!("{repository} has no default branch"),
                    "name one, as in URL#BRANCH",
                )
            });
        }
        let (first, rest) = place.split_once('/').unwrap_or((place, ""));
        let is_id = |digits| {
            (digits..=64).contains(&first.len()) && first.bytes().all(|it| it.is_ascii_hexdigit())
        };
        let commit = Target { name: first.to_ascii_lowercase(), is_fixed: true, path: rest };
        // Whoever can push could otherwise turn a pinned URL aside, with a branch of that name.
        if is_id(40) {
            return Ok(commit);
        }
        let ends = place.match_indices('/').map(|(end, _)| end).chain([place.len()]);
        let named = ends.rev().find_map(|end| {
            let (written, path) = (&place[..end], place[end..].trim_start_matches('/'));
            let (kind, name) = ["refs/heads/", "refs/tags/", ""]
                .into_iter()
                .map(|kind| (kind, format!("{kind}{written}")))
                .find(|(_, name)| refs.contains_key(name))?;
            Some(Target { name, is_fixed: kind == "refs/tags/" && is_version(written), path })
        });
        named.or(is_id(7).then_some(commit)).ok_or_else(|| {
            let branches = refs.keys().filter_map(|name| name.strip_prefix("refs/heads/"));
            let branches = Vec::from_iter(branches.take(10).map(quote)).join(", ");
            Error::new(
                format!("{repository} has no branch or tag {}", quote(first)),
                format!("write URL#REF or URL#REF/PATH; its branches include {branches}"),
            )
        })
    }

    /// The workflow's folder, which is empty or ends in `/`, and its file if the URL names one.
    pub(super) fn folder_and_file(&self) -> (String, Option<&'a str>) {
        let lower = self.path.to_ascii_lowercase();
        if [".json", ".yaml", ".yml"].iter().any(|end| lower.ends_with(end)) {
            let (folder, file) = self.path.split_at(self.path.rfind('/').map_or(0, |at| at + 1));
            return (folder.to_owned(), Some(file));
        }
        (self.path.split_terminator('/').map(|name| format!("{name}/")).collect(), None)
    }
}

/// Such as `v1.2` or `2.0.1-rc1`. A bare `v1` is commonly moved along, so it is not one.
fn is_version(tag: &str) -> bool {
    let numbers = tag.strip_prefix('v').unwrap_or(tag).split(['-', '+']).next().unwrap_or_default();
    numbers.contains('.') && numbers.split('.').all(|number| number.parse::<u64>().is_ok())
}
