//! Sentinels against a host whose model is a list of answers.

mod calls;
mod guards;
mod outputs;
mod triggers;
mod world;
