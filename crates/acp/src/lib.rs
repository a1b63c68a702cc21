//! Drives any Agent Client Protocol agent for Lanework.
