//! Loads and checks Lanework workflows.
//!
//! [`load`] gives one checked [`Workflow`], or every problem with its place and its fix. Files
//! become a tree with spans (`document`), which a front end (`hank` or `native`) reads with the
//! shared readers for step fields (`fields`, `sentinel`) under the configuration layers (`config`).

mod config;
mod diagnostics;
mod document;
mod fields;
mod files;
mod frontmatter;
pub mod glob;
mod hank;
pub mod limits;
mod load;
mod model;
mod native;
mod options;
pub mod prompt;
mod report;
pub mod schema;
mod sentinel;
pub mod template;
mod wording;

pub use config::{
    Guard, SandboxSettings, hank_settings, hankweave_keys, is_web_address, sandbox_settings,
};
pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use load::{as_written, load, locate};
pub use model::*;
pub use native::{TASK_FIELDS, review_schema, workflow_schema};
pub use options::{Environment, Loaded, Overrides, Requirements, Settings, TaskFlags, overlay};

/// The folder of the workspace through which agents see the run's data.
pub const DATA_FOLDER: &str = "read_only_data_source";
