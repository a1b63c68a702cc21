//! Everything that the command prints. Text from a workflow or an agent passes through [`safe`].

pub mod briefing;
pub mod ending;
pub mod estimate;
pub mod history;
pub mod line;
pub mod outline;
pub mod preview;
pub mod progress;
pub mod screen;
pub mod stranger;
pub mod summary;
pub mod table;
mod tasks;

use std::io::Write as _;
use std::path::Path;

use console::style;
use lanework_runtime::Error;
use lanework_types::text;
pub use lanework_views::words::{count, duration, local_time, plural};
use lanework_workflow::Diagnostics;
use serde::Serialize;

use crate::Exit;

/// A reader that has gone away is no reason to stop a run, so neither this nor [`err`] can fail.
pub fn out(text: &str) {
    let mut stdout = std::io::stdout();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

pub fn err(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn note(text: &str) {
    err(&format!("{} {}\n", style("note:").for_stderr().cyan(), safe(text)));
}

pub fn diagnostics(found: &Diagnostics) {
    if !found.is_empty() {
        err(&format!("{}\n\n", found.render(console::colors_enabled_stderr()).trim_end()));
    }
}

pub fn failure(error: &Error) -> Exit {
    match error {
        Error::Invalid(problems) => {
            err(&format!("{}\n", problems.render(console::colors_enabled_stderr()).trim_end()))
        }
        _ => err(&format!(
            "{} {}\n",
            style("error:").for_stderr().red().bold(),
            safe(&error.to_string())
        )),
    }
    if let Some(fix) = error.fix() {
        err(&format!("  {} {}\n", style("fix:").for_stderr().bold(), safe(fix)));
    }
    Exit::Failed
}

pub fn json(value: &impl Serialize) {
    match serde_json::to_string_pretty(value) {
        Ok(json) => out(&format!("{}\n", text::inert_json(&json))),
        Err(error) => note(&format!("this cannot be shown as JSON: {error}")),
    }
}

pub fn safe(untrusted: &str) -> String {
    text::inert(untrusted).into_owned()
}

/// `text` made safe, with its further lines set off so that none can pass for one of ours.
pub fn quoted(text: &str, margin: &str) -> String {
    safe(text.trim_end()).replace('\n', &format!("\n{margin}| "))
}

/// `text` made safe and, on a terminal, broken between words so that each line keeps its indent.
pub fn wrapped(text: &str) -> String {
    const WIDEST: usize = 110;
    const MARGIN: usize = 6;
    let text = safe(text);
    let Some((_, columns)) = console::Term::stdout().size_checked() else { return text };
    let width = usize::from(columns).clamp(40, WIDEST) - MARGIN;
    let fill = |line: &str| {
        let is_marker = |c: char| c.is_ascii_digit() || " -.".contains(c);
        let indent = " ".repeat(line.chars().take_while(|&c| is_marker(c)).count().min(8));
        let options = textwrap::Options::new(width).subsequent_indent(&indent).break_words(false);
        textwrap::fill(line, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
    };
    text.lines().map(fill).collect::<Vec<_>>().join("\n")
}

pub fn path(path: &Path) -> String {
    safe(&path.to_string_lossy())
}

/// `text` made safe, with its first letter in upper case.
pub fn sentence(text: &str) -> String {
    let mut chars = text.chars();
    safe(
        &chars
            .next()
            .map(|first| first.to_uppercase().chain(chars).collect::<String>())
            .unwrap_or_default(),
    )
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(10));
    let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
    shown.join(", ") + &more
}
