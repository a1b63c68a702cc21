//! The store, checked against the real `git`.

mod applying;
mod around;
mod checkpoints;
mod copies;
mod faults;
mod ignored;
mod merges;
mod project;
mod random;
mod restores;
mod world;
