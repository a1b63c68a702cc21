//! From the text after `exec:` to a program and its arguments.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use lanework_process::find_program;

use crate::NotReady;
use crate::environment::{self, Env};

const SHELL: &str = "/bin/sh";
/// Words that only a shell can run.
const SHELL_WORDS: [&str; 20] = [
    "!", ".", ":", "{", "case", "cd", "command", "eval", "exec", "exit", "export", "for", "if",
    "read", "set", "trap", "ulimit", "umask", "until", "while",
];

#[derive(Debug, PartialEq, Eq)]
pub struct Invocation {
    pub program: OsString,
    pub args: Vec<OsString>,
    /// The program that the user named, unless only a shell can tell.
    named: Option<OsString>,
}

impl Invocation {
    /// A relative path to the program is taken from `cwd`, since the agent runs elsewhere.
    pub fn parse(command: &str, cwd: &Path) -> Result<Invocation, NotReady> {
        let command = command.trim();
        let mut words = shlex::split(command).unwrap_or_default().into_iter();
        let Some(first) = words.next() else {
            return Err(NotReady::new(
                format!("`exec:{command}` is empty or has an unclosed quote"),
                "write the command as you would in a shell",
            ));
        };
        let is_plain = !SHELL_WORDS.contains(&&*first)
            && !first.contains('=')
            && !first.starts_with('~')
            && !first.contains(is_shell_syntax);
        let is_path = first.contains('/');
        let program = if is_path { cwd.join(&first).into() } else { OsString::from(&first) };
        let is_assignment = first.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        if !(has_shell_syntax(command) || is_assignment || SHELL_WORDS.contains(&&*first)) {
            let args = words.map(OsString::from).collect();
            return Ok(Invocation { named: Some(program.clone()), program, args });
        }
        // The program's full path goes in as `$0`, so that it needs no quoting.
        let rest = [first.clone(), format!("'{first}'"), format!("\"{first}\"")]
            .into_iter()
            .find_map(|written| command.strip_prefix(&written))
            .filter(|_| is_plain && is_path);
        let args = match rest {
            Some(rest) => vec!["-c".into(), format!("\"$0\"{rest}").into(), program.clone()],
            None => vec!["-c".into(), command.into()],
        };
        Ok(Invocation { program: SHELL.into(), args, named: is_plain.then_some(program) })
    }

    pub fn check(&self, env: &Env) -> Result<(), NotReady> {
        let program = self.named.as_deref().unwrap_or(OsStr::new(SHELL));
        if find_program(program, environment::value(env, "PATH")).is_some() {
            return Ok(());
        }
        let (path, shown) = (Path::new(program), program.display());
        Err(if !path.is_absolute() {
            let fix = format!("install it, or give its path, as in `exec:./{shown}`");
            NotReady::new(format!("the agent `{shown}` is not on PATH"), fix)
        } else if path.is_file() {
            let fix = format!("run `chmod +x {shown}`");
            NotReady::new(format!("the agent {shown} is not executable"), fix)
        } else {
            NotReady::new(
                format!("there is no program at {shown}"),
                "correct the path after `exec:`",
            )
        })
    }
}

fn is_shell_syntax(c: char) -> bool {
    "|&;<>()$`*?[\n".contains(c)
}

/// Whether a shell would do more with `command` than split it into words.
fn has_shell_syntax(command: &str) -> bool {
    let mut quote = None;
    let mut previous = ' ';
    let mut chars = command.chars();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => _ = chars.next(),
            (None, '\'' | '"') => quote = Some(c),
            (_, '$' | '`') => return true,
            (None, '~') if previous == ' ' => return true,
            (None, _) if is_shell_syntax(c) => return true,
            _ => {}
        }
        previous = c;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_is_used_only_for_shell_syntax() {
        for (command, expected) in [
            ("agent --x=1 'a | $b' \"c;\" d\\&", &["agent", "--x=1", "a | $b", "c;", "d&"][..]),
            ("'bin/my agent' x", &["/my dir/bin/my agent", "x"]),
            ("agent \"$X\"", &[SHELL, "-c", "agent \"$X\""]),
            ("X=1 agent", &[SHELL, "-c", "X=1 agent"]),
            ("~/agent", &[SHELL, "-c", "~/agent"]),
            ("exit 3", &[SHELL, "-c", "exit 3"]),
            ("bin/a | tee x", &[SHELL, "-c", "\"$0\" | tee x", "/my dir/bin/a"]),
        ] {
            let parsed = Invocation::parse(command, Path::new("/my dir")).unwrap();
            assert_eq!([vec![parsed.program], parsed.args].concat(), expected, "{command}");
        }
        assert!(Invocation::parse("agent 'x", Path::new("/")).is_err());
    }
}
