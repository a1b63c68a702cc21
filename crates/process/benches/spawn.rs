//! The cost of a supervised program beside a bare spawn: `cargo bench -p lanework-process`.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Instant;

use lanework_process::{Access, Command, Event, Sandbox, Supervisor, find_program};

const ROUNDS: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    lanework_process::run_as_keeper_if_asked();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(measure())
}

async fn measure() -> Result<(), Box<dyn Error>> {
    let supervisor = Supervisor::new("spawn-benchmark");
    let mut cases = vec![("echo hello", None), ("sleep 60 &", None)];
    cases.extend(sandbox(&supervisor).await.map(|it| ("echo confined", Some(Arc::new(it)))));
    for (script, sandbox) in cases {
        let (mut bare, mut supervised) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let start = Instant::now();
            std::process::Command::new("/bin/sh")
                .args(["-c", "echo hello"])
                .env_clear()
                .output()?;
            bare.push(start.elapsed());

            let start = Instant::now();
            let command = Command::shell(script, "/", BTreeMap::new());
            let mut child =
                supervisor.spawn(Command { sandbox: sandbox.clone(), ..command }).await?;
            while !matches!(child.next().await?, Event::Exited(_)) {}
            child.finish().await?;
            supervised.push(start.elapsed());
        }
        let [bare, supervised] = [bare, supervised].map(|mut times| {
            times.sort();
            times[ROUNDS / 2]
        });
        let ratio = supervised.div_duration_f64(bare);
        println!("`{script}`: {supervised:.2?}, {ratio:.2} of a bare `echo hello` ({bare:.2?})");
    }
    supervisor.shutdown().await;
    Ok(())
}

/// One with about as many mounts as a lane's has.
async fn sandbox(supervisor: &Supervisor) -> Option<Sandbox> {
    let mut sandbox = Sandbox::new(find_program("bwrap".as_ref(), None)?);
    for folder in std::fs::read_dir("/usr/share").ok()?.flatten().take(20) {
        sandbox.rule(folder.path(), Access::ReadOnly);
    }
    let trial = Command::shell(":", "/", BTreeMap::new());
    sandbox.prove(supervisor, trial).await.ok().map(|_| sandbox)
}
