//! The words that Lanework's crates share: money, usage, failures and agent activity.
//!
//! Every serialized type here is stored in journals, so its JSON form only ever gains optional
//! fields and new variants.

mod activity;
mod failure;
pub mod lookalike;
mod mcp;
mod money;
mod sentinel;
mod spend;
pub mod text;

pub use activity::{Activity, Conversation, FileChange, SentPrompt, Stream};
pub use failure::{Exit, Failure, FailureKind};
pub use mcp::McpServer;
pub use money::Usd;
pub use sentinel::{SentinelFault, SentinelNews, Unloading};
pub use spend::{Spend, Tokens};
