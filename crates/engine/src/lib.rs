//! Lanework's pure control loop: events, state and decisions.
