//! A recording's folder: gathered in memory, then put in place of an earlier one.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use lanework_agents::rehearsal::{SCRIPT_FILE, check_script};
use lanework_git::File;
use lanework_runtime::Error;
use serde_json::{Value, json};

use crate::files;

/// Marks a recording, and lists the names in it that are ours to replace.
pub const MARK: &str = ".lanework-recording";
/// Text up to this long is easier to read where it is used than in a file.
const MAX_INLINE_BYTES: usize = 400;

#[derive(Default)]
pub struct Folder(BTreeMap<String, File>);

impl Folder {
    pub fn add(&mut self, path: String, file: File) {
        self.0.insert(path, file);
    }

    /// Short text as it is, or else a reference to a new file at `path`.
    pub fn content(&mut self, path: String, bytes: Vec<u8>) -> Value {
        match files::as_text(&bytes).filter(|text| text.len() <= MAX_INLINE_BYTES) {
            Some(text) => text.into(),
            None => {
                self.add(path.clone(), files::plain(bytes));
                json!({ "file": path })
            }
        }
    }

    /// Whatever a person has added to an earlier recording stays.
    pub fn write(&self, to: &Path, shown: &Path) -> Result<(), Error> {
        let names: BTreeSet<&str> = self.0.keys().filter_map(|it| it.split('/').next()).collect();
        let earlier = replaceable(to, shown)?;
        let is_taken = |name: &&&str| {
            to.join(name).symlink_metadata().is_ok() && !earlier.iter().any(|it| it == **name)
        };
        if let Some(name) = names.iter().find(is_taken) {
            let problem =
                format!("{} is not part of the earlier recording", shown.join(name).display());
            return Err(Error::refused(problem, "move it away, or name another folder"));
        }
        let parent = to.parent().unwrap_or(to);
        fs::create_dir_all(parent).map_err(Error::io("create", parent))?;
        let draft = tempfile::tempdir_in(parent).map_err(Error::io("write in", parent))?;
        self.0.iter().try_for_each(|(path, file)| files::write(&draft.path().join(path), file))?;
        check_script(draft.path(), shown)?;

        let mark =
            |names: Vec<&str>| files::write(&to.join(MARK), &files::plain(names.join("\n") + "\n"));
        mark(earlier.iter().map(String::as_str).chain(names.iter().copied()).collect())?;
        for name in &earlier {
            match fs::rename(to.join(name), draft.path().join(format!("earlier-{name}"))) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                moved => moved.map_err(Error::io("replace", &to.join(name)))?,
            }
        }
        for name in &names {
            fs::rename(draft.path().join(name), to.join(name)).map_err(Error::io("write", to))?;
        }
        mark(names.into_iter().collect())
    }
}

/// The names that an earlier recording made in `to`. Anything but that or an empty folder is refused.
pub fn replaceable(to: &Path, shown: &Path) -> Result<Vec<String>, Error> {
    if let Ok(mark) = fs::read_to_string(to.join(MARK)) {
        let is_name = |it: &&str| Path::new(it).file_name().is_some_and(|name| name == *it);
        return Ok(mark.lines().filter(is_name).map(String::from).collect());
    }
    let is_empty = fs::read_dir(to).is_ok_and(|mut entries| entries.next().is_none());
    if is_empty || to.symlink_metadata().is_err() {
        return Ok(Vec::new());
    }
    let problem =
        format!("{} exists and is not a recording, so nothing was written", shown.display());
    Err(Error::refused(problem, format!("name a new folder for {SCRIPT_FILE} and its files")))
}

/// `value` as YAML, in a style that is known to read back as the same value. A blank line follows,
/// unless that would become part of its last text.
pub fn yaml(value: &Value) -> String {
    let reads_back = |text: &String| {
        let options = serde_saphyr::options! { strict_booleans: true };
        serde_saphyr::from_str_with_options::<Value>(text, options).is_ok_and(|it| it == *value)
    };
    let quoted = serde_saphyr::ser_options! { quote_all: true, prefer_block_scalars: false };
    let styles = [serde_saphyr::ser_options! {}, quoted].into_iter();
    let texts = styles.filter_map(|style| serde_saphyr::to_string_with_options(value, style).ok());
    texts.flat_map(|text| [text.clone() + "\n", text]).find(reads_back).unwrap_or_else(|| {
        match value {
            Value::Array(items) => items.iter().map(|item| format!("- {item}\n\n")).collect(),
            _ => format!("{value:#}\n"),
        }
    })
}
