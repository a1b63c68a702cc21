//! Model names and prices for Lanework.
//!
//! The table is embedded, so resolving a name never touches the network or the disk.

mod catalog;
mod family;
mod model;
mod spelling;
mod suggest;
mod table;

pub use catalog::{Catalog, Declared, UnknownModel};
pub use model::{Model, Price, Tier};
