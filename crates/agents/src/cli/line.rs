//! Gathers a line of JSON in bounded memory.
//!
//! A huge line may still be the one that holds the verdict, so it is not dropped: its long strings
//! are cut as they stream past, and what remains is JSON of the same shape.

use std::borrow::Cow;
use std::mem;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde_json::Value;

use crate::bounds::TEXT_BYTES;

/// Ends a string that was cut.
pub const CUT_MARK: &str = "…[cut by Lanework]";

/// Once a line holds this much, its further strings keep only `SHORT_STRING_BYTES`.
const GENEROUS_BYTES: usize = 2 * TEXT_BYTES;
const SHORT_STRING_BYTES: usize = 1024;
/// Past either of these, the line is given up. Structure costs far more, once parsed, than text.
const LINE_BYTES: usize = 4 * TEXT_BYTES;
const STRUCTURE_BYTES: usize = TEXT_BYTES / 4;

#[derive(Default)]
pub struct Line {
    kept: Vec<u8>,
    structure: usize,
    string: Option<OpenString>,
}

struct OpenString {
    /// The length of `kept` at which to cut.
    limit: usize,
    is_cut: bool,
    after_backslash: bool,
    hex_digits_left: u8,
}

impl Line {
    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.is_too_big() {
                return;
            }
            let length = self.kept.len();
            let Some(string) = &mut self.string else {
                self.kept.push(byte);
                self.structure += 1;
                if byte == b'"' {
                    let room =
                        if length < GENEROUS_BYTES { TEXT_BYTES } else { SHORT_STRING_BYTES };
                    let limit = length + room;
                    let (is_cut, after_backslash) = (false, false);
                    self.string =
                        Some(OpenString { limit, is_cut, after_backslash, hex_digits_left: 0 });
                }
                continue;
            };
            if mem::take(&mut string.after_backslash) {
                string.hex_digits_left = if byte == b'u' { 4 } else { 0 };
            } else if string.hex_digits_left > 0 {
                string.hex_digits_left -= 1;
            } else if byte == b'"' {
                self.kept.extend(CUT_MARK.bytes().filter(|_| string.is_cut).chain([byte]));
                self.string = None;
                continue;
            } else {
                let starts_character = byte & 0xc0 != 0x80;
                string.is_cut |= starts_character && length > string.limit;
                string.after_backslash = byte == b'\\';
            }
            if !string.is_cut {
                self.kept.push(byte);
            }
        }
    }

    /// The line so far, or `None` if it was too big even with its strings cut.
    pub fn take(&mut self) -> Option<Vec<u8>> {
        let line = mem::take(self);
        (!line.is_too_big()).then_some(line.kept)
    }

    fn is_too_big(&self) -> bool {
        self.kept.len() > LINE_BYTES || self.structure > STRUCTURE_BYTES
    }
}

/// The event on a line. JavaScript writes half a surrogate pair when it cuts a string inside one,
/// and so does `Line`; that is not JSON to serde, but must not cost the event.
pub fn parse(line: &[u8]) -> Option<Value> {
    static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)")
            .expect("the pattern is fixed")
    });
    let repaired = || -> Cow<'_, [u8]> {
        ESCAPES.replace_all(line, |escape: &Captures| match escape.get(1) {
            Some(_) => br"\ufffd".to_vec(),
            None => escape[0].to_vec(),
        })
    };
    let event = serde_json::from_slice(line)
        .or_else(|_| serde_json::from_str(&String::from_utf8_lossy(&repaired())));
    event.ok().filter(Value::is_object)
}

#[cfg(test)]
mod tests {
    use lanework_testkit::{PUNCTUATION, for_each_mutant};

    use super::*;

    #[test]
    fn a_huge_line_keeps_its_shape_wherever_the_cut_falls() {
        let unit = r#"日\"\\\ud83d\ude42"#;
        for padding in 0..unit.len() {
            let mut line = Line::default();
            line.push(format!(r#"{{"result":"{}"#, "x".repeat(TEXT_BYTES - padding)).as_bytes());
            line.push(unit.repeat(100).as_bytes());
            line.push(br#"","type":"result"}"#);
            let kept = line.take().unwrap();
            assert!(kept.len() < TEXT_BYTES + 100);
            let event = parse(&kept).unwrap();
            assert_eq!(event["type"], "result");
            assert!(event["result"].as_str().unwrap().ends_with(CUT_MARK));
        }
    }

    #[test]
    fn endless_structure_is_given_up_and_the_next_line_is_read() {
        let mut line = Line::default();
        line.push("[0,".repeat(TEXT_BYTES).as_bytes());
        assert!(line.kept.len() <= STRUCTURE_BYTES + 1);
        assert_eq!(line.take(), None);
        line.push(b"{}");
        assert_eq!(line.take().unwrap(), b"{}");
    }

    #[test]
    fn a_mangled_line_is_kept_whole_and_parses_as_json_does() {
        const EVENT: &str = r#"{"type":"result","result":"日\"\\\ud83d\ude42","usage":[1,{}]}"#;
        for_each_mutant(1000, PUNCTUATION, |mutator| {
            let bytes = mutator.bytes(EVENT);
            let (start, end) = bytes.split_at(mutator.below(bytes.len() + 1));
            let mut line = Line::default();
            line.push(start);
            line.push(end);
            assert_eq!(line.take().unwrap(), bytes);
            let event = parse(&bytes);
            if let Ok(strict @ Value::Object(_)) = serde_json::from_slice::<Value>(&bytes) {
                assert_eq!(event, Some(strict));
            }
            event.is_some()
        });
    }
}
