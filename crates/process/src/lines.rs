//! Cuts one of a program's output pipes into lines of bounded length.

use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use lanework_types::Stream;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::time::Instant;

use crate::Event;

/// How long the start of a line waits for its end. Progress dots are a sign of life too.
const LINE_PATIENCE: Duration = Duration::from_millis(100);
const READ_BYTES: usize = 32 * 1024;

/// What follows the bytes of an [`Event::Output`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineEnd {
    /// A newline, which is not in the bytes.
    Newline,
    /// More of the same line, in this stream's next event: it was too long or too slow for one.
    /// The cut is never inside a UTF-8 character that would fit in an event.
    More,
    /// Nothing: the output ended without a newline. After `More`, the bytes may be empty.
    Eof,
}

pub(crate) struct Output {
    stream: Stream,
    pipe: pipe::Receiver,
    max_line_bytes: usize,
    buffer: Vec<u8>,
    /// The bytes before this have been handed out.
    start: usize,
    /// This many bytes from `start` are known to hold no newline.
    searched: usize,
    /// When to hand out the unfinished line in the buffer.
    due: Option<Instant>,
    is_in_line: bool,
    is_ended: bool,
}

impl Output {
    /// Returns the reader and the end that the program writes to.
    pub(crate) fn open(stream: Stream, max_line_bytes: usize) -> io::Result<(Output, OwnedFd)> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let output = Output {
            stream,
            pipe: pipe::Receiver::from_owned_fd_unchecked(reader.into())?,
            max_line_bytes: max_line_bytes.max(1),
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            due: None,
            is_in_line: false,
            is_ended: false,
        };
        Ok((output, writer.into()))
    }

    /// The next event, if the buffer holds one.
    pub(crate) fn pop(&mut self) -> Option<Event> {
        let pending = &self.buffer[self.start..];
        let window = &pending[..pending.len().min(self.max_line_bytes.saturating_add(1))];
        let (length, end) = if let Some(at) = memchr::memchr(b'\n', &window[self.searched..]) {
            (self.searched + at, LineEnd::Newline)
        } else if pending.len() > self.max_line_bytes {
            match whole_characters(&pending[..self.max_line_bytes]) {
                0 => (self.max_line_bytes, LineEnd::More),
                length => (length, LineEnd::More),
            }
        } else if self.is_ended && (self.is_in_line || !pending.is_empty()) {
            (pending.len(), LineEnd::Eof)
        } else {
            self.searched = pending.len();
            let length = Some(whole_characters(pending)).filter(|&length| length > 0)?;
            let now = Instant::now();
            if now < *self.due.get_or_insert(now + LINE_PATIENCE) {
                return None;
            }
            (length, LineEnd::More)
        };
        let bytes = pending[..length].to_vec();
        self.start += length + usize::from(end == LineEnd::Newline);
        (self.searched, self.due, self.is_in_line) = (0, None, end == LineEnd::More);
        Some(Event::Output { stream: self.stream, bytes, end })
    }

    /// After `pop` has found nothing, waits until it is worth calling again. Cancel-safe.
    pub(crate) async fn advance(&mut self) -> io::Result<()> {
        if self.is_ended {
            return std::future::pending().await;
        }
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.reserve(READ_BYTES);
        let read = self.pipe.read_buf(&mut self.buffer);
        let count = match self.due {
            None => read.await?,
            Some(due) => match tokio::time::timeout_at(due, read).await {
                Ok(count) => count?,
                Err(_elapsed) => return Ok(()),
            },
        };
        self.is_ended = count == 0;
        Ok(())
    }

    /// Takes what is in the pipe now as the last of the output.
    ///
    /// All that an exited program wrote is there. A grandchild may hold the pipe open or write for
    /// ever, so neither its end nor its running dry can be waited for.
    pub(crate) fn end(&mut self) -> io::Result<()> {
        if !std::mem::replace(&mut self.is_ended, true) {
            let waiting = rustix::io::ioctl_fionread(&self.pipe)?;
            let mut last = vec![0; usize::try_from(waiting).unwrap_or(READ_BYTES)];
            let count = if waiting > 0 { rustix::io::read(&self.pipe, &mut last)? } else { 0 };
            self.buffer.extend_from_slice(&last[..count]);
        }
        Ok(())
    }

    /// Reads and drops the rest, so that whoever still writes neither blocks nor gets SIGPIPE.
    pub(crate) fn discard(self) -> impl Future<Output = ()> {
        let mut pipe = self.pipe;
        async move {
            let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
        }
    }
}

/// The length of `bytes` without a UTF-8 character that is cut short at their end.
fn whole_characters(bytes: &[u8]) -> usize {
    let is_cut_short = |tail: &[u8]| {
        str::from_utf8(tail)
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (bytes.len().saturating_sub(3)..bytes.len())
        .find(|&start| is_cut_short(&bytes[start..]))
        .unwrap_or(bytes.len())
}
