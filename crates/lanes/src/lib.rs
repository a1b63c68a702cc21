//! Private checkouts, candidates and landings in a git repository, for Lanework.
//!
//! A [`Repo`] is the user's repository. Its calls block, may come from many threads at once, and are
//! safe to repeat after a kill at any instant.
//!
//! A *lane* is a checkout that borrows the repository's objects and shares nothing else with it.
//! [`Repo::check_out`] fills one, and [`Repo::capture`] turns its files into a commit. Neither obeys
//! the lane's own `.git`, which is the agent's to spoil. [`Repo::transplant`] and [`Repo::commit`]
//! compose commits on the target's tip, and [`Repo::land`] moves the branch and its checkouts there.
//!
//! Ordinary work is done in this process. The `git` program does real merges, filters, line endings,
//! hooks, signing and remotes, under the user's configuration as it was when the `Repo` was opened.

mod attributes;
mod commit;
mod config;
mod convert;
mod diff;
mod disk;
mod error;
mod exchange;
mod history;
mod index;
mod landing;
mod lane;
mod merge;
mod objects;
mod oid;
mod path;
mod patterns;
mod programs;
mod proposal;
mod refs;
mod remote;
mod repo;
mod tree;
mod weakened;

pub use commit::Committed;
pub use diff::{Diff, file_diff};
pub use error::{Error, Result};
pub use exchange::{Contents, Exchange};
pub use landing::{Landing, Obstacle};
pub use lane::{Captured, Kit};
pub use merge::Transplanted;
pub use oid::{Oid, Tip};
pub use programs::{Direct, Invocation, Output, Programs};
pub use remote::Pushed;
pub use repo::Repo;
pub use weakened::weakened_tests;
