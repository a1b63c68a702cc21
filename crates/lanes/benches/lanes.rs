//! What a task's git work costs beside a worktree: `cargo bench -p lanework-lanes`.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use lanework_lanes::{Committed, Direct, Kit, Landing, Repo};
use tempfile::TempDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TASKS: usize = 40;
const LARGE: usize = 100_000;

struct Project {
    home: TempDir,
    top: PathBuf,
    env: BTreeMap<OsString, OsString>,
}

impl Project {
    fn new(files: usize) -> Result<Project> {
        let home = tempfile::tempdir()?;
        let top = home.path().join("repo");
        for number in 0..files {
            let folder = top.join(format!("src{}", number / 200));
            fs::create_dir_all(&folder)?;
            fs::write(
                folder.join(format!("{number}.txt")),
                format!("{}\n", number % 1000).repeat(300),
            )?;
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let env = [("PATH".into(), path), ("HOME".into(), home.path().into())].into();
        let project = Project { home, top, env };
        project.shell(
            "git init -qb main; git config user.name b; git config user.email b@b; git config gc.auto 0
            git add -A; git commit -qm first",
        )?;
        Ok(project)
    }

    fn shell(&self, script: &str) -> Result<Duration> {
        let (start, mut shell) = (Instant::now(), Command::new("sh"));
        shell.args(["-ec", script]).current_dir(&self.top).env_clear().envs(&self.env);
        if shell.status()?.success() { Ok(start.elapsed()) } else { Err(script.into()) }
    }

    /// All that a task asks for, from its start to a landing of its own.
    fn task(&self, repo: &Repo, name: &str) -> Result<Duration> {
        let (start, kit) = (Instant::now(), &Kit::default());
        let [lane, gate, intent] =
            ["lane", "gate", "intent"].map(|name| self.home.path().join(name));
        let (base, pin) = (&repo.tip("main")?.ok_or("no main")?.commit, "refs/lanework/bench/task");
        repo.check_out(&lane, base, base, kit, &Direct)?;
        fs::write(lane.join(name), name)?;
        let work = &repo.capture(&lane, base, &[], kit, name, &Direct)?.tip.commit;
        repo.pin(pin, work)?;
        for files in [&repo.overlay(base, work, &[], &[])?.commit, work, work, work] {
            repo.check_out(&lane, base, files, kit, &Direct)?;
        }
        (0..2).try_for_each(|_| repo.changed(base, work).map(drop))?;
        repo.diff(base, work, 1 << 20)?;
        repo.drift(&lane, work)?;
        repo.landed(base)?;
        repo.is_pristine(base, "src0/0.txt")?;
        let moved = &repo.transplant(base, work, base)?.tip.commit;
        let content =
            repo.overlay(moved, moved, &[], &[("src0/0.txt".into(), name.into())])?.commit;
        let message = format!("Do\n\nTask: {name}");
        let Committed::Made(tip) = repo.commit(base, &content, &message, &gate, kit, &Direct)?
        else {
            return Err("refused".into());
        };
        repo.pin("refs/lanework/bench/batch", &tip.commit)?;
        repo.check_out(&gate, &tip.commit, &tip.commit, kit, &Direct)?;
        if repo.land("main", base, &tip.commit, &intent, &Direct)? != Landing::Landed {
            return Err("not landed".into());
        }
        repo.unpin(pin)?;
        Ok(start.elapsed())
    }
}

fn report(what: &str, mut pairs: Vec<(Duration, Duration)>) {
    pairs.sort_by(|a, b| a.0.div_duration_f64(a.1).total_cmp(&b.0.div_duration_f64(b.1)));
    let (ours, shell) = pairs[pairs.len() / 2];
    println!("{:.2} ({ours:.1?} / {shell:.1?}) {what}", ours.div_duration_f64(shell));
}

fn main() -> Result<()> {
    let (ours, theirs) = (Project::new(200)?, Project::new(200)?);
    let (repo, mut pairs) = (Repo::open(&ours.top, &ours.env)?, Vec::new());
    for n in 0..TASKS {
        let shell = theirs.shell(&format!(
            "git worktree add -q -b t{n} ../t; cd ../t; echo x > {n}; git add -A; git commit -qm {n}
            cd ../repo; git merge -q t{n}; git worktree remove ../t"
        ))?;
        pairs.push((ours.task(&repo, &n.to_string())?, shell));
    }
    report("a whole task / a worktree, commit and merge, 200 files", pairs);

    let large = Project::new(LARGE)?;
    let worktree = large.shell("git worktree add -q ../linked")?;
    let (repo, lane) = (Repo::open(&large.top, &large.env)?, large.home.path().join("lane"));
    let mut tip = repo.resolve("HEAD")?.commit;
    for what in ["a new lane", "a warm lane, one file changed"] {
        tip = repo.overlay(&tip, &tip, &[], &[("new".into(), what.into())])?.commit;
        let start = Instant::now();
        repo.check_out(&lane, &tip, &tip, &Kit::default(), &Direct)?;
        report(
            &format!("{what} / a new worktree, {LARGE} files"),
            vec![(start.elapsed(), worktree)],
        );
    }
    Ok(())
}
