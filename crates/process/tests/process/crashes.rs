//! A runtime in a process of its own, which the tests then kill.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{self, Stdio};

use lanework_process::{Command, Stop, Supervisor};
use lanework_types::Exit;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::trees::{ESCAPEES, signal};
use crate::world::{FOR_EVER, World, block_on, drain, environment, line, mark_of, until};

trials![
    nothing_outlives_a_signalled_runtime,
    nothing_outlives_the_runtimes_process_group,
    a_stopped_keeper_notices_the_runtimes_death,
    a_sweep_ends_what_runtime_and_keeper_left,
    a_sweep_reaches_into_a_nested_run,
    a_sweep_spares_other_runs_and_its_own_children,
    a_sweep_spares_itself_and_its_ancestors,
    a_job_inherits_no_files_signals_or_session,
];

const RUNTIME: &str = "--runtime";

/// Begins a script that the runtime is to confine.
pub const CONFINED: &str = "# confined\n";

/// `--runtime MARK SCRIPT` sweeps, runs the script and prints its output.
pub fn run_as_runtime_if_asked() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [flag, mark, script] = arguments.as_slice() else { return };
    if flag == RUNTIME {
        block_on(async {
            let supervisor = Supervisor::new(mark);
            supervisor.sweep().await.unwrap();
            let sandbox = script.starts_with(CONFINED).then(|| crate::sandbox::bare().into());
            let command = Command { sandbox, ..Command::shell(script, ".", environment()) };
            let mut child = supervisor.spawn(command).await.unwrap();
            print!("{}", drain(&mut child).await.text());
            child.finish().await.unwrap();
            supervisor.shutdown().await;
        });
        process::exit(0);
    }
}

pub fn hanging_job() -> String {
    format!("{ESCAPEES} echo $PPID > new; mv new keeper; sleep 300")
}

/// Returns a runtime whose job is under way, and the pid of that job's keeper.
pub async fn start_runtime(world: &World, script: &str) -> (process::Child, String) {
    let runtime = process::Command::new(std::env::current_exe().unwrap())
        .args([RUNTIME, &mark_of(world.dir()), script])
        .current_dir(world.dir())
        .process_group(0)
        .spawn()
        .unwrap();
    until(|| world.dir().join("keeper").exists()).await;
    let keeper = fs::read_to_string(world.dir().join("keeper")).unwrap();
    for file in fs::read_dir(world.dir()).unwrap() {
        fs::remove_file(file.unwrap().path()).unwrap();
    }
    (runtime, keeper)
}

/// Kills both so that neither can clean up after the other.
pub fn kill_runtime_and_keepers(mut runtime: process::Child, keepers: &[&str]) {
    kill_process(Pid::from_child(&runtime), Signal::STOP).unwrap();
    keepers.iter().for_each(|keeper| signal(keeper, Signal::KILL));
    runtime.kill().unwrap();
    runtime.wait().unwrap();
}

async fn nothing_outlives_a_signalled_runtime(world: &World) {
    for fatal in [Signal::KILL, Signal::TERM] {
        let (mut runtime, keeper) = start_runtime(world, &hanging_job()).await;
        kill_process(Pid::from_child(&runtime), fatal).unwrap();
        runtime.wait().unwrap();
        until(|| fs::read_link(format!("/proc/{}/cwd", keeper.trim())).is_err()).await;
        assert_eq!(world.survivors(), [0; 0]);
    }
}

async fn nothing_outlives_the_runtimes_process_group(world: &World) {
    let (mut runtime, _) = start_runtime(world, &hanging_job()).await;
    kill_process_group(Pid::from_child(&runtime), Signal::KILL).unwrap();
    runtime.wait().unwrap();
    until(|| world.survivors().is_empty()).await;
}

async fn a_stopped_keeper_notices_the_runtimes_death(world: &World) {
    let (runtime, keeper) = start_runtime(world, &hanging_job()).await;
    signal(&keeper, Signal::STOP);
    kill_runtime_and_keepers(runtime, &[]);
    until(|| world.survivors().is_empty()).await;
}

async fn a_sweep_ends_what_runtime_and_keeper_left(world: &World) {
    let (runtime, keeper) = start_runtime(world, &hanging_job()).await;
    kill_runtime_and_keepers(runtime, &[&keeper]);
    assert!(world.survivors().len() >= 2, "the orphans should have needed the sweep");
    assert!(world.supervisor.sweep().await.unwrap() >= 2);
    assert_eq!(world.survivors(), [0; 0]);
    assert_eq!(world.supervisor.sweep().await.unwrap(), 0);
}

async fn a_sweep_reaches_into_a_nested_run(world: &World) {
    let script = format!(
        "exec '{}' {RUNTIME} \"inner $$\" \
         \"echo $PPID $$ \\$PPID > new; mv new keeper; exec sleep 300\"",
        std::env::current_exe().unwrap().display()
    );
    let (runtime, pids) = start_runtime(world, &script).await;
    let [outer_keeper, inner, inner_keeper] = pids.split(' ').collect::<Vec<_>>()[..] else {
        panic!("three pids were expected in {pids:?}");
    };
    signal(inner, Signal::STOP);
    kill_runtime_and_keepers(runtime, &[inner_keeper, inner, outer_keeper]);
    assert_ne!(world.survivors(), [0; 0]);
    world.supervisor.sweep().await.unwrap();
    assert_eq!(world.survivors(), [0; 0]);
}

async fn a_sweep_spares_other_runs_and_its_own_children(world: &World) {
    let other = Supervisor::new(&format!("{}/2", mark_of(world.dir())));
    for supervisor in [&other, &world.supervisor] {
        let mut child = supervisor.spawn(world.shell("echo up; exec sleep 300")).await.unwrap();
        line(&mut child).await;
        assert_eq!(world.supervisor.sweep().await.unwrap(), 0);
        child.stop(Stop::Terminate, FOR_EVER);
        assert_eq!(drain(&mut child).await.exit, Exit::Signal(15));
    }
    other.shutdown().await;
}

async fn a_sweep_spares_itself_and_its_ancestors(world: &World) {
    let mut command = world.shell(r#"sleep 300 & "$0" "$@"; wait $!; echo $?"#);
    command.args.push(std::env::current_exe().unwrap().into());
    command.args.extend([RUNTIME, &mark_of(world.dir()), "echo resumed"].map(Into::into));
    assert_eq!(world.run(command).await.text(), "resumed\n137\n");
}

async fn a_job_inherits_no_files_signals_or_session(world: &World) {
    let job = "cat; ls /proc/$$/fd; cut -d' ' -f5-7 /proc/$$/stat; echo $$ $PPID 0
               exec grep -E 'Sig(Blk|Ign)' /proc/self/status";
    let mut runtime = process::Command::new("sh")
        .args(["-c", r#"trap '' INT HUP USR1; exec "$0" "$@" 7> lock"#])
        .arg(std::env::current_exe().unwrap())
        .args([RUNTIME, &mark_of(world.dir()), job])
        .current_dir(world.dir())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let _open_stdin = runtime.stdin.take();
    let output = tokio::task::spawn_blocking(|| runtime.wait_with_output()).await.unwrap().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    let ["0", "1", "2", group_session_terminal, expected, blocked, ignored] = lines[..] else {
        panic!("unexpected output: {text}");
    };
    assert_eq!(group_session_terminal, expected);
    for mask in [blocked, ignored] {
        // The C library keeps signals 32 and 33 for itself.
        let mask = u64::from_str_radix(mask.split_whitespace().last().unwrap(), 16).unwrap();
        assert_eq!(mask & !(0b11 << 31), 0, "{text}");
    }
}
