//! The files of the Loop v3 protocol: LOOP.md, charters and the `codex/` folder.

mod charter;
pub mod codex;
pub mod draft;
mod keys;
pub mod lint;
mod loop_file;
pub(crate) mod markdown;
mod selectors;
mod values;

pub use charter::{Charter, WaveRow};
pub use loop_file::LoopFile;
pub use selectors::Selector;

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($source:literal) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("the pattern is valid"));
        &*PATTERN
    }};
}
pub(crate) use pattern;
