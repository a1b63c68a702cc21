//! The cost of a supervised program beside a bare spawn: `cargo bench -p lanework-process`.

use std::collections::BTreeMap;
use std::error::Error;
use std::time::Instant;

use lanework_process::{Command, Event, Supervisor};

const ROUNDS: usize = 1000;

fn main() -> Result<(), Box<dyn Error>> {
    lanework_process::run_as_keeper_if_asked();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(measure())
}

async fn measure() -> Result<(), Box<dyn Error>> {
    let supervisor = Supervisor::new("spawn-benchmark");
    for script in ["echo hello", "sleep 60 &"] {
        let (mut bare, mut supervised) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            let start = Instant::now();
            std::process::Command::new("/bin/sh")
                .args(["-c", "echo hello"])
                .env_clear()
                .output()?;
            bare.push(start.elapsed());

            let start = Instant::now();
            let mut child = supervisor.spawn(Command::shell(script, "/", BTreeMap::new())).await?;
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
