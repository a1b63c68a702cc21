//! Filing a new task, as the CLI would write it.

use lanework_types::text;

use super::body::{self, Kind};
use super::fields::scalar;
use super::{Board, Listing, id};
use crate::error::{Error, Result};
use crate::{NEEDS_OWNER, files};

const MAX_TITLE_CHARS: usize = 500;
/// Leaves room for the id within the 255 bytes that file systems allow a name.
const MAX_SLUG_BYTES: usize = 120;
const ORDINAL_STEP: f64 = 1000.0;

impl Board {
    /// Files a task that waits for the owner, unless one with this title already does, and gives its id.
    /// `now` is UTC, as `YYYY-MM-DD HH:MM`.
    pub fn file_follow_up(&self, title: &str, description: &str, now: &str) -> Result<String> {
        let title = one_line(title);
        let title = if title.is_empty() { "Untitled" } else { &title };
        let _lock = self.create_lock()?;
        let mut listing = Listing::default();
        self.load_folder("tasks", &mut listing)?;
        let ordinal = next_ordinal(&listing);
        self.load_folder("completed", &mut listing)?;
        if let Some(task) =
            listing.tasks.iter().find(|t| t.title == title && t.has_label(NEEDS_OWNER))
        {
            return Ok(task.id.clone());
        }
        // The CLI reuses archived ids, but old commits still name them.
        self.load_folder("archive/tasks", &mut listing)?;
        let id = self.next_id(&listing);

        let status = scalar(&self.config.default_status);
        let ordinal = ordinal.map(|ordinal| format!("ordinal: {ordinal}\n")).unwrap_or_default();
        let content = format!(
            "---\nid: {id}\ntitle: {}\nstatus: {status}\nassignee: []\ncreated_date: {}\n\
             labels:\n  - {NEEDS_OWNER}\ndependencies: []\n{ordinal}---\n{}",
            scalar(title),
            scalar(now),
            self.new_body(description),
        );
        let name = format!("{} - {}.md", id.to_lowercase(), slug(title));
        let path = self.folder.join("tasks").join(name);
        files::create(&path, content.as_bytes()).map_err(Error::io("write", &path))?;
        Ok(id)
    }

    /// Above every id and file name in use, those of unreadable tasks too.
    fn next_id(&self, listing: &Listing) -> String {
        let prefix = &self.config.prefix;
        let ids = listing.tasks.iter().flat_map(|task| [task.id.clone(), files::name(&task.path)]);
        let ids = ids.chain(listing.problems.iter().filter_map(|problem| problem.task.clone()));
        let highest = ids.filter_map(|id| id::number(&id, prefix)).max().unwrap_or(0);
        let width = self.config.padding;
        id::display(&format!("{:0width$}", u128::from(highest) + 1), prefix)
    }

    fn new_body(&self, description: &str) -> String {
        let items = self.config.definition_of_done.iter().zip(1..);
        let items: Vec<_> =
            items.map(|(item, n)| format!("- [ ] #{n} {}", one_line(item))).collect();
        [
            (Kind::Description, body::quoted(description, true)),
            (Kind::DefinitionOfDone, items.join("\n")),
        ]
        .into_iter()
        .filter(|(_, content)| !content.is_empty())
        .map(|(kind, content)| format!("\n{}\n", kind.section(&content)))
        .collect()
    }
}

/// None on a board whose tasks have none, where it would put the new task first.
fn next_ordinal(live: &Listing) -> Option<f64> {
    let highest = live.tasks.iter().filter_map(|task| task.ordinal).reduce(f64::max);
    highest.or(live.tasks.is_empty().then_some(0.0)).map(|highest| highest + ORDINAL_STEP)
}

fn one_line(text: &str) -> String {
    // YAML allows none of these, even in quotes.
    text::one_line(&text.replace(['\u{feff}', '\u{fffe}', '\u{ffff}'], ""), MAX_TITLE_CHARS)
}

fn slug(title: &str) -> String {
    let kept = title.replace(|c| "'(),!@#$%^&+=[]{};".contains(c), "");
    let words = kept.split(|c| " -<>:\"/\\|?*".contains(c)).filter(|word| !word.is_empty());
    let slug = words.collect::<Vec<_>>().join("-");
    match slug[..slug.floor_char_boundary(MAX_SLUG_BYTES)].trim_end_matches('-') {
        "" => "untitled".to_owned(),
        slug => slug.to_owned(),
    }
}
