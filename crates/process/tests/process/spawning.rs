//! What a program is given, and what is said when it cannot start.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{PermissionsExt, symlink};

use lanework_process::{Command, Event, find_program};
use lanework_types::Exit;
use tokio::task::JoinSet;

use crate::world::{World, drain, environment, line};

trials![
    exits_are_reported_and_repeated,
    arguments_and_variables_arrive_byte_for_byte,
    only_the_given_environment_is_passed,
    programs_are_found_on_the_commands_own_path,
    what_cannot_start_is_named,
    a_keeper_is_used_again,
    many_jobs_run_at_once,
];

async fn exits_are_reported_and_repeated(world: &World) {
    assert_eq!(world.run(world.shell("kill -9 $$")).await.exit, Exit::Signal(9));
    let mut child = world.start("echo $$; exit 7").await;
    assert_eq!(line(&mut child).await, child.pid().to_string());
    for _ in 0..3 {
        assert_eq!(child.next().await.unwrap(), Event::Exited(Exit::Code(7)));
    }
}

async fn arguments_and_variables_arrive_byte_for_byte(world: &World) {
    let odd = [b"'\"`$(touch x)`\xff\n=".as_slice(), &[b'y'; 100_000]].concat();
    let mut command = world.shell(r#"printf %s "$1|$2|$3|$A$B""#);
    let value = OsString::from_vec(odd.clone());
    command.args.extend(["sh".into(), "".into(), value.clone(), value.clone()]);
    command.env.extend([("A".into(), value), ("B".into(), "".into())]);
    assert!(world.run(command).await.stdout == [&[], &odd[..], &odd, &odd].join(&b'|'));
}

async fn only_the_given_environment_is_passed(world: &World) {
    let outcome = world.run(Command::new("env", world.dir(), environment())).await;
    let names: Vec<_> = outcome.text().lines().filter_map(|line| line.split('=').next()).collect();
    assert_eq!(names, ["LANEWORK_MARK", "PATH"]);
}

async fn programs_are_found_on_the_commands_own_path(world: &World) {
    let [plain, bin] = ["plain", "bin"].map(|name| world.dir().join(name));
    fs::create_dir(&plain).unwrap();
    fs::write(plain.join("sh"), "not executable").unwrap();
    fs::create_dir(&bin).unwrap();
    symlink("/bin/sh", bin.join("sh")).unwrap();
    let path = std::env::join_paths([&plain, &bin]).unwrap();
    assert_eq!(find_program(OsStr::new("sh"), Some(&path)), Some(bin.join("sh")));
    assert_eq!(find_program(OsStr::new("env"), Some(&path)), None);
    assert_eq!(find_program(OsStr::new(""), Some(&path)), None);
    for program in ["sh", "bin/sh"] {
        let mut command = Command { program: program.into(), ..world.shell("echo $0") };
        command.env.insert("PATH".into(), "plain:bin".into());
        assert_eq!(world.run(command).await.text().trim(), program);
    }
}

async fn what_cannot_start_is_named(world: &World) {
    fs::write(world.dir().join("plain"), "").unwrap();
    fs::set_permissions(world.dir().join("plain"), PermissionsExt::from_mode(0o644)).unwrap();
    world.run(world.shell("echo '#!/no/such' > orphan; chmod +x orphan")).await;
    let program = |name: &str| Command::new(name, world.dir(), environment());
    let inside = |name: &str| Command { cwd: world.dir().join(name), ..world.shell("true") };
    let with = |name: &str, value: &str| Command {
        env: [(name.into(), value.into())].into(),
        ..world.shell("true")
    };
    for (command, expected) in [
        (program("no-such-agent"), "cannot find the program `no-such-agent`"),
        (program("./absent"), "cannot find the program `./absent`"),
        (program("./plain"), "`./plain`: Permission denied"),
        (program("./orphan"), "the interpreter on its #! line is missing"),
        (inside("gone"), "/gone: No such file"),
        (inside("plain"), "/plain: Not a directory"),
        (world.shell("a\0b"), "argument 2 contains a NUL"),
        (with("KEY", "a\0b"), "\"KEY\" contains a NUL"),
        (with("A=B", ""), "\"A=B\" cannot be the name"),
        (with("BIG", &"x".repeat(4_000_000)), "pass long values in a file"),
    ] {
        let message = world.supervisor.spawn(command).await.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    assert_eq!(world.run(world.shell("echo fine")).await.text(), "fine\n");
}

async fn a_keeper_is_used_again(world: &World) {
    let first = world.run(world.shell("sleep 300 & echo $PPID")).await;
    assert_ne!(first.text().trim(), std::process::id().to_string());
    assert_eq!(world.run(world.shell("echo $PPID")).await.text(), first.text());
}

async fn many_jobs_run_at_once(world: &World) {
    let mut children = Vec::new();
    for number in 0..80 {
        let mut child = world.start(&format!("echo {number}; exec sleep 300")).await;
        assert_eq!(line(&mut child).await, number.to_string());
        children.push(child);
    }
    // Spawning these also proves that the futures are `Send`.
    let mut tasks = JoinSet::new();
    for mut child in children {
        let (supervisor, command) = (world.supervisor.clone(), world.shell("exit 3"));
        tasks.spawn(async move {
            child.stop(lanework_process::Stop::Terminate, crate::world::FOR_EVER);
            assert_eq!(drain(&mut child).await.exit, Exit::Signal(15));
            child.finish().await.unwrap();
            let mut child = supervisor.spawn(command).await.unwrap();
            assert_eq!(drain(&mut child).await.exit, Exit::Code(3));
            assert!(child.linger().await.unwrap().is_none());
        });
    }
    tasks.join_all().await;
}
