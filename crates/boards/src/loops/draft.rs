//! First drafts of a repository's LOOP.md, standing file and next charter.

use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;
use lanework_types::text;

use super::markdown::{self, Section};
use super::{LoopFile, codex, lint, values};
use crate::error::{Error, Result};
use crate::{Board, NEEDS_OWNER, Taken, Wanted, files, gate};

const NO_GRANTS: &str = "No standing grants.\n";
const NO_GATE: &str = "<the command that must pass before anything lands>";
const MAX_WAVE_ROWS: usize = 12;
const MAX_COPIED_FILES: usize = 12;
/// Bytes for each list from the last closeout, so that the charter stays within its limit.
const CARRIED_BYTES: usize = 1500;

/// Places where a change deserves a security review, in the repositories that have them.
const GUARDED: [&str; 20] = [
    ".github/workflows",
    ".gitlab-ci.yml",
    ".circleci",
    "Jenkinsfile",
    "Dockerfile",
    "migrations",
    "db/migrate",
    "db/migrations",
    "prisma/migrations",
    "alembic",
    "terraform",
    "infra",
    "k8s",
    "kubernetes",
    "helm",
    "charts",
    "deploy",
    "auth",
    "src/auth",
    "secrets",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Draft {
    /// Absolute.
    pub path: PathBuf,
    pub text: String,
}

/// The next charter, after LOOP.md and the standing file if those are missing. Nothing is written.
/// `date` is the UTC day, as `YYYY-MM-DD`.
pub fn all(top: &Path, date: &str) -> Result<Vec<Draft>> {
    let top = &files::absolute(top)?;
    let name = repository_name(top);
    let mut drafts = Vec::new();

    let loop_path = top.join("LOOP.md");
    let existing = LoopFile::read(&loop_path)?;
    let gate = existing.as_ref().and_then(|file| file.gate.clone()).or_else(|| gate::likely(top));
    let gate = gate.as_deref().unwrap_or(NO_GATE);
    if existing.is_none() {
        drafts.push(Draft { path: loop_path, text: loop_file(top, &name, gate) });
    }

    let standing_path = top.join(codex::FOLDER).join("standing.md");
    let grants = if standing_path.exists() {
        files::read(&standing_path).map_err(Error::io("read", &standing_path))?
    } else {
        drafts.push(Draft { path: standing_path.clone(), text: NO_GRANTS.to_owned() });
        NO_GRANTS.into()
    };
    let standing = format!("{} sha256={}", standing_path.display(), values::sha256(&grants));

    let number = codex::next_number(top);
    let (priorities, wave) = from_the_board(top)?;
    let carried = from_the_last_closeout(top)?;
    let text = format!(
        "# Charter: {name} loop{number}\n\
         harness: claude\n\
         root: opus / high\n\
         aim: Land the ready tasks on the board, the most urgent first.\n\
         overnight: Make small, evident calls and record them. Park what needs the owner.\n\
         priorities: {priorities}\n\
         exclude: label:{NEEDS_OWNER}\n\
         lanes: 3\n\
         gate: {gate}\n\
         gate-route: All of it runs on this machine.\n\
         standing: {standing}\n\
         budget: none\n\n\
         ## First wave\n\n\
         | Task | Scope | Route | Note |\n\
         |---|---|---|---|\n\
         {wave}\n\
         ## Decisions already made\n\
         {carried}"
    );
    let path = top.join(codex::FOLDER).join(format!("charter-{date}-loop{number}.md"));
    drafts.push(Draft { path, text });
    Ok(drafts)
}

/// One word that both titles can hold.
fn repository_name(top: &Path) -> String {
    let name = text::one_line(&files::name(top), 60).replace([' ', '<', '>'], "-");
    if name.is_empty() || !lint::is_timeless(&name) { "repository".to_owned() } else { name }
}

fn loop_file(top: &Path, name: &str, gate: &str) -> String {
    let guarded: Vec<&str> = GUARDED.into_iter().filter(|path| top.join(path).exists()).collect();
    let optional: String = [
        ("setup", gate::likely_setup(top).unwrap_or_default()),
        ("copy-files", ignored_env_files(top).join(", ")),
        ("guarded-paths", guarded.join(", ")),
    ]
    .into_iter()
    .filter(|(_, value)| !value.is_empty())
    .map(|(key, value)| format!("{key}: {value}\n"))
    .collect();
    format!(
        "# Loop: {name}\ntier: routine\ngate: {gate}\nci-required: none\ngrafana-stack: none\n{optional}\n\
         ## Traps\n\nNone are recorded yet.\n"
    )
}

/// Files of settings that a fresh checkout would lack, as globs anchored at the top.
fn ignored_env_files(top: &Path) -> Vec<String> {
    let mut rules = GitignoreBuilder::new(top);
    for file in [".git/info/exclude", ".gitignore"] {
        rules.add(top.join(file));
    }
    let Ok(rules) = rules.build() else { return Vec::new() };
    let is_needed = |name: &String| {
        super::pattern!(r"^\.env(\.[A-Za-z0-9_.-]+)?$").is_match(name)
            // Lanes are kept away from live systems.
            && !name.contains("prod")
            && lint::is_timeless(name)
            && top.join(name).is_file()
            && rules.matched(name, false).is_ignore()
    };
    let names = files::list(top).unwrap_or_default().into_iter().map(|path| files::name(&path));
    names.filter(is_needed).take(MAX_COPIED_FILES).map(|name| format!("/{name}")).collect()
}

/// The value of `priorities`, and the rows of the first wave.
fn from_the_board(top: &Path) -> Result<(String, String)> {
    let Some(board) = Board::find(top, None)? else { return Ok(("none".into(), String::new())) };
    let selector = |priority: &String| match priority.contains(|c: char| !c.is_alphanumeric()) {
        true => format!("priority:\"{priority}\""),
        false => format!("priority:{priority}"),
    };
    let priorities: Vec<String> = board.priorities().iter().map(selector).collect();
    let mut ready = board.select(&board.load()?, &Wanted::default())?.taken;
    ready.retain(|taken| taken.after.is_empty() && taken.snag.is_none());
    ready.sort_by_key(|taken| taken.rank);
    let row = |Taken { task, senior, .. }: &Taken| {
        let route = if *senior { "senior (by its label)" } else { "worker" };
        format!("| {} ({}) | | {route} | |\n", task.id, inline(&task.title, 50))
    };
    Ok((priorities.join(" > "), ready.iter().take(MAX_WAVE_ROWS).map(row).collect()))
}

/// What the last run left for the owner, under a heading that agents are not given.
fn from_the_last_closeout(top: &Path) -> Result<String> {
    let Some(path) = codex::last_closeout(top) else { return Ok(String::new()) };
    let closeout = files::read_text(&path)?;
    let lines = markdown::lines(&closeout);
    let mut carried = String::new();
    for title in ["Parked", "For ratification"] {
        let Some(section) = Section::find(&lines, title) else { continue };
        let outermost =
            section.lines.iter().filter(|line| !line.text.starts_with(char::is_whitespace));
        let items = outermost.filter_map(|line| line.item());
        let items: Vec<_> =
            items.filter(|item| !item.trim_end_matches('.').eq_ignore_ascii_case("none")).collect();
        let limit = carried.len() + CARRIED_BYTES;
        for (at, item) in items.iter().enumerate() {
            let bullet = format!("- {title}: {}\n", inline(item, 300));
            if carried.len() + bullet.len() > limit {
                carried += &format!("- {title}: {} more are in the closeout.\n", items.len() - at);
                break;
            }
            carried += &bullet;
        }
    }
    if carried.is_empty() {
        return Ok(carried);
    }
    let name = files::name(&path);
    Ok(format!(
        "\n## Open from the last run\n\nFrom {name}. Put what you decide in the section above.\n\n{carried}"
    ))
}

/// Escaped so that it neither ends a table's cell nor looks like a placeholder.
fn inline(text: &str, max_chars: usize) -> String {
    text::one_line(text, max_chars).replace('|', "\\|").replace('<', "\\<")
}
