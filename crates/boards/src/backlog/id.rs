//! Task ids: `PREFIX-n(.n)*`, and the older ones with words in them.

/// As the CLI shows it: in upper case, with its padding.
pub fn display(id: &str, prefix: &str) -> String {
    let id = id.trim().to_uppercase();
    if id.split('.').all(is_number) { format!("{}-{id}", prefix.to_uppercase()) } else { id }
}

pub fn key(id: &str, prefix: &str) -> String {
    let mut key = String::new();
    for piece in display(id, prefix).split_inclusive(['-', '.']) {
        let segment = piece.trim_end_matches(['-', '.']);
        let padding = if is_number(segment) { segment.len() - unpadded(segment).len() } else { 0 };
        key += &piece[padding..];
    }
    key
}

/// Sorts by segment, numbers by value, so `TASK-2` comes before `TASK-2.1` and `TASK-10`.
pub fn order(id: &str) -> impl Iterator<Item = (Option<u64>, &str)> {
    let segment = |text| str::parse(text).map_or((None, text), |number| (Some(number), ""));
    id.split(['-', '.']).map(segment)
}

/// The top-level number of an id, or of a file name that starts with one.
pub fn number(id: &str, prefix: &str) -> Option<u64> {
    let id = id.to_lowercase();
    let rest = id.strip_prefix(prefix)?.strip_prefix('-')?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn unpadded(number: &str) -> &str {
    match number.trim_start_matches('0') {
        "" => "0",
        digits => digits,
    }
}
