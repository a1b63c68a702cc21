//! Reading a file of JSON lines while a CLI is writing it.

use std::os::unix::fs::FileExt;
use std::path::Path;

use serde_json::Value;

use super::line::{self, Line};
use crate::files;

pub struct Growing {
    offset: u64,
    line: Line,
}

impl Growing {
    pub fn starting_at(offset: u64) -> Growing {
        Growing { offset, line: Line::default() }
    }

    /// Hands over each record that has been completed since the last time. True if the file grew.
    pub fn read(&mut self, path: &Path, mut take: impl FnMut(&Value)) -> bool {
        let Ok(file) = files::open_regular(path) else { return false };
        let (before, length) = (self.offset, file.metadata().map_or(0, |about| about.len()));
        let mut chunk = [0; 16 * 1024];
        while self.offset < length
            && let Ok(read @ 1..) = file.read_at(&mut chunk, self.offset)
        {
            self.offset += read as u64;
            for piece in chunk[..read].split_inclusive(|&byte| byte == b'\n') {
                self.line.push(piece);
                if piece.ends_with(b"\n")
                    && let Some(record) = self.line.take().and_then(|line| line::parse(&line))
                {
                    take(&record);
                }
            }
        }
        self.offset > before
    }
}
