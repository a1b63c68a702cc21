//! `mcp`.

use lanework_agents::environment::is_of_outer_session;
use lanework_runtime::{Error, Surroundings};

use crate::Exit;

pub async fn mcp(around: &Surroundings) -> Result<Exit, Error> {
    let mut around = around.clone();
    // A run outlives the client, so not even its commands are told of the client's session.
    around.env.retain(|name, _| !is_of_outer_session(&name.to_string_lossy()));
    lanework_mcp::serve(around).await.map(|()| Exit::Done)
}
