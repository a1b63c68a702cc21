//! Runs programs so that none of their descendants outlives them.
