use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use lanework_types::text::one_line;
use serde::{Deserialize, Serialize};

use crate::NotReady;

/// Which agent runs a workflow's steps. Stored in journals.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    Claude,
    Codex,
    Gemini,
    Api,
    Acp(String),
    Exec(String),
    Rehearse(PathBuf),
    /// What the agents of the execution in this folder did.
    Replay(PathBuf),
}

const AVAILABLE: &str = "use `claude`, `codex`, `gemini`, `api`, `acp:COMMAND` or `exec:COMMAND`";

/// Reads the value of `--agent`.
impl FromStr for Choice {
    type Err = NotReady;

    fn from_str(written: &str) -> Result<Choice, NotReady> {
        let (kind, command) = match written.split_once(':') {
            Some((kind, command)) => (kind, Some(command.trim())),
            None => (written, None),
        };
        match (kind, command) {
            ("claude", None) => Ok(Choice::Claude),
            ("codex", None) => Ok(Choice::Codex),
            ("gemini", None) => Ok(Choice::Gemini),
            ("api", None) => Ok(Choice::Api),
            ("exec" | "acp", None | Some("")) => Err(NotReady::new(
                format!("the `{kind}` agent has no command"),
                format!("name one, as in `--agent {kind}:./my-agent`"),
            )),
            ("exec", Some(command)) => Ok(Choice::Exec(command.to_owned())),
            ("acp", Some(command)) => Ok(Choice::Acp(command.to_owned())),
            _ => {
                let kind = one_line(kind, 40).to_lowercase();
                let is_near = |name| kind.contains(name) || strsim::osa_distance(&kind, name) <= 2;
                let fix = match command {
                    _ if let Some(name) =
                        ["claude", "codex", "gemini"].into_iter().find(|it| is_near(it)) =>
                    {
                        format!("did you mean `{name}`?")
                    }
                    Some(command) if is_near("exec") => {
                        format!("did you mean `exec:{}`?", one_line(command, 200))
                    }
                    _ => AVAILABLE.to_owned(),
                };
                Err(NotReady::new(format!("unknown agent `{}`", one_line(written, 200)), fix))
            }
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Choice::Claude => f.write_str("claude"),
            Choice::Codex => f.write_str("codex"),
            Choice::Gemini => f.write_str("gemini"),
            Choice::Api => f.write_str("api"),
            Choice::Acp(command) => write!(f, "acp:{command}"),
            Choice::Exec(command) => write!(f, "exec:{command}"),
            Choice::Rehearse(script) => write!(f, "rehearsal of {}", script.display()),
            Choice::Replay(execution) => write!(f, "replay of {}", execution.display()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_reads_back_as_it_was_written() {
        for written in
            ["claude", "codex", "gemini", "api", "acp:gemini --acp", "exec:./agent --url http://x"]
        {
            assert_eq!(written.parse::<Choice>().unwrap().to_string(), written);
        }
    }

    #[test]
    fn anything_else_says_what_to_write() {
        for (written, expected) in [
            ("cluade", "did you mean `claude`?"),
            ("Claude-Code", "did you mean `claude`?"),
            ("exce:./a", "did you mean `exec:./a`?"),
            ("exec: ", "has no command"),
            ("acp:", "the `acp` agent has no command"),
            ("codx", "did you mean `codex`?"),
            ("./my-agent", "exec:COMMAND"),
        ] {
            let error = written.parse::<Choice>().unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
