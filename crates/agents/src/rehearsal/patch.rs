//! Unified diffs of one text file, which apply to a file that has changed elsewhere.

use diffy::{DiffOptions, Hunk, Line, Patch};
use lanework_types::text::decode_keeping_endings;

/// How many lines of context may be ignored at each end of a hunk, as in GNU `patch`.
const MAX_FUZZ: usize = 2;

/// The patch from `before` to `after`, unless playing it would give anything else.
pub fn patch_between(path: &str, before: &[u8], after: &[u8]) -> Option<String> {
    let text = |bytes| str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let mut options = DiffOptions::new();
    options.set_original_filename(format!("a/{path}")).set_modified_filename(format!("b/{path}"));
    let diff = options.create_patch(text(before)?, text(after)?).to_string();
    let diff = checked(diff.as_bytes()).ok()?;
    apply(before, &diff).is_ok_and(|patched| patched == after).then_some(diff)
}

pub fn checked(diff: &[u8]) -> Result<String, String> {
    let diff = decode_keeping_endings(diff).map_err(|bad| bad.to_string())?;
    let is_empty = parse(&for_file(b"", &diff))?.hunks().is_empty();
    if is_empty { Err("it has no hunk".into()) } else { Ok(diff) }
}

/// A patch that is in `base` already changes nothing, since a call may be repeated after a crash.
pub fn apply(base: &[u8], diff: &str) -> Result<Vec<u8>, String> {
    let diff = for_file(base, diff);
    let patch = parse(&diff)?;
    let has_other_endings = base.contains(&b'\r') != diff.contains('\r');
    let hint = if has_other_endings { "; only one of the two has CRLF line endings" } else { "" };
    let exact = diffy::apply_bytes(base, &patch);
    // Lines added at the end of a file could be added again and again.
    let grows = patch.hunks().iter().all(|it| it.new_range().len() > it.old_range().len());
    if (exact.is_err() || grows) && diffy::apply_bytes(base, &patch.reverse()).is_ok() {
        // What is left of a removal is only its context, which proves nothing.
        let lines = || patch.hunks().iter().flat_map(Hunk::lines);
        let is_there =
            |line: &[u8]| base.split_inclusive(|&byte| byte == b'\n').any(|it| it == line);
        if lines().any(|line| matches!(line, Line::Insert(_)))
            || !lines().any(|line| matches!(line, Line::Delete(gone) if is_there(gone)))
        {
            return Ok(base.to_vec());
        }
    }
    exact.or_else(|_| {
        patch.hunks().iter().try_fold(base.to_vec(), |file, hunk| {
            let with = |fuzz| {
                diffy::apply_bytes(&file, &Patch::from_bytes(&trimmed(hunk, fuzz)).ok()?).ok()
            };
            (0..=MAX_FUZZ).find_map(with).ok_or_else(|| {
                format!(
                    "its patch does not apply: what the hunk at line {} changes is not in the file{hint}",
                    hunk.old_range().start()
                )
            })
        })
    })
}

/// A patch that was saved with CRLF, even in its own header, takes the line endings of its file.
fn for_file(base: &[u8], diff: &str) -> String {
    let is_resaved = diff.split_once('\n').is_some_and(|(header, _)| header.ends_with('\r'));
    if !is_resaved {
        return diff.to_owned();
    }
    let is_crlf = base.contains(&b'\r');
    let mut in_hunk = false;
    let ended = |line: &str| {
        in_hunk |= line.starts_with("@@");
        let is_content = in_hunk && line.starts_with([' ', '-', '+']);
        format!("{line}{}", if is_content && is_crlf { "\r\n" } else { "\n" })
    };
    diff.lines().map(ended).collect()
}

fn parse(diff: &str) -> Result<Patch<'_, [u8]>, String> {
    Patch::from_bytes(diff.as_bytes()).map_err(|error| error.to_string())
}

/// A patch of `hunk` alone, less `fuzz` lines of context at each end. One line always stays.
fn trimmed(hunk: &Hunk<[u8]>, fuzz: usize) -> Vec<u8> {
    let is_context = |line: &&Line<[u8]>| matches!(line, Line::Context(_));
    let spare = |context: usize| context.saturating_sub(1).min(fuzz);
    let all = hunk.lines();
    let lead = spare(all.iter().take_while(is_context).count());
    let tail = spare(all[lead..].iter().rev().take_while(is_context).count());
    let start = hunk.new_range().start().saturating_add(lead);
    let [old, new] = [hunk.old_range(), hunk.new_range()].map(|range| range.len() - lead - tail);
    let mut diff = format!("@@ -{start},{old} +{start},{new} @@\n").into_bytes();
    for line in &all[lead..all.len() - tail] {
        let (sign, text) = match line {
            Line::Context(text) => (b' ', text),
            Line::Delete(text) => (b'-', text),
            Line::Insert(text) => (b'+', text),
        };
        diff.push(sign);
        diff.extend_from_slice(text);
        if !text.ends_with(b"\n") {
            diff.extend_from_slice(b"\n\\ No newline at end of file\n");
        }
    }
    diff
}

#[cfg(test)]
mod tests {
    use lanework_testkit::{PUNCTUATION, for_each_mutant};

    use super::*;

    /// Each file is written with a character for each line.
    fn played(before: &str, after: &str, base: &str) -> Result<String, String> {
        let lines = |text: &str| text.bytes().flat_map(|line| [line, b'\n']).collect::<Vec<_>>();
        let diff = patch_between("f", &lines(before), &lines(after)).unwrap();
        Ok(String::from_utf8(apply(&lines(base), &diff)?).unwrap().replace('\n', ""))
    }

    #[test]
    fn a_patch_applies_where_other_lines_have_changed() {
        assert_eq!(played("abcdefg", "abcXefg", "123abcdefg").unwrap(), "123abcXefg");
        assert_eq!(played("abcdefg", "abcXefg", "aBcdeFg").unwrap(), "aBcXeFg");
        assert!(played("abcdefg", "abcXefg", "abcYefg").unwrap_err().contains("line 1"));
    }

    #[test]
    fn a_patch_is_not_applied_twice() {
        for (before, after) in [("abc", "abcd"), ("abcd", "abc"), ("abc", "aXc")] {
            assert_eq!(played(before, after, after).unwrap(), after);
        }
        assert_eq!(played("abcd", "abc", "1abc2d").ok(), None);
    }

    #[test]
    fn only_an_exact_patch_is_made() {
        assert!(patch_between("f", b"a\r\nb", b"a\r\nc").is_some());
        assert_eq!(patch_between("f", b"x\nx\nx\nx\n", b"x\nx\nx\nx\nx\n"), None);
        assert_eq!(patch_between("f", b"a\0", b"b\0"), None);
    }

    #[test]
    fn a_patch_applies_however_it_was_saved() {
        let clean = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+é\n";
        let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 = Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes));
        for bytes in [saved.as_bytes(), utf16.as_slice()] {
            let diff = checked(bytes).unwrap();
            assert_eq!(apply(b"a\nb\n", &diff).unwrap(), "a\né\n".as_bytes());
            assert_eq!(apply(b"a\r\nb\r\n", &diff).unwrap(), "a\r\né\r\n".as_bytes());
        }
        assert!(apply(b"a\r\nb\r\n", clean).unwrap_err().contains("CRLF"));
    }

    #[test]
    fn a_mangled_patch_is_refused_or_spares_the_lines_that_it_does_not_name() {
        const BASE: &[u8] = b"first\na\nb\nc\nd\ne\nf\nlast\n";
        const DIFF: &str =
            "--- a/f\n+++ b/f\n@@ -2,3 +2,3 @@\n a\n-b\n+é\n c\n@@ -6,2 +6,3 @@\n e\n+x\n f\n";
        for_each_mutant(1000, PUNCTUATION, |mutator| {
            let Ok(diff) = checked(mutator.text(DIFF).as_bytes()) else { return false };
            let Ok(patched) = apply(BASE, &diff) else { return false };
            let patched = String::from_utf8(patched).unwrap();
            assert!(patched.contains("first\n") && patched.contains("last\n"), "{diff:?}");
            true
        });
    }
}
