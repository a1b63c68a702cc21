//! Paths from a workflow to the files beside it, which may not lead out of its folder.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::document::{Field, Value};
use crate::files::ReadError;
use crate::limits::MAX_COPY_ENTRIES;
use crate::wording::quote;

/// The workflow's folder, and the place inside it that paths start from.
#[derive(Clone)]
pub(crate) struct Folder {
    root: PathBuf,
    root_as_given: PathBuf,
    base: PathBuf,
    /// Every path that has been resolved from it.
    pub(crate) named: Rc<RefCell<BTreeSet<PathBuf>>>,
}

/// A path that keeps to the rules. The file may not exist.
pub(crate) struct Ref<'a> {
    pub(crate) field: Field<'a>,
    pub(crate) path: PathBuf,
    /// The path as the user would type it.
    pub(crate) shown: String,
    relative: PathBuf,
}

impl Folder {
    pub(crate) fn new(root: &Path, as_given: &Path) -> Folder {
        Folder {
            root: root.to_owned(),
            root_as_given: as_given.to_owned(),
            base: PathBuf::new(),
            named: Rc::default(),
        }
    }

    /// The same folder, with paths starting beside `file`.
    pub(crate) fn beside(&self, file: &Ref) -> Folder {
        Folder {
            base: file.relative.parent().map(Path::to_owned).unwrap_or_default(),
            ..self.clone()
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.root.join(&self.base).components().collect()
    }

    /// One path or an array of them.
    pub(crate) fn resolve_all<'a>(&self, field: Field<'a>) -> Vec<Ref<'a>> {
        let fields = match field.value() {
            Value::Array(_) => field.items(),
            _ => vec![field],
        };
        fields.into_iter().filter_map(|field| self.resolve(field)).collect()
    }

    pub(crate) fn resolve<'a>(&self, field: Field<'a>) -> Option<Ref<'a>> {
        const MOVE_IN: &str = "put the file in the workflow's folder, and name it from there";
        let written = field.non_empty_text()?;
        let reject = |fault: &str, fix| field.reject(format!("{} {fault}", quote(written)), fix);
        if let Some((fault, fix)) = spelling_fault(written) {
            return reject(fault, fix);
        }
        let mut relative = self.base.clone();
        for name in written.split('/').filter(|name| !matches!(*name, "" | ".")) {
            if name != ".." {
                relative.push(name);
            } else if !relative.pop() {
                return reject("leads out of the workflow's folder", MOVE_IN);
            }
            if self.root.join(&relative).is_symlink() {
                let link = quote(&relative.to_string_lossy());
                return reject(&format!("goes through the symbolic link {link}"), MOVE_IN);
            }
        }
        let shown = self.root_as_given.join(&relative).to_string_lossy().into_owned();
        self.named.borrow_mut().insert(self.root.join(&relative));
        Some(Ref { field, path: self.root.join(&relative), shown, relative })
    }
}

/// Why `path` is not a relative POSIX path, and the fix.
pub(crate) fn spelling_fault(path: &str) -> Option<(&'static str, &'static str)> {
    const MAX_PATH_BYTES: usize = 4096;
    if matches!(path.as_bytes(), [b'/', ..] | [b'a'..=b'z' | b'A'..=b'Z', b':', ..]) {
        Some(("is an absolute path", "write a relative path"))
    } else if path.contains('\\') {
        Some(("holds a backslash", "separate names with `/`"))
    } else if path.contains('\0') {
        Some(("holds a NUL", "remove the `\\u0000`"))
    } else if path.len() > MAX_PATH_BYTES {
        Some(("is too long to be a path", "write the path of a file here, not its content"))
    } else {
        None
    }
}

impl Ref<'_> {
    /// The file called `name` in this folder.
    pub(crate) fn inside(self, name: &str) -> Option<Self> {
        let shown = Path::new(&self.shown).join(name).to_string_lossy().into_owned();
        let path = self.path.join(name);
        if path.is_symlink() {
            let message = format!("{} is a symbolic link", quote(&shown));
            return self.field.reject(message, "replace it with what it points to");
        }
        Some(Ref { path, shown, relative: self.relative.join(name), ..self })
    }

    pub(crate) fn report(&self, what: &str, error: &ReadError) {
        let detail = match error {
            ReadError::NotText(bad) => format!(" at line {}", bad.readable.split('\n').count()),
            _ => String::new(),
        };
        let fix = match (error, self.lookalike()) {
            (ReadError::Missing, Some(name)) => format!(
                "did you mean {}? Letter case and the form of each accent must match",
                quote(&name)
            ),
            _ => error.fix().to_owned(),
        };
        self.field.error(format!("the {what} {} {error}{detail}", quote(&self.shown)), fix);
    }

    fn lookalike(&self) -> Option<String> {
        if self.field.report.is_full() { None } else { crate::files::lookalike(&self.path) }
    }

    /// Why a rig may not copy this, and the fix.
    pub(crate) fn copy_fault(&self) -> Option<(String, &'static str)> {
        if self.relative.as_os_str().is_empty() {
            let fix = "put what the rig needs in a subfolder, and copy that";
            return Some(("a rig cannot copy the workflow's own folder".to_owned(), fix));
        }
        let fault = |path: &Path, fault: &str, fix| {
            let mut shown = PathBuf::from(&self.shown);
            shown.extend(path.strip_prefix(&self.path).unwrap_or(path));
            Some((format!("the copy source {} {fault}", quote(&shown.to_string_lossy())), fix))
        };
        let (mut pending, mut entries) = (vec![self.path.clone()], 0);
        while let Some(path) = pending.pop() {
            let listed = fs::symlink_metadata(&path).and_then(|metadata| {
                if metadata.is_dir() {
                    let before = pending.len();
                    for entry in fs::read_dir(&path)?.take(MAX_COPY_ENTRIES + 1) {
                        pending.push(entry?.path());
                    }
                    pending[before..].sort_unstable_by(|a, b| b.cmp(a));
                    entries += pending.len() - before;
                }
                Ok(metadata.file_type())
            });
            match listed.map_err(ReadError::from) {
                Err(error) => return fault(&path, &error.to_string(), error.fix()),
                Ok(kind) if kind.is_symlink() => {
                    return fault(&path, "is a symbolic link", "replace it with what it points to");
                }
                Ok(kind) if !kind.is_file() && !kind.is_dir() => {
                    return fault(&path, "is a pipe, socket or device", "remove it");
                }
                Ok(_) if entries > MAX_COPY_ENTRIES => {
                    let many = format!("holds more than {MAX_COPY_ENTRIES} entries");
                    return fault(&self.path, &many, ReadError::TooLarge.fix());
                }
                Ok(_) => {}
            }
        }
        None
    }
}
