//! The top-level keys of a task's front matter or a board's configuration.
//!
//! Each value is parsed as YAML on its own, and only when asked for, so a slip under one key does not
//! lose the task. Scalars stay text: `1.10` is an id, not a number.

use std::ops::Range;

use granit_parser::{Event, Parser, ScalarKind};
use lanework_types::lookalike::NO_BREAK_SPACE;

use super::lines::{Line, Splice};
use crate::error::Fault;

const NULLS: [&str; 4] = ["~", "null", "Null", "NULL"];

pub struct Fields<'a> {
    all: Vec<Field<'a>>,
    /// The first line that belongs to no key.
    pub stray: Option<usize>,
}

pub struct Field<'a> {
    key: &'a str,
    indent: usize,
    pub line: usize,
    pub last_line: usize,
    /// Everything after the colon, and where that is in the file.
    source: &'a str,
    start: usize,
}

enum Value {
    Scalar(String),
    List(Vec<String>),
}

impl<'a> Fields<'a> {
    /// `lines` are some of the lines of `text`.
    pub fn new(text: &'a str, lines: &[Line<'a>]) -> Fields<'a> {
        let mut fields = Fields { all: Vec::new(), stray: None };
        for line in lines.iter().filter(|line| !line.is_blank()) {
            let content = line.text.trim_start();
            let indent = line.text.len() - content.len();
            match (fields.all.last_mut(), split_key(content)) {
                (Some(field), key) if field.goes_on(content, indent, key.is_some()) => {
                    field.source = &text[field.start..line.end()];
                    field.last_line = line.number;
                }
                (_, Some((key, source))) => {
                    let (start, line) = (line.end() - source.len(), line.number);
                    fields.all.push(Field { key, indent, line, last_line: line, source, start });
                }
                _ if content.starts_with('#') => {}
                _ => fields.stray = fields.stray.or(Some(line.number)),
            }
        }
        fields
    }

    /// The indentation of the top-level keys, of which some may have a stray space.
    pub fn indent(&self) -> usize {
        self.all.iter().map(|field| field.indent).min().unwrap_or(0)
    }

    pub fn named(&self, key: &str) -> impl Iterator<Item = &Field<'a>> {
        self.all.iter().filter(move |field| field.key.eq_ignore_ascii_case(key))
    }

    /// A key may be repeated, as merges leave it, if it says the same each time.
    pub fn get<T: Default + PartialEq>(
        &self,
        key: &str,
        read: impl Fn(&Field<'a>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut fields = self.named(key);
        let Some(first) = fields.next() else { return Ok(T::default()) };
        let value = read(first)?;
        for again in fields {
            if read(again)? != value {
                let text = format!("`{key}` has another value on line {}; keep one", first.line);
                return Err(Fault::new(again.line, text));
            }
        }
        Ok(value)
    }
}

fn split_key(content: &str) -> Option<(&str, &str)> {
    let (key, source) = content.split_once(':')?;
    let key = key.trim_end().trim_matches(['"', '\'']);
    let is_key = key.starts_with(|c: char| c.is_alphanumeric() || "_$".contains(c))
        && !source.starts_with("//");
    is_key.then_some((key, source))
}

impl Field<'_> {
    /// Whether the next line is part of this value.
    fn goes_on(&self, content: &str, indent: usize, has_key: bool) -> bool {
        let deeper = indent > self.indent;
        if !has_key && !content.starts_with('#') {
            return deeper || is_item(content) || self.is_unclosed();
        }
        if !deeper {
            return false;
        }
        if self.source.trim_start().starts_with(['|', '>']) || self.is_unclosed() {
            return true;
        }
        // Only a nested map can hold a key. Anywhere else it is a top-level one with a stray space.
        let mut lines = self.source.lines().take(64);
        let below_key = without_comment(lines.next().unwrap_or_default()).trim();
        let outside_list = lines.next().is_some_and(|first| {
            is_item(first.trim_start()) && indent <= first.len() - first.trim_start().len()
        });
        has_key && (below_key.is_empty() || below_key.starts_with('&')) && !outside_list
    }

    fn is_unclosed(&self) -> bool {
        let source = self.source.trim_start();
        match source.chars().next() {
            Some('[') => !source.contains(']'),
            Some('{') => !source.contains('}'),
            Some('"' | '\'') => quoted_len(source).is_none(),
            _ => false,
        }
    }

    pub fn text(&self) -> Result<String, Fault> {
        match self.value() {
            Some(Value::Scalar(text)) => Ok(text),
            Some(Value::List(items)) if items.is_empty() => Ok(String::new()),
            _ => Err(self.fault("one value; write it on one line, in quotes")),
        }
    }

    /// Like `text`, but what is not YAML is taken as it stands.
    pub fn loose_text(&self) -> String {
        self.text().unwrap_or_else(|_| unquoted(&words(self.source)).to_owned())
    }

    /// Like `loose_text`, but the `#12` in `fix #12 now` starts no comment.
    pub fn title(&self) -> String {
        let source = self.source.trim();
        if self.line != self.last_line || source.starts_with(['"', '\'', '#']) {
            return self.loose_text();
        }
        source.split(" # ").next().unwrap_or(source).trim_end().to_owned()
    }

    /// A scalar is read as a list with commas.
    pub fn list(&self) -> Result<Vec<String>, Fault> {
        let mut items = match self.value() {
            Some(Value::List(items)) => items,
            Some(Value::Scalar(text)) if text.eq_ignore_ascii_case("none") => Vec::new(),
            Some(Value::Scalar(text)) => text.split(',').map(|item| item.trim().into()).collect(),
            None => self.loose_list().ok_or_else(|| self.fault("a list; write it as [a, b]"))?,
        };
        items.retain(|item| !item.is_empty());
        Ok(items)
    }

    /// A list with items that YAML wants quoted, such as `@bob`, or with uneven indentation.
    fn loose_list(&self) -> Option<Vec<String>> {
        let lines = self.source.lines().map(|line| without_comment(line).trim());
        let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
        if lines.iter().all(|line| is_item(line)) {
            return Some(lines.iter().map(|line| unquoted(&line[1..]).to_owned()).collect());
        }
        let flow = lines.join(" ");
        let items = flow.strip_prefix('[')?.strip_suffix(']')?;
        Some(items.split(',').map(|item| unquoted(item).to_owned()).collect())
    }

    fn value(&self) -> Option<Value> {
        match self.source.trim() {
            "[]" => return Some(Value::List(Vec::new())),
            text if is_plain(text) => return Some(Value::Scalar(text.to_owned())),
            _ => {}
        }
        let document = format!("key: {}\n", indented(&with_plain_gaps(self.source)));
        let (mut scalars, mut maps, mut lists) = (Vec::new(), 0, 0);
        for event in Parser::new_from_str(&document) {
            match event.ok()?.0 {
                Event::Scalar { value, style, .. } => {
                    let is_null = style.kind() == ScalarKind::Plain && NULLS.contains(&&*value);
                    scalars.push(if is_null { String::new() } else { value.trim().to_owned() });
                }
                Event::MappingStart { .. } => maps += 1,
                Event::SequenceStart { .. } => lists += 1,
                _ => {}
            }
        }
        let mut items = scalars.into_iter().skip(1);
        match (maps, lists) {
            (1, 0) => items.next().map(Value::Scalar),
            (1, 1) => Some(Value::List(items.collect())),
            _ => None,
        }
    }

    fn fault(&self, expected: &str) -> Fault {
        Fault::new(self.line, format!("`{}` cannot be read as {expected}", self.key))
    }

    /// Replaces the value, keeping its kind of quotes and a comment after it.
    pub fn set(&self, value: &str) -> Splice {
        let Range { start, end } = self.value_range();
        let written = match self.source[start..end].chars().next() {
            Some('"') => serde_json::Value::from(value).to_string(),
            Some('\'') => single_quoted(value),
            _ => scalar(value),
        };
        let gap = |is_needed| if is_needed { " " } else { "" };
        let text = [gap(start == 0), &written, gap(self.source[end..].starts_with('#'))].concat();
        Splice { range: self.start + start..self.start + end, text }
    }

    fn value_range(&self) -> Range<usize> {
        let mut value = self.source.trim_start();
        while value.starts_with('#') {
            value = value.split_once('\n').map_or("", |(_, below)| below.trim_start());
        }
        if value.is_empty() {
            return 0..0;
        }
        let start = self.source.len() - value.len();
        let last_line = value.rfind('\n').map_or(0, |at| at + 1);
        let plain_len = || last_line + without_comment(&value[last_line..]).trim_end().len();
        start..start + quoted_len(value).unwrap_or_else(plain_len)
    }
}

/// One line of `text` as a YAML scalar.
pub fn scalar(text: &str) -> String {
    if is_plain(text) && !text.starts_with(char::is_numeric) {
        text.into()
    } else {
        single_quoted(text)
    }
}

/// Whether every YAML reader takes these very characters as the value.
fn is_plain(text: &str) -> bool {
    const WORDS: [&str; 9] = ["null", "true", "false", "yes", "no", "on", "off", "y", "n"];
    text.starts_with(char::is_alphanumeric)
        && !text.contains([':', '#', ',', '[', ']', '{', '}', '\n'])
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
}

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The length of the quoted scalar that `text` starts with.
fn quoted_len(text: &str) -> Option<usize> {
    let quote = text.bytes().next().filter(|quote| b"\"'".contains(quote))?;
    let mut at = 1;
    loop {
        match (quote, text.as_bytes().get(at..)?) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => at += 2,
            (_, [byte, ..]) if *byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn is_item(content: &str) -> bool {
    content
        .strip_prefix('-')
        .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t', NO_BREAK_SPACE]))
}

/// `source` with an ordinary space for each non-breaking one before a value or an item, where YAML
/// would take it for a letter.
fn with_plain_gaps(source: &str) -> String {
    let (mut plain, mut rest) = (String::new(), source);
    while !rest.is_empty() {
        let (gap, value) = rest.split_at(rest.len() - rest.trim_start().len());
        let to_next_gap = || value.find(['\n', '-', ',', '[']).map_or(value.len(), |at| at + 1);
        let (kept, after) = value.split_at(quoted_len(value).unwrap_or_else(to_next_gap));
        plain.extend([&gap.replace(NO_BREAK_SPACE, " "), kept]);
        rest = after;
    }
    plain
}

/// YAML also breaks a line at a lone CR, and what follows would be a key that nothing else here sees.
fn indented(source: &str) -> String {
    source.replace("\r\n", "\n").replace(['\r', '\n'], "\n ")
}

fn without_comment(line: &str) -> &str {
    let mut hashes = line.match_indices('#').map(|(at, _)| &line[..at]);
    hashes.find(|before| before.is_empty() || before.ends_with([' ', '\t'])).unwrap_or(line)
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or(within('\'')).unwrap_or(text)
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
