//! A patch as files and hunks.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use lanework_runtime::{Error, Patch};
use lanework_types::text;

use crate::{Diff, DiffLine, DiffLineKind, FileChange, FileDiff, Hunk, Listing};

const MAX_FILES: usize = 300;
const MAX_LINES: usize = 10_000;
/// So that a lock file leaves room for the others.
const MAX_LINES_A_FILE: usize = 2_000;
const MAX_LINE_CHARS: usize = 1_000;
const HEADER: &str = "diff --git ";

impl Diff {
    pub(crate) fn of(patch: Result<Patch, Error>) -> Diff {
        patch.map_or_else(|error| Diff::noting(error.in_full()), |patch| Diff::parse(&patch.text))
    }

    pub(crate) fn noting(note: impl Into<String>) -> Diff {
        Diff { note: Some(note.into()), ..Diff::default() }
    }

    fn parse(patch: &str) -> Diff {
        let (mut lines, mut room) = (patch.split_terminator('\n').peekable(), MAX_LINES);
        let mut files = Vec::new();
        while let Some(header) = lines.next() {
            let mut file = File::new(header, room.min(MAX_LINES_A_FILE));
            while let Some(line) = lines.next_if(|line| !line.starts_with(HEADER)) {
                file.read(line);
            }
            room -= file.diff.hunks.iter().map(|hunk| hunk.lines.len()).sum::<usize>();
            files.push(file);
        }
        let files = with_renames(files);
        Diff {
            added: files.iter().map(|file| file.added).sum(),
            removed: files.iter().map(|file| file.removed).sum(),
            files: Listing::first(MAX_FILES, files, |file| file),
            note: None,
        }
    }
}

struct File {
    diff: FileDiff,
    room: usize,
    /// The numbers of the next old and new lines, once a hunk has begun.
    next: Option<(u64, u64)>,
    content: DefaultHasher,
}

impl File {
    fn new(header: &str, room: usize) -> File {
        let diff = FileDiff {
            path: path_in(header),
            change: FileChange::Modified,
            old_path: None,
            binary: false,
            added: 0,
            removed: 0,
            hunks: Vec::new(),
            lines_left_out: 0,
        };
        File { diff, room, next: None, content: DefaultHasher::new() }
    }

    fn read(&mut self, line: &str) {
        if line.starts_with("@@") {
            let start = |sign| line.split_once(sign)?.1.split([',', ' ']).next()?.parse().ok();
            self.next = Some((start('-').unwrap_or(0), start('+').unwrap_or(0)));
            if self.room > 0 {
                self.diff.hunks.push(Hunk { header: line.into(), lines: Vec::new() });
            }
            return;
        }
        let Some((old, new)) = &mut self.next else {
            if line.starts_with("new file") {
                self.diff.change = FileChange::Added;
            } else if line.starts_with("deleted file") {
                self.diff.change = FileChange::Deleted;
            }
            self.diff.binary |= line.starts_with("Binary files");
            return;
        };
        let take = |number: &mut u64| Some(std::mem::replace(number, *number + 1));
        let (kind, old, new, words) = match line.split_at_checked(1) {
            Some(("+", words)) => (DiffLineKind::Added, None, take(new), words),
            Some(("-", words)) => (DiffLineKind::Removed, take(old), None, words),
            Some((" ", words)) => (DiffLineKind::Context, take(old), take(new), words),
            _ => return line.hash(&mut self.content),
        };
        words.hash(&mut self.content);
        self.diff.added += usize::from(kind == DiffLineKind::Added);
        self.diff.removed += usize::from(kind == DiffLineKind::Removed);
        match self.diff.hunks.last_mut().filter(|_| self.room > 0) {
            Some(hunk) => {
                let text = text::excerpt(words, MAX_LINE_CHARS).into_owned();
                hunk.lines.push(DiffLine { kind, old, new, text });
                self.room -= 1;
            }
            None => self.diff.lines_left_out += 1,
        }
    }
}

/// Makes one file of a text that was deleted in one place and added unchanged in another.
fn with_renames(mut files: Vec<File>) -> Vec<FileDiff> {
    let text_of = |file: &File, change| {
        (file.diff.change == change && file.next.is_some()).then(|| file.content.finish())
    };
    let deleted = |(index, file)| Some((text_of(file, FileChange::Deleted)?, index));
    let mut deleted: HashMap<u64, usize> = files.iter().enumerate().filter_map(deleted).collect();
    let mut is_moved = vec![false; files.len()];
    for index in 0..files.len() {
        let added = text_of(&files[index], FileChange::Added);
        let Some(source) = added.and_then(|text| deleted.remove(&text)) else { continue };
        is_moved[source] = true;
        let old_path = Some(files[source].diff.path.clone());
        let diff = &mut files[index].diff;
        (diff.change, diff.old_path, diff.hunks) = (FileChange::Renamed, old_path, Vec::new());
        (diff.added, diff.lines_left_out) = (0, 0);
    }
    files.into_iter().zip(is_moved).filter(|(_, moved)| !moved).map(|(file, _)| file.diff).collect()
}

/// Our patches name the same path on both sides, and quote it with octal escapes alone.
fn path_in(header: &str) -> String {
    let both = header.strip_prefix(HEADER).unwrap_or(header);
    let first = both.get(..both.len() / 2).unwrap_or(both);
    let Some(quoted) = first.strip_prefix("\"a/").and_then(|it| it.strip_suffix('"')) else {
        return first.strip_prefix("a/").unwrap_or(first).to_owned();
    };
    let mut parts = quoted.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(digits, 8).into_iter().chain(rest.bytes()));
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use lanework_runtime::{File, FileKind};

    use super::*;

    fn diff(changes: &[(&str, Option<&str>, Option<&str>)]) -> Diff {
        let file = |text: &str| File { bytes: text.into(), kind: FileKind::Plain };
        let patch = |&(path, before, after): &(&str, Option<&str>, Option<&str>)| {
            let (path, before, after) = (path.into(), before.map(file), after.map(file));
            Patch::of(lanework_runtime::FileChange { path, before, after }).text
        };
        Diff::parse(&changes.iter().map(patch).collect::<String>())
    }

    #[test]
    fn lines_that_look_like_headers_and_odd_paths_are_read_rightly() {
        let path = "a b/\"é\"\n.txt";
        let diff = diff(&[(path, Some("same\n-- a/x\n"), Some("same\ndiff --git a/y b/y\n@@"))]);
        let [file] = &diff.files.items[..] else { panic!("{diff:?}") };
        assert_eq!((&*file.path, file.added, file.removed), (path, 2, 1));
        let lines = file.hunks[0].lines.iter().map(|line| (line.old, line.new, &*line.text));
        assert_eq!(
            Vec::from_iter(lines),
            [
                (Some(1), Some(1), "same"),
                (Some(2), None, "-- a/x"),
                (None, Some(2), "diff --git a/y b/y"),
                (None, Some(3), "@@")
            ]
        );
    }

    #[test]
    fn a_long_file_is_cut_and_a_moved_one_is_renamed() {
        let long = "line\n".repeat(MAX_LINES_A_FILE + 5);
        let diff = diff(&[
            ("lock", None, Some(&long)),
            ("new", None, Some("x\n")),
            ("old", Some("x\n"), None),
        ]);
        let [lock, moved] = &diff.files.items[..] else { panic!("{diff:?}") };
        assert_eq!((lock.lines_left_out, diff.added, diff.removed), (5, MAX_LINES_A_FILE + 5, 0));
        assert_eq!((moved.change, moved.old_path.as_deref()), (FileChange::Renamed, Some("old")));
    }
}
