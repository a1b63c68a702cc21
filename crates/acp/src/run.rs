//! One call, from starting the agent to its reply.

use std::path::Path;

use lanework_agents::drive::send;
use lanework_agents::environment::{self, Env};
use lanework_agents::history::{self, History};
use lanework_agents::{Call, Ending, Redactor, Reply, Report, bounds, files, typed};
use lanework_process::Command;
use lanework_types::{Conversation, FailureKind};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::client::{Client, Stage};
use crate::ledger::{Ledger, Record};
use crate::session::{self, Session};
use crate::speech::Speech;
use crate::tools::Tools;
use crate::wire::Wire;
use crate::{Acp, NAME};

/// `Err` means that the agent never started.
pub async fn run(
    acp: &Acp,
    call: &Call,
    reports: &mpsc::Sender<Report>,
    cancel: &CancellationToken,
) -> Result<Reply, Ending> {
    if cancel.is_cancelled() {
        return Err(Ending::Cancelled);
    }
    files::create_dir(&call.dir)?;
    // Nothing tells which variables an unknown agent needs, so it sees them all.
    let mut env = environment::layered(&acp.host, &call.env, |_| true);
    env.insert("PWD".into(), call.workspace.clone().into());
    let redactor = Redactor::of([&acp.host.env, &with_servers(&env, call)]);
    let command = Command {
        args: acp.invocation.args.clone(),
        ..Command::new(&acp.invocation.program, &call.workspace, env.clone())
    };
    let mut client = Client {
        call,
        cancel,
        reports,
        wire: Wire::open(&acp.host.supervisor, command, call, &redactor).await?,
        speech: Speech::new(&redactor),
        tools: Tools::new(call.read_only),
        ledger: Ledger::new(call),
        stage: Stage::Opening,
        session: None,
        has_retold: false,
        last_id: 0,
        unreported: Vec::new(),
    };
    let mut reply = match session::open(&mut client, &env).await {
        Ok(session) => converse(&mut client, session, &redactor).await,
        Err(ending) => Reply::empty(ending),
    };
    // The work is done and paid for, whether or not its last traces can be written.
    if let Err(failure) = client.report().await {
        send(reports, [bounds::notice(&failure.message)]).await;
    }
    match client.wire.close().await {
        Ok(exit) => reply.exit = exit,
        Err(failure) => reply.ending = failure.into(),
    }
    Ok(reply)
}

async fn converse(client: &mut Client<'_>, session: Session, redactor: &Redactor) -> Reply {
    let call = client.call;
    let earlier = call.conversation.earlier();
    let mut reminder = History::default();
    if session.remembers {
        client.ledger.carry(earlier.and_then(record_of).unwrap_or_default());
    } else {
        match History::load(earlier) {
            Ok(history) => reminder = history,
            Err(problem) => client.notice(&problem),
        }
    }
    let conversation = Conversation {
        harness: NAME.into(),
        id: session.id.0.to_string(),
        ..history::conversation(&call.dir)
    };
    // Whoever goes on from here may find that the agent has forgotten, or that this call crashed.
    let prompt = redactor.text(&call.prompt);
    let remember = |client: &mut Client, reply: &str| {
        if let Err(failure) =
            History::load(earlier).unwrap_or_default().save(&call.dir, &prompt, reply)
        {
            client.notice(&format!("a later step may not recall this conversation: {failure}"));
        }
    };
    remember(client, "");
    let pid = Some(client.wire.pid());
    client.unreported.insert(0, Report::Started { conversation: conversation.clone(), pid });

    let ending = client.prompt(session.id, full_prompt(call, &reminder)).await;
    let text = client.speech.last_message();
    remember(client, &text);
    Reply {
        result: call.result_schema.as_ref().and_then(|_| typed::parse(&text)),
        text,
        spend: client.ledger.spend(),
        conversation: Some(conversation),
        context_exceeded: matches!(&ending, Ending::Failed(f) if f.kind == FailureKind::Context),
        ..Reply::empty(ending)
    }
}

/// A conversation's memo names its history file, which lies in the directory of its last call.
fn record_of(conversation: &Conversation) -> Option<Record> {
    Record::read(Path::new(conversation.memo.as_str()?).parent()?)
}

fn full_prompt(call: &Call, reminder: &History) -> String {
    let body = reminder.input(call);
    // Agents take such a prompt for one of their own commands, even after white space.
    let guard = body.trim_start().starts_with(['/', '$']).then(|| "The prompt follows.".into());
    let parts = [guard, Some(body), call.result_schema.as_ref().map(typed::instructions)];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

/// `env` and the variables of every MCP server, which are numbered so that none hides another.
fn with_servers(env: &Env, call: &Call) -> Env {
    let variables = call.mcp.values().flat_map(|server| &server.env).enumerate();
    let numbered = variables.map(|(n, (name, value))| (format!("{n}_{name}").into(), value.into()));
    env.clone().into_iter().chain(numbered).collect()
}
