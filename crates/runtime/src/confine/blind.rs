//! Keeps a reviewer from the conversations that the agents' own programs store.

use std::path::Path;

use lanework_engine::{Node, State};
use lanework_process::{Access, Sandbox};
use lanework_workflow::Crew;

use super::guards::may_be;
use super::places::Places;
use crate::{Error, files};

/// Where each harness keeps the conversations that it can resume.
const STORES: [(&str, &str); 3] = [
    ("claude", "$CLAUDE_CONFIG_DIR/projects"),
    ("codex", "$CODEX_HOME/sessions"),
    ("gemini", "$GEMINI_CLI_HOME/.gemini/tmp"),
];
/// What else holds parts of them.
#[rustfmt::skip]
const TRACES: [&str; 9] = [
    "$CLAUDE_CONFIG_DIR/debug", "$CLAUDE_CONFIG_DIR/file-history", "$CLAUDE_CONFIG_DIR/plans",
    "$CLAUDE_CONFIG_DIR/tasks", "$CLAUDE_CONFIG_DIR/todos",
    "$CODEX_HOME/archived_sessions", "$CODEX_HOME/log", "$CODEX_HOME/memories",
    "$GEMINI_CLI_HOME/.gemini/history",
];
/// Codex's databases repeat its conversations, and it cannot run without some.
const CODEX_DATABASES: &str = "CODEX_SQLITE_HOME";

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Blindness {
    None,
    /// It sees no run's records. Another step goes on with its conversation, so that is stored with
    /// the others.
    ToRuns,
    Full,
}

impl Blindness {
    pub(crate) fn of(state: &State, node: &Node) -> Blindness {
        if let Some(crew) = state.crew(node) {
            let reviews = matches!(crew, Crew::Reviewer | Crew::Security);
            return if reviews { Blindness::Full } else { Blindness::None };
        }
        let workflow = state.workflow();
        let Some((step, agent)) = state.step(node).and_then(|it| Some((it, it.agent()?))) else {
            return Blindness::None;
        };
        let reviews = agent.extras.access == lanework_workflow::Access::Read
            || agent.extras.role.as_deref() == Some(Crew::Reviewer.name());
        let is_continued = || {
            workflow.agent_steps().any(|(_, other)| {
                other.continues || other.extras.continues.as_ref() == Some(&step.id)
            })
        };
        match () {
            _ if !reviews || agent.continues || agent.extras.continues.is_some() => Blindness::None,
            _ if is_continued() => Blindness::ToRuns,
            _ => Blindness::Full,
        }
    }
}

/// For a program that will never resume a conversation.
pub(super) fn hide_conversations(sandbox: &mut Sandbox, places: &Places) {
    hide_traces(sandbox, places, true);
    for store in places.all(&STORES.map(|(_, store)| store)) {
        sandbox.rule(store, Access::Hidden);
    }
    if let Some(scratch) = places.all(&["$CODEX_HOME/sessions"]).pop().filter(|it| it.is_dir()) {
        sandbox.variable(CODEX_DATABASES, Some(scratch.into()));
    }
}

fn hide_traces(sandbox: &mut Sandbox, places: &Places, may_be_codex: bool) {
    places.all(&TRACES).into_iter().for_each(|path| sandbox.rule(path, Access::Hidden));
    for home in places.all(&["$CODEX_HOME"]) {
        if may_be_codex {
            // It renews its login by renaming a file there, so the folder must stay as it is.
            let files = std::fs::read_dir(home).into_iter().flatten().flatten().map(|it| it.path());
            let databases = files.filter(|file| file.extension().is_some_and(|it| it == "sqlite"));
            databases.for_each(|database| sandbox.rule(database, Access::Hidden));
        } else {
            sandbox.rule(home, Access::Without(".sqlite"));
        }
    }
}

/// Gives an agent stores of its own, under `own`, in which a later call finds its conversation.
pub(super) fn divert_conversations(
    sandbox: &mut Sandbox,
    places: &Places,
    harness: &str,
    own: &Path,
    is_resumed: bool,
) -> Result<(), Error> {
    hide_traces(sandbox, places, may_be(harness, "codex"));
    let databases = own.join("databases");
    files::create_dir(&databases)?;
    sandbox.rule(&databases, Access::Writable);
    sandbox.variable(CODEX_DATABASES, Some(databases.into()));
    for (agent, pattern) in STORES {
        let (Some(store), private) = (places.all(&[pattern]).pop(), own.join(agent)) else {
            continue;
        };
        // A conversation that began in the common store can be resumed only there.
        if is_resumed && !private.exists() {
            continue;
        }
        // The Gemini harness gives each call a store of its own.
        if agent == harness && agent != "gemini" {
            // It would make this itself, and then share it with builders that start later.
            let _ = files::create_dir(&store);
        }
        if store.is_dir() {
            files::create_dir(&private)?;
            sandbox.rule(store, Access::Diverted(private));
        }
    }
    Ok(())
}
