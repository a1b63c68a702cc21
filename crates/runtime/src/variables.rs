//! `${NAME}` in an MCP server's `env`, which gives it a key that is never stored with the run.

/// `text` with each `${NAME}` replaced, or else the first name that has no value.
pub(crate) fn fill(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String, &str> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let mut pieces = text.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}').filter(|(name, _)| is_name(name)) {
            Some((name, rest)) => filled.extend([&value_of(name).ok_or(name)?, rest]),
            None => filled.extend(["${", piece]),
        }
    }
    Ok(filled)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_in_braces_is_filled_in_and_only_once() {
        let value_of = |name: &str| (name == "A").then(|| "${A}1".to_owned());
        assert_eq!(
            fill("é ${A}${A} $A ${} ${a b} ${A", value_of).unwrap(),
            "é ${A}1${A}1 $A ${} ${a b} ${A"
        );
        assert_eq!(fill("${A} ${B}", value_of), Err("B"));
    }
}
