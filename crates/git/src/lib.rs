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

mod capture;
mod commit;
mod disk;
mod error;
mod objects;
mod path;
mod refs;
mod restore;
mod rules;
mod store;
mod tree;
mod walk;
mod work_tree;

pub use commit::{CommitId, NewCommit};
pub use error::Error;
pub use store::{Restored, Store};
pub use walk::{Selection, list_files};
