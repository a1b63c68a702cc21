//! Model names and prices for Lanework.

mod catalog;
mod model;

pub use catalog::{Catalog, Declared, UnknownModel};
pub use model::{Model, Price};
