//! Lanework's journal and dispatcher.
