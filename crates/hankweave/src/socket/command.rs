//! What clients send.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all_fields = "camelCase")]
pub(super) enum Command {
    #[serde(rename = "handshake")]
    Handshake {
        mode: Mode,
        #[serde(default)]
        send_previous_events: bool,
    },
    #[serde(rename = "ping")]
    Ping,
    #[serde(rename = "ping.broadcast")]
    PingAll,
    #[serde(rename = "history.sync")]
    History,
    #[serde(rename = "checkpoint.list")]
    Checkpoints { run_id: Option<String> },
    #[serde(rename = "server.shutdown")]
    Shutdown { reason: Option<String> },
    #[serde(rename = "server.force_shutdown")]
    ForceShutdown { reason: Option<String> },
    #[serde(rename = "codon.start")]
    Start {
        codon_id: String,
        #[serde(default)]
        skip_pre_commands: bool,
    },
    #[serde(rename = "codon.next")]
    Next,
    #[serde(rename = "codon.redo")]
    Redo,
    #[serde(rename = "codon.skip")]
    Skip,
    #[serde(rename = "codon.forceStop")]
    ForceStop { reason: Option<String> },
    #[serde(rename = "rollback.toCheckpoint")]
    ToCheckpoint {
        checkpoint_sha: String,
        #[serde(default)]
        auto_restart: bool,
    },
    #[serde(rename = "rollback.toCodon")]
    ToCodon {
        codon_id: String,
        checkpoint_type: Target,
        #[serde(default)]
        auto_restart: bool,
    },
    #[serde(rename = "rollback.toLastSuccess")]
    ToLastSuccess {
        #[serde(default)]
        auto_restart: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mode {
    ReadOnly,
    ReadAndWrite,
}

/// Which of a codon's checkpoints.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Target {
    RigSetup,
    Completed,
    Error,
    Skipped,
    Start,
    End,
}

impl Command {
    pub fn parse(text: &str) -> Result<Command, serde_json::Error> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with a type")]
        struct Envelope {
            #[serde(rename = "type")]
            kind: String,
            data: Option<Map<String, Value>>,
        }
        let Envelope { kind, data } = serde_json::from_str(text)?;
        let mut fields = data.unwrap_or_default();
        fields.retain(|_, value| !value.is_null());
        fields.insert("type".into(), kind.into());
        serde_json::from_value(fields.into())
    }

    pub fn needs_write_access(&self) -> bool {
        use Command::{Checkpoints, ForceShutdown, Handshake, History, Ping, Shutdown};
        !matches!(
            self,
            Handshake { .. }
                | Ping
                | History
                | Checkpoints { .. }
                | Shutdown { .. }
                | ForceShutdown { .. }
        )
    }
}
