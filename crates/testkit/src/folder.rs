use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

/// A directory, with files named relative to it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.join(relative)
    }

    pub fn sub(&self, relative: &str) -> Folder {
        Folder(self.path(relative))
    }

    /// A dangling link counts.
    pub fn has(&self, relative: &str) -> bool {
        self.path(relative).symlink_metadata().is_ok()
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        match fs::read(self.path(relative)) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) => panic!("cannot read {}: {error}", self.path(relative).display()),
        }
    }

    #[track_caller]
    pub fn json(&self, relative: &str) -> Value {
        crate::parse(&self.read(relative))
    }

    /// Creates the file's folder too.
    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Replaces every `old` in a file that has some.
    #[track_caller]
    pub fn edit(&self, relative: &str, old: &str, new: &str) {
        let text = self.read(relative);
        assert!(text.contains(old), "{relative} has no {old:?}");
        self.write(relative, text.replace(old, new));
    }

    /// The text of each file at any depth, and `-> TARGET` for each link. Empty if there is no folder.
    pub fn files(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        self.collect(&self.0, &mut files);
        files
    }

    /// The paths of [`files`](Self::files), sorted.
    pub fn names(&self) -> Vec<String> {
        self.files().into_keys().collect()
    }

    /// The paths of the files that have `text` in them.
    pub fn files_with(&self, text: &str) -> Vec<String> {
        self.files()
            .into_iter()
            .filter(|(_, all)| all.contains(text))
            .map(|(path, _)| path)
            .collect()
    }

    fn collect(&self, folder: &Path, files: &mut BTreeMap<String, String>) {
        for entry in fs::read_dir(folder).into_iter().flatten() {
            let path = entry.unwrap().path();
            let name = path.strip_prefix(&self.0).unwrap().to_str().unwrap().to_owned();
            if let Ok(target) = fs::read_link(&path) {
                files.insert(name, format!("-> {}", target.display()));
            } else if path.is_dir() {
                self.collect(&path, files);
            } else if path.is_file() {
                let text = self.read(&name);
                files.insert(name, text);
            }
        }
    }
}

impl std::fmt::Display for Folder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.display().fmt(formatter)
    }
}
