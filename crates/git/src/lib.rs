//! Checkpoints of a work tree, in a private git repository, made in this process.
//!
//! A [`Store`] is an ordinary bare repository that `git --git-dir` can read. Writing it involves no
//! `git` program, index, configuration, hook, attribute or environment variable, so files are stored
//! byte for byte. Content is synced before it gets its name, and a ref moves only after that, so
//! neither a kill nor a power cut leaves a ref that points at something incomplete.
//!
//! # Which files count
//!
//! Regular files, with their executable bit, and symbolic links, which are never followed. A file
//! counts if the [`Selection`] includes it and no `.gitignore` inside the work tree excludes it.
//! Anything named `.git` is skipped, but the rest of a nested repository counts as plain files.
//!
//! Each checkpoint also records the `.gitignore` files it obeyed, selected or not. A restore obeys
//! those, so later edits to the rules can neither expose an ignored file nor hide a new one.
//!
//! # Private copies
//!
//! Work can also be done in copies of the work tree, and merged back: [`Store::snapshot`],
//! [`Store::fill_copy`], [`Store::seal`], [`Store::merge`], [`Store::apply`]. Snapshots follow the
//! repository that the work tree is in, if any: its outer ignore rules hold, and its tracked files
//! always count. That repository is only read, and without locks.

mod apply;
mod around;
mod caches;
mod capture;
mod commit;
mod conflict;
mod copy;
mod diff;
mod disk;
mod error;
mod fill;
mod git_dir;
mod ignoring;
mod merge;
mod objects;
mod path;
mod place;
mod program;
mod receipt;
mod refs;
mod repository;
mod restore;
mod revision;
mod rules;
mod seal;
mod store;
mod strays;
mod tree;
mod undo;
mod viewer;
mod walk;
mod work_tree;
mod write;

pub use commit::{CommitId, NewCommit};
pub use conflict::{Conflict, is_resolved};
pub use error::Error;
pub use git_dir::put_on_branch;
pub use merge::{Branch, Merged};
pub use place::Place;
pub use program::REDIRECTING_VARIABLES;
pub use seal::{Edits, Sealed};
pub use store::{Restored, Store};
pub use strays::Strays;
pub use undo::{Edit, Undo};
pub use viewer::{File, FileChange, FileKind, Stored, Viewer};
pub use walk::{Selection, list_files};
