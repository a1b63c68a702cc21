//! The `key: value` lines at the top of LOOP.md and of a charter. They are not YAML.

use std::collections::HashMap;

use lanework_types::lookalike::NO_BREAK_SPACE;

use super::markdown::{self, Line};
use super::pattern;
use crate::error::Fault;

/// The keys whose values a shell runs.
const COMMANDS: [&str; 4] = ["gate", "setup", "review-command", "ci-status"];

const FLAGS: (&[&str], &str) =
    (&["max-cost", "max-time", "max-agents", "into"], "give it as a flag");

pub struct Grammar {
    pub known: &'static [&'static str],
    /// Whether an indented line continues the value above it.
    pub continues: bool,
    /// Keys that belong in the other file, and what to do with them.
    pub elsewhere: &'static [(&'static [&'static str], &'static str)],
}

impl Grammar {
    /// The fix for a setting that this file does not hold.
    fn stray(&self, name: &str) -> Option<&'static str> {
        let mut places = self.elsewhere.iter().chain([&FLAGS]);
        places.find(|(names, _)| names.contains(&name)).map(|(_, fix)| *fix)
    }
}

#[derive(Debug)]
pub struct Key {
    pub name: &'static str,
    pub value: String,
    pub line: usize,
    /// As the protocol has it, and not with a capital, an underscore or a stray space.
    pub is_exact: bool,
}

impl Key {
    pub fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Fault> {
        parse(&self.value).map_err(|fix| Fault::new(self.line, format!("`{}` {fix}", self.name)))
    }

    /// `winner` is the line whose value for this key is used.
    fn slip(&self, winner: usize) -> Option<Fault> {
        let name = self.name;
        let text = if winner != self.line {
            format!("`{name}` is also set on line {winner}, which wins; keep one")
        } else if COMMANDS.contains(&name) && self.value.contains(NO_BREAK_SPACE) {
            format!(
                "`{name}` has a non-breaking space, which a shell takes for a letter; retype it"
            )
        } else if !self.is_exact {
            format!("this is read as `{name}:`, but other Loop tools need exactly that spelling")
        } else {
            return None;
        };
        Some(Fault::new(self.line, text))
    }
}

pub struct Keys {
    /// Every line that gives a known key.
    pub all: Vec<Key>,
    /// Lines that seem meant as a key that is otherwise missing, repeated keys, and those of another file.
    pub slips: Vec<Fault>,
}

impl Keys {
    pub fn new(lines: &[Line], grammar: &Grammar) -> Keys {
        let mut all: Vec<Key> = Vec::new();
        let (mut misses, mut strays) = (Vec::new(), Vec::new());
        let (mut below_heading, mut in_value, mut in_known) = (false, false, false);
        for line in lines.iter().filter(|line| !line.text.trim().is_empty()) {
            below_heading |= line.heading().is_some_and(|(level, _)| level == 2);
            let continues =
                grammar.continues && in_value && line.text.starts_with(char::is_whitespace);
            if continues
                && in_known
                && !below_heading
                && let Some(key) = all.last_mut()
            {
                if !key.value.is_empty() {
                    key.value.push('\n');
                }
                key.value.push_str(line.text.trim());
            }
            let split = split(line);
            if !continues {
                (in_value, in_known) = (split.is_some(), false);
            }
            let Some((written, value)) = split else {
                if !below_heading
                    && !continues
                    && let Some((written, name)) = marked_up(line, grammar)
                {
                    misses.push((line.number, written, (name, "remove the Markdown around it")));
                }
                continue;
            };
            let tidy = written.trim().to_lowercase().replace(['_', ' '], "-");
            let name = grammar.known.iter().copied().find(|&name| name == tidy);
            let miss = match name {
                Some(name) if below_heading => (name, "move it above the first `## ` heading"),
                Some(name) if continues => {
                    (name, "it continues the key above, so remove its indent")
                }
                Some(name) => {
                    let (value, is_exact) = (value.to_owned(), name == written);
                    all.push(Key { name, value, line: line.number, is_exact });
                    in_known = true;
                    continue;
                }
                None if below_heading || continues => continue,
                None => match (grammar.stray(&tidy), nearest(&tidy, grammar.known)) {
                    (None, Some(name)) => (name, "check its spelling"),
                    (fix, _) => {
                        let text = fix.map(|fix| format!("`{tidy}` has no effect here; {fix}"));
                        strays.extend(text.map(|text| Fault::new(line.number, text)));
                        continue;
                    }
                },
            };
            misses.push((line.number, written.trim(), miss));
        }
        let mut keys = Keys { all, slips: Vec::new() };
        let winners = grammar.known.iter().filter_map(|name| keys.get(name));
        let winners: HashMap<&str, usize> = winners.map(|key| (key.name, key.line)).collect();
        keys.slips = keys.all.iter().filter_map(|key| key.slip(winners[key.name])).collect();
        for (line, written, (name, fix)) in misses {
            if !winners.contains_key(name) {
                let text = format!("`{written}:` is not read as the key `{name}`; {fix}");
                keys.slips.push(Fault::new(line, text));
            }
        }
        keys.slips.extend(strays);
        keys.slips.sort_by_key(|slip| slip.line);
        keys
    }

    pub fn exact(&self, name: &str) -> Option<&Key> {
        self.all.iter().find(|key| key.name == name && key.is_exact)
    }

    pub fn get(&self, name: &str) -> Option<&Key> {
        self.exact(name).or_else(|| self.all.iter().find(|key| key.name == name))
    }

    /// The key, unless it is empty, `none` or only a placeholder.
    pub fn given(&self, name: &str) -> Option<&Key> {
        self.get(name).filter(|key| {
            let value = key.value.trim_matches('`');
            !(value.is_empty()
                || value.eq_ignore_ascii_case("none")
                || markdown::placeholder(value) == Some(value))
        })
    }

    pub fn parsed<T>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Fault> {
        self.given(name).map(|key| key.parse(parse)).transpose()
    }

    /// A fault for each value that still holds a placeholder.
    pub fn placeholders(&self) -> impl Iterator<Item = Fault> {
        self.all.iter().filter_map(|key| unfilled(key.line, &key.value))
    }
}

pub fn unfilled(line: usize, text: &str) -> Option<Fault> {
    let placeholder = markdown::placeholder(text)?;
    Some(Fault::new(line, format!("the placeholder {placeholder} is left; fill it in")))
}

/// What is before the colon, with its spaces, and the value.
fn split<'a>(line: &Line<'a>) -> Option<(&'a str, &'a str)> {
    let found = pattern!(r"^(\s*[A-Za-z][A-Za-z0-9_ -]*\s*):\s*(.*?)\s*$").captures(line.text)?;
    let (_, [written, value]) = found.extract();
    (!line.is_fenced).then_some((written, value))
}

/// A known key with a bullet or emphasis, as it is written and by its name.
fn marked_up<'a>(line: &Line<'a>, grammar: &Grammar) -> Option<(&'a str, &'static str)> {
    let found = pattern!(r"^\s*((?:[-*+>]\s+)?[*`]*([A-Za-z-]+)[*`]*):").captures(line.text)?;
    let (_, [written, bare]) = found.extract();
    let name = grammar.known.iter().copied().find(|name| name.eq_ignore_ascii_case(bare))?;
    (!line.is_fenced).then_some((written, name))
}

fn nearest(written: &str, known: &[&'static str]) -> Option<&'static str> {
    let distance = |name: &&str| strsim::damerau_levenshtein(written, name);
    let name = known.iter().copied().min_by_key(distance)?;
    // One slip turns a short key into many an ordinary word, such as `gate` into `date`.
    let allowed = if name.len() > 6 { 2 } else { usize::from(written.get(..1) == name.get(..1)) };
    (distance(&name) <= allowed).then_some(name)
}
