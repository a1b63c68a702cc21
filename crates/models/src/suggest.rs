//! The known name nearest to a mistyped one. It is only ever shown, never used.

use crate::spelling::{Spelling, split_effort};
use crate::{family, table};

/// No model's name is this long, and edit distance is quadratic.
const LONGEST_NAME: usize = 128;

pub fn nearest<'a>(
    spelling: &Spelling,
    declared: impl Iterator<Item = (&'a str, &'a str)>,
) -> Option<String> {
    let provider = spelling.provider.as_deref();
    let (name, effort) = split_effort(spelling.name).unwrap_or((spelling.name, ""));
    if name.len() + provider.map_or(0, str::len) > LONGEST_NAME {
        return None;
    }
    let name = name.to_ascii_lowercase();
    let bundled = table::rows(None).filter(|row| row.provider != "openrouter");
    let known = family::names().chain(bundled.map(|row| (row.provider, row.name)));
    let (_, their_provider, their_name) = declared
        .chain(known.map(|(provider, name)| -> (&'a str, &'a str) { (provider, name) }))
        .filter_map(|(their_provider, their_name)| {
            let tolerance = (name.len() / 3).max(1);
            let close_in_length = name.len().abs_diff(their_name.len()) <= tolerance;
            let edits = close_in_length.then(|| strsim::osa_distance(&name, their_name))?;
            let provider_edits = provider.map_or(0, |p| strsim::osa_distance(p, their_provider));
            // A right name under the wrong provider is still worth pointing out.
            (edits <= tolerance).then_some((
                edits + provider_edits.min(2),
                their_provider,
                their_name,
            ))
        })
        .min_by_key(|(edits, ..)| *edits)?;
    let prefix = provider.map(|_| format!("{their_provider}/")).unwrap_or_default();
    let dash = if effort.is_empty() { "" } else { "-" };
    Some(format!("{prefix}{their_name}{dash}{effort}"))
}
