//! Finds a part of a string's value in the text that spells it, past quotes, escapes and indents.

use std::ops::Range;

/// Where `part` of `value` is in `written`, or `None` if the two cannot be lined up.
pub(crate) fn find(written: &str, value: &str, part: &Range<usize>) -> Option<Range<usize>> {
    // Folding and indentation change only white space, so the other characters pair off in order.
    let mut spelled = Spelled::new(written);
    let mut found: Option<Range<usize>> = None;
    let mut end_of_last = None;
    for (at, wanted) in value.char_indices().filter(|(_, c)| !c.is_whitespace()) {
        if at >= part.end && found.is_some() {
            break;
        }
        let (span, plain) = spelled.next()?;
        if plain.is_some_and(|plain| plain != wanted) {
            return None;
        }
        end_of_last = Some(span.end);
        if at >= part.start {
            found = Some(found.map_or(span.start, |found| found.start)..span.end);
        }
    }
    found.or(end_of_last.map(|end| end..end))
}

/// The characters that are not white space, each with `None` if it is written as an escape.
struct Spelled<'a> {
    text: &'a str,
    at: usize,
    quote: Option<char>,
}

impl Spelled<'_> {
    fn new(text: &str) -> Spelled<'_> {
        let quote = text.chars().next().filter(|&c| matches!(c, '"' | '\'') && text.ends_with(c));
        Spelled { text, at: usize::from(quote.is_some()), quote }
    }
}

impl Iterator for Spelled<'_> {
    type Item = (Range<usize>, Option<char>);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (start, rest) = (self.at, self.text.get(self.at..)?);
            let first = rest.chars().next()?;
            let (bytes, is_blank, plain) = match (self.quote, first) {
                (Some('\''), '\'') => (2, false, None),
                (Some('"'), '\\') => escape(rest).map(|(bytes, blank)| (bytes, blank, None))?,
                _ => (first.len_utf8(), first.is_whitespace(), Some(first)),
            };
            self.at += bytes;
            if !is_blank {
                return Some((start..self.at, plain));
            }
        }
    }
}

/// The length of the escape that starts `text`, and whether it is white space.
fn escape(text: &str) -> Option<(usize, bool)> {
    let digits = match text.chars().nth(1)? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        other => return Some((2, other.is_whitespace() || "ntrfvN_LP".contains(other))),
    };
    let code = u32::from_str_radix(text.get(2..2 + digits)?, 16).ok()?;
    // What is no character is half of a surrogate pair.
    Some(char::from_u32(code).map_or((12, false), |c| (2 + digits, c.is_whitespace())))
}
