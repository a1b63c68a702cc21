//! Reading text as people save it, and showing text that nobody vouches for.

use std::borrow::Cow;
use std::fmt::{self, Write as _};

/// The first `max_chars` characters of `text`.
pub fn head(text: &str, max_chars: usize) -> &str {
    text.char_indices().nth(max_chars).map_or(text, |(end, _)| &text[..end])
}

/// The last `max_chars` characters of `text`.
pub fn tail(text: &str, max_chars: usize) -> &str {
    text.char_indices().rev().nth(max_chars).map_or(text, |(at, cut)| &text[at + cut.len_utf8()..])
}

/// `text`, or its start and an ellipsis, in at most `max_chars` characters.
pub fn excerpt(text: &str, max_chars: usize) -> Cow<'_, str> {
    if head(text, max_chars).len() == text.len() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", head(text, max_chars.saturating_sub(1))))
}

/// The first line and the last few, since what a command printed last is most often why it failed.
pub fn gist(text: &str) -> String {
    const LAST: usize = 3;
    match &Vec::from_iter(text.lines())[..] {
        lines @ [first, ..] if lines.len() > LAST + 2 => {
            format!("{first}\n…\n{}", lines[lines.len() - LAST..].join("\n"))
        }
        _ => text.to_owned(),
    }
}

/// `1 file`, `2 files`.
pub fn plural(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `text` as one short line that is safe to print.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words: Vec<&str> =
        head(text.trim_start(), max_chars.saturating_mul(8)).split_whitespace().collect();
    excerpt(&inert(&words.join(" ")), max_chars).into_owned()
}

/// `text` with everything that could drive a terminal or reorder a line made visible instead.
/// Line feeds and tabs stay.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_active) {
        return Cow::Borrowed(text);
    }
    let visible = |c: char| match c {
        _ if !is_active(c) => c,
        // Unicode's control pictures, such as ␛, are in the order of the controls themselves.
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ => char::REPLACEMENT_CHARACTER,
    };
    Cow::Owned(text.replace("\r\n", "\n").chars().map(visible).collect())
}

/// JSON may hold some terminal controls unescaped. The same value, with those escaped.
pub fn inert_json(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut escaped, c| {
        if is_active(c) {
            let _ = write!(escaped, "\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
        escaped
    })
}

/// Whether a terminal or a text layout would act on `c` rather than show it.
pub fn is_active(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Bytes that are neither UTF-8 nor UTF-16.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NotText {
    /// The text before the first bad byte, for pointing at it.
    pub readable: String,
}

impl fmt::Display for NotText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.readable.matches('\n').count() + 1;
        write!(f, "line {line} is neither UTF-8 nor UTF-16; save the file as UTF-8")
    }
}

impl std::error::Error for NotText {}

/// Decodes a file that a person saved: UTF-8 or UTF-16, with or without a byte order mark.
/// CRLF becomes LF, and so does CR in a file that has no other line ending.
pub fn decode(bytes: &[u8]) -> Result<String, NotText> {
    let text = decode_keeping_endings(bytes)?;
    let ending = if text.contains('\n') { "\r\n" } else { "\r" };
    Ok(if text.contains(ending) { text.replace(ending, "\n") } else { text })
}

/// As [`decode`], with the line endings as they were saved.
pub fn decode_keeping_endings(bytes: &[u8]) -> Result<String, NotText> {
    let mut text = match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => decode_utf8(rest),
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        // No text holds a NUL, so one in the first unit is the other half of an ASCII character.
        [1..=0x7f, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0, 1..=0x7f, ..] => decode_utf16(bytes, u16::from_be_bytes),
        _ => decode_utf8(bytes),
    }?;
    // A tool that does not know the mark keeps it as text, and may save its own before it.
    let marks = text.len() - text.trim_start_matches('\u{feff}').len();
    text.replace_range(..marks, "");
    Ok(text)
}

fn decode_utf8(bytes: &[u8]) -> Result<String, NotText> {
    String::from_utf8(bytes.to_vec()).map_err(|error| NotText {
        readable: String::from_utf8_lossy(&bytes[..error.utf8_error().valid_up_to()]).into_owned(),
    })
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, NotText> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::new();
    for decoded in char::decode_utf16(pairs.iter().copied().map(unit)) {
        match decoded {
            // UTF-32 starts as UTF-16 does, and then has a NUL in every other unit.
            Ok('\0') | Err(_) => return Err(NotText { readable: text }),
            Ok(c) => text.push(c),
        }
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(NotText { readable: text }) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("é日本🙂", 3), "é日本");
        assert_eq!(tail("é日本🙂", 2), "本🙂");
        assert_eq!(tail("é", 5), "é");
        assert_eq!(excerpt("é日本🙂", 3), "é日…");
        assert_eq!(excerpt("é日本", 3), "é日本");
        assert_eq!(excerpt("é", 0), "…");
    }

    #[test]
    fn escapes_become_visible() {
        assert_eq!(inert("a\x1b]0;x\x07\u{9b}2J\u{202e}\r\n\tb\r"), "a␛]0;x␇�2J�\n\tb␍");
        assert_eq!(one_line("  two\n  lines \x1b[1m", 40), "two lines ␛[1m");
    }

    #[test]
    fn every_common_encoding_reads_the_same() {
        let saved = "{\"é🙂\"}\r\n";
        let utf16 = |bom: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            format!("{bom}{saved}").encode_utf16().flat_map(bytes).collect()
        };
        for bytes in [
            saved.as_bytes().to_vec(),
            format!("\u{feff}{saved}").into_bytes(),
            format!("\u{feff}\u{feff}{saved}").into_bytes(),
            saved.replace('\n', "").into_bytes(),
            utf16("\u{feff}", u16::to_le_bytes),
            utf16("\u{feff}", u16::to_be_bytes),
            utf16("", u16::to_le_bytes),
            utf16("", u16::to_be_bytes),
        ] {
            assert_eq!(decode(&bytes).unwrap(), "{\"é🙂\"}\n");
        }
    }

    #[test]
    fn another_encoding_is_refused_with_its_line() {
        assert!(decode(b"ok\ncaf\xe9").unwrap_err().to_string().starts_with("line 2 "));
        let utf32 = "\u{feff}ok".chars().flat_map(|c| u32::from(c).to_le_bytes());
        assert!(decode(&Vec::from_iter(utf32)).unwrap_err().to_string().starts_with("line 1 "));
    }

    #[test]
    fn a_lone_cr_among_other_endings_is_kept() {
        assert_eq!(decode(b"a\rb\r\n").unwrap(), "a\rb\n");
        assert_eq!(decode_keeping_endings(b"\xef\xbb\xbfa\r\n").unwrap(), "a\r\n");
    }
}
