//! The gate: guessing a project's, and knowing which files define one.

mod definition;
mod guess;

pub use definition::{Restore, files, restore};
pub use guess::likely;
pub(crate) use guess::likely_setup;

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: &[&str] = &["justfile", "Justfile", "JUSTFILE", ".justfile"];
const TASKFILES: &[&str] = &[
    "Taskfile.yml",
    "Taskfile.yaml",
    "taskfile.yml",
    "taskfile.yaml",
    "Taskfile.dist.yml",
    "Taskfile.dist.yaml",
];
const PACKAGE_JSON: &str = "package.json";
