//! Which paths may be written into a folder, and which may go in a bundle.

use std::collections::HashMap;

use lanework_types::text::one_line;

const MAX_PATH_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;

pub(crate) fn quote(path: &str) -> String {
    format!("`{}`", one_line(path, 200))
}

/// Why `path` might be written somewhere other than inside a folder, or be taken for a repository.
pub(crate) fn escape(path: &str) -> Option<&'static str> {
    path.split('/').find_map(|name| match name {
        "" | "." | ".." => Some("is not a plain relative path"),
        _ if name.eq_ignore_ascii_case(".git") => Some("names `.git`"),
        _ => None,
    })
}

/// Why `path` would not mean the same on every system.
pub(crate) fn unportable(path: &str) -> Option<&'static str> {
    if path.len() > MAX_PATH_BYTES {
        return Some("is too long");
    }
    if matches!(path.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic()) {
        return Some("starts with a drive letter");
    }
    let fault = |name: &str| {
        let faults = [
            (name.len() > MAX_NAME_BYTES, "is too long"),
            (name.contains('\\'), "holds a backslash"),
            (name.contains(char::is_control), "holds a control character"),
            (name.ends_with(['.', ' ']), "has a name that ends in a dot or a space"),
            (is_device(name), "has a name that Windows keeps for a device"),
        ];
        faults.into_iter().find_map(|(holds, why)| holds.then_some(why))
    };
    escape(path).or_else(|| path.split('/').find_map(fault))
}

fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
    let number = stem.strip_prefix("com").or_else(|| stem.strip_prefix("lpt"));
    matches!(&*stem, "con" | "prn" | "aux" | "nul")
        || number.is_some_and(|number| matches!(number.as_bytes(), [b'1'..=b'9']))
}

/// The files of one bundle, none of which can be mistaken for another.
#[derive(Default)]
pub(crate) struct Names {
    /// Each file and folder by its path in lower case: its spelling, and whether it is a file.
    taken: HashMap<String, (String, bool)>,
}

impl Names {
    /// An `Err` is a sentence about `path`.
    pub(crate) fn add(&mut self, path: &str) -> Result<(), String> {
        let refuse = |why: &str| Err(format!("{} {why}", quote(path)));
        if let Some(why) = unportable(path) {
            return refuse(why);
        }
        let folders = path.match_indices('/').map(|(end, _)| (&path[..end], false));
        for (part, is_file) in folders.chain([(path, true)]) {
            match self.taken.insert(part.to_lowercase(), (part.to_owned(), is_file)) {
                Some((other, _)) if other != part => {
                    return refuse(&format!("differs only in case from {}", quote(&other)));
                }
                Some((_, true)) if is_file => return refuse("is there twice"),
                Some((_, was_file)) if was_file != is_file => {
                    return refuse(&format!("needs {} to be a file and a folder", quote(part)));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_portable_names_pass() {
        for good in ["a", ".gitignore", "prompts/é x.md", "console.md", "com10", "a..b", "ab:c"] {
            assert_eq!(unportable(good), None, "{good}");
        }
        let long = "x".repeat(256);
        for bad in [
            "",
            "/a",
            "a/",
            "a//b",
            "./a",
            "a/../b",
            "..",
            "c:/a",
            "a\\b",
            "a\nb",
            "a.",
            "a /b",
            "NUL",
            "a/Com1.txt",
            "aux.tar.gz",
            "a/.GIT/config",
            &long,
        ] {
            assert!(unportable(bad).is_some(), "{bad:?}");
        }
    }

    #[test]
    fn no_two_names_can_be_confused() {
        for (first, second, why) in [
            ("a", "a", "twice"),
            ("a", "A", "only in case"),
            ("d/a", "D/b", "only in case"),
            ("a", "a/b", "a file and a folder"),
            ("a/b", "a", "a file and a folder"),
        ] {
            let mut names = Names::default();
            names.add(first).unwrap();
            names.add("other/file").unwrap();
            assert!(names.add(second).unwrap_err().contains(why), "{first} {second}");
        }
    }
}
