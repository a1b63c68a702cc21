//! Turns a step's prompts into the text that its agent receives.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::files::{ReadError, read_text};
use crate::limits::MAX_PROMPT_BYTES;
use crate::wording::flat;
use crate::{DATA_FOLDER, Prompt, frontmatter};

pub(crate) const PART_SEPARATOR: &str = "\n\n";

/// What the variables in a prompt stand for.
#[derive(Clone, Copy, Debug)]
pub struct Places<'a> {
    pub workspace: &'a Path,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prepared {
    pub text: String,
    /// The frontmatter of the first file.
    pub metadata: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PromptError {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub message: String,
    pub fix: String,
}

impl fmt::Display for PromptError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}; {}", flat(&self.file.to_string_lossy()), self.message, self.fix)
    }
}

impl std::error::Error for PromptError {}

/// The user prompt: files read afresh and without their frontmatter.
pub fn user(prompt: &Prompt, places: Places) -> Result<Prepared, PromptError> {
    let files = match prompt {
        Prompt::Text(text) => {
            return Ok(Prepared { text: finish(text, places), metadata: BTreeMap::new() });
        }
        Prompt::Files(files) => files,
    };
    let texts = read_all(files)?;
    let (mut bodies, mut metadata) = (Vec::new(), None);
    for (file, text) in files.iter().zip(&texts) {
        let split = frontmatter::split(text);
        if let Some(problem) = split.problems.into_iter().next() {
            let line = Some(last_line(&text[..problem.span.start]));
            let (file, message, fix) = (file.clone(), problem.message, problem.fix);
            return Err(PromptError { file, line, message, fix });
        }
        bodies.push(split.body);
        metadata.get_or_insert(split.metadata);
    }
    let text = finish(&bodies.join(PART_SEPARATOR), places);
    Ok(Prepared { text, metadata: metadata.unwrap_or_default() })
}

/// The workflow's system prompt and then the step's own, or `None` if they come to no text.
pub fn system(
    global: Option<&str>,
    own: Option<&Prompt>,
    places: Places,
) -> Result<Option<String>, PromptError> {
    let mut parts: Vec<String> = global.map(str::to_owned).into_iter().collect();
    match own {
        Some(Prompt::Text(text)) => parts.push(text.clone()),
        Some(Prompt::Files(files)) => parts.extend(read_all(files)?),
        None => {}
    }
    parts.retain(|part| !part.is_empty());
    Ok(Some(finish(&parts.join(PART_SEPARATOR), places)).filter(|text| !text.trim().is_empty()))
}

/// The prompt that keeps a conversation going.
pub fn extension(text: &str, places: Places) -> String {
    finish(text, places)
}

pub fn read_all(files: &[PathBuf]) -> Result<Vec<String>, PromptError> {
    let mut total = 0;
    let read = |file: &PathBuf| {
        let fail = |line, message, error: &ReadError| PromptError {
            file: file.clone(),
            line,
            message,
            fix: error.fix().to_owned(),
        };
        let text = read_text(file).map_err(|error| {
            let line = match &error {
                ReadError::NotText(bad) => Some(last_line(&bad.readable)),
                _ => None,
            };
            fail(line, format!("the prompt file {error}"), &error)
        })?;
        total += text.len();
        if total > MAX_PROMPT_BYTES {
            return Err(fail(None, too_large(), &ReadError::TooLarge));
        }
        Ok(text)
    };
    files.iter().map(read).collect()
}

pub(crate) fn too_large() -> String {
    format!("the prompt's files come to more than {} MiB", MAX_PROMPT_BYTES >> 20)
}

fn last_line(text: &str) -> usize {
    text.matches('\n').count() + 1
}

fn finish(text: &str, places: Places) -> String {
    without_comments(&with_variables(text, places))
}

/// One pass, so that a path which looks like a variable is left alone.
fn with_variables(text: &str, places: Places) -> String {
    let data = places.workspace.join(DATA_FOLDER);
    let variables = [
        ("AGENT_ROOT%>", places.workspace),
        ("PROJECT_DIR%>", places.workspace),
        ("EXECUTION_DIR%>", places.workspace),
        ("DATA_DIR%>", &data),
    ];
    let mut pieces = text.split("<%");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match variables.iter().find_map(|(name, path)| Some((path, piece.strip_prefix(name)?))) {
            Some((path, rest)) => filled.extend([&path.to_string_lossy(), rest]),
            None => filled.extend(["<%", piece]),
        }
    }
    filled
}

fn without_comments(mut text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    while let Some((before, opened)) = text.split_once("<!--")
        && let Some((_, after)) = opened.split_once("-->")
    {
        kept.push_str(before);
        text = after.strip_prefix("\r\n").or_else(|| after.strip_prefix('\n')).unwrap_or(after);
    }
    kept + text
}
