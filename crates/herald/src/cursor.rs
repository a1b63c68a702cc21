//! How far through the journal an outlet has sent.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

const DIGITS: usize = 20;

pub(crate) struct Cursor {
    file: File,
    sent: u64,
}

impl Cursor {
    /// A new one stands at `start`.
    pub(crate) fn open(path: &Path, start: u64) -> io::Result<Cursor> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let cursor = Cursor { file, sent: start };
        if cursor.stored().is_none() {
            cursor.store()?;
        }
        Ok(cursor)
    }

    /// Waits for any earlier process that is still sending its last, and goes on from there.
    pub(crate) async fn take_over(&mut self) {
        while let Err(TryLockError::WouldBlock) = self.file.try_lock() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        self.sent = self.stored().unwrap_or(self.sent);
    }

    /// The last record that needs no more sending.
    pub(crate) fn sent(&self) -> u64 {
        self.sent
    }

    pub(crate) fn advance(&mut self, seq: u64) {
        if seq > self.sent {
            self.sent = seq;
            // The worst that can follow is a repeat, under the same id.
            let _ = self.store();
        }
    }

    fn stored(&self) -> Option<u64> {
        let mut digits = [0; DIGITS];
        self.file.read_exact_at(&mut digits, 0).ok()?;
        str::from_utf8(&digits).ok()?.parse().ok()
    }

    /// In place, which works on a full disk too.
    fn store(&self) -> io::Result<()> {
        self.file.write_all_at(format!("{:0DIGITS$}\n", self.sent).as_bytes(), 0)
    }
}
