//! A scratch directory and a supervisor for each test.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::Duration;

use lanework_process::{Child, Command, Event, LineEnd, Supervisor};
use lanework_types::{Exit, Stream};
use libtest_mimic::Trial;
use tempfile::TempDir;

/// Only a hang takes this long, and it is shorter than any `sleep` in a test.
const HANG: Duration = Duration::from_secs(90);
pub const FOR_EVER: Duration = Duration::MAX;

pub struct World {
    dir: TempDir,
    pub supervisor: Supervisor,
}

pub fn trial(name: &str, test: impl AsyncFnOnce(&World) + Send + 'static) -> Trial {
    Trial::test(name.trim_start_matches("process::"), move || {
        let dir = TempDir::new()?;
        let world = World { supervisor: Supervisor::new(&mark_of(dir.path())), dir };
        block_on(async {
            tokio::time::timeout(HANG, test(&world)).await.expect("the test hung");
            world.supervisor.shutdown().await;
        });
        assert_eq!(world.survivors(), [0; 0], "processes outlived the test");
        Ok(())
    })
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

pub fn mark_of(dir: &Path) -> String {
    format!("a run in {}", dir.display())
}

pub fn environment() -> BTreeMap<OsString, OsString> {
    BTreeMap::from([("PATH".into(), std::env::var_os("PATH").unwrap())])
}

impl World {
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn shell(&self, script: &str) -> Command {
        Command::shell(script, self.dir(), environment())
    }

    pub async fn start(&self, script: &str) -> Child {
        self.supervisor.spawn(self.shell(script)).await.unwrap()
    }

    pub async fn run(&self, command: Command) -> Outcome {
        let mut child = self.supervisor.spawn(command).await.unwrap();
        let outcome = drain(&mut child).await;
        child.finish().await.unwrap();
        outcome
    }

    /// Live processes in the scratch directory: a test that owes nothing to marks or ancestry.
    pub fn survivors(&self) -> Vec<i32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries
            .filter(|entry| {
                fs::read_link(entry.path().join("cwd")).is_ok_and(|cwd| cwd == self.dir())
            })
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .collect()
    }
}

pub struct Outcome {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub longest_event: usize,
}

impl Outcome {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }
}

pub async fn drain(child: &mut Child) -> Outcome {
    let (mut stdout, mut stderr, mut longest_event) = (Vec::new(), Vec::new(), 0);
    loop {
        match child.next().await.unwrap() {
            Event::Exited(exit) => return Outcome { exit, stdout, stderr, longest_event },
            Event::Output { stream, bytes, end } => {
                longest_event = bytes.len().max(longest_event);
                let text = if stream == Stream::Stdout { &mut stdout } else { &mut stderr };
                text.extend(bytes);
                text.extend((end == LineEnd::Newline).then_some(b'\n'));
            }
        }
    }
}

pub async fn line(child: &mut Child) -> String {
    match child.next().await.unwrap() {
        Event::Output { bytes, end: LineEnd::Newline, .. } => String::from_utf8(bytes).unwrap(),
        other => panic!("expected a line, got {other:?}"),
    }
}

pub async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
