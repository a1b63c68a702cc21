//! Loads and checks Lanework workflows.
#![allow(dead_code)]

mod diagnostics;
mod files;
mod frontmatter;
pub mod glob;
mod limits;
mod model;
mod options;
pub mod prompt;
mod wording;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use model::*;
pub use options::{Environment, Loaded, Overrides, Requirements, Settings, overlay};

/// The folder of the workspace through which agents see the run's data.
pub const DATA_FOLDER: &str = "read_only_data_source";

/// Refuses every file until the hank reader is in place.
pub fn load(
    _file: &std::path::Path,
    _overrides: &Overrides,
    _env: &Environment,
    _requirements: Requirements,
) -> Result<Loaded, Diagnostics> {
    Err(Diagnostics::default())
}
