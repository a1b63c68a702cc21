//! `init` and `schema`: a workflow to edit, and completion for the editor.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser};
use lanework_runtime::{Error, Surroundings};

use super::bundled::{self, Bundle, Usage};
use crate::{Exit, show};

const WORKFLOW: &str = "workflow.yaml";
const LOOP: &str = "loop";
const SCHEMA: &str = "workflow.schema.json";

#[derive(Args)]
pub struct InitArgs {
    /// What to copy [default: starter, into the current directory]
    #[arg(value_parser = names())]
    name: Option<String>,
    /// Where to put it [default: a folder called NAME]
    dir: Option<PathBuf>,
}

fn names() -> PossibleValuesParser {
    let bundles = bundled::ALL.map(|bundle| PossibleValue::new(bundle.name).help(bundle.about));
    let drafts =
        PossibleValue::new(LOOP).help("Drafts of LOOP.md and a charter, for `lanework work`");
    PossibleValuesParser::new(bundles.into_iter().chain([drafts]))
}

pub fn schema() -> Exit {
    show::out(&schema_text());
    Exit::Done
}

pub fn init(around: &Surroundings, args: InitArgs) -> Result<Exit, Error> {
    if args.name.as_deref() == Some(LOOP) {
        let cwd = around.cwd.join(args.dir.unwrap_or_default());
        return super::init_loop::draft(&Surroundings { cwd, ..around.clone() });
    }
    let named = bundled::ALL.into_iter().find(|bundle| Some(bundle.name) == args.name.as_deref());
    let bundle = named.unwrap_or(&bundled::STARTER);
    let dir = args.dir.unwrap_or_else(|| named.map_or(".", |bundle| bundle.name).into());

    let elsewhere = format!("name another folder: lanework init {} DIR", bundle.name);
    let written = write_new(editable(bundle, &around.cwd.join(&dir)), &elsewhere)?;

    let place = match dir == Path::new(".") {
        true => "the current directory".into(),
        false => show::path(&dir),
    };
    show::out(&format!(
        "Wrote {} of `{}` in {place}.\n\nTo run it:\n  {}\n",
        show::plural(written, "file"),
        bundle.name,
        command(bundle, &dir)
    ));
    if named.is_none() {
        show::out(&format!(
            "\nOr start from one of these, with `lanework init NAME`:\n{}",
            others()
        ));
    }
    Ok(Exit::Done)
}

/// Writes `files` unless something else is in the way of one, and says how many were missing.
pub fn write_new(mut files: Vec<(PathBuf, Vec<u8>)>, fix: &str) -> Result<usize, Error> {
    // What is already as it should be is left alone, so an interrupted copy can be finished.
    files.retain(|(path, content)| !bundled::holds(path, content));
    let is_there = |path: &&Path| path.symlink_metadata().is_ok();
    let in_the_way = |(path, _): &(PathBuf, _)| {
        path.ancestors().find(is_there).filter(|it| it == path || !it.is_dir()).map(Path::to_owned)
    };
    if let Some(taken) = files.iter().find_map(in_the_way) {
        let problem = format!("{} already exists, so nothing was written", taken.display());
        return Err(Error::refused(problem, fix));
    }
    for (path, content) in &files {
        create(path, content).map_err(Error::io("write", path))?;
    }
    Ok(files.len())
}

fn schema_text() -> String {
    format!("{:#}\n", lanework_workflow::workflow_schema())
}

/// The bundle's files as they are to be in `folder`. A native workflow names the schema beside it.
fn editable(bundle: &Bundle, folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    for (path, content) in bundle.files() {
        let mut header = String::new();
        if path == Path::new(WORKFLOW) {
            header = format!("# yaml-language-server: $schema={SCHEMA}\n");
            files.push((folder.join(SCHEMA), schema_text().into_bytes()));
        }
        files.push((folder.join(path), [header.as_bytes(), content].concat()));
    }
    files
}

pub(super) fn create(path: &Path, content: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(content).inspect_err(|_| {
        // Half a file would pass for the user's own, and block the next try.
        let _ = fs::remove_file(path);
    })
}

fn command(bundle: &Bundle, dir: &Path) -> String {
    let dir = shell_word(dir);
    match bundle.usage {
        Usage::OnAProject(arguments) => format!("lanework run {dir} {arguments}"),
        Usage::InItsFolder(arguments) => format!("cd {dir} && lanework run . {arguments}"),
        Usage::ByScript(script) => format!("sh {dir}/{script}"),
    }
}

pub(super) fn shell_word(dir: &Path) -> String {
    let text = show::path(dir);
    let text = if text.is_empty() || text.starts_with('-') { format!("./{text}") } else { text };
    match text.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.' | '/')) {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

fn others() -> String {
    let others = bundled::ALL.iter().filter(|bundle| bundle.name != bundled::STARTER.name);
    others.map(|bundle| format!("  {:20}{}\n", bundle.name, bundle.about)).collect()
}
