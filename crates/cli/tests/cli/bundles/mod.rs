//! Workflows that come from elsewhere: git URLs and packed bundles.

mod packing;
mod remote;
mod running;
