//! Text that a person cannot tell from other text.

use unicode_normalization::UnicodeNormalization;

pub const NO_BREAK_SPACE: char = '\u{a0}';

/// Whether two names differ at most in letter case, and in whether an accent is part of its letter
/// (NFC) or follows it (NFD).
pub fn same_name(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// The same, with spaces, `-` and `_` left out.
pub fn are_alike(a: &str, b: &str) -> bool {
    let counts = |c: &char| !c.is_whitespace() && !matches!(c, '-' | '_');
    letters(a).filter(counts).eq(letters(b).filter(counts))
}

/// In lower case, with each accent after its letter.
pub fn letters(name: &str) -> impl Iterator<Item = char> {
    name.nfd().flat_map(char::to_lowercase)
}

/// Where a line of YAML has a non-breaking space in its indentation, or after its `-` or its key.
pub fn misplaced_space(line: &str) -> Option<usize> {
    let content = line.trim_start_matches([' ', '-']);
    let after_key = content.trim_start_matches(|c: char| c.is_alphanumeric() || "_-$".contains(c));
    let mut places = [content].into_iter().chain(after_key.strip_prefix(':'));
    places.find(|rest| rest.starts_with(NO_BREAK_SPACE)).map(|rest| line.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_alike_in_any_case_spacing_and_form_of_accent() {
        for (a, b) in [("To-Do", "to do"), ("À faire", "a\u{300}_faire"), ("P.MD", "p.md")] {
            assert!(are_alike(a, b) && are_alike(b, a), "{a}");
        }
        for (a, b) in [("café", "cafe"), ("cafe\u{301}", "cafè"), ("完了", "未着"), ("c#", "c")]
        {
            assert!(!are_alike(a, b) && !are_alike(b, a), "{a}");
        }
    }
}
