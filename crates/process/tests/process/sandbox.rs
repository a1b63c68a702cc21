//! Programs under bubblewrap: what they cannot do, and that supervision is as it is outside.

use std::fs;
use std::process::Stdio;

use lanework_process::{Access, Command, Error, Sandbox, Stop, find_program};
use lanework_types::Exit;
use libtest_mimic::Trial;
use rustix::process::Signal;

use crate::crashes::{CONFINED, hanging_job, kill_runtime_and_keepers, start_runtime};
use crate::trees::{ESCAPEES, signal};
use crate::world::{FOR_EVER, World, drain, environment, line, until};

trials![
    the_longest_rule_holds,
    a_missing_path_is_not_created,
    a_guarded_path_cannot_be_renamed_away,
    a_diverted_folder_takes_the_writes,
    a_folder_can_lack_some_entries,
    there_are_no_capabilities_and_no_view_from_outside,
    variables_are_edited_and_the_keeper_has_none,
    exits_signals_and_pids_come_through,
    start_up_errors_are_still_ours,
    an_interrupt_reaches_the_program_itself,
    finishing_ends_every_escapee,
    a_killed_keeper_is_swept,
    nothing_outlives_a_killed_runtime,
    a_sweep_ends_what_runtime_and_keeper_left,
    a_refusal_is_reported_in_bubblewraps_words,
    without_user_namespaces_pids_are_private,
];

pub fn where_possible() -> Vec<Trial> {
    let works = std::process::Command::new("bwrap")
        .args([
            "--unshare-user",
            "--unshare-pid",
            "--dev-bind",
            "/",
            "/",
            "--proc",
            "/proc",
            "true",
        ])
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success());
    trials().into_iter().map(|trial| trial.with_ignored_flag(!works)).collect()
}

pub fn bare() -> Sandbox {
    Sandbox::new(find_program("bwrap".as_ref(), std::env::var_os("PATH").as_deref()).unwrap())
}

fn inside(sandbox: Sandbox, command: Command) -> Command {
    Command { sandbox: Some(sandbox.into()), ..command }
}

/// Runs `set_up` outside, and gives what `script` prints under `rules`.
async fn under(world: &World, set_up: &str, rules: &[(&str, Access)], script: &str) -> String {
    assert_eq!(world.run(world.shell(set_up)).await.exit, Exit::Code(0));
    let mut sandbox = bare();
    for (path, access) in rules {
        sandbox.rule(world.dir().join(path), access.clone());
    }
    world.run(inside(sandbox, world.shell(script))).await.text().to_owned()
}

/// Bubblewrap behind a script that first runs `check`.
async fn behind(world: &World, check: &str) -> Sandbox {
    let real = find_program("bwrap".as_ref(), std::env::var_os("PATH").as_deref()).unwrap();
    let script = format!("#!/bin/sh\n{check}\nexec {} \"$@\"\n", real.display());
    let install = world.shell("cat > bwrap && chmod +x bwrap");
    world.run(Command { stdin: script.into(), ..install }).await;
    Sandbox::new(world.dir().join("bwrap"))
}

async fn the_longest_rule_holds(world: &World) {
    let set_up = "mkdir -p a/b/c/d; : > blank; ln -s a link; for f in a/b/c/x y z; do echo secret > $f; done";
    let rules = [
        ("a/b/c/d", Access::Writable),
        ("a/b/c", Access::Hidden),
        ("a/b", Access::Writable),
        ("link", Access::ReadOnly),
        ("y", Access::Hidden),
        ("z", Access::Masked(world.dir().join("blank"))),
    ];
    let script =
        "for d in . a a/b a/b/c a/b/c/d; do touch $d/new; done; cat a/b/c/x y; cat z && echo blank";
    assert_eq!(under(world, set_up, &rules, script).await, "blank\n");
    let written =
        [".", "a", "a/b", "a/b/c", "a/b/c/d"].map(|d| world.dir().join(d).join("new").exists());
    assert_eq!(written, [true, false, true, false, true]);
}

async fn a_missing_path_is_not_created(world: &World) {
    let rules = [("a", Access::Hidden), ("b/c", Access::ReadOnly), ("d", Access::Writable)];
    assert_eq!(under(world, ":", &rules, "echo ran").await, "ran\n");
    assert_eq!(fs::read_dir(world.dir()).unwrap().count(), 0);
}

async fn a_guarded_path_cannot_be_renamed_away(world: &World) {
    let script = "mv a/b/c a/b/x; mv a/b a/x; mv a x; touch a/b/f; ln a/b/f g; find . | sort";
    let listing = under(world, "mkdir -p a/b/c", &[("a/b/c", Access::ReadOnly)], script).await;
    assert_eq!(listing, ".\n./a\n./a/b\n./a/b/c\n./a/b/f\n./g\n");
}

async fn a_diverted_folder_takes_the_writes(world: &World) {
    let (store, own) = (world.dir().join("store"), world.dir().join("own"));
    world.run(world.shell("mkdir store own; touch store/theirs")).await;
    let mut sandbox = bare();
    sandbox.rule(&store, Access::Diverted(own.clone()));
    assert_eq!(sandbox.outside(&store.join("mine")), own.join("mine"));
    let listing = world.run(inside(sandbox, world.shell("touch store/mine; ls store"))).await;
    assert_eq!(listing.text(), "mine\n");
    assert!(own.join("mine").exists() && !store.join("mine").exists());
}

async fn a_folder_can_lack_some_entries(world: &World) {
    let set_up = "mkdir a; touch a/x.db a/x.db-wal a/kept; ln -s kept a/link";
    let script = "ls a; echo new > a/link; touch a/x.db-shm";
    assert_eq!(
        under(world, set_up, &[("a", Access::Without(".db"))], script).await,
        "kept\nlink\n"
    );
    assert_eq!(fs::read_to_string(world.dir().join("a/kept")).unwrap(), "new\n");
    assert!(!world.dir().join("a/x.db-shm").exists());
}

async fn there_are_no_capabilities_and_no_view_from_outside(world: &World) {
    let script =
        format!("grep CapEff /proc/self/status; touch /proc/{}/root$PWD/a/new", std::process::id());
    let said = under(world, "mkdir a", &[("a", Access::ReadOnly)], &script).await;
    assert_eq!(said, "CapEff:\t0000000000000000\n");
    assert!(!world.dir().join("a/new").exists());
}

async fn variables_are_edited_and_the_keeper_has_none(world: &World) {
    let mut sandbox = bare();
    sandbox.variable("GONE", None);
    sandbox.variable("ADDED", Some("yes".into()));
    let mut command = world.shell("echo ${GONE-unset} $ADDED; grep -zc ^PATH= /proc/$PPID/environ");
    command.env.insert("GONE".into(), "here".into());
    assert_eq!(world.run(inside(sandbox, command)).await.text(), "unset yes\n0\n");
}

async fn exits_signals_and_pids_come_through(world: &World) {
    for (script, exit) in [("exit 143", Exit::Code(143)), ("kill $$", Exit::Signal(15))] {
        assert_eq!(world.run(inside(bare(), world.shell(script))).await.exit, exit);
    }
    let command = inside(bare(), world.shell("echo $$"));
    let mut child = world.supervisor.spawn(command).await.unwrap();
    assert_eq!(line(&mut child).await, child.pid().to_string());
}

async fn start_up_errors_are_still_ours(world: &World) {
    world.run(world.shell("echo '#!/no/such/shell' > script; chmod +x script")).await;
    for (program, advice) in [("no-such-program", "install it"), ("./script", "#! line")] {
        let command = inside(bare(), Command::new(program, world.dir(), environment()));
        let error = world.supervisor.spawn(command).await.unwrap_err().to_string();
        assert!(error.contains(program) && error.contains(advice), "{error}");
    }
}

async fn interrupts(world: &World, sandbox: Sandbox) {
    let script = "trap 'echo cost; exit 0' INT; echo up; while :; do sleep 0.01; done";
    let mut child = world.supervisor.spawn(inside(sandbox, world.shell(script))).await.unwrap();
    line(&mut child).await;
    child.stop(Stop::Interrupt, FOR_EVER);
    let outcome = drain(&mut child).await;
    assert_eq!((outcome.exit, outcome.text()), (Exit::Code(0), "cost\n"));
}

async fn an_interrupt_reaches_the_program_itself(world: &World) {
    interrupts(world, bare()).await;
}

async fn ends_escapees(world: &World, sandbox: Sandbox) {
    let mut child = world.supervisor.spawn(inside(sandbox, world.shell(ESCAPEES))).await.unwrap();
    assert_eq!(drain(&mut child).await.exit, Exit::Code(0));
    let lingering = child.linger().await.unwrap().expect("the escapees are running");
    assert!(world.survivors().len() >= 5);
    lingering.finish().await.unwrap();
    assert_eq!(world.survivors(), [0; 0]);
}

async fn finishing_ends_every_escapee(world: &World) {
    ends_escapees(world, bare()).await;
}

async fn a_killed_keeper_is_swept(world: &World) {
    let command = inside(bare(), world.shell(&format!("{ESCAPEES} echo $PPID; sleep 300")));
    let mut child = world.supervisor.spawn(command).await.unwrap();
    signal(&line(&mut child).await, Signal::KILL);
    assert!(matches!(child.next().await, Err(Error::KeeperLost { .. })));
    assert_eq!(world.survivors(), [0; 0]);
}

async fn nothing_outlives_a_killed_runtime(world: &World) {
    let (runtime, _) = start_runtime(world, &format!("{CONFINED}{}", hanging_job())).await;
    kill_runtime_and_keepers(runtime, &[]);
    until(|| world.survivors().is_empty()).await;
}

async fn a_sweep_ends_what_runtime_and_keeper_left(world: &World) {
    let (runtime, keeper) = start_runtime(world, &format!("{CONFINED}{}", hanging_job())).await;
    kill_runtime_and_keepers(runtime, &[&keeper]);
    assert!(world.supervisor.sweep().await.unwrap() >= 2);
    assert_eq!(world.survivors(), [0; 0]);
}

async fn a_refusal_is_reported_in_bubblewraps_words(world: &World) {
    let mut sandbox = behind(world, "echo 'bwrap: No namespaces here' >&2; exit 1").await;
    let error = sandbox.prove(&world.supervisor, world.shell("touch ran")).await.unwrap_err();
    assert_eq!(error.to_string(), "bubblewrap cannot make a sandbox: No namespaces here");
    assert!(!world.dir().join("ran").exists());
}

async fn without_user_namespaces_pids_are_private(world: &World) {
    let mut sandbox = behind(world, "case $* in *--unshare-user*) exit 1 ;; esac").await;
    let trial = world.shell(&format!("[ $PPID = 1 ] && [ ! -e /proc/{} ]", std::process::id()));
    assert!(sandbox.prove(&world.supervisor, trial).await.unwrap());
    interrupts(world, sandbox.clone()).await;
    ends_escapees(world, sandbox).await;
}
