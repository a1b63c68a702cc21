//! Text that a person cannot tell from other text, for messages that name the difference.

pub const NO_BREAK_SPACE: char = '\u{a0}';

/// Whether two names may differ only in letter case, spaces, `-` and `_`, and in whether an accent
/// is part of its letter (NFC) or follows it (NFD).
///
/// It cannot tell one accent from another across the two forms, so it is no test of equality.
pub fn are_alike(a: &str, b: &str) -> bool {
    let (a, b) = (letters(a), letters(b));
    let agree = |(a, b): (&Letter, &Letter)| match (a.has_mark, b.has_mark) {
        (true, false) => !b.base.is_ascii(),
        (false, true) => !a.base.is_ascii(),
        _ => a.base == b.base,
    };
    a.len() == b.len() && a.iter().zip(&b).all(agree)
}

struct Letter {
    base: char,
    /// A combining accent follows it.
    has_mark: bool,
}

fn letters(name: &str) -> Vec<Letter> {
    let mut letters: Vec<Letter> = Vec::new();
    for c in name.to_lowercase().chars().filter(|&c| !c.is_whitespace() && c != '-' && c != '_') {
        if ('\u{300}'..='\u{36f}').contains(&c)
            && let Some(letter) = letters.last_mut()
        {
            letter.has_mark = true;
        } else {
            letters.push(Letter { base: c, has_mark: false });
        }
    }
    letters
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
        for (a, b) in [("café", "cafe"), ("cafe\u{301}", "cafe"), ("完了", "未着"), ("c#", "c")]
        {
            assert!(!are_alike(a, b) && !are_alike(b, a), "{a}");
        }
    }
}
