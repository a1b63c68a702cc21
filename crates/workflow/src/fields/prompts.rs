//! Prompts given as text or as files. Files are checked now and read again when their step starts.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

use super::Context;
use super::refs::{Folder, Ref};
use crate::document::{Field, Object};
use crate::files::{ReadError, read_text};
use crate::limits::MAX_PROMPT_BYTES;
use crate::wording::quote;
use crate::{Prompt, frontmatter, prompt};

const LARGE_PROMPT_BYTES: usize = 1 << 20;

/// Only a user prompt has frontmatter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    User,
    Other,
}

/// Files already checked, since many steps often share one.
#[derive(Default)]
pub(crate) struct Seen(RefCell<HashMap<(PathBuf, Role), Result<Facts, ReadError>>>);

struct Facts {
    bytes: usize,
    is_blank: bool,
}

/// `promptFile` or `promptText`.
pub(crate) fn user(step: &Object, context: &Context) -> Option<Prompt> {
    if step.lacks_all(&["promptFile", "promptText"]) {
        return step.field.reject("there is no prompt", "add `promptFile` or `promptText`");
    }
    let text = step.filled("promptText").and_then(|field| Some((field, field.text()?)));
    let Some(field) = step.filled("promptFile") else {
        return text.map(|(_, text)| Prompt::Text(text.to_owned()));
    };
    if let Some((text, _)) = text {
        text.warn("`promptText` is ignored beside `promptFile`", "remove one of them");
    }
    Some(Prompt::Files(files(field, Role::User, &context.folder, context)))
}

/// A system prompt under one of two keys.
pub(crate) fn system(object: &Object, keys: [&str; 2], context: &Context) -> Option<Prompt> {
    let [file_key, text_key] = keys;
    let paths = object.filled(file_key).map(|f| files(f, Role::Other, &context.folder, context));
    match (paths, object.filled(text_key)) {
        (Some(_), Some(text)) => {
            text.reject(format!("`{file_key}` and `{text_key}` are both set"), "remove one of them")
        }
        (Some(paths), None) => Some(Prompt::Files(paths)),
        (None, text) => Some(Prompt::Text(text?.text()?.to_owned())),
    }
}

/// The whole text of a system prompt that is read only once.
pub(crate) fn system_text(object: &Object, keys: [&str; 2], context: &Context) -> Option<String> {
    let errors_before = object.field.report.error_count();
    match system(object, keys, context)? {
        Prompt::Text(text) => Some(text),
        Prompt::Files(_) if object.field.report.error_count() > errors_before => None,
        Prompt::Files(paths) => match prompt::read_all(&paths) {
            Ok(parts) => Some(parts.join(prompt::PART_SEPARATOR)),
            Err(error) => object.get(keys[0])?.reject(error.message, error.fix),
        },
    }
}

pub(crate) fn files(field: Field, role: Role, folder: &Folder, context: &Context) -> Vec<PathBuf> {
    let files = folder.resolve_all(field);
    let mut seen = context.prompts.0.borrow_mut();
    let mut total = 0;
    for file in &files {
        let name = quote(&file.shown);
        match seen.entry((file.path.clone(), role)).or_insert_with(|| check(file, role)) {
            Err(error) => file.report("prompt file", error),
            Ok(Facts { is_blank: true, .. }) => {
                file.field
                    .warn(format!("the prompt file {name} is empty"), "write the prompt in it");
            }
            Ok(Facts { bytes, .. }) => {
                total += *bytes;
                if *bytes > LARGE_PROMPT_BYTES {
                    let message = format!("the prompt file {name} is larger than 1 MiB");
                    file.field.warn(message, ReadError::TooLarge.fix());
                }
            }
        }
    }
    if total > MAX_PROMPT_BYTES {
        field.error(prompt::too_large(), ReadError::TooLarge.fix());
    }
    files.into_iter().map(|file| file.path).collect()
}

fn check(file: &Ref, role: Role) -> Result<Facts, ReadError> {
    let text = read_text(&file.path)?;
    let mut body = text.as_str();
    if role == Role::User {
        let split = frontmatter::split(&text);
        body = split.body;
        if !split.problems.is_empty() {
            let report = file.field.report;
            let site = report.file(&file.shown, &text).for_step_of(file.field.site);
            for problem in split.problems {
                report.error(site.at(&problem.span), problem.message, problem.fix);
            }
        }
    }
    Ok(Facts { bytes: text.len(), is_blank: body.trim().is_empty() })
}
