//! The store, checked against the real `git`.

mod applying;
mod checkpoints;
mod copies;
mod faults;
mod merges;
mod project;
mod random;
mod restores;
mod world;
