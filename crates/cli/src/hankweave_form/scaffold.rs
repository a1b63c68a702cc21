//! `--init`: a small hank to begin from.

use lanework_runtime::{Error, Surroundings};

use crate::commands::init::write_new;
use crate::{Exit, show};

const FILES: [(&str, &str); 5] = [
    ("hank.json", include_str!("scaffold/hank.json")),
    ("prompts/summarize.md", include_str!("scaffold/prompts/summarize.md")),
    ("prompts/verify.md", include_str!("scaffold/prompts/verify.md")),
    ("data/notes.md", include_str!("scaffold/data/notes.md")),
    ("rehearsal.yaml", include_str!("scaffold/rehearsal.yaml")),
];

pub fn write(around: &Surroundings) -> Result<Exit, Error> {
    let files = FILES.map(|(path, text)| (around.cwd.join(path), text.into()));
    let written = write_new(files.into(), "give --init in an empty folder")?;
    show::out(&format!(
        "Wrote {} in the current directory.\n\nTo try it with no agent or key:\n  lanework hank.json data --rehearse rehearsal.yaml\nTo run it:\n  lanework hank.json data --output results\n",
        show::plural(written, "file")
    ));
    Ok(Exit::Done)
}
