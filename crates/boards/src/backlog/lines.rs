//! Lines that know their place, and edits to the text that they came from.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// From 1.
    pub number: usize,
    pub start: usize,
    pub text: &'a str,
    /// Empty only on the last line.
    pub ending: &'a str,
}

impl Line<'_> {
    /// Where the text ends and the line ending starts.
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim_start().is_empty()
    }
}

/// A byte order mark belongs to no line.
pub fn split(text: &str) -> Vec<Line<'_>> {
    let rest = text.trim_start_matches('\u{feff}');
    let mut next = text.len() - rest.len();
    let line = |(whole, number): (_, usize)| {
        let start = next;
        next += str::len(whole);
        let (text, ending) = whole.split_at(whole.trim_end_matches(['\r', '\n']).len());
        Line { number, start, text, ending }
    };
    rest.split_inclusive('\n').zip(1..).map(line).collect()
}

pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    /// Adds `text` as new lines below `lines[at]`, ended as their neighbours are. A file without a final
    /// newline stays without one.
    pub fn below(lines: &[Line], at: usize, text: &str) -> Splice {
        let ended = lines[..=at].iter().rfind(|line| line.ending.ends_with('\n'));
        let ending = ended.map_or("\n", |line| line.ending);
        let end = lines[at].end();
        Splice { range: end..end, text: format!("\n{text}").replace('\n', ending) }
    }
}

/// The splices must not overlap. Those at one place go in in the order given.
pub fn apply(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|splice| splice.range.start);
    let mut edited = String::new();
    let mut kept_from = 0;
    for splice in splices {
        edited += &text[kept_from..splice.range.start];
        edited += &splice.text;
        kept_from = splice.range.end;
    }
    edited + &text[kept_from..]
}
