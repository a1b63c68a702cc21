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
    Exec(String),
    Rehearse(PathBuf),
}

const AVAILABLE: &str = "use `--agent claude`, `--agent exec:COMMAND` or `--rehearse SCRIPT`";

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
            ("exec", None | Some("")) => Err(NotReady::new(
                "the `exec` agent has no command",
                "name one, as in `--agent exec:./my-agent`",
            )),
            ("exec", Some(command)) => Ok(Choice::Exec(command.to_owned())),
            ("codex" | "gemini" | "api" | "acp", _) => {
                Err(NotReady::new(format!("the `{kind}` agent is not in this release"), AVAILABLE))
            }
            _ => {
                let kind = one_line(kind, 40).to_lowercase();
                let is_near = |name| kind.contains(name) || strsim::osa_distance(&kind, name) <= 2;
                let fix = match command {
                    _ if is_near("claude") => "did you mean `claude`?".to_owned(),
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
            Choice::Exec(command) => write!(f, "exec:{command}"),
            Choice::Rehearse(script) => write!(f, "rehearsal of {}", script.display()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_reads_back_as_it_was_written() {
        for written in ["claude", "exec:./agent --url http://x"] {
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
            ("acp:gemini --acp", "`acp` agent is not in this release"),
            ("codex", "`codex` agent is not in this release"),
            ("./my-agent", "exec:COMMAND"),
        ] {
            let error = written.parse::<Choice>().unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}
