//! An agent for Lanework that calls model APIs directly.
