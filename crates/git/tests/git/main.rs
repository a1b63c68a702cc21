//! The store, checked against the real `git`.

mod checkpoints;
mod faults;
mod random;
mod restores;
mod world;
