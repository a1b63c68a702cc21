//! The filters that Lanework adds to MiniJinja's own.

use lanework_types::text;
use minijinja::{Environment, Error, ErrorKind, Value};

const MAX_SLUG_CHARS: usize = 48;

pub(super) fn add_to(environment: &mut Environment) {
    environment.add_filter("fromjson", from_json);
    environment.add_filter("slug", slug);
    environment.add_filter("head", |value: &str, chars: usize| text::head(value, chars).to_owned());
    environment.add_filter("tail", |value: &str, chars: usize| text::tail(value, chars).to_owned());
}

fn from_json(json: &str) -> Result<Value, Error> {
    let parsed = serde_json::from_str(json);
    parsed
        .map(|value| super::value_of(&value))
        .map_err(|error| Error::new(ErrorKind::InvalidOperation, format!("not JSON: {error}")))
}

/// The first words of `text` in kebab-case, fit for a folder's name. Never empty.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase().replace(['\'', '’'], "");
    let mut slug = String::new();
    for word in lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.is_empty() {
            slug = text::head(word, MAX_SLUG_CHARS).to_owned();
        } else if slug.chars().count() + word.chars().count() < MAX_SLUG_CHARS {
            slug = format!("{slug}-{word}");
        } else {
            break;
        }
    }
    if slug.is_empty() { "untitled".to_owned() } else { slug }
}
