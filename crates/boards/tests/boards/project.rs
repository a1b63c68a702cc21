//! A scratch project.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use lanework_boards::{Board, Listing};
use tempfile::TempDir;

pub const NOW: &str = "2030-01-02 03:04";
pub const CONFIG: &str = "project_name: \"Demo\"\nstatuses: [\"To Do\", \"In Progress\", \"Done\"]\n\
                          check_active_branches: false\nremote_operations: false\n";

pub struct Project(TempDir);

impl Project {
    pub fn new() -> Project {
        Project(tempfile::tempdir().unwrap())
    }

    pub fn top(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.top().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.top().join(path)).unwrap()
    }

    /// `TASK-n`, in To Do unless `fields` has a status.
    pub fn task(&self, n: impl Display, fields: &str) -> PathBuf {
        let status = if fields.contains("status:") { "" } else { "status: To Do\n" };
        let content = format!("---\nid: TASK-{n}\ntitle: Part {n}\n{status}{fields}\n---\n");
        self.write(&format!("backlog/tasks/task-{n} - Part.md"), content)
    }

    /// With `CONFIG`, unless the test has written its own.
    pub fn board(&self) -> Board {
        if !self.path("backlog/config.yml").exists() {
            self.write("backlog/config.yml", CONFIG);
        }
        Board::find(self.top(), None).unwrap().unwrap()
    }

    pub fn load(&self) -> Listing {
        self.board().load().unwrap()
    }
}

pub fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// There are as many `messages` as `parts`, and each holds its own.
#[track_caller]
pub fn assert_say(messages: &[impl Display], parts: &[&str]) {
    let messages: Vec<String> = messages.iter().map(ToString::to_string).collect();
    let agree = messages.iter().zip(parts).all(|(message, part)| message.contains(part));
    assert!(agree && messages.len() == parts.len(), "{messages:#?} do not say {parts:#?}");
}
