//! Names that stand for the newest member of a family.
//!
//! An id belongs to a family when its words, less its version numbers and a closing `preview` or
//! `latest`, spell the family's name. The newest has the highest version; a release beats its preview.

use crate::table;

/// Each family's name, and the provider that makes it.
const FAMILIES: [(&str, &str); 11] = [
    ("claude-haiku", "anthropic"),
    ("claude-sonnet", "anthropic"),
    ("claude-opus", "anthropic"),
    ("claude-fable", "anthropic"),
    ("gemini-flash", "google"),
    ("gemini-flash-lite", "google"),
    ("gemini-pro", "google"),
    ("gpt-astra", "openai"),
    ("gpt-sol", "openai"),
    ("gpt-terra", "openai"),
    ("gpt-luna", "openai"),
];

/// Every way to write a family, with its maker.
pub fn names() -> impl Iterator<Item = (&'static str, &'static str)> {
    FAMILIES.into_iter().flat_map(|(family, maker)| {
        family.strip_prefix("claude-").into_iter().chain([family]).map(move |name| (maker, name))
    })
}

/// The family that the lower-case `name` stands for.
pub fn named(name: &str) -> Option<&'static str> {
    lookup(name).map(|(family, _)| family)
}

fn lookup(name: &str) -> Option<(&'static str, &'static str)> {
    FAMILIES
        .into_iter()
        .find(|(family, _)| *family == name || family.strip_prefix("claude-") == Some(name))
}

/// The id that `name` is short for at `provider`, or else `name`.
pub fn expand<'a>(provider: Option<&str>, name: &'a str) -> &'a str {
    if name.eq_ignore_ascii_case("gpt-5.6") {
        return "gpt-5.6-sol";
    }
    let Some((family, maker)) = lookup(&name.to_ascii_lowercase()) else { return name };
    table::rows(provider.or(Some(maker)))
        .filter(|row| row.name == row.id)
        .filter_map(|row| Some((age_in(family, row.id)?, row.id)))
        .max()
        .map_or(name, |(_, id)| id)
}

/// `id`'s version and whether it is released, if it belongs to `family`.
fn age_in(family: &str, id: &str) -> Option<(Vec<u8>, bool)> {
    let released = id.strip_suffix("-preview");
    let id = released.or(id.strip_suffix("-latest")).unwrap_or(id);
    let mut family_words = family.split('-');
    let mut version = Vec::new();
    for word in id.split(['-', '.']) {
        match word.parse() {
            Ok(number) => version.push(number),
            Err(_) if family_words.next() == Some(word) => {}
            Err(_) => return None,
        }
    }
    family_words.next().is_none().then_some((version, released.is_none()))
}
