//! The verification command that a project's instructions for agents name.

use std::path::Path;

use super::markdown::{self, Line};
use super::pattern;
use crate::files;

/// The command that `CLAUDE.md`, or else `AGENTS.md`, plainly gives for verification.
///
/// It decides what may land, so a file that names several, or none plainly, gives `None`.
pub fn verification_command(top: &Path) -> Option<String> {
    let texts = ["CLAUDE.md", "AGENTS.md"].map(|name| files::read_text(&top.join(name)).ok());
    let mut named =
        texts.iter().flatten().map(|text| plainest(text)).find(|all| !all.is_empty())?;
    named.dedup();
    named.pop().filter(|_| named.is_empty())
}

/// How plainly a line speaks of verification, from the plainest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cue {
    Named,
    Labelled,
    Mentioned,
}

fn plainest(text: &str) -> Vec<String> {
    let lines = markdown::lines(text);
    let mut found: Vec<(Cue, String)> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let Some(cue) = cue(line) else { continue };
        let (mut commands, below) = (spans(line), &lines[at + 1..]);
        if commands.is_empty() && line.heading().is_some() {
            let end = below.iter().position(|line| line.heading().is_some());
            commands = commands_in(&below[..end.unwrap_or(below.len())]);
        } else if commands.is_empty() && pattern!(r":[\s*_]*$").is_match(line.text) {
            let mut blocks = below.split(|line| !line.is_fenced && line.text.trim().is_empty());
            commands = commands_in(blocks.find(|block| !block.is_empty()).unwrap_or_default());
        }
        found.extend(commands.into_iter().map(|command| (cue, command)));
    }
    let best = found.iter().map(|&(cue, _)| cue).min();
    found.into_iter().filter(|&(cue, _)| Some(cue) == best).map(|(_, command)| command).collect()
}

fn cue(line: &Line) -> Option<Cue> {
    let prose = pattern!(r"`[^`]*`").replace_all(line.text, "`");
    let label = pattern!(
        r"(?i)^[^\pL`]*(?:to\s+)?(?:verif(?:y|ying|ication)|pre-?commit)(?:\s+(?:checks?|steps?|commands?|(?:your\s+)?(?:changes|work)))?[\s*_]*(?:[:|—–-][\s*_]*(?:`|run\b|$)|,\s*run\b|with\s+`|$)"
    );
    let mention = pattern!(
        r"(?i)\bbefore\s+(?:you\s+|each\s+|every\s+|any\s+)?commit|\b(?:for|as)\s+verification\b"
    );
    if line.is_fenced {
        None
    } else if pattern!(r"(?i)\bverif(?:y|ication)\s+command").is_match(&prose)
        && !pattern!(r"(?i)\b(?:email|signature|token|release|if|when)\b").is_match(&prose)
    {
        Some(Cue::Named)
    } else if label.is_match(&prose) {
        Some(Cue::Labelled)
    } else {
        let is_it = mention.is_match(&prose) && !pattern!(r"(?i)\b(?:if|when)\b").is_match(&prose);
        (is_it || line.text.contains("`pre-commit run")).then_some(Cue::Mentioned)
    }
}

/// The scripts of the fences in `lines`, or without any, the commands in their code spans.
fn commands_in(lines: &[Line]) -> Vec<String> {
    if lines.iter().all(|line| !line.is_fenced) {
        return lines.iter().flat_map(spans).collect();
    }
    lines.split(|line| !line.is_fenced).filter_map(script).collect()
}

/// The commands in a line's code spans, but for those in a sentence that warns.
fn spans(line: &Line) -> Vec<String> {
    let warns = pattern!(r"(?i)\b(?:never|not|no|avoid|instead)\b|n['’]t\b");
    let mut commands = Vec::new();
    let mut is_warning = false;
    for (at, part) in line.text.split('`').enumerate() {
        if at % 2 == 0 {
            let sentence = part.rsplit(['.', ';']).next().unwrap_or_default();
            is_warning = warns.is_match(sentence) || is_warning && sentence == part;
        } else if !is_warning && is_command(part.trim()) {
            commands.push(part.trim().to_owned());
        }
    }
    commands
}

/// A fence of plain commands, as one that fails if any does.
fn script(fence: &[Line]) -> Option<String> {
    let [opening, body @ .., _] = fence else { return None };
    if !pattern!(r"(?i)^[\s`~]*(?:bash|sh|shell|zsh|console|text)?\s*$").is_match(opening.text) {
        return None;
    }
    let text = markdown::join(body.iter());
    let text = pattern!(r"\s*\\\n\s*").replace_all(&text, " ");
    let has_prompts = text.starts_with("$ ");
    let mut commands = Vec::new();
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        let line = match line.strip_prefix("$ ") {
            None if has_prompts => continue,
            command => command.unwrap_or(line),
        };
        commands.push(pattern!(r#"\s+#\s[^"']*$"#).replace(line, ""));
    }
    // `&&` would not bind a line that has a list or a comment of its own.
    let can_join = commands.len() == 1
        || commands.iter().all(|line| !pattern!(r";|\|\||\s#|[&|]$").is_match(line));
    (!commands.is_empty() && can_join && commands.iter().all(|line| is_command(line)))
        .then(|| commands.join(" && "))
}

/// Not a file, a flag, a placeholder, or a command that only sets things up.
fn is_command(text: &str) -> bool {
    let with_arguments = pattern!(r"^(?:[A-Z_]+=\S*\s+)*[a-z./][\w./-]*\s+\S");
    let alone = pattern!(r"^(?:make|just|tox|nox|pytest|[\w./-]*/[\w-]+(?:\.(?:sh|py))?)$");
    let other = pattern!(r"^git\s|^[^&]*\binstall\b[^&]*$|<[\w -]+>|\s\.\.\.|…");
    (with_arguments.is_match(text) || alone.is_match(text)) && !other.is_match(text)
}
