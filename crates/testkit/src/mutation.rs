//! Seeded damage to good input, for the tests of parsers. `LANEWORK_SEEDS=N` runs more seeds, and
//! `LANEWORK_SEEDS=N..M` just those.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use serde_json::{Value, json};

/// Pieces that mean something in most syntaxes, and characters of every width.
#[rustfmt::skip]
pub const PUNCTUATION: &[&str] = &[
    "{", "}", "[", "]", "(", ")", "\"", "'", ",", ":", "\\", "/", "*", "!", "|", "@(", "..", "-",
    "\n", "\r", "\t", " ", "/*", "//", "#", "&a", "?", "\0", "\x1b", "é", "🙂", "\u{200d}",
    "\u{301}", "\\u", "\\ud800", "1e999", "0", "9", "a", "---", "\u{a0}", "\u{feff}", "İ", "`", ">",
    "18446744073709551615",
];

/// Plays `case` on each seed, with a mutator that inserts `pieces`. It gives whether its input was
/// accepted. A whole run must see both answers, or the damage is too slight or too great to test much.
#[track_caller]
pub fn for_each_mutant(
    seeds: u64,
    pieces: &'static [&'static str],
    mut case: impl FnMut(&mut Mutator) -> bool,
) {
    let asked = std::env::var("LANEWORK_SEEDS").unwrap_or_else(|_| seeds.to_string());
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    let (first, end): (u64, u64) = (first.parse().unwrap(), end.parse().unwrap());
    let mut accepted = 0;
    for seed in first..end {
        let mut mutator = Mutator { state: seed, pieces };
        match catch_unwind(AssertUnwindSafe(|| case(&mut mutator))) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(panic) => {
                eprintln!("to repeat it: LANEWORK_SEEDS={seed}..{}", seed + 1);
                resume_unwind(panic)
            }
        }
    }
    let played = end.saturating_sub(first);
    assert!(played < seeds || (1..played).contains(&accepted), "{accepted} of {played} accepted");
}

pub struct Mutator {
    state: u64,
    pieces: &'static [&'static str],
}

impl Mutator {
    /// A number in `0..bound`, by SplitMix64, so that a seed means the same in every release.
    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    /// Up to `most` pieces.
    pub fn noise(&mut self, most: usize) -> String {
        let (count, pieces) = (self.below(most + 1), self.pieces);
        (0..count).map(|_| self.pick(pieces)).collect()
    }

    /// `text` with a few parts cut out, pieces put in, and lines repeated.
    pub fn text(&mut self, text: &str) -> String {
        let (mut text, pieces) = (text.to_owned(), self.pieces);
        for _ in 0..=self.below(4) {
            let at = text.floor_char_boundary(self.below(text.len() + 1));
            let line_start = text[..at].rfind('\n').map_or(0, |end| end + 1);
            match self.below(4) {
                0 => {
                    let end = text.floor_char_boundary(at + self.below(30));
                    text.replace_range(at..end, "");
                }
                1 => text.insert_str(at, self.pick(pieces)),
                2 => text.insert_str(line_start, self.pick(pieces)),
                _ => {
                    let from = text.floor_char_boundary(self.below(text.len() + 1));
                    let lines: String =
                        text[from..].split_inclusive('\n').skip(1).take(2).collect();
                    text.insert_str(line_start, &lines);
                }
            }
        }
        text
    }

    /// `text` with a few bytes replaced, even within a character, and now and then cut short.
    pub fn bytes(&mut self, text: &str) -> Vec<u8> {
        let mut bytes = text.as_bytes().to_vec();
        for _ in 0..=self.below(3) {
            let start = self.below(bytes.len() + 1);
            let end = if self.below(20) == 0 { usize::MAX } else { start + self.below(4) };
            bytes.splice(start..end.min(bytes.len()), self.noise(2).into_bytes());
        }
        bytes
    }

    /// Replaces, thins or doubles one part of `value`.
    pub fn value(&mut self, value: &mut Value) {
        let mut children: Vec<&mut Value> = match &mut *value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(entries) => entries.values_mut().collect(),
            _ => Vec::new(),
        };
        if !children.is_empty() && self.below(8) > 0 {
            let at = self.below(children.len());
            return self.value(children.swap_remove(at));
        }
        match (self.below(4), &mut *value) {
            (0, Value::Object(entries)) => entries.retain(|_, _| self.below(4) > 0),
            (0, Value::Array(items)) => items.extend_from_within(..),
            (1, _) => *value = self.noise(6).into(),
            _ => {
                let odd =
                    json!([null, true, -1, 0, 1e-300, 1e300, u64::MAX, "", "loop", [], [[]], {}]);
                let odd = odd.as_array().unwrap();
                *value = odd[self.below(odd.len())].clone();
            }
        }
    }
}
