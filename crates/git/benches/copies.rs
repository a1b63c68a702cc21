//! What a reused copy and a merge cost: `cargo bench -p lanework-git --bench copies`.

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use lanework_git::{Branch, NewCommit, Place, Selection, Store};

const FILES: usize = 200;
const USES: usize = 1000;

struct Sources;

impl Selection for Sources {
    fn includes(&self, file: &str) -> bool {
        file.ends_with(".txt")
    }

    fn may_include_under(&self, _: &str) -> bool {
        true
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let scratch = tempfile::tempdir()?;
    let [work, copy, store] = ["work", "copy", "store"].map(|name| scratch.path().join(name));
    for number in 0..FILES {
        let directory = work.join(format!("src{}", number % 10));
        fs::create_dir_all(&directory)?;
        fs::write(directory.join(format!("{number}.txt")), format!("{number}\n").repeat(300))?;
    }
    let environment = [("PATH", env::var_os("PATH").unwrap_or_default())];
    let git = |script: &str| -> Result<Duration, Box<dyn Error>> {
        let (start, mut shell) = (Instant::now(), Command::new("sh"));
        shell.args(["-ec", script]).current_dir(&work).env_clear().envs(environment.clone());
        if shell.status()?.success() { Ok(start.elapsed()) } else { Err(script.into()) }
    };
    git("git init -q; git add -A; git -c user.name=b -c user.email=b@b commit -qm first")?;
    let worktree = git("git worktree add -q ../linked; git worktree remove ../linked")?;

    let mut store = Store::open(&store, &work)?.with_environment(environment.clone());
    let commit =
        NewCommit { reference: "refs/heads/run".into(), parent: None, message: "use".into() };
    let mut branches = Vec::new();
    for kind in ["reader", "writer"] {
        let mut times = Vec::new();
        branches.clear();
        for number in 0..USES {
            let start = Instant::now();
            let base = store.snapshot(Place::Workspace, &Sources, &commit)?;
            let folder = store.fill_copy(&copy, &base, &Sources)?;
            if kind == "writer" {
                fs::write(folder.join(format!("src0/new{number}.txt")), number.to_string())?;
            }
            let tip = store.snapshot(Place::Copy(&copy), &Sources, &commit)?;
            times.push(start.elapsed());
            branches.push(Branch { name: number.to_string(), base, tip, appended: Vec::new() });
        }
        times.sort();
        let median = times[USES / 2];
        let ratio = median.div_duration_f64(worktree);
        println!(
            "{kind}, {FILES} files: {median:.2?} a use, {ratio:.2} of a new worktree ({worktree:.2?})"
        );
    }
    for count in [USES / 10, USES] {
        let start = Instant::now();
        store.merge(&branches[0].base, &branches[..count], &commit)?;
        println!("merging {count} branches: {:.2?} each", start.elapsed() / count as u32);
    }
    Ok(())
}
