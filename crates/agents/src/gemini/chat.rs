//! The CLI's conversation files. It resumes one only in the folder where it began, but imports one
//! anywhere, so every continued call starts from a copy.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use lanework_types::{Conversation, Failure, FailureKind};
use serde_json::json;

use super::home;
use crate::cli::text;
use crate::{Redactor, files};

const KEPT: &str = "conversation.jsonl";

/// The conversations of the call in `dir`, and then those of its sub-agents.
pub fn live(dir: &Path) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let projects = files::entries(&home::of_call(dir).join(home::FOLDER).join("tmp"));
    let chats = projects.iter().flat_map(|project| files::entries(&project.join("chats")));
    let (folders, mut main): (Vec<_>, Vec<_>) = chats.partition(|path| path.is_dir());
    main.retain(|file| file.extension().is_some_and(|it| it == "jsonl"));
    (main, folders.iter().flat_map(|folder| files::entries(folder)).collect())
}

fn latest(dir: &Path) -> Option<PathBuf> {
    live(dir).0.into_iter().max_by_key(|file| file.metadata().and_then(|it| it.modified()).ok())
}

/// A confined agent can leave links in `dir`, and we are not confined.
fn open_within(dir: &Path, file: &Path) -> io::Result<File> {
    match file.canonicalize()?.starts_with(dir.canonicalize()?) {
        true => files::open_regular(file),
        false => Err(io::Error::other("it is a link to a file elsewhere")),
    }
}

/// Copies the conversation out of the call's home.
pub fn keep(dir: &Path, redactor: &Redactor) -> io::Result<()> {
    let Some(file) = latest(dir) else { return Ok(()) };
    let source = open_within(dir, &file)?;
    let _ = fs::remove_file(dir.join(KEPT));
    let mut kept = BufWriter::new(File::create_new(dir.join(KEPT))?);
    for line in BufReader::new(source).split(b'\n') {
        let mut line = line?;
        redactor.apply(&mut line);
        line.push(b'\n');
        kept.write_all(&line)?;
    }
    kept.flush()
}

/// A conversation for the CLI to import: the `earlier` one, and then `prompt`.
pub fn to_import(earlier: Option<&Conversation>, prompt: Option<&str>) -> Result<Vec<u8>, Failure> {
    let mut content = match earlier {
        Some(earlier) => {
            let dir = Path::new(text(&earlier.memo["dir"]));
            let source = latest(dir).unwrap_or(dir.join(KEPT));
            let mut content = Vec::new();
            open_within(dir, &source).and_then(|mut file| file.read_to_end(&mut content)).map_err(
                |cause| {
                    let source = source.display();
                    let message =
                        format!("cannot read the conversation to continue, {source}: {cause}");
                    Failure::fatal(FailureKind::Runtime, message)
                },
            )?;
            content
        }
        // The import replaces both.
        None => json!({ "sessionId": "new", "projectHash": "new" }).to_string().into_bytes(),
    };
    if let Some(prompt) = prompt {
        let id = format!("lanework-{:x}", fastrand::u64(..));
        let message = json!({ "id": id, "type": "user", "content": [{ "text": prompt }] });
        content.extend(format!("\n{message}\n").bytes());
    }
    Ok(content)
}
