//! Models that watch a step's events, for Lanework.
