//! The real engine makes the records, from scripted outcomes.

mod events;
mod files;
mod recovery;
mod sim;
