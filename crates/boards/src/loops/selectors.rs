//! The ways that a charter picks out tasks.

use super::pattern;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    Id(String),
    Label(String),
    Milestone(String),
    Status(String),
    Priority(String),
    Type(String),
}

impl Selector {
    pub fn id(&self) -> Option<&str> {
        if let Selector::Id(id) = self { Some(id) } else { None }
    }
}

/// The tiers of `a > b, c > d`, most urgent first, and the words that select nothing.
pub fn priorities(value: &str) -> (Vec<Vec<Selector>>, Vec<String>) {
    let (mut tiers, mut unknown) = (Vec::new(), Vec::new());
    for tier in pattern!(r#"(?:"[^"]*"|[^>])+"#).find_iter(&without_remarks(value)) {
        let mut selectors = Vec::new();
        let rest = take_fields(tier.as_str(), &mut selectors);
        for word in rest.split(|c: char| c.is_whitespace() || ",;".contains(c)).map(bare) {
            if is_id(word) {
                selectors.push(Selector::Id(word.to_owned()));
            } else if word.contains(char::is_alphanumeric) {
                unknown.push(word.to_owned());
            }
        }
        if !selectors.is_empty() {
            tiers.push(selectors);
        }
    }
    (tiers, unknown)
}

/// Prose may stand among them, so any word that could be an id is kept: a false one selects nothing.
pub fn exclusions(value: &str) -> Vec<Selector> {
    let mut selectors = Vec::new();
    let rest = without_remarks(&take_fields(value, &mut selectors));
    let words = pattern!(r"[A-Za-z][A-Za-z0-9]*(?:-[A-Za-z0-9]+)+(?:\.[0-9]+)*").find_iter(&rest);
    let numbers = rest.split([',', ';', '\n']).map(bare).filter(|piece| is_number(piece));
    let ids = words.map(|word| word.as_str()).chain(numbers);
    selectors.extend(ids.map(|id| Selector::Id(id.to_owned())));
    selectors
}

/// Each `#12` that is not in a remark.
pub fn issues(value: &str) -> Vec<String> {
    let value = without_remarks(value);
    pattern!(r"\B#[0-9]+\b").find_iter(&value).map(|id| id.as_str().to_owned()).collect()
}

/// Whether `value` has something like `TASK-1..TASK-4` or `TASK-1 to TASK-4`.
pub fn has_range(value: &str) -> bool {
    pattern!(r"[-#][0-9]+ *(\.\.+|…|–|\bto\b|\bthrough\b) *([A-Za-z]+-|#)?[0-9]")
        .is_match(&without_remarks(value))
}

/// The id in a table's `ID (title)`.
pub fn leading_id(cell: &str) -> Option<&str> {
    let word = cell.split(|c: char| c.is_whitespace() || "(]".contains(c)).next().map(bare);
    word.filter(|word| is_id(word))
}

/// Moves each `field:value` out of `text`. Only a status or a milestone has spaces without quotes.
fn take_fields(text: &str, selectors: &mut Vec<Selector>) -> String {
    let field = pattern!(
        r#"(?ix) \b(?:
            (label|milestone|status|priority|type): [\ \t]* (?: "([^"]*)" | '([^']*)' )
          | (label|priority|type): [\ \t]* ([^\s,;()]+)
          | (milestone|status): [\ \t]* ( [^\s,;()]+ (?: [\ ]+ [\w.]+ (?: [\ ]+ [\w.]+ )* [\ `]* $ )? )
        )"#
    );
    for found in field.captures_iter(text) {
        let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str());
        let (Some(name), Some(value)) = (parts.next(), parts.next()) else { continue };
        let value = value.trim_end_matches(['`', '.', ' ']).to_owned();
        selectors.push(match name.to_lowercase().as_str() {
            "label" => Selector::Label(value),
            "milestone" => Selector::Milestone(value),
            "status" => Selector::Status(value),
            "priority" => Selector::Priority(value),
            _ => Selector::Type(value),
        });
    }
    field.replace_all(text, ",").into_owned()
}

/// `text` without what is in brackets. A bracket in quotes, or one that is never closed, hides nothing.
fn without_remarks(text: &str) -> String {
    let (mut kept, mut openings, mut in_quotes) = (String::new(), Vec::new(), false);
    for c in text.chars() {
        in_quotes ^= c == '"' && openings.is_empty();
        if c == '(' && !in_quotes {
            openings.push(kept.len());
        }
        kept.push(c);
        if c == ')'
            && let Some(opening) = openings.pop()
        {
            kept.replace_range(opening.., " ");
        }
    }
    kept
}

fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

fn is_id(word: &str) -> bool {
    is_number(word) || pattern!(r"^[A-Za-z][A-Za-z0-9-]*-[0-9]+(\.[0-9]+)*$").is_match(word)
}

fn is_number(word: &str) -> bool {
    pattern!(r"^[0-9]+(\.[0-9]+)*$").is_match(word)
}
