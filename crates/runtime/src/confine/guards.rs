//! The user's credentials, sockets and start-up files.

use std::path::PathBuf;

use lanework_workflow::Guard;
use serde_json::Value;

use super::Duty;
use super::places::Places;

/// Paths are patterns, as [`Places::expand`] takes them.
struct Entry {
    guard: Guard,
    hidden: &'static [&'static str],
    read_only: &'static [&'static str],
    variables: &'static [&'static str],
}

#[rustfmt::skip]
const TABLE: [Entry; 12] = [
    Entry {
        guard: Guard::Ssh,
        hidden: &["$HOME/.ssh", "$SSH_AUTH_SOCK", "$HOME/.1password", "$XDG_RUNTIME_DIR/gcr",
            "$XDG_RUNTIME_DIR/openssh_agent", "$XDG_RUNTIME_DIR/ssh-agent.socket"],
        read_only: &[],
        variables: &["SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS"],
    },
    Entry {
        guard: Guard::Gpg,
        hidden: &["$HOME/.gnupg", "$GNUPGHOME", "$XDG_RUNTIME_DIR/gnupg", "$HOME/.password-store"],
        read_only: &[],
        variables: &["GPG_AGENT_INFO"],
    },
    Entry {
        guard: Guard::Gh,
        hidden: &["$XDG_CONFIG_HOME/gh", "$GH_CONFIG_DIR", "$XDG_CONFIG_HOME/hub", "$XDG_CONFIG_HOME/glab-cli"],
        read_only: &[],
        variables: &["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITLAB_TOKEN"],
    },
    Entry {
        guard: Guard::Git,
        hidden: &["$HOME/.git-credentials", "$XDG_CONFIG_HOME/git/credentials", "$HOME/.netrc", "$HOME/.gcm",
            "$HOME/.git-credential-cache", "$XDG_CACHE_HOME/git/credential", "$VSCODE_GIT_IPC_HANDLE"],
        read_only: &["$HOME/.gitconfig", "$XDG_CONFIG_HOME/git", "$GIT_CONFIG_GLOBAL"],
        variables: &["GIT_ASKPASS", "VSCODE_GIT_IPC_HANDLE"],
    },
    Entry {
        guard: Guard::Docker,
        hidden: &["$HOME/.docker", "$DOCKER_CONFIG", "/var/run/docker.sock", "/run/podman", "/run/containerd",
            "$XDG_RUNTIME_DIR/docker.sock", "$XDG_RUNTIME_DIR/podman", "$XDG_RUNTIME_DIR/containers/auth.json"],
        read_only: &[],
        variables: &["DOCKER_HOST", "DOCKER_AUTH_CONFIG", "CONTAINER_HOST"],
    },
    Entry {
        guard: Guard::Aws,
        hidden: &["$HOME/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE"],
        read_only: &[],
        variables: &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK",
            "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    },
    Entry {
        guard: Guard::Gcloud,
        hidden: &["$HOME/.config/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS"],
        read_only: &[],
        variables: &["GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_AUTH_ACCESS_TOKEN"],
    },
    Entry {
        guard: Guard::Azure,
        hidden: &["$HOME/.azure", "$AZURE_CONFIG_DIR", "$AZURE_FEDERATED_TOKEN_FILE"],
        read_only: &[],
        variables: &["AZURE_CLIENT_SECRET", "AZURE_FEDERATED_TOKEN_FILE"],
    },
    Entry {
        guard: Guard::Kube,
        hidden: &["$HOME/.kube", "$KUBECONFIG", "/var/run/secrets/kubernetes.io"],
        read_only: &[],
        variables: &["KUBECONFIG"],
    },
    // The bus that serves the keyring also starts programs, outside the sandbox.
    Entry {
        guard: Guard::Keyring,
        hidden: &["$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/kwalletd", "$XDG_RUNTIME_DIR/keyring",
            "$XDG_RUNTIME_DIR/bus", "$XDG_RUNTIME_DIR/systemd", "/run/dbus", "/run/systemd/private"],
        read_only: &[],
        variables: &["DBUS_SESSION_BUS_ADDRESS"],
    },
    Entry {
        guard: Guard::Tmux,
        hidden: &["$TMUX_TMPDIR/tmux-{uid}", "/run/screen"],
        read_only: &[],
        variables: &["TMUX", "STY"],
    },
    Entry {
        guard: Guard::Startup,
        hidden: &[],
        read_only: &["$HOME/.profile", "$HOME/.bashrc", "$HOME/.bash_profile", "$HOME/.bash_login",
            "$HOME/.bash_logout", "$HOME/.bash_aliases", "$HOME/.bashrc.d", "$HOME/.zshenv", "$ZDOTDIR/.zshenv",
            "$ZDOTDIR/.zprofile", "$ZDOTDIR/.zshrc", "$ZDOTDIR/.zlogin", "$ZDOTDIR/.zlogout", "$HOME/.kshrc",
            "$HOME/.cshrc", "$HOME/.tcshrc", "$HOME/.cargo/env", "$XDG_CONFIG_HOME/fish", "$XDG_CONFIG_HOME/nushell",
            "$XDG_CONFIG_HOME/autostart", "$XDG_CONFIG_HOME/systemd", "$XDG_CONFIG_HOME/environment.d", "/etc"],
        variables: &[],
    },
];

/// It says what the sandbox allows, so no name lifts this.
const OWN_SETTINGS: &str = "$XDG_CONFIG_HOME/lanework";

/// Each agent's harness, and where it keeps its login.
const LOGINS: [(&str, &str); 3] = [
    ("claude", "$CLAUDE_CONFIG_DIR/.credentials.json"),
    ("codex", "$CODEX_HOME/auth.json"),
    ("gemini", "$GEMINI_CLI_HOME/.gemini/oauth_creds.json"),
];

/// The variables by which an agent is set to use a cloud's models.
const CLOUD_SWITCHES: [(&str, &str, Guard); 4] = [
    ("claude", "CLAUDE_CODE_USE_BEDROCK", Guard::Aws),
    ("claude", "CLAUDE_CODE_USE_VERTEX", Guard::Gcloud),
    ("claude", "CLAUDE_CODE_USE_FOUNDRY", Guard::Azure),
    ("gemini", "GOOGLE_GENAI_USE_VERTEXAI", Guard::Gcloud),
];

/// What a program must keep in order to reach its model.
#[derive(Default)]
pub(super) struct Needs {
    logins: Vec<&'static str>,
    clouds: Vec<Guard>,
}

impl Needs {
    pub(super) fn of_agent(harness: &str, provider: &str, places: &Places) -> Needs {
        let may_be = |agent: &&str| may_be(harness, agent);
        let claude = settings(places, "$CLAUDE_CONFIG_DIR/settings.json");
        let is_on = |name: &str| {
            let value = places.var(name).and_then(|it| it.to_str()).map(Value::from);
            let value = value.unwrap_or_else(|| claude["env"][name].clone());
            ["1", "true", "yes", "on"].contains(&value.to_string().to_lowercase().trim_matches('"'))
        };
        let switched =
            CLOUD_SWITCHES.iter().filter(|(agent, name, _)| may_be(agent) && is_on(name));
        let mut clouds: Vec<Guard> = switched.map(|(_, _, cloud)| *cloud).collect();
        clouds.extend((provider == "amazon-bedrock").then_some(Guard::Aws));
        if may_be(&"gemini") {
            let gemini = settings(places, "$GEMINI_CLI_HOME/.gemini/settings.json");
            let on_vertex = gemini["security"]["auth"]["selectedType"] == "vertex-ai";
            clouds.extend(on_vertex.then_some(Guard::Gcloud));
        }
        Needs { logins: LOGINS.iter().map(|(agent, _)| *agent).filter(may_be).collect(), clouds }
    }

    /// A command that the user wrote may call an agent. A builder's code has no need to.
    pub(super) fn of_command(duty: Duty) -> Needs {
        let logins = LOGINS.iter().map(|(agent, _)| *agent).filter(|_| duty != Duty::Trial);
        Needs { logins: logins.collect(), clouds: Vec::new() }
    }
}

/// The user's own program may be any agent, or wrap one.
pub(super) fn may_be(harness: &str, agent: &str) -> bool {
    harness == agent || matches!(harness, "exec" | "acp")
}

fn settings(places: &Places, pattern: &str) -> Value {
    let read = |file: &PathBuf| serde_json::from_slice(&std::fs::read(file).ok()?).ok();
    places.expand(pattern).iter().filter(|file| file.is_file()).find_map(read).unwrap_or_default()
}

#[derive(Default)]
pub(super) struct Guards {
    pub(super) hidden: Vec<PathBuf>,
    pub(super) read_only: Vec<PathBuf>,
    pub(super) variables: Vec<&'static str>,
}

pub(super) fn in_force(places: &Places, lifted: &[Guard], needs: &Needs) -> Guards {
    let mut guards = Guards { read_only: places.all(&[OWN_SETTINGS]), ..Guards::default() };
    for entry in &TABLE {
        if !lifted.contains(&entry.guard) && !needs.clouds.contains(&entry.guard) {
            guards.hidden.extend(places.all(entry.hidden));
            guards.read_only.extend(places.all(entry.read_only));
            guards.variables.extend(entry.variables);
        }
    }
    for (agent, login) in LOGINS {
        if !lifted.contains(&Guard::Logins) && !needs.logins.contains(&agent) {
            guards.hidden.extend(places.all(&[login]));
        }
    }
    guards
}
