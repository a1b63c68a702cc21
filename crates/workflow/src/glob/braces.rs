//! Expands `{a,b}` and `{1..3}`. Braces that are neither stay as written.

use super::Fault;
use crate::limits::{MAX_BRACE_EXPANSIONS, MAX_GLOB_NESTING};

pub(super) fn expand(pattern: &str) -> Result<Vec<String>, Fault> {
    expand_at(pattern, 0)
}

fn expand_at(pattern: &str, depth: usize) -> Result<Vec<String>, Fault> {
    if depth > MAX_GLOB_NESTING {
        return Err(Fault::TooDeep);
    }
    let mut expanded = vec![String::new()];
    let mut done = 0;
    for (open, close) in outermost_pairs(pattern) {
        let choices = choices(&pattern[open + 1..close], depth)?;
        if expanded.len() * choices.len() > MAX_BRACE_EXPANSIONS {
            return Err(Fault::TooManyExpansions);
        }
        let between = &pattern[done..open];
        expanded = expanded
            .iter()
            .flat_map(|head| choices.iter().map(move |choice| format!("{head}{between}{choice}")))
            .collect();
        done = close + 1;
    }
    expanded.iter_mut().for_each(|head| head.push_str(&pattern[done..]));
    Ok(expanded)
}

fn choices(body: &str, depth: usize) -> Result<Vec<String>, Fault> {
    let parts = split_at_commas(body);
    if parts.len() == 1 {
        return match range(body) {
            Some(values) => values,
            None => Ok(expand_at(body, depth + 1)?.iter().map(|b| format!("{{{b}}}")).collect()),
        };
    }
    let mut choices = Vec::new();
    for part in parts {
        choices.extend(expand_at(part, depth + 1)?);
        if choices.len() > MAX_BRACE_EXPANSIONS {
            return Err(Fault::TooManyExpansions);
        }
    }
    Ok(choices)
}

fn unescaped(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut escaped = false;
    text.bytes().enumerate().filter(move |&(_, byte)| {
        let plain = !escaped;
        escaped = plain && byte == b'\\';
        plain
    })
}

fn outermost_pairs(pattern: &str) -> Vec<(usize, usize)> {
    let (mut opens, mut pairs) = (Vec::new(), Vec::<(usize, usize)>::new());
    for (at, byte) in unescaped(pattern) {
        if byte == b'{' {
            opens.push(at);
        } else if byte == b'}'
            && let Some(open) = opens.pop()
        {
            pairs.truncate(pairs.partition_point(|&(inner, _)| inner < open));
            pairs.push((open, at));
        }
    }
    pairs
}

fn split_at_commas(body: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, byte) in unescaped(body) {
        match byte {
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => {
                parts.push(&body[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&body[start..]);
    parts
}

/// The values of `1..9`, `01..10`, `a..f` or `0..10..2`, if `body` is such a range.
fn range(body: &str) -> Option<Result<Vec<String>, Fault>> {
    let (first, rest) = body.split_once("..")?;
    let (last, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    let letter = |text: &str| match text.as_bytes() {
        [byte] if byte.is_ascii_alphabetic() => Some(i64::from(*byte)),
        _ => None,
    };
    let letters = letter(first).zip(letter(last));
    let (from, to) = letters.or_else(|| first.parse().ok().zip(last.parse().ok()))?;
    let (low, high) = (from.min(to), from.max(to));
    if high.abs_diff(low) / step >= MAX_BRACE_EXPANSIONS as u64 {
        return Some(Err(Fault::TooManyExpansions));
    }
    let padded = [first, last].iter().any(|end| end.len() > 1 && end.starts_with('0'));
    let width = if padded { first.len().max(last.len()) } else { 0 };
    let offset = (from.abs_diff(low) % step) as i64;
    let values = (low.saturating_add(offset)..=high).step_by(usize::try_from(step).ok()?);
    Some(Ok(match letters {
        Some(_) => values.map(|code| format!("\\{}", char::from(code as u8))).collect(),
        None => values.map(|number| format!("{number:0width$}")).collect(),
    }))
}
