//! Drives coding agents for Lanework.
