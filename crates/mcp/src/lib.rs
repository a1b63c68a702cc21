//! Runs as the tools of a Model Context Protocol server.
//!
//! The server owns no run. It starts each in a process of its own, and knows it by its journal.

mod fit;
mod logs;
mod schema;
mod server;
mod start;
mod status;
mod steer;

use lanework_runtime::{Error, Surroundings};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

/// Serves one client on standard input and output, until it closes standard input.
pub async fn serve(around: Surroundings) -> Result<(), Error> {
    let broken = |cause: &dyn std::error::Error| {
        Error::refused(
            format!("the MCP connection failed: {cause}"),
            "have an MCP client start `lanework mcp`; it is not for typing into",
        )
    };
    match server::Server::new(around).serve(rmcp::transport::stdio()).await {
        Ok(service) => service.waiting().await.map(drop).map_err(|cause| broken(&cause)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(cause) => Err(broken(&cause)),
    }
}
