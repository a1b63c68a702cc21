//! Pieces of messages: quoted input, lists and suggestions.

use lanework_types::text::{excerpt, inert};

const MAX_QUOTED_CHARS: usize = 80;

/// `text` with nothing in it that a terminal would act on, line breaks included.
pub(crate) fn flat(text: &str) -> String {
    inert(text).replace('\n', "␊").replace('\t', " ")
}

/// The user's own text, short and safe, in backticks.
pub(crate) fn quote(text: &str) -> String {
    format!("`{}`", flat(&excerpt(text, MAX_QUOTED_CHARS)))
}

/// "`a`, `b` or `c`".
pub(crate) fn any_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    listed(words, "or")
}

/// "`a`, `b` and `c`".
pub(crate) fn all_of<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    listed(words, "and")
}

fn listed<'a>(words: impl IntoIterator<Item = &'a str>, joint: &str) -> String {
    let mut quoted: Vec<String> = words.into_iter().map(quote).collect();
    let last = quoted.pop().unwrap_or_default();
    if quoted.is_empty() { last } else { format!("{} {joint} {last}", quoted.join(", ")) }
}

/// The candidate that `written` is most likely a slip for. Case, `_` and `-` count for nothing.
pub(crate) fn nearest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let fold = |word: &str| word.to_lowercase().replace(['_', '-'], "");
    if written.len() > MAX_QUOTED_CHARS {
        return None;
    }
    let written = fold(written);
    let allowed = written.len() / 4 + usize::from(written.len() == 3);
    candidates
        .into_iter()
        .map(|candidate| (fold(candidate), candidate))
        .filter(|(folded, _)| folded.len().abs_diff(written.len()) <= allowed)
        .map(|(folded, candidate)| (strsim::osa_distance(&written, &folded), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// The nearest of a few `choices`, or else all of them.
pub(crate) fn suggest<'a>(
    written: &str,
    choices: impl IntoIterator<Item = &'a str> + Clone,
) -> String {
    match nearest(written, choices.clone()) {
        Some(choice) => format!("did you mean {}?", quote(choice)),
        None => format!("use {}", any_of(choices)),
    }
}
