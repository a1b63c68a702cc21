//! Ending a program's whole tree while the runtime lives.

use std::path::Path;
use std::time::Duration;

use lanework_process::{Error, Stop};
use lanework_types::Exit;
use rustix::process::{Pid, Signal, kill_process};

use crate::world::{FOR_EVER, World, drain, line, until};

trials![
    finishing_ends_every_escapee,
    dropping_ends_every_escapee,
    fork_loops_are_caught,
    an_interrupt_reaches_only_the_program,
    terminate_reaches_the_group,
    grace_can_only_be_shortened,
    a_stopped_program_still_hears_the_signal,
    a_stopped_keeper_is_woken,
    a_late_stop_does_not_reach_the_next_job,
    lingering_processes_live_until_finished,
    a_killed_keeper_is_an_error_and_its_tree_is_swept,
    a_keeper_killed_after_the_exit_is_swept,
    a_terminated_keeper_takes_its_tree_along,
    dead_keepers_are_not_handed_out,
    shutdown_ends_idle_keepers,
];

/// Leaves five processes that have each slipped away differently, and waits until they have.
pub const ESCAPEES: &str = r#"
    escapee='touch up$0; exec sleep 300'
    setsid sh -c "$escapee" 1 &
    (setsid sh -c "trap '' TERM INT HUP; $escapee" 2 &)
    (env -i PATH="$PATH" sh -c "$escapee" 3 &)
    env -i PATH="$PATH" setsid sh -c "$escapee" 4 &
    sh -c "$escapee" 5 &
    for n in 1 2 3 4 5; do until [ -e up$n ]; do sleep 0.01; done; done
    kill -STOP $!
"#;

pub fn signal(pid: &str, signal: Signal) {
    kill_process(Pid::from_raw(pid.trim().parse().unwrap()).unwrap(), signal).unwrap();
}

async fn finishing_ends_every_escapee(world: &World) {
    let mut child = world.start(ESCAPEES).await;
    assert_eq!(drain(&mut child).await.exit, Exit::Code(0));
    assert!(world.survivors().len() >= 5);
    child.finish().await.unwrap();
    assert_eq!(world.survivors(), [0; 0]);
}

async fn dropping_ends_every_escapee(world: &World) {
    let mut child = world.start(&format!("{ESCAPEES} echo up; sleep 300")).await;
    line(&mut child).await;
    drop(child);
    until(|| world.survivors().is_empty()).await;
}

async fn fork_loops_are_caught(world: &World) {
    // One hops from pid to pid and session to session; the other breeds. Both have a limit.
    let script = r#"
        export HOP='echo >> hops; [ $0 -lt 20000 ] && setsid sh -c "$HOP" $(($0 + 1)) &'
        setsid sh -c "$HOP" 0
        setsid sh -c 'for n in $(seq 500); do setsid sleep 300 & done' &
        until [ $(wc -l < hops) -gt 20 ]; do sleep 0.01; done
    "#;
    world.run(world.shell(script)).await;
    let hops = || world.dir().join("hops").metadata().unwrap().len();
    let at_finish = hops();
    assert_eq!(world.survivors(), [0; 0]);
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert!(hops() == at_finish && at_finish < 20_000);
}

async fn an_interrupt_reaches_only_the_program(world: &World) {
    let script = r#"
        trap 'kill $!; wait $!; echo cost $?; exit 0' INT
        env --default-signal sh -c 'echo up; exec sleep 300' &
        while :; do sleep 0.01; done
    "#;
    let mut child = world.start(script).await;
    line(&mut child).await;
    child.stop(Stop::Interrupt, FOR_EVER);
    let outcome = drain(&mut child).await;
    assert_eq!((outcome.exit, outcome.text()), (Exit::Code(0), "cost 143\n"));
}

async fn terminate_reaches_the_group(world: &World) {
    let mut child = world.start("trap : TERM; sh -c 'echo up; exec sleep 300'; echo $?").await;
    line(&mut child).await;
    child.stop(Stop::Terminate, FOR_EVER);
    assert_eq!(drain(&mut child).await.text(), "143\n");
}

async fn grace_can_only_be_shortened(world: &World) {
    let short = Duration::from_millis(50);
    for graces in [[short, Duration::from_secs(300)], [FOR_EVER, short]] {
        let mut child = world.start("trap '' TERM; setsid sleep 300 & echo up; sleep 300").await;
        line(&mut child).await;
        graces.into_iter().for_each(|grace| child.stop(Stop::Terminate, grace));
        assert_eq!(drain(&mut child).await.exit, Exit::Signal(9));
        assert_eq!(world.survivors(), [0; 0]);
    }
}

async fn a_stopped_program_still_hears_the_signal(world: &World) {
    let mut child = world.start("trap 'exit 4' INT; echo up; while :; do sleep 0.01; done").await;
    line(&mut child).await;
    signal(&child.pid().to_string(), Signal::STOP);
    child.stop(Stop::Interrupt, FOR_EVER);
    assert_eq!(drain(&mut child).await.exit, Exit::Code(4));
}

async fn a_stopped_keeper_is_woken(world: &World) {
    let mut child = world.start("echo $PPID; exec sleep 300").await;
    signal(&line(&mut child).await, Signal::STOP);
    child.stop(Stop::Terminate, FOR_EVER);
    assert_eq!(drain(&mut child).await.exit, Exit::Signal(15));
}

async fn a_late_stop_does_not_reach_the_next_job(world: &World) {
    let mut child = world.start("true").await;
    drain(&mut child).await;
    child.stop(Stop::Terminate, Duration::from_millis(20));
    child.finish().await.unwrap();
    assert_eq!(world.run(world.shell("sleep 0.1")).await.exit, Exit::Code(0));
}

async fn lingering_processes_live_until_finished(world: &World) {
    let server = "(head -c 1000000 /dev/zero && touch served; exec sleep 300) &";
    let mut child = world.start(server).await;
    drain(&mut child).await;
    let lingering = child.linger().await.unwrap().expect("the server is running");
    until(|| world.dir().join("served").exists()).await;
    world.run(world.shell("sleep 300 &")).await;
    assert_ne!(world.survivors(), [0; 0]);
    lingering.finish().await.unwrap();
    assert_eq!(world.survivors(), [0; 0]);

    let mut child = world.start("setsid sleep 300 &").await;
    drain(&mut child).await;
    drop(child.linger().await.unwrap().expect("sleep is running"));
    until(|| world.survivors().is_empty()).await;
}

async fn a_killed_keeper_is_an_error_and_its_tree_is_swept(world: &World) {
    let mut bystander = world.start("cd /; echo up; exec sleep 300").await;
    line(&mut bystander).await;
    let mut child = world.start(&format!("{ESCAPEES} echo $PPID; sleep 300")).await;
    signal(&line(&mut child).await, Signal::KILL);
    for _ in 0..2 {
        assert!(matches!(child.next().await, Err(Error::KeeperLost { .. })));
        assert_eq!(world.survivors(), [0; 0]);
    }
    child.finish().await.unwrap();
    bystander.stop(Stop::Terminate, FOR_EVER);
    assert_eq!(drain(&mut bystander).await.exit, Exit::Signal(15));
}

async fn a_keeper_killed_after_the_exit_is_swept(world: &World) {
    let mut child = world.start("setsid sleep 300 & echo $PPID").await;
    signal(drain(&mut child).await.text(), Signal::KILL);
    child.finish().await.unwrap();
    assert_eq!(world.survivors(), [0; 0]);
}

async fn a_terminated_keeper_takes_its_tree_along(world: &World) {
    let mut child = world.start(&format!("{ESCAPEES} echo $PPID; sleep 300")).await;
    signal(&line(&mut child).await, Signal::TERM);
    until(|| world.survivors().is_empty()).await;
    assert!(matches!(child.next().await, Err(Error::KeeperLost { .. })));
}

async fn dead_keepers_are_not_handed_out(world: &World) {
    for _ in 0..20 {
        signal(world.run(world.shell("echo >> runs; echo $PPID")).await.text(), Signal::KILL);
    }
    assert_eq!(world.dir().join("runs").metadata().unwrap().len(), 20);
}

async fn shutdown_ends_idle_keepers(world: &World) {
    let keeper = Path::new("/proc").join(world.run(world.shell("echo $PPID")).await.text().trim());
    assert!(keeper.exists());
    world.supervisor.shutdown().await;
    assert!(!keeper.exists());
}
