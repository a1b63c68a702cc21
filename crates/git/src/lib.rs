//! In-process git snapshots for Lanework.
