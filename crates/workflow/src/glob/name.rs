//! Patterns for one name of a path: wildcards, classes and extglob groups.

use std::collections::HashMap;

use super::Fault;
use crate::limits::MAX_GLOB_NESTING;

#[derive(Clone, Debug)]
pub(super) enum Name {
    Exact(String),
    /// `*` and then plain text, the commonest wildcard.
    Suffix(String),
    Wildcards(Vec<Token>),
    Groups(Vec<Token>),
}

#[derive(Clone, Debug)]
pub(super) enum Token {
    One(Class),
    Star,
    Group(Group),
}

#[derive(Clone, Debug)]
pub(super) enum Class {
    Char(char),
    Ranges { negated: bool, ranges: Vec<(char, char)> },
}

#[derive(Clone, Debug)]
pub(super) struct Group {
    /// Where the group opens, which tells it from the name's other groups.
    id: usize,
    /// One of `@?*+!`.
    operator: char,
    choices: Vec<Vec<Token>>,
}

impl Name {
    pub(super) fn parse(text: &str) -> Result<Name, Fault> {
        let chars: Vec<char> = text.chars().collect();
        let tokens = tokens(&chars, 0, 0)?;
        let plain = |tokens: &[Token]| -> Option<String> {
            let char_of = |token: &Token| match token {
                Token::One(Class::Char(c)) => Some(*c),
                _ => None,
            };
            tokens.iter().map(char_of).collect()
        };
        Ok(if let Some(text) = plain(&tokens) {
            Name::Exact(text)
        } else if let [Token::Star, rest @ ..] = tokens.as_slice()
            && let Some(text) = plain(rest)
        {
            Name::Suffix(text)
        } else if tokens.iter().any(|token| matches!(token, Token::Group(_))) {
            Name::Groups(tokens)
        } else {
            Name::Wildcards(tokens)
        })
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        match self {
            Name::Exact(text) => name == text,
            Name::Suffix(text) => name.ends_with(text),
            Name::Wildcards(tokens) => super::match_with_gaps(
                tokens,
                name.chars(),
                |token| matches!(token, Token::Star),
                |token, c| matches!(token, Token::One(class) if class.holds(c)),
            ),
            Name::Groups(tokens) => {
                let mut search = Search { name: name.chars().collect(), known: HashMap::new() };
                search.ends(tokens, 0).last() == Some(&true)
            }
        }
    }
}

impl Class {
    fn holds(&self, c: char) -> bool {
        match self {
            Class::Char(own) => *own == c,
            Class::Ranges { negated, ranges } => {
                ranges.iter().any(|&(low, high)| (low..=high).contains(&c)) != *negated
            }
        }
    }
}

fn tokens(chars: &[char], offset: usize, depth: usize) -> Result<Vec<Token>, Fault> {
    if depth > MAX_GLOB_NESTING {
        return Err(Fault::TooDeep);
    }
    let (mut parsed, mut at) = (Vec::new(), 0);
    // After one `[` that never closes, searching again from each later one would be quadratic.
    let mut classes_close = true;
    loop {
        let literal = |c: &char| (Token::One(Class::Char(*c)), 1);
        let (token, length) = match &chars[at..] {
            [] => return Ok(parsed),
            ['\\', c, ..] => (Token::One(Class::Char(*c)), 2),
            [operator @ ('@' | '?' | '*' | '+' | '!'), '(', body @ ..] => {
                let ends = choice_ends(body)?;
                let (group, length) = group(*operator, body, &ends, offset + at + 2, depth)?;
                (group, length + 2)
            }
            // Bare parentheses are a group only around a `|`, so `app/(shop)/**` means what it says.
            [c @ '(', body @ ..] => match choice_ends(body).ok().filter(|ends| ends.len() > 1) {
                Some(ends) => {
                    let (group, length) = group('@', body, &ends, offset + at + 1, depth)?;
                    (group, length + 1)
                }
                None => literal(c),
            },
            [c @ '[', body @ ..] if classes_close => match class(body) {
                Some((class, length)) => (Token::One(class), length + 1),
                None => {
                    classes_close = false;
                    literal(c)
                }
            },
            ['*', ..] => (Token::Star, 1),
            ['?', ..] => (Token::One(Class::Ranges { negated: true, ranges: Vec::new() }), 1),
            [c, ..] => literal(c),
        };
        parsed.push(token);
        at += length;
    }
}

/// The positions of a group's own `|`s and then of its `)`.
fn choice_ends(body: &[char]) -> Result<Vec<usize>, Fault> {
    let (mut ends, mut depth, mut chars) = (Vec::new(), 0, body.iter().enumerate());
    loop {
        match chars.next().ok_or(Fault::OpenGroup)? {
            (_, '\\') => drop(chars.next()),
            (_, '(') if depth == MAX_GLOB_NESTING => return Err(Fault::TooDeep),
            (_, '(') => depth += 1,
            (at, '|') if depth == 0 => ends.push(at),
            (at, ')') if depth == 0 => {
                ends.push(at);
                return Ok(ends);
            }
            (_, ')') => depth -= 1,
            _ => {}
        }
    }
}

fn group(
    operator: char,
    body: &[char],
    ends: &[usize],
    offset: usize,
    depth: usize,
) -> Result<(Token, usize), Fault> {
    let (mut choices, mut start) = (Vec::new(), 0);
    for &end in ends {
        choices.push(tokens(&body[start..end], offset + start, depth + 1)?);
        start = end + 1;
    }
    Ok((Token::Group(Group { id: offset, operator, choices }), start))
}

/// Each class as the ends of its ranges, in pairs.
const POSIX_CLASSES: [(&str, &str); 12] = [
    ("[:alnum:]", "09AZaz"),
    ("[:alpha:]", "AZaz"),
    ("[:blank:]", "  \t\t"),
    ("[:cntrl:]", "\0\x1f\x7f\x7f"),
    ("[:digit:]", "09"),
    ("[:graph:]", "!~"),
    ("[:lower:]", "az"),
    ("[:print:]", " ~"),
    ("[:punct:]", "!/:@[`{~"),
    ("[:space:]", "  \t\r"),
    ("[:upper:]", "AZ"),
    ("[:xdigit:]", "09AFaf"),
];

/// The class that `body` starts with and its length up to and with the `]`, if it closes.
fn class(body: &[char]) -> Option<(Class, usize)> {
    let negated = matches!(body.first(), Some('!' | '^'));
    let (mut ranges, mut at) = (Vec::new(), usize::from(negated));
    loop {
        let rest = &body[at..];
        let named =
            |(name, _): &&(&str, &str)| rest.iter().copied().take(name.len()).eq(name.chars());
        if rest.starts_with(&['[', ':'])
            && let Some((name, ends)) = POSIX_CLASSES.iter().find(named)
        {
            ranges.extend(ends.chars().step_by(2).zip(ends.chars().skip(1).step_by(2)));
            at += name.len();
            continue;
        }
        let (range, length) = match *rest {
            [] => return None,
            [']', ..] if !ranges.is_empty() => {
                return Some((Class::Ranges { negated, ranges }, at + 1));
            }
            ['\\', c, ..] => ((c, c), 2),
            [low, '-', high, ..] if high != ']' => ((low, high), 3),
            [c, ..] => ((c, c), 1),
        };
        ranges.push(range);
        at += length;
    }
}

/// Matches by sets of positions, working each group out once per start, so that nested repeats
/// take polynomial time.
struct Search {
    name: Vec<char>,
    known: HashMap<(usize, usize), Positions>,
}

/// One flag for each place between the name's characters, both ends included.
type Positions = Vec<bool>;

impl Search {
    fn nowhere(&self) -> Positions {
        vec![false; self.name.len() + 1]
    }

    /// Where a match of `tokens` that begins at `start` can end.
    fn ends(&mut self, tokens: &[Token], start: usize) -> Positions {
        let mut reached = self.nowhere();
        reached[start] = true;
        for token in tokens {
            let mut next = self.nowhere();
            for at in (start..reached.len()).filter(|&at| reached[at]) {
                match token {
                    Token::One(class) => {
                        if self.name.get(at).is_some_and(|&c| class.holds(c)) {
                            next[at + 1] = true;
                        }
                    }
                    Token::Star => {
                        next[at..].fill(true);
                        break;
                    }
                    Token::Group(group) => add(&mut next, &self.group_ends(group, at)),
                }
            }
            reached = next;
        }
        reached
    }

    fn group_ends(&mut self, group: &Group, start: usize) -> Positions {
        let mut ends = self.once(group, start);
        match group.operator {
            '!' => ends[start..].iter_mut().for_each(|end| *end = !*end),
            '*' | '+' => {
                for at in start + 1..ends.len() {
                    if ends[at] {
                        add(&mut ends, &self.once(group, at));
                    }
                }
            }
            _ => {}
        }
        ends[start] |= matches!(group.operator, '?' | '*');
        ends
    }

    fn once(&mut self, group: &Group, start: usize) -> Positions {
        if let Some(ends) = self.known.get(&(group.id, start)) {
            return ends.clone();
        }
        let mut ends = self.nowhere();
        for choice in &group.choices {
            add(&mut ends, &self.ends(choice, start));
        }
        self.known.insert((group.id, start), ends.clone());
        ends
    }
}

fn add(positions: &mut [bool], more: &[bool]) {
    positions.iter_mut().zip(more).for_each(|(own, other)| *own |= other);
}
