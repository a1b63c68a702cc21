//! The engine against a simulated world: hand-written cases, and seeded ones with faults.

mod budgets;
mod build;
mod checks;
mod generate;
mod native;
mod posting;
mod recovery;
mod seeded;
mod steps;
mod tasks;
mod world;
