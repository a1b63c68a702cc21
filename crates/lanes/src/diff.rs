//! Unified diffs. Only a file's content decides whether it is shown, never its attributes.

use gix::bstr::ByteSlice;
use gix::objs::Kind;
use gix_imara_diff::{Algorithm, Hunk, InternedInput, Token, sources::byte_lines};

use crate::error::Result;
use crate::oid::Oid;
use crate::path::text;
use crate::programs::Direct;
use crate::repo::Repo;
use crate::tree::{Change, Item};

const CONTEXT_LINES: u32 = 3;

#[derive(Clone, Debug)]
pub struct Diff {
    pub text: String,
    /// Whether the end is missing.
    pub cut: bool,
}

impl Repo {
    /// As `git diff --no-renames` shows it, in at most `max_bytes`.
    pub fn diff(&self, from: &Oid, to: &Oid, max_bytes: usize) -> Result<Diff> {
        let changes = self.objects.changes(self.tree_of(from)?, self.tree_of(to)?)?;
        let items = changes.iter().flat_map(|change| [change.old, change.new]).flatten();
        self.objects.fetch(items.filter(|it| !it.is_submodule()).map(|it| it.id), &Direct)?;
        let mut text = String::new();
        for Change { path, old, new } in &changes {
            match (old, new) {
                (Some(a), Some(b)) if a.kind != b.kind && !(a.is_file() && b.is_file()) => {
                    text += &self.file_diff(path, *old, None)?;
                    text += &self.file_diff(path, None, *new)?;
                }
                _ => text += &self.file_diff(path, *old, *new)?,
            }
            if text.len() > max_bytes {
                let line_end = text.as_bytes()[..max_bytes].rfind_byte(b'\n');
                text.truncate(line_end.map_or(0, |end| end + 1));
                return Ok(Diff { text, cut: true });
            }
        }
        Ok(Diff { text, cut: false })
    }

    fn file_diff(&self, path: &[u8], old: Option<Item>, new: Option<Item>) -> Result<String> {
        let (before, after) = (self.shown(old)?, self.shown(new)?);
        let (old, new) =
            (old.map(|it| (it.mode(), &before[..])), new.map(|it| (it.mode(), &after[..])));
        Ok(file_diff(path, old, new))
    }

    fn shown(&self, item: Option<Item>) -> Result<Vec<u8>> {
        match item {
            None => Ok(Vec::new()),
            Some(item) if item.is_submodule() => {
                Ok(format!("Subproject commit {}\n", item.id).into())
            }
            Some(item) => self.objects.read(item.id, Kind::Blob),
        }
    }
}

/// One file's part of a diff. Each side is a mode and a content.
pub fn file_diff(path: &[u8], old: Option<(&str, &[u8])>, new: Option<(&str, &[u8])>) -> String {
    let (a, b) = (quoted("a/", path), quoted("b/", path));
    let mut out = format!("diff --git {a} {b}\n");
    out += &match (old, new) {
        (None, Some((mode, _))) => format!("new file mode {mode}\n"),
        (Some((mode, _)), None) => format!("deleted file mode {mode}\n"),
        (Some((old, _)), Some((new, _))) if old != new => {
            format!("old mode {old}\nnew mode {new}\n")
        }
        _ => String::new(),
    };
    let (a, before) = old.map_or(("/dev/null", &[][..]), |(_, content)| (&a, content));
    let (b, after) = new.map_or(("/dev/null", &[][..]), |(_, content)| (&b, content));
    if before == after {
        out
    } else if is_binary(before) || is_binary(after) {
        out + &format!("Binary files {a} and {b} differ\n")
    } else {
        out + &format!("--- {a}\n+++ {b}\n") + &hunks(before, after)
    }
}

/// One NUL is enough for git, but one in a comment must not hide a source file from its reviewer.
fn is_binary(content: &[u8]) -> bool {
    let odd = content.iter().filter(|byte| matches!(byte, 0..=8 | 14..=26 | 28..=31)).count();
    content.contains(&0) && odd > 2 && odd * 50 > content.len()
}

/// In C's notation if it has characters that would break a header line.
fn quoted(prefix: &str, path: &[u8]) -> String {
    let is_odd = |byte: &u8| byte.is_ascii_control() || b"\"\\".contains(byte);
    if path.is_utf8() && !path.iter().any(is_odd) {
        return format!("{prefix}{}", text(path));
    }
    let escape = |byte: &u8| match is_odd(byte) || !byte.is_ascii() {
        true => format!("\\{byte:03o}"),
        false => char::from(*byte).to_string(),
    };
    format!("\"{prefix}{}\"", path.iter().map(escape).collect::<String>())
}

fn hunks(before: &[u8], after: &[u8]) -> String {
    let input = InternedInput::new(byte_lines(before), byte_lines(after));
    let mut diff = gix_imara_diff::Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let lines = |sign: char, side: &[Token], start: u32, end: u32| -> String {
        let lines = side[start as usize..end as usize].iter().map(|token| input.interner[*token]);
        let end = |line: &[u8]| {
            if line.ends_with(b"\n") { "" } else { "\n\\ No newline at end of file\n" }
        };
        lines.map(|line| format!("{sign}{}{}", text(line), end(line))).collect()
    };
    let range = |start: u32, end: u32| match end - start {
        0 => format!("{start},0"),
        1 => end.to_string(),
        count => format!("{},{count}", start + 1),
    };
    let (edits, mut out) = (diff.hunks().collect::<Vec<Hunk>>(), String::new());
    for group in edits.chunk_by(|one, next| next.before.start - one.before.end <= 2 * CONTEXT_LINES)
    {
        let (first, last) = (&group[0], &group[group.len() - 1]);
        let lead = first.before.start.min(CONTEXT_LINES);
        let tail = (input.before.len() as u32 - last.before.end).min(CONTEXT_LINES);
        let mut at = first.before.start - lead;
        let (old, new) = (
            range(at, last.before.end + tail),
            range(first.after.start - lead, last.after.end + tail),
        );
        out += &format!("@@ -{old} +{new} @@\n");
        for Hunk { before, after } in group {
            out += &lines(' ', &input.before, at, before.start);
            out += &lines('-', &input.before, before.start, before.end);
            out += &lines('+', &input.after, after.start, after.end);
            at = before.end;
        }
        out += &lines(' ', &input.before, at, at + tail);
    }
    out
}
