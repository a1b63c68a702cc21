//! Text that reads the same on GitHub but does nothing there.
//!
//! A zero-width space goes inside whatever GitHub would act on. That needs no agreement with its
//! Markdown parser, and still holds when a merge copies the text into a commit message.

use lanework_types::text;

const BREAK: char = '\u{200b}';

/// For text outside code: no mention, closing keyword, HTML, entity, image or footnote is left.
pub fn prose(text: &str) -> String {
    let text = without_closing(&text::inert(text));
    break_where(&text, |c, rest| match c {
        '@' => true,
        '<' => rest.starts_with(|c: char| c.is_ascii_alphabetic() || "!/?".contains(c)),
        '&' => pattern!(r"^#?[A-Za-z0-9]+;").is_match(rest),
        '!' => rest.starts_with('['),
        '[' => rest.starts_with('^'),
        _ => false,
    })
}

/// A quotation, whose end also ends any block that the text leaves open.
pub fn quoted(text: &str) -> String {
    let quote = |line| format!("> {line}").trim_end().to_owned();
    prose(text.trim()).lines().map(quote).collect::<Vec<_>>().join("\n")
}

/// A code block that the text cannot end.
pub fn fenced(text: &str) -> String {
    let text = without_closing(&text::inert(text));
    let text = break_where(&text, |c, rest| c == '<' && rest.starts_with("!--"));
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}

/// For a title, which is not Markdown.
pub fn plain(text: &str) -> String {
    break_where(&without_closing(text), |c, _| c == '@')
}

fn without_closing(text: &str) -> String {
    let closing = pattern!(
        r"(?ix) ^(?: close[sd]? | fix(?:e[sd])? | resolve[sd]? ) [^a-z0-9]*
          (?: [\#\[] | gh\W+[0-9] | https?\W | [a-z0-9_.\\-]{1,100}/ )"
    );
    break_where(text, |c, rest| {
        "cfrCFR".contains(c) && closing.is_match(&text[text.len() - rest.len() - 1..])
    })
}

/// Breaks the text after each character for which `acts` holds, given what follows it.
fn break_where(text: &str, acts: impl Fn(char, &str) -> bool) -> String {
    let mut broken = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        broken.push(c);
        if acts(c, &text[at + c.len_utf8()..]) {
            broken.push(BREAK);
        }
    }
    broken
}
