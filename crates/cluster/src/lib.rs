//! Lanework's lanes on many machines. Temporal holds the queues, the leases and the retries.
//!
//! Each order is one standalone activity. There is no Temporal workflow, since the run's own journal
//! is its history. An order is offered first on the queue of the worker that it prefers, where it is
//! tried once, and then on the shared queue, where Temporal retries it until some worker finishes it.
//!
//! Heartbeats are sent directly, and not through the SDK's worker, which would throttle them.

mod attempt;
mod coordinator;
mod lanes;
mod roll;
mod server;
mod wire;
mod worker;

pub use coordinator::connect;
pub use tokio_util::sync::CancellationToken;
pub use worker::Worker;
