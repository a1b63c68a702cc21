//! The files that say what a gate does, which a candidate could change in order to pass.

use std::collections::HashSet;

use lanework_types::text;
use serde_json::{Map, Value};

use super::{JUSTFILES, MAKEFILES, PACKAGE_JSON, TASKFILES};
use crate::PathSet;

/// Options whose value is the folder that a program works in.
const FOLDER_OPTIONS: [&str; 7] =
    ["-C", "--directory", "--dir", "--prefix", "--cwd", "--working-directory", "--chdir"];

/// Words that make a package manager run the scripts of other packages than the nearest.
const WORKSPACE_WORDS: [&str; 10] = [
    "-r",
    "--recursive",
    "-F",
    "--filter",
    "-w",
    "-ws",
    "--workspace",
    "--workspaces",
    "workspace",
    "workspaces",
];

/// How far to look into commands within commands, as in `sh -c 'make check'`.
const MAX_NESTING: usize = 4;

/// Those of the `changed` paths that `command` names, that define its runner or that match `globs`.
/// A folder that it names does not count, or no task could add a test.
pub fn files(command: &str, globs: &PathSet, changed: &[String]) -> Vec<String> {
    let mut named = Named::default();
    named.read_script(command, "", MAX_NESTING);
    changed.iter().filter(|path| globs.matches(path) || named.includes(path)).cloned().collect()
}

#[derive(Default)]
struct Named {
    paths: HashSet<String>,
    /// Endings of the names of files that a runner may read from anywhere.
    endings: HashSet<&'static str>,
}

impl Named {
    fn includes(&self, path: &str) -> bool {
        self.paths.contains(path) || self.endings.iter().any(|ending| path.ends_with(ending))
    }

    fn read_script(&mut self, script: &str, folder: &str, nesting: usize) {
        let mut folder = folder.to_owned();
        let mut outside_subshells = Vec::new();
        for (command, separator) in commands(script) {
            let unquoted = || command.split_whitespace().map(String::from).collect();
            let words: Vec<String> = shlex::split(command).unwrap_or_else(unquoted);
            let is_keyword =
                |word: &&String| ["{", "then", "else", "do", "if"].contains(&word.as_str());
            match &words[words.iter().take_while(is_keyword).count()..] {
                [cd, .., to] if cd == "cd" || cd == "pushd" => folder = resolve(&folder, to),
                words => self.read_command(words, &folder, nesting),
            }
            match separator {
                '(' => outside_subshells.push(folder.clone()),
                ')' => folder = outside_subshells.pop().unwrap_or(folder),
                _ => {}
            }
        }
    }

    fn read_command(&mut self, words: &[String], start: &str, nesting: usize) {
        let parts: Vec<&str> = words.iter().flat_map(|word| word.splitn(2, '=')).collect();
        let moves = parts.windows(2).filter(|pair| FOLDER_OPTIONS.contains(&pair[0]));
        let folder = moves.fold(start.to_owned(), |folder, pair| resolve(&folder, pair[1]));
        let in_workspace = parts.iter().any(|part| WORKSPACE_WORDS.contains(part));
        for word in parts.iter().copied().chain(words.iter().map(String::as_str)) {
            let word = word.trim_start_matches('<');
            self.paths.extend([resolve(start, word), resolve(&folder, word)]);
            let (definitions, ending) = runner(word.rsplit('/').next().unwrap_or(word));
            self.paths.extend(definitions.iter().map(|name| resolve(&folder, name)));
            self.endings.extend(ending);
            if in_workspace && definitions.contains(&PACKAGE_JSON) {
                self.endings.insert("/package.json");
            }
        }
        for pair in words.windows(2).filter(|_| nesting > 0) {
            if pair[0].starts_with('-') && !pair[0].starts_with("--") && pair[0].ends_with('c') {
                self.read_script(&pair[1], &folder, nesting - 1);
            }
        }
    }
}

/// The files that define what `program` runs, and the ending of those that they include.
fn runner(program: &str) -> (&'static [&'static str], Option<&'static str>) {
    match program {
        "make" | "gmake" => (MAKEFILES, Some(".mk")),
        "just" => (JUSTFILES, Some(".just")),
        "task" => (TASKFILES, None),
        "npm" | "pnpm" | "yarn" | "bun" | "--run" => (&[PACKAGE_JSON], None),
        "tox" => (&["tox.ini", "tox.toml"], None),
        "nox" => (&["noxfile.py"], None),
        "rake" => (&["Rakefile"], Some(".rake")),
        "invoke" => (&["tasks.py"], None),
        "mage" => (&["magefile.go"], None),
        "mise" => (&["mise.toml", ".mise.toml"], None),
        "turbo" => (&["turbo.json", PACKAGE_JSON], Some("/package.json")),
        _ => (&[], None),
    }
}

/// The simple commands of a shell line, each with the character that ends it.
fn commands(script: &str) -> Vec<(&str, char)> {
    let mut commands = Vec::new();
    let (mut start, mut quote, mut escaped) = (0, None, false);
    for (at, c) in script.char_indices() {
        match (quote, c) {
            _ if escaped => escaped = false,
            (None | Some('"'), '\\') => escaped = true,
            (None, '"' | '\'') => quote = Some(c),
            (None, ';' | '&' | '|' | '(' | ')' | '`' | '\n' | '>') => {
                commands.push((&script[start..at], c));
                start = at + 1;
            }
            (Some(opening), _) if opening == c => quote = None,
            _ => {}
        }
    }
    commands.push((&script[start..], ';'));
    commands
}

/// `path` as the repository has it, when it is named from `folder`.
fn resolve(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        return path.to_owned();
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." | "$PWD" | "${PWD}" => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// What a gate file must hold for the base's gate to be the one that decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Restore {
    /// What the candidate has: the part that the gate reads is unchanged.
    Unneeded,
    Content(Vec<u8>),
    /// What the base has, which may be no file at all.
    Base,
}

/// Of a package.json only the scripts go back, so that a candidate keeps its new dependencies.
pub fn restore(path: &str, base: Option<&[u8]>, candidate: Option<&[u8]>) -> Restore {
    if base == candidate {
        return Restore::Unneeded;
    }
    if path.rsplit('/').next() != Some(PACKAGE_JSON) {
        return Restore::Base;
    }
    let object = |bytes: &[u8]| serde_json::from_str::<Map<_, _>>(&text::decode(bytes).ok()?).ok();
    let base = base.map_or(Some(Map::new()), object);
    let (Some(mut base), Some(mut candidate)) = (base, candidate.and_then(object)) else {
        return Restore::Base;
    };
    if base.get("scripts") == candidate.get("scripts") {
        return Restore::Unneeded;
    }
    match base.shift_remove("scripts") {
        Some(scripts) => candidate.insert("scripts".to_owned(), scripts),
        None => candidate.shift_remove("scripts"),
    };
    Restore::Content(format!("{:#}\n", Value::Object(candidate)).into_bytes())
}
