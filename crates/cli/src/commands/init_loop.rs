//! `init loop`: first drafts of LOOP.md and of the next run's charter.

use lanework_boards::draft::{self, Draft};
use lanework_lanes::Repo;
use lanework_runtime::{Error, Surroundings};

use super::init::{create, shell_word};
use crate::{Exit, show};

pub fn draft(around: &Surroundings) -> Result<Exit, Error> {
    let repo = Repo::open(&around.cwd, &around.env)?;
    let today = jiff::Timestamp::now().strftime("%Y-%m-%d").to_string();
    let drafts = draft::all(repo.top(), &today)?;
    lanework_runtime::exclude_codex(&repo)?;
    let mut charter = String::new();
    for Draft { path, text } in &drafts {
        let whole = repo.top().join(path);
        create(&whole, text.as_bytes()).map_err(Error::io("write", &whole))?;
        let shown = whole.strip_prefix(&around.cwd).unwrap_or(&whole);
        show::out(&format!("Wrote {}\n", show::path(shown)));
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"charter-")) {
            charter = shell_word(shown);
        }
    }
    show::out(&format!(
        "\nThese are guesses from the repository and its board. Correct them, commit LOOP.md, and then:\n  lanework lint charter {charter}\n  lanework work --charter {charter} --dry-run\n"
    ));
    Ok(Exit::Done)
}
