//! Opening a session: the earlier one if the agent can go on with it, and else a new one.

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as AGENT, AgentCapabilities, EnvVariable, ForkSessionRequest,
    Implementation, InitializeRequest, InitializeResponse, LoadSessionRequest, McpServer,
    McpServerStdio, NewSessionRequest, ResumeSessionRequest, SessionId,
};
use lanework_agents::environment::{self, Env};
use lanework_agents::{Call, Continue, Ending};
use lanework_process::find_program;
use lanework_types::{Failure, FailureKind};
use serde::Deserialize;
use serde_json::Value;

use crate::client::Client;
use crate::wire::broken;
use crate::{settings, verdict};

pub struct Session {
    pub id: SessionId,
    /// The agent itself holds the earlier conversation.
    pub remembers: bool,
}

pub async fn open(client: &mut Client<'_>, env: &Env) -> Result<Session, Ending> {
    let can = initialize(client).await?;
    let servers = mcp_servers(client.call, env);
    let (session, offer) = match reopen(client, &can, servers.clone()).await? {
        Some(reopened) => reopened,
        None => {
            let request = NewSessionRequest::new(&client.call.workspace).mcp_servers(servers);
            let offer = client.require(AGENT.session_new, request).await?;
            let id = id_in(&offer)
                .ok_or_else(|| broken("the agent opened a session without an id".into()))?;
            (Session { id, remembers: false }, offer)
        }
    };
    settings::apply(client, &session.id, offer).await?;
    Ok(session)
}

/// We offer no file system and no terminal, so the agent's tools stay in its own process tree.
async fn initialize(client: &mut Client<'_>) -> Result<AgentCapabilities, Ending> {
    let us = Implementation::new("lanework", env!("CARGO_PKG_VERSION"));
    let request = InitializeRequest::new(ProtocolVersion::V1).client_info(us);
    let answer = client.require(AGENT.initialize, request).await?;
    let problem = match InitializeResponse::deserialize(&answer) {
        Ok(agent) if agent.protocol_version == ProtocolVersion::V1 => {
            return Ok(agent.agent_capabilities);
        }
        Ok(agent) => format!("it speaks version {}", agent.protocol_version),
        Err(_) => "its answer to `initialize` names no version".into(),
    };
    let message = format!("the agent must speak version 1 of ACP, but {problem}");
    Err(Failure::fatal(FailureKind::Protocol, message).into())
}

/// A fork never loads the original, since the next prompt would then be added to it.
async fn reopen(
    client: &mut Client<'_>,
    can: &AgentCapabilities,
    servers: Vec<McpServer>,
) -> Result<Option<(Session, Value)>, Ending> {
    let (conversation, cwd) = (&client.call.conversation, &client.call.workspace);
    let Some(earlier) = conversation.earlier() else { return Ok(None) };
    let id = SessionId::new(&*earlier.id);
    let is_fork = matches!(conversation, Continue::Fork(_));
    let mut must_retell = false;
    let answer = if is_fork && can.session_capabilities.fork.is_some() {
        let request = ForkSessionRequest::new(id.clone(), cwd).mcp_servers(servers);
        client.ask(AGENT.session_fork, request).await?
    } else if !is_fork && can.session_capabilities.resume.is_some() {
        let request = ResumeSessionRequest::new(id.clone(), cwd).mcp_servers(servers);
        client.ask(AGENT.session_resume, request).await?
    } else if !is_fork && can.load_session {
        must_retell = true;
        let request = LoadSessionRequest::new(id.clone(), cwd).mcp_servers(servers);
        client.ask(AGENT.session_load, request).await?
    } else {
        return Ok(None);
    };
    let problem = match answer {
        Err(error) => verdict::of_error(&error, false).message,
        Ok(_) if must_retell && !client.has_retold => "it came back empty".into(),
        Ok(offer) => {
            match if is_fork { id_in(&offer).filter(|new| *new != id) } else { Some(id) } {
                Some(id) => return Ok(Some((Session { id, remembers: true }, offer))),
                None => "the fork has no id of its own".into(),
            }
        }
    };
    client.notice(&format!("the agent cannot reopen its session ({problem}), so it is reminded"));
    Ok(None)
}

fn id_in(answer: &Value) -> Option<SessionId> {
    answer["sessionId"].as_str().map(SessionId::new)
}

/// The protocol asks for each server's absolute path.
fn mcp_servers(call: &Call, env: &Env) -> Vec<McpServer> {
    let server = |(name, server): (&String, &lanework_types::McpServer)| {
        let path = server.env.get("PATH").map(AsRef::as_ref).or(environment::value(env, "PATH"));
        let found = match server.command.contains('/') {
            true => Some(server.command.clone().into()),
            false => find_program(server.command.as_ref(), path),
        };
        let program = found.map_or(server.command.clone().into(), |file| call.workspace.join(file));
        let variables = server.env.iter().map(|(name, value)| EnvVariable::new(name, value));
        let stdio = McpServerStdio::new(name, program).args(server.args.clone());
        McpServer::Stdio(stdio.env(variables.collect()))
    };
    call.mcp.iter().map(server).collect()
}
