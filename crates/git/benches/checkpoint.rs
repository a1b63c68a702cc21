//! A one-file checkpoint beside `git add -A; git commit`: `cargo bench -p lanework-git [-- FILES…]`.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use lanework_git::{NewCommit, Selection, Store};

const FILES_PER_DIRECTORY: usize = 200;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct All;

impl Selection for All {
    fn includes(&self, _: &str) -> bool {
        true
    }

    fn may_include_under(&self, _: &str) -> bool {
        true
    }
}

fn main() -> Result<()> {
    let sizes: Vec<usize> = env::args().filter_map(|argument| argument.parse().ok()).collect();
    if sizes.is_empty() { vec![200, 100_000] } else { sizes }.into_iter().try_for_each(measure)
}

fn measure(files: usize) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let work = scratch.path().join("work");
    for number in 0..files {
        let directory = work.join(format!("src{}", number / FILES_PER_DIRECTORY));
        fs::create_dir_all(&directory)?;
        fs::write(directory.join(format!("f{number}.txt")), format!("{number}\n").repeat(300))?;
    }
    let mut store = Store::open(&scratch.path().join("store"), &work)?;
    let mut commit =
        NewCommit { reference: "refs/heads/run".into(), parent: None, message: "step".into() };
    let mut checkpoint = || -> Result<Duration> {
        let start = Instant::now();
        commit.parent = Some(store.checkpoint(&All, &commit)?);
        Ok(start.elapsed())
    };
    let first = checkpoint()?;
    let git_first = git(&work, "git init -q; git add -A; git commit -qm first")?;

    let rounds = if files > 10_000 { 15 } else { 300 };
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for round in 0..rounds {
        fs::write(work.join("log.txt"), round.to_string())?;
        ours.push(checkpoint()?);
        theirs.push(git(&work, "git add -A; git commit -qm step")?);
    }
    let [ours, theirs] = [ours, theirs].map(|mut times| {
        times.sort();
        times[rounds / 2]
    });
    let ratio = ours.div_duration_f64(theirs);
    println!("{files} files, first checkpoint: {first:.2?} (git {git_first:.2?})");
    println!("{files} files, one changed: {ours:.2?}, {ratio:.2} of git ({theirs:.2?})");
    Ok(())
}

fn git(work: &Path, script: &str) -> Result<Duration> {
    let config = work.with_file_name("gitconfig");
    fs::write(
        &config,
        "[user]\nname = b\nemail = b@b\n[gc]\nauto = 0\n[maintenance]\nauto = false\n",
    )?;
    let start = Instant::now();
    let status = Command::new("sh")
        .args(["-ec", script])
        .current_dir(work)
        .env_clear()
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .env("GIT_CONFIG_GLOBAL", config)
        .status()?;
    if status.success() { Ok(start.elapsed()) } else { Err(format!("`{script}`: {status}").into()) }
}
